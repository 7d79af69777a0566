"""The board's main loop."""

from time import ticks_diff, ticks_ms  # type: ignore[attr-defined]

import machine
import pyb

from mien_firmware import nucleo_f446re as board
from mien_firmware import protocol
from mien_firmware.controller import Controller
from mien_firmware.timers import TimerPins

_WATCHDOG_MS = 1000


def run() -> None:
    pins = TimerPins()
    try:
        # The default 64 bytes would overflow, silently, on the second frame in a row.
        uart = pyb.UART(board.LINK_UART, protocol.BAUD, rxbuf=1024)
        controller = Controller(pins, uart.write)
        buffer = bytearray(256)
        watchdog = None
        then_ms = ticks_ms()
        while True:
            now_ms = ticks_ms()
            controller.safety.tick(ticks_diff(now_ms, then_ms))
            then_ms = now_ms
            waiting = min(uart.any(), len(buffer))
            if waiting:
                # Without a count, readinto waits 2 ms for more.
                controller.receive(buffer, uart.readinto(buffer, waiting))
            else:
                machine.idle()  # until the next byte or millisecond
            if watchdog:
                watchdog.feed()
            elif controller.safety.state != protocol.OFF:
                # It cannot be stopped, so it starts no sooner than needed: until then files can be copied in peace.
                watchdog = machine.WDT(timeout=_WATCHDOG_MS)
    finally:
        pins.off()  # the timers outlive the program
