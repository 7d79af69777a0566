"""Servos on the STM32's hardware timers."""

from pyb import Pin, Timer

from mien_firmware import board

_PERIOD_US = 20_000


class Timers:
    def __init__(self) -> None:
        timers = {number: Timer(number) for _, number, _ in board.SERVOS}
        for timer in timers.values():
            # One tick a microsecond; timers 1 and 8 run from a faster clock than the rest.
            timer.init(prescaler=timer.source_freq() // 1_000_000 - 1, period=_PERIOD_US - 1)
        self._channels = [
            timers[number].channel(channel, Timer.PWM, pin=Pin(name), pulse_width=0)
            for name, number, channel in board.SERVOS
        ]
        self.n_channels = len(self._channels)

    def set_pulse(self, channel: int, pulse_us: int) -> None:
        self._channels[channel].pulse_width(pulse_us)

    def off(self) -> None:
        for channel in self._channels:
            channel.pulse_width(0)
