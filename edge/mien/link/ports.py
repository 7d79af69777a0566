"""Byte streams to a board."""

import errno
import select
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

import serial

from mien.errors import MienError
from mien_firmware.protocol import BAUD

_WRITE_TIMEOUT_S = 0.1


class Port(Protocol):
    name: str

    def write(self, data: bytes | bytearray) -> None: ...

    def read(self, timeout_s: float) -> bytes:
        """Return what has come, waiting up to `timeout_s` for the first byte."""

    def close(self) -> None: ...


class SerialPort:
    def __init__(self, name: str) -> None:
        self.name = name
        try:
            self._serial = serial.Serial(name, BAUD, timeout=0, write_timeout=_WRITE_TIMEOUT_S, exclusive=True)
        except serial.SerialException as error:
            causes: dict[int | None, str] = {
                errno.ENOENT: "no such serial port; is the board plugged in?",
                errno.EACCES: "no permission to use this port; join the dialout group and log in again",
                errno.EAGAIN: "another program is using this port",
                errno.EBUSY: "another program is using this port",
            }
            raise MienError(f"{name}: {causes.get(error.errno, 'not a serial port')}") from error

    @contextmanager
    def _plugged_in(self) -> Iterator[None]:
        try:
            yield
        except serial.SerialTimeoutException as error:
            raise MienError(f"{self.name}: the port has stalled") from error
        except OSError as error:
            raise MienError(f"{self.name}: the port has gone; was the board unplugged?") from error

    def write(self, data: bytes | bytearray) -> None:
        with self._plugged_in():
            self._serial.write(data)

    def read(self, timeout_s: float) -> bytes:
        with self._plugged_in():
            # Changing pyserial's own timeout sets the port up again each time.
            ready, _, _ = select.select([self._serial], [], [], timeout_s)
            return self._serial.read(4096) if ready else b""

    def close(self) -> None:
        self._serial.close()
