"""Moving one servo past its present ends, to find its real ones. `nudge` and `finish` are for `Robot.call`."""

from typing import TYPE_CHECKING

import numpy as np

from mien.rig.schema import Rig
from mien_firmware.protocol import MAX_PULSE_US, MIN_PULSE_US

if TYPE_CHECKING:
    from mien.loop import Loop

OVERLAY = "calibration"
NEW_GROUND_US = 25  # the most that one nudge adds to where the servo has been
SPEED_US_PER_S = 300
RELAX_S = 60  # it may be straining against its linkage
ABANDONED_S = 600


def _opened(rig: Rig, name: str) -> Rig:
    """Return a rig in which no face moves anything, and one servo may go anywhere, slowly."""
    servos = {
        other: servo.narrowed().model_copy(update={"at_max": {}, "at_min": {}, "end_stop_s": None})
        for other, servo in rig.servos.items()
    }
    speed = min(servos[name].speed_us_per_s, SPEED_US_PER_S)
    servos[name] = servos[name].model_copy(
        update={"min_us": MIN_PULSE_US, "max_us": MAX_PULSE_US, "calibrated": True, "speed_us_per_s": speed}
    )
    return rig.model_copy(update={"servos": servos, "opposed": []})


class Calibration:
    """It sits among the pipeline's overlays, to be called each frame: whoever began it may never come back."""

    def __init__(self, loop: "Loop", rig: Rig, name: str) -> None:
        self._loop, self.rig, self.name = loop, rig, name
        known = rig.servo(name).narrowed()
        self._low_us, self._high_us = known.min_us, known.max_us
        self._nudged_s = loop.link.clock.now_s()

    def nudge(self, pulse_us: int) -> int:
        # Ground counts once the board has been there, so nudges cannot pile up while it is off or on its way.
        if at_us := self._loop.pulses_us()[list(self.rig.servos).index(self.name)]:
            self._low_us, self._high_us = min(self._low_us, at_us), max(self._high_us, at_us)
        low_us = max(self._low_us - NEW_GROUND_US, MIN_PULSE_US)
        pulse_us = min(max(int(pulse_us), low_us), self._high_us + NEW_GROUND_US, MAX_PULSE_US)
        self._loop.jog({self.name: pulse_us})
        self._nudged_s = self._loop.link.clock.now_s()
        return pulse_us

    def __call__(self, _track: np.ndarray) -> None:
        idle_s = self._loop.link.clock.now_s() - self._nudged_s
        if idle_s > ABANDONED_S:
            finish(self._loop)
        elif idle_s > RELAX_S:
            self._loop.jog({})


def under_way(loop: "Loop") -> Calibration | None:
    calibration = loop.pipeline.overlays.get(OVERLAY)
    return calibration if isinstance(calibration, Calibration) else None


def nudge(loop: "Loop", name: str, pulse_us: int) -> int:
    """Send a servo toward this pulse, with the others still, and return the pulse that it may go to for now.

    The first nudge of a servo restarts the head under other limits, which takes about a second.
    """
    calibration = under_way(loop)
    if not calibration or calibration.name != name:
        calibration = Calibration(loop, calibration.rig if calibration else loop.pipeline.rig, name)
        loop.use_rig(_opened(calibration.rig, name))
        loop.pipeline.overlays[OVERLAY] = calibration
    return calibration.nudge(pulse_us)


def finish(loop: "Loop", rig: Rig | None = None) -> None:
    """Give the head back to the face, under `rig` or else the one that it had."""
    if calibration := under_way(loop):
        rig = rig or calibration.rig
    if rig:
        loop.use_rig(rig)
