"""The virtual board: the real firmware, in this process, on simulated pins."""

from collections.abc import Callable
from functools import partial
from operator import setitem

from mien.clock import Clock
from mien_firmware.controller import Controller, Wire
from mien_firmware.protocol import BAUD, MAX_SERVOS

_BYTE_S = 10 / BAUD


class SimulatedPins:
    """They have whatever the rig says is fitted, and a rail that never sags unless `rail_level` is lowered."""

    is_simulated = True

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.stop_pressed = self.cue_lit = False
        self.rail_level = 4095
        self._down = [False, False]
        self.pulses_us = [0] * MAX_SERVOS
        self.outputs: list[Callable[[int], object]] = [partial(setitem, self.pulses_us, k) for k in range(MAX_SERVOS)]
        self.off()

    def driver(self, pca9685_khz: tuple[int, ...]) -> "SimulatedPins":
        return self

    def power_on(self) -> None:
        self.powered = True

    def off(self) -> None:
        self.powered = False
        self.pulses_us[:] = [0] * MAX_SERVOS

    def stop_is_pressed(self) -> bool:
        return self.stop_pressed

    def rail(self) -> int:
        return self.rail_level * self.powered

    def ticks_us(self) -> int:
        return round(self._clock.now_s() * 1e6)

    def set_cue(self, lit: int) -> None:
        self.cue_lit = bool(lit)

    def button_is_down(self, button: int) -> bool:
        return self._down[button]

    def watch_buttons(self, changed: Callable[[int], None]) -> None:
        self._changed = changed

    def press(self, button: int, down: bool = True) -> None:
        self._down[button] = down
        self._changed(button)


class VirtualBoard:
    """A `Port` with the firmware at its far end. Frames to it take as long as they would on the wire."""

    name = "the virtual board"

    def __init__(self, clock: Clock) -> None:
        self.pins = SimulatedPins(clock)
        self.controller = Controller(self.pins)
        self._clock = clock
        self._answers = b""
        self._wire = Wire(self._answer)
        self._then_ms = round(clock.now_s() * 1000)

    def _answer(self, buffer: bytearray, length: int) -> None:
        self._answers += buffer[:length]

    def catch_up(self) -> None:
        """Let the firmware live through the time that has passed."""
        now_ms, safety = round(self._clock.now_s() * 1000), self.controller.safety
        elapsed_ms = min(now_ms - self._then_ms, 60_000)  # whatever it was doing, it is off after a minute alone
        while elapsed_ms > 30:
            safety.tick(20)
            elapsed_ms -= 20
        safety.tick(elapsed_ms)
        self._then_ms = now_ms

    def write(self, data: bytes | bytearray) -> None:
        self._clock.sleep(len(data) * _BYTE_S)
        self.catch_up()
        self.controller.receive(self._wire, data, len(data))

    def read(self, timeout_s: float) -> bytes:
        if not self._answers:
            self._clock.sleep(timeout_s)
        answers, self._answers = self._answers, b""
        return answers

    def open(self) -> None:
        pass

    def close(self) -> None:
        pass
