"""The board's main loop."""

import gc

import machine
import pyb
from utime import sleep_ms, ticks_diff, ticks_ms, ticks_us

import micropython
from mien_firmware import board
from mien_firmware import protocol as p
from mien_firmware.controller import Controller, Wire
from mien_firmware.pins import BoardPins

_WATCHDOG_MS = 1000
_PAUSE_MS = 300


def _is_knocked_on(console: "pyb.UART") -> bool:
    """Pause, so that the REPL can be had even from a firmware that then goes wrong."""
    heard = b""
    for _ in range(_PAUSE_MS // 10):
        sleep_ms(10)
        if console.any():
            heard = heard[-8:] + (console.read(console.any()) or b"")
        if p.KNOCK * 2 in heard:  # twice, since frames at the link's speed come in as noise
            return True
    return False


class Loop:
    def __init__(self, pins: BoardPins, uarts: "list[pyb.UART]") -> None:
        self.controller = Controller(pins)
        self._links = [(uart, Wire(uart.write)) for uart in uarts]
        self._buffer = bytearray(256)
        self._watchdog: machine.WDT | None = None
        self._is_locked = False
        self._state, self._button = p.OFF, 0
        self._then_ms = ticks_ms()

    def lock_heap(self, locked: bool) -> None:
        """A garbage collection would hold the servos up, so while they move, allocating is an error."""
        if locked and not self._is_locked:
            # It cannot be stopped, so it starts no sooner than needed: until then files can be copied in peace.
            self._watchdog = self._watchdog or machine.WDT(timeout=_WATCHDOG_MS)
            gc.collect()
            micropython.heap_lock()
        elif self._is_locked and not locked:
            micropython.heap_unlock()
        self._is_locked = locked

    def step(self) -> bool:
        """Make one pass, and return whether any bytes had come."""
        controller, start_us, now_ms = self.controller, ticks_us(), ticks_ms()
        safety = controller.safety
        if self._watchdog:
            self._watchdog.feed()
        safety.tick(ticks_diff(now_ms, self._then_ms))
        self._then_ms = now_ms
        if safety.state != self._state:  # before a frame can arm anew, which allocates
            self._state = safety.state
            self.lock_heap(p.OFF < safety.state < p.STOPPED)
        is_busy = False
        for uart, wire in self._links:
            waiting = uart.any()
            if waiting:
                # Without a count, readinto waits 2 ms for more.
                controller.receive(wire, self._buffer, uart.readinto(self._buffer, min(waiting, 256)) or 0)
                is_busy = True
        if not is_busy:
            interrupts = machine.disable_irq()
            controller.buttons.look(self._button)
            machine.enable_irq(interrupts)
            self._button ^= 1
        took_us = ticks_diff(ticks_us(), start_us)
        if took_us > controller.loop_us:
            controller.loop_us = took_us if took_us < 0xFFFF else 0xFFFF
        return is_busy

    def serve(self) -> None:
        if machine.reset_cause() == machine.WDT_RESET:
            self.controller.safety.stop(p.WATCHDOG)
        while not self.controller.wants_reset:
            try:
                if not self.step():
                    machine.idle()  # until the next byte or millisecond
            except Exception:
                self.lock_heap(False)
                self._state = p.STOPPED
                self.controller.safety.stop(p.CRASH)  # and go on answering, so that the host can say why


def run() -> None:
    pins, console = BoardPins(), pyb.repl_uart()
    try:
        if console and _is_knocked_on(console):
            return
        # The default 64 bytes would overflow, silently, on the second frame in a row.
        uarts = [pyb.UART(board.LINK_UART, p.BAUD, rxbuf=1024)]  # type: ignore[call-overload, unused-ignore]
        if console:  # it is behind the USB cable
            pyb.repl_uart(None)
            console.init(p.BAUD)  # its buffer is fixed, and asking for another leaves it deaf
            uarts.append(console)
        loop = Loop(pins, uarts)
        try:
            loop.serve()
        finally:
            loop.lock_heap(False)
        machine.reset()  # only a hard reset ends the watchdog
    finally:
        pins.off()  # the timers outlive the program
        if console:
            console.init(p.CONSOLE_BAUD)
            pyb.repl_uart(console)
