"""Servos on the STM32's hardware timers."""

from pyb import Pin, Timer

from mien_firmware import nucleo_f446re as board

_PERIOD_US = 20_000


class TimerPins:
    def __init__(self) -> None:
        self._power = Pin(board.POWER_ENABLE, Pin.OUT_PP, value=0)
        # The switch is normally closed, to ground, so a broken wire reads as pressed.
        self._stop = Pin(board.STOP_SWITCH, Pin.IN, Pin.PULL_UP)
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

    def power_on(self) -> None:
        self._power.value(1)

    def off(self) -> None:
        self._power.value(0)
        for channel in self._channels:
            channel.pulse_width(0)

    def stop_is_pressed(self) -> bool:
        return bool(self._stop.value())
