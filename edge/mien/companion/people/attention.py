"""What the head does about company: it looks at them, and wears their style. The daemon imports this, so no OpenCV."""

import math
from typing import TYPE_CHECKING

import numpy as np

from mien.face.style import Style

if TYPE_CHECKING:
    from mien.loop import Loop
    from mien.robot import Robot

VIEW_DEG = 60.0  # across a usual webcam's picture
_HOLD_S = 2.0  # the look lapses by itself, so a watcher that dies leaves no stare
_STILL_RAD = 0.03  # the detector's jitter must not reach the servos
_STEP_RAD = 0.2  # a frame


def _swap_style(loop: "Loop", style: Style, only_from: Style | None) -> Style:
    animator = loop.pipeline.animator
    worn = animator.style
    if only_from in (None, worn):
        animator.wear(style)
    return worn


class Attention:
    """For a camera that is fixed below the head, faces the same way, and does not mirror its picture."""

    def __init__(self, robot: "Robot", view_deg: float = VIEW_DEG) -> None:
        self._robot, self._width = robot, 2 * math.tan(math.radians(view_deg) / 2)
        self._look_rad, self._looked_s = np.zeros(2), -math.inf
        self._guests: Style | None = None
        self._own: Style | None = None

    def look(self, time_s: float, right: float, down: float) -> None:
        """Turn toward a place that is this many picture widths from the picture's middle."""
        if time_s - self._looked_s > _HOLD_S:
            self._look_rad = np.zeros(2)
        turn_rad = np.arctan(np.array([-right, down]) * self._width) - self._look_rad
        if np.abs(turn_rad).max() > _STILL_RAD:
            self._look_rad = self._look_rad + turn_rad.clip(-_STEP_RAD, _STEP_RAD)
        self._looked_s = time_s
        self._robot.look(float(self._look_rad[0]), float(self._look_rad[1]), _HOLD_S)

    def wear(self, style: Style | None) -> None:
        """Wear a guest's style or, with None, the robot's own again, unless someone has chosen another meanwhile."""
        if style == self._guests:
            return
        if style:
            worn = self._robot.call(_swap_style, style, None)
            if worn != self._guests:
                self._own = worn
        elif self._own:
            self._robot.call(_swap_style, self._own, self._guests)
        self._guests = style
