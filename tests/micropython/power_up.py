"""Boot the firmware as the board would. The unix port's own `machine` has no watchdog."""

import sys
import time

import pyb


class WDT:
    def __init__(self, timeout):
        pyb.record("watchdog", timeout)

    def feed(self):
        pass


class machine:
    WDT = WDT
    idle = staticmethod(lambda: time.sleep_ms(1))


sys.modules["machine"] = machine
import boot  # noqa: E402, F401
import main  # noqa: E402, F401
