from mien_firmware.loop import run

run()
