"""Fake pins for MicroPython's unix port. Each change is printed; the UART is a pty. Stricter than the real pyb."""

import os
import select
import time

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


def record(name, value):
    print(time.ticks_ms(), name, value)


class Pin:
    IN, OUT_PP, PULL_UP = range(3)

    def __init__(self, name, mode=None, pull=None, value=None):
        assert name.startswith("P"), "that is an Arduino name"
        self.name = name
        if value is not None:
            self.value(value)

    def value(self, level=None):
        if level is not None:
            return record(self.name, level)
        try:  # an input is high while a file of its name exists
            os.stat(os.getenv("INPUTS") + "/" + self.name)
        except OSError:
            return 0
        return 1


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
        self._file = open(int(os.getenv("UART_FD")), "r+b")  # noqa: SIM115
        self._poll = select.poll()
        self._poll.register(self._file, select.POLLIN)
        self._size, self._waiting = rxbuf, b""

    def any(self):
        if self._poll.poll(0):
            self._waiting = (self._waiting + (self._file.read(4096) or b""))[: self._size]  # overflows silently
        return len(self._waiting)

    def readinto(self, buffer, count):
        buffer[:count], self._waiting = self._waiting[:count], self._waiting[count:]
        return count

    def write(self, buffer, length):
        self._file.write(buffer, length)
