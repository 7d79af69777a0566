"""Waiting for a head, from outside the thread that moves it."""

import time
from typing import TYPE_CHECKING

from mien.errors import MienError
from mien.loop import Loop

if TYPE_CHECKING:
    from mien.robot import Robot

_PATIENCE_S = 15


def until_live(robot: "Robot") -> None:
    """Return once the head follows its poses, or raise the reason why it will not."""
    deadline_s = time.monotonic() + _PATIENCE_S
    while reason := robot.call(Loop.condition)["reason"]:
        if not robot.state()["awake"] or time.monotonic() > deadline_s:
            raise MienError(reason)
        time.sleep(0.02)
