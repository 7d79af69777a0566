"""Byte streams to a board. None of them ever blocks for longer than it is asked to."""

import errno
import os
import select
import termios
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import serial

from mien.errors import MienError
from mien_firmware.protocol import BAUD

AUTO = "auto"
_ST_VENDOR = 0x0483


class Port(Protocol):
    name: str

    def open(self) -> None: ...

    def write(self, data: bytes | bytearray) -> None: ...

    def read(self, timeout_s: float) -> bytes:
        """Return what has come, waiting up to `timeout_s` for the first byte."""

    def close(self) -> None: ...


def usb_boards() -> list[str]:
    """Return the ports of ST's boards, by names that stay the same when they are plugged in again."""
    from serial.tools.list_ports import comports

    lasting = {str(path.resolve()): str(path) for path in Path("/dev/serial/by-id").glob("*")}
    return sorted(lasting.get(port.device, port.device) for port in comports() if port.vid == _ST_VENDOR)


def find_port(name: str) -> str:
    if name != AUTO:
        return name
    found = usb_boards()
    if len(found) > 1:
        raise MienError(f"there are several boards; give --port one of {', '.join(found)}")
    if not found:
        raise MienError("no board found on USB; plug it in, or name its port with --port")
    return found[0]


class SerialPort:
    def __init__(self, name: str, baud: int = BAUD) -> None:
        self.name, self._baud = name, baud
        self._serial: serial.Serial | None = None
        self.open()

    def open(self) -> None:
        self.close()
        try:
            self._serial = serial.Serial(find_port(self.name), self._baud, timeout=0, exclusive=True)
        except (OSError, termios.error) as error:
            causes: dict[int | None, str] = {
                errno.ENOENT: "no such serial port; is the board plugged in?",
                errno.EACCES: "no permission to use this port; join the dialout group and log in again",
                errno.EAGAIN: "another program is using this port",
                errno.EBUSY: "another program is using this port",
            }
            raise MienError(f"{self.name}: {causes.get(getattr(error, 'errno', None), 'not a serial port')}") from error

    def _gone(self) -> MienError:
        self.close()
        return MienError(f"{self.name}: the port has gone; was the board unplugged?")

    def write(self, data: bytes | bytearray) -> None:
        if not self._serial:
            raise self._gone()
        try:
            os.write(self._serial.fileno(), data)  # pyserial's own write spins or waits on a full port
        except BlockingIOError:
            pass  # a frame that is dropped or cut is one lost frame
        except OSError as error:
            raise self._gone() from error

    def read(self, timeout_s: float) -> bytes:
        if not self._serial:
            raise self._gone()
        try:
            # Changing pyserial's own timeout sets the port up again each time.
            if not select.select([descriptor := self._serial.fileno()], [], [], timeout_s)[0]:
                return b""
            data = os.read(descriptor, 4096)
        except BlockingIOError:
            return b""
        except OSError as error:
            raise self._gone() from error
        if not data:  # a port that is ready and empty has been unplugged
            raise self._gone()
        return data

    def close(self) -> None:
        if self._serial:
            with suppress(OSError, termios.error):
                self._serial.reset_output_buffer()  # or closing waits up to 30 s for a stalled port to take it
            with suppress(OSError):
                self._serial.close()
            self._serial = None
