"""The real pins, as the pin map names them."""

from machine import I2C
from pyb import ADC, Pin
from utime import ticks_us

from mien_firmware import board
from mien_firmware.pca9685 import PCA9685
from mien_firmware.timers import Timers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from mien_firmware.interfaces import Driver


class BoardPins:
    is_simulated = False

    def __init__(self) -> None:
        self._power = Pin(board.POWER_ENABLE, Pin.OUT_PP, value=0)
        self._pca9685_disable = Pin(board.PCA9685_DISABLE, Pin.OUT_PP, value=1)
        # The switch is normally closed, to ground, so a broken wire reads as pressed.
        self._stop = Pin(board.STOP_SWITCH, Pin.IN, Pin.PULL_UP)
        self._cue = Pin(board.CUE_LIGHT, Pin.OUT_PP, value=0)
        self._buttons = [Pin(name, Pin.IN, Pin.PULL_UP) for name in board.BUTTONS]
        self._rail = ADC(Pin(board.RAIL_ADC))
        self._driver: Driver | None = Timers()  # which holds the servo pins low
        self._clocks_khz: tuple[int, ...] = ()

    def driver(self, pca9685_khz: "tuple[int, ...]") -> "Driver | None":
        # Chips that have been without power since they were set up have forgotten it.
        if pca9685_khz != self._clocks_khz or (pca9685_khz and not self._power.value()):
            self.off()
            self._driver, self._clocks_khz = None, pca9685_khz
            try:
                self._driver = PCA9685(I2C(board.PCA9685_I2C, freq=400_000), pca9685_khz) if pca9685_khz else Timers()
            except OSError:
                pass
        return self._driver

    def power_on(self) -> None:
        self._power.value(1)
        self._pca9685_disable.value(0 if self._clocks_khz else 1)

    def off(self) -> None:
        self._power.value(0)
        self._pca9685_disable.value(1)
        if self._driver:
            self._driver.off()

    def stop_is_pressed(self) -> bool:
        return bool(self._stop.value())

    def rail(self) -> int:
        return self._rail.read()

    def ticks_us(self) -> int:
        ticks: Any = ticks_us()  # the stubs hide that it is an integer
        return ticks

    def set_cue(self, lit: int) -> None:
        self._cue.value(1 if lit else 0)

    def button_is_down(self, button: int) -> bool:
        return not self._buttons[button].value()

    def watch_buttons(self, changed: "Callable[[int], None]") -> None:
        # A soft handler would wait its turn, and be timed late.
        both = Pin.IRQ_RISING | Pin.IRQ_FALLING
        self._buttons[0].irq(handler=lambda _: changed(0), trigger=both, hard=True)
        self._buttons[1].irq(handler=lambda _: changed(1), trigger=both, hard=True)
