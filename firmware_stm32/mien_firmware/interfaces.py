"""What the safety code needs of a board. For type checking only: this file is not copied to one."""

from typing import Protocol


class Pins(Protocol):
    n_channels: int

    def set_pulse(self, channel: int, pulse_us: int) -> None: ...

    def power_on(self) -> None: ...

    def off(self) -> None:
        """Cut the servos' power and end all pulses."""

    def stop_is_pressed(self) -> bool: ...
