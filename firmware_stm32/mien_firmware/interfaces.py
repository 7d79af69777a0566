"""What the portable code needs of a board. For type checking only: this file is not copied to one."""

from collections.abc import Callable
from typing import Protocol


class Driver(Protocol):
    outputs: list[Callable[[int], object]]  # each sets its channel's pulse, in microseconds; 0 is none

    def off(self) -> None: ...


class Pins(Protocol):
    is_simulated: bool

    def driver(self, pca9685_khz: "tuple[int, ...]") -> Driver | None:
        """Return the timers, or with their clocks the PCA9685 chips, or nothing if those do not answer."""

    def power_on(self) -> None: ...

    def off(self) -> None:
        """Cut the servos' power and end all pulses."""

    def stop_is_pressed(self) -> bool: ...

    def rail(self) -> int:
        """Return the divided rail voltage, from 0 to 4095."""

    def ticks_us(self) -> int: ...

    def set_cue(self, lit: int) -> None: ...

    def button_is_down(self, button: int) -> bool: ...

    def watch_buttons(self, changed: Callable[[int], None]) -> None:
        """Have `changed(button)` called from an interrupt at each edge."""
