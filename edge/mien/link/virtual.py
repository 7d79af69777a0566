"""The virtual board: the real firmware, in this process, on simulated pins."""

from mien.clock import Clock
from mien_firmware.controller import Controller
from mien_firmware.protocol import BAUD, MAX_SERVOS

_BYTE_S = 10 / BAUD


class SimulatedPins:
    n_channels = MAX_SERVOS

    def __init__(self) -> None:
        self.stop_pressed = False
        self.off()

    def set_pulse(self, channel: int, pulse_us: int) -> None:
        self.pulses_us[channel] = pulse_us

    def power_on(self) -> None:
        self.powered = True

    def off(self) -> None:
        self.powered = False
        self.pulses_us = [0] * self.n_channels

    def stop_is_pressed(self) -> bool:
        return self.stop_pressed


class VirtualBoard:
    """A `Port` with the firmware at its far end. Frames to it take as long as they would on the wire."""

    name = "the virtual board"

    def __init__(self, clock: Clock) -> None:
        self.pins = SimulatedPins()
        self._clock = clock
        self._answers = bytearray()
        self._controller = Controller(self.pins, lambda buffer, length: self._answers.extend(buffer[:length]))
        self._then_ms = round(clock.now_s() * 1000)

    def catch_up(self) -> None:
        """Let the firmware live through the time that has passed."""
        now_ms = round(self._clock.now_s() * 1000)
        # Whatever it was doing, it is off after a minute alone.
        for then_ms in range(max(self._then_ms, now_ms - 60_000), now_ms, 20):
            self._controller.safety.tick(min(now_ms - then_ms, 20))
        self._then_ms = now_ms

    def write(self, data: bytes | bytearray) -> None:
        self._clock.sleep(len(data) * _BYTE_S)
        self.catch_up()
        self._controller.receive(data, len(data))

    def read(self, timeout_s: float) -> bytes:
        if not self._answers:
            self._clock.sleep(timeout_s)
        answers = bytes(self._answers)
        self._answers.clear()
        return answers

    def close(self) -> None:
        pass
