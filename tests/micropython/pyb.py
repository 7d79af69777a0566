"""Fake pins for MicroPython's unix port. Each change is logged; the UART is a pty. Stricter than the real pyb."""

import os
import select
import time

import micropython

_FAST_TIMERS = (1, 8)
# From the STM32F446 datasheet's table of alternate functions: the pins of each timer's channels 1 to 4.
_TIMER_PINS = {
    1: ("PA8", "PA9", "PA10", "PA11"),
    2: ("PA15", "PB3", "PB10", "PB2"),
    3: ("PB4", "PB5", "PB0", "PB1"),
    4: ("PB6", "PB7", "PB8", "PB9"),
    5: ("PA0", "PA1", "PA2", "PA3"),
    8: ("PC6", "PC7", "PC8", "PC9"),
    12: ("PB14", "PB15"),
    13: ("PA6",),
    14: ("PA7",),
}


class _Unlocked:
    """The real pyb is C and does not allocate. These fakes do, so they lift the firmware's heap lock meanwhile."""

    depth = was_locked = 0

    def __enter__(self):
        if not self.depth:
            micropython.heap_lock()
            self.was_locked = micropython.heap_unlock()
            if self.was_locked:
                micropython.heap_unlock()
        self.depth += 1

    def __exit__(self, kind, error, traceback):
        self.depth -= 1
        if not self.depth and self.was_locked:
            micropython.heap_lock()


unlocked = _Unlocked()
levels = {"PC2": 1, "PC3": 1, "rail_mv": 5000}  # of pins, and of the fakes' own settings
_handlers = {}
_log = open(os.getenv("INPUTS") + "/pins.log", "a")  # noqa: SIM115


def record(name, value):
    with unlocked:
        _log.write(f"{time.ticks_ms()} {name} {value}\n")


def take_input():
    """Read what the test has changed, and raise its interrupt."""
    with unlocked:
        path = os.getenv("INPUTS") + "/input"
        try:
            with open(path) as file:
                name, value = file.read().split()
        except OSError:
            return
        os.remove(path)
        levels[name] = int(value)
    if name in _handlers:
        micropython.heap_lock()  # as in a hard interrupt
        _handlers[name](None)
        micropython.heap_unlock()
    with unlocked:
        record("in:" + name, value)


class Pin:
    IN, OUT_PP, PULL_UP, IRQ_RISING, IRQ_FALLING = 0, 1, 2, 4, 8

    def __init__(self, name, mode=None, pull=None, value=None):
        assert name.startswith("P"), "that is an Arduino name"
        assert mode != Pin.IN or pull == Pin.PULL_UP, "it would float"
        self.name = name
        if value is not None:
            self.value(value)

    def value(self, level=None):
        if level is None:
            return levels.get(self.name, 0)
        with unlocked:
            levels[self.name] = level
            record(self.name, level)

    def irq(self, handler, trigger, hard=False):
        assert hard, "the timestamps would be late"
        _handlers[self.name] = handler


class ADC:
    def __init__(self, pin):
        pass

    def read(self):
        if levels.get("allocate"):  # a fault in the firmware, which the heap lock must catch
            return len(bytearray(100))
        return levels["rail_mv"] * 4096 // 13_300 if levels["PB12"] or levels.get("no_power_switch") else 0


class Channel:
    def __init__(self, timer, pin):
        self._timer, self._pin = timer, pin

    def pulse_width(self, ticks):
        assert 0 <= ticks <= self._timer.period, "the real one would wrap and hold the pin high"
        record(self._pin.name, ticks * (self._timer.prescaler + 1) * 1_000_000 // self._timer.source_freq())


class Timer:
    PWM = 0

    def __init__(self, number):
        self._number = number

    def source_freq(self):
        return 168_000_000 if self._number in _FAST_TIMERS else 84_000_000

    def init(self, prescaler, period):
        self.prescaler, self.period = prescaler, period
        assert (prescaler + 1) * (period + 1) * 50 == self.source_freq(), "servos need 50 Hz"

    def channel(self, number, mode, pin, pulse_width):
        assert _TIMER_PINS[self._number][number - 1] == pin.name, "the pin is not on that channel"
        channel = Channel(self, pin)
        channel.pulse_width(pulse_width)
        return channel


class UART:
    def __init__(self, number, baud, rxbuf=64):
        self.number, self._size, self._waiting = number, rxbuf, b""
        self._file, self._poll = None, select.poll()
        if str(number) == os.getenv("LINK_UART"):
            self._file = open(int(os.getenv("UART_FD")), "r+b")  # noqa: SIM115
            self._poll.register(self._file, select.POLLIN)
        record(f"uart{number}", baud)

    def init(self, baud):  # with no rxbuf, which would leave the console deaf
        record(f"uart{self.number}", baud)

    def any(self):
        with unlocked:
            while self._poll.poll(0) and (byte := self._file.read(1)):
                self._waiting = (self._waiting + byte)[: self._size]  # overflows silently
        return len(self._waiting)

    def read(self, count):
        data, self._waiting = self._waiting[:count], self._waiting[count:]
        return data

    def readinto(self, buffer, count):
        assert count <= len(self._waiting), "the real one would wait"
        assert self is not _repl[0], "the REPL would take these bytes too"
        with unlocked:
            buffer[:count] = self.read(count)
        return count

    def write(self, buffer, length):
        self._file.write(buffer, length)


_repl = [UART(2, 115_200, 260)]


def repl_uart(*uart):
    if uart:
        _repl[0] = uart[0]
        record("repl", int(uart[0] is not None))
    return _repl[0]
