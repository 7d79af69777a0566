"""Servos on the STM32's hardware timers."""

from pyb import Pin, Timer

from mien_firmware import board

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_PERIOD_US = 20_000


class Timers:
    def __init__(self) -> None:
        timers = {number: Timer(number) for _, number, _ in board.SERVOS}
        for timer in timers.values():
            # One tick a microsecond; timers 1 and 8 run from a faster clock than the rest.
            timer.init(prescaler=timer.source_freq() // 1_000_000 - 1, period=_PERIOD_US - 1)
        self.outputs: list[Callable[[int], object]] = [
            timers[number].channel(channel, Timer.PWM, pin=Pin(name), pulse_width=0).pulse_width
            for name, number, channel in board.SERVOS
        ]

    def off(self) -> None:
        for output in self.outputs:
            output(0)
