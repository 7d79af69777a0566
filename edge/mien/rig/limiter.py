"""Speed and acceleration limits, and the guards."""

from collections.abc import Sequence

import numpy as np

from mien.audio import FRAME_S
from mien.rig.guards import EndStop, Pair
from mien.rig.schema import Rig


class Limiter:
    """Follows targets as fast as each servo may, braking in time to stop on them, so it never leaves their range."""

    def __init__(self, rig: Rig) -> None:
        servos = rig.servos.values()
        self._max_step_us = np.array([servo.speed_us_per_s for servo in servos]) * FRAME_S
        self._max_change_us = np.array([servo.acceleration_us_per_s2 for servo in servos]) * FRAME_S**2
        self._pairs = [Pair(rig, opposed) for opposed in rig.opposed]
        self._end_stops = [EndStop(rig, name) for name, servo in rig.servos.items() if servo.end_stop_s]
        self.reset([servo.parked_us for servo in servos])

    def reset(self, pulses_us: Sequence[int]) -> None:
        """Start again from a standstill at these pulses."""
        self._at_us = np.array(pulses_us, float)
        self._step_us = np.zeros(len(pulses_us))

    def _guarded(self, targets_us: np.ndarray) -> np.ndarray:
        targets_us = targets_us.astype(float)
        for end_stop in self._end_stops:
            end_stop.apply(targets_us)
        stops_us = self._at_us + self._step_us * np.abs(self._step_us) / (2 * self._max_change_us)
        for pair in self._pairs:
            pair.apply(targets_us, self._at_us, stops_us)
        return targets_us

    def step(self, targets_us: np.ndarray) -> np.ndarray:
        pulses_us = np.empty(targets_us.shape, int)
        change_us = self._max_change_us
        for k, target_us in enumerate(targets_us):
            if self._pairs or self._end_stops:
                target_us = self._guarded(target_us)
            error_us = target_us - self._at_us
            distance_us = np.abs(error_us)
            # The longest step from which `frames` steps, each shorter by `change_us`, end on the target.
            frames = np.floor(np.sqrt(2 * distance_us / change_us + 0.25) + 0.5)
            stoppable_us = distance_us / frames + change_us * (frames - 1) / 2
            wanted_us = np.copysign(np.minimum(stoppable_us, self._max_step_us), error_us)
            self._step_us += np.minimum(np.maximum(wanted_us - self._step_us, -change_us), change_us)
            self._at_us += self._step_us
            pulses_us[k] = np.rint(self._at_us)
        return pulses_us
