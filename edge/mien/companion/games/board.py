"""Playing on the board's two buttons, which the firmware times from its cue light."""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mien.clock import Clock
from mien.companion.games.presses import Edge
from mien.errors import MienError
from mien.link.buttons import fetch_edges, set_cue
from mien.link.virtual import VirtualBoard
from mien.settings import home

if TYPE_CHECKING:
    from mien.robot import Robot


class BoardButtons:
    name = "board buttons"

    def __init__(self, robot: "Robot", clock: Clock) -> None:
        self._robot, self._clock = robot, clock
        self._down: set[int] = set()
        self._awaits_cue = False

    def _fetch(self) -> list[Edge]:
        edges = [Edge(edge.button, edge.down, edge.after_cue_us / 1e6) for edge in self._robot.call(fetch_edges)]
        for edge in edges:
            (self._down.add if edge.is_down else self._down.discard)(edge.seat)
        return edges

    def begin(self) -> set[int]:
        self.end()  # a game that was killed may have left the light on
        self._fetch()
        self._awaits_cue = True
        return set(self._down)

    def cue(self, draw: Callable[[], None]) -> float:
        self._robot.call(set_cue, True)
        draw()
        self._awaits_cue = False
        return 0.0

    def edges(self, wait_s: float) -> list[Edge]:
        self._clock.sleep(wait_s)
        # The board times edges from its last cue, so early ones stay there until this trial's has come.
        return [] if self._awaits_cue else self._fetch()

    def end(self) -> None:
        self._robot.call(set_cue, False)


@contextmanager
def board_buttons(robot: "Robot") -> Iterator[BoardButtons]:
    """Have the buttons to ourselves: two games would take each other's presses."""
    if robot.state()["board"] == VirtualBoard.name:
        raise MienError("the virtual board has no buttons to press; name a real board's port, or play with keys")
    home().mkdir(parents=True, exist_ok=True)
    with (home() / "buttons.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise MienError("another game is using the board's buttons") from None
        yield BoardButtons(robot, Clock())
