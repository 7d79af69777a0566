"""From a button's edges to the one press that counts."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from mien.companion.games.rules import EARLY, HELD, ON_TIME, Press

WINDOW_S = 2.0
BOUNCE_S = 0.03


class Edge(NamedTuple):
    seat: int
    is_down: bool
    time_s: float  # on the device's own clock


class Buttons(Protocol):
    """An input device. It stamps the cue and the edges on one clock."""

    name: str

    def begin(self) -> set[int]:
        """Start a trial: forget the edges so far, and return the seats whose buttons are down."""

    def cue(self, draw: Callable[[], None]) -> float:
        """Give the signal, with `draw` putting it on the screen, and return when that was."""

    def edges(self, wait_s: float) -> list[Edge]:
        """Return the new edges, after waiting no longer than `wait_s` for one."""

    def end(self) -> None:
        """Take the signal away."""


def first_press(edges: Iterable[Edge], cue_s: float, is_down: bool) -> Press | None:
    """Return what one button's edges amount to, or nothing while it has not been pressed in time."""
    released_s = float("-inf")
    for edge in edges:
        if is_down and edge.time_s >= cue_s:
            break
        if not edge.is_down:
            released_s = edge.time_s
        elif not is_down and edge.time_s - released_s >= BOUNCE_S:
            time_us = round((edge.time_s - cue_s) * 1e6)
            if time_us <= 0:
                return Press(EARLY)
            return Press(ON_TIME, time_us) if time_us <= WINDOW_S * 1e6 else None
        # A contact that chatters as it opens is neither a press nor, once the cue is on, a hold.
        is_down = edge.is_down and edge.time_s < cue_s
    return Press(HELD) if is_down else None
