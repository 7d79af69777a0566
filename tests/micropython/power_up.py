"""Boot the firmware as the board would, and again at each reset."""

import os
import sys

import fakes
import pyb

import micropython


class board_micropython:
    """The unix port's kbd_intr would turn off the signal by which tests crash the firmware."""

    heap_lock, heap_unlock = micropython.heap_lock, micropython.heap_unlock
    kbd_intr = staticmethod(lambda byte: pyb.record("kbd_intr", byte))


class Reset(BaseException):
    pass


def boot():
    for name in list(sys.modules):
        if name in ("boot", "main") or name.startswith("mien_firmware"):
            del sys.modules[name]
    __import__("boot")
    firmware = __import__("mien_firmware.loop").loop
    firmware.BoardPins.is_simulated = not os.getenv("REAL")
    serve = firmware.Loop.serve
    firmware.Loop.serve = lambda loop: pyb.record("boot", 1) or serve(loop)
    __import__("main")


def unwind():
    raise Reset


def power_up():
    """Return when main.py does, which on a board leads to the REPL."""
    fakes.machine.reset = unwind
    while "main.py" in os.listdir():
        try:
            boot()
            break
        except Reset:
            pyb.record("reset", 1)
    fakes.machine.reset = power_up
    pyb.record("boot", 0)


sys.modules["micropython"] = board_micropython
power_up()
