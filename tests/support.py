"""Helpers that several test files share."""

import csv
import os
import subprocess
import sys
import time
import tty
from pathlib import Path

import numpy as np

from mien_firmware import nucleo_f446re

ROOT = Path(__file__).parent.parent
MIEN = [sys.executable, "-m", "mien"]


def mien(*arguments, **options):
    options.setdefault("text", True)
    return subprocess.run([*MIEN, *map(str, arguments)], capture_output=True, timeout=300, **options)


def read_table(path):
    """Return a CSV of numbers as its header and an array."""
    with open(path, newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return header, np.array(rows, float)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


class Board:
    """The firmware under a real MicroPython, behind a pty, with only the pins faked. Its clocks wrap soon after boot.

    Unless `real`, it tells the host that its pins are simulated, so that uncalibrated rigs keep their whole range.
    With `flash`, that folder is its file system, and the port is its USB cable, with the REPL behind it.
    """

    SERVO_PINS = tuple(name for name, _, _ in nucleo_f446re.SERVOS)

    def __init__(self, interpreter, folder, real=False, flash=None):
        self.inputs, self._log, self.port = folder, folder / "pins.log", str(folder / "port")
        self._command = [
            interpreter,
            "-X",
            "heapsize=192K",
            *["-i"] * bool(flash),
            ROOT / "tests/micropython/power_up.py",
        ]
        self._flash, self._has_repl = flash or ROOT / "firmware_stm32", bool(flash)
        self._settings = {"MICROPYPATH": f"{self._flash}:{ROOT / 'tests/micropython'}", "INPUTS": str(folder)}
        self._settings |= {"REAL": "1" * real, "LINK_UART": "2" if flash else "3"}
        self._log.touch()
        self.process = None
        self.plug()

    def plug(self):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, self._has_repl)
        os.symlink(os.ttyname(self._slave), self.port)
        self.reset()

    def unplug(self):
        """Take away the cable, which is the board's power too."""
        self.process.kill()
        self.process.wait()
        os.unlink(self.port)
        os.close(self._master)
        os.close(self._slave)

    def reset(self, cause="hard"):
        if self.process:
            self.process.kill()
            self.process.wait()
        logged_bytes = self._log.stat().st_size  # a soak's log takes long to read, and its recoveries are timed
        settings = self._settings | {"UART_FD": str(self._master), "RESET_CAUSE": cause}
        console = {"stdin": self._master, "stdout": self._master, "stderr": self._master} if self._has_repl else {}
        self.process = subprocess.Popen(
            self._command, env=settings, cwd=self._flash, pass_fds=[self._master], **console
        )
        wait_until(lambda: any(pin == "boot" for _, pin, _ in self.events(logged_bytes)))

    def set_input(self, name, value):
        """Set a pin's level, or a fake's setting such as `rail_mv`, and wait until the board has seen it."""
        seen = len(self.history(f"in:{name}"))
        (self.inputs / "next").write_text(f"{name} {int(value)}")
        (self.inputs / "next").rename(self.inputs / "input")
        wait_until(lambda: len(self.history(f"in:{name}")) > seen)

    def press(self, button, down=True):
        self.set_input(nucleo_f446re.BUTTONS[button], not down)

    def events(self, after_bytes=0):
        """Return (milliseconds, pin, value) for each change so far; a servo's value is in microseconds."""
        with self._log.open() as log:
            log.seek(after_bytes)
            lines = log.read().split("\n")[:-1]
        return [(int(ms), pin, int(value)) for ms, pin, value in (line.split() for line in lines if line[:1].isdigit())]

    def levels(self):
        return {pin: value for _, pin, value in self.events()}

    def history(self, pin):
        return [value for _, name, value in self.events() if name == pin]

    def is_off(self):
        levels = self.levels()
        return not any(levels[pin] for pin in (*self.SERVO_PINS, nucleo_f446re.POWER_ENABLE))

    def close(self):
        if os.path.islink(self.port):
            self.unplug()
