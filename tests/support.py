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
    """The firmware under a real MicroPython, behind a pty, with only the pins faked."""

    SERVO_PINS = tuple(name for name, _, _ in nucleo_f446re.SERVOS)

    def __init__(self, interpreter, folder):
        self.inputs, self._log = folder, folder / "pins.log"
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.port = os.ttyname(self._slave)
        fakes = ROOT / "tests/micropython"
        settings = {
            "MICROPYPATH": f"{ROOT / 'firmware_stm32'}:{fakes}",
            "UART_FD": str(self._master),
            "INPUTS": str(folder),
        }
        with self._log.open("w") as log:
            command = [interpreter, "-X", "heapsize=192K", fakes / "power_up.py"]
            self.process = subprocess.Popen(command, env=settings, stdout=log, pass_fds=[self._master])
        wait_until(lambda: len(self.levels()) > len(self.SERVO_PINS))

    def events(self):
        """Return (milliseconds, pin, value) for each change so far; a servo's value is in microseconds."""
        lines = self._log.read_text().split("\n")[:-1]
        return [(int(ms), pin, int(value)) for ms, pin, value in (line.split() for line in lines if line[:1].isdigit())]

    def levels(self):
        return {pin: value for _, pin, value in self.events()}

    def history(self, pin):
        return [value for _, name, value in self.events() if name == pin]

    def is_off(self):
        levels = self.levels()
        return not any(levels[pin] for pin in (*self.SERVO_PINS, nucleo_f446re.POWER_ENABLE))

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._master)
        os.close(self._slave)
