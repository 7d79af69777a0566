"""Boot the firmware as the board would, and again after each reset."""

import os
import sys

import fakes
import pyb

import micropython


class board_micropython:
    """The unix port's kbd_intr would turn off the signal by which tests crash the firmware."""

    heap_lock, heap_unlock = micropython.heap_lock, micropython.heap_unlock
    kbd_intr = staticmethod(lambda byte: pyb.record("kbd_intr", byte))


def serve(loop):
    pyb.record("boot", 1)
    firmware_serve(loop)


sys.modules["micropython"] = board_micropython
while True:
    __import__("boot")
    firmware = __import__("mien_firmware.loop").loop
    firmware.BoardPins.is_simulated = not os.getenv("REAL")
    firmware_serve, firmware.Loop.serve = firmware.Loop.serve, serve
    try:
        __import__("main")
        break
    except fakes.Reset:
        for name in list(sys.modules):
            if name in ("boot", "main") or name.startswith("mien_firmware"):
                del sys.modules[name]
