import micropython

micropython.kbd_intr(-1)  # a host may be sending frames to the console already, and any byte 3 would be Ctrl-C

from mien_firmware.loop import run  # noqa: E402

run()
