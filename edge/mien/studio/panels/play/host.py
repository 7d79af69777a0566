"""Runs one sitting at a time on a thread of the web server, for any number of pages."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from mien.clock import Clock
from mien.companion.games.board import board_buttons
from mien.companion.games.events import EventLog, default_path
from mien.companion.games.partner import load_partner
from mien.companion.games.plans import Plan
from mien.companion.games.presses import Edge
from mien.companion.games.sitting import Sitting, View, check_partner
from mien.errors import MienError
from mien.robot import Robot

_HOLD_S = 0.5  # shorter than the server's patience when it shuts down


class PageKeys:
    """Each page times a press from its own drawing of the cue, so the network's delay does not count."""

    name = "studio page"

    def __init__(self) -> None:
        self.trial = 0
        self._edges: deque[Edge] = deque(maxlen=256)
        self._down: set[int] = set()
        self._cue_s: float | None = None
        self._arrived = threading.Condition()

    def note(self, seat: int, is_down: bool, trial: int, after_cue_ms: float | None) -> None:
        with self._arrived:
            (self._down.add if is_down else self._down.discard)(seat)
            if is_down and trial != self.trial:
                return  # pressed before that page had drawn this trial
            if self._cue_s is None:
                time_s = time.monotonic()
            elif trial == self.trial and after_cue_ms is not None:
                time_s = self._cue_s + after_cue_ms / 1000
            else:
                time_s = self._cue_s - 1e-6  # the cue was still on its way to that page
            self._edges.append(Edge(seat, is_down, time_s))
            self._arrived.notify()

    def begin(self) -> set[int]:
        with self._arrived:
            self.trial += 1
            self._cue_s = None
            self._edges.clear()
            return set(self._down)

    def cue(self, draw: Callable[[], None]) -> float:
        with self._arrived:
            self._cue_s = cue_s = time.monotonic()
        draw()
        return cue_s

    def edges(self, wait_s: float) -> list[Edge]:
        with self._arrived:
            self._arrived.wait_for(lambda: self._edges, wait_s)
            return [self._edges.popleft() for _ in range(len(self._edges))]

    def end(self) -> None:
        pass


class Host:
    def __init__(self) -> None:
        self.keys = PageKeys()
        self.log_path: Path | None = None
        self._sitting: Sitting | None = None
        self._views: Sequence[View] = ()
        self._lines: list[str] = []
        self._is_blind = self._uses_buttons = False
        self._number = 0
        self._changed = threading.Condition()

    @property
    def is_playing(self) -> bool:
        return self._sitting is not None

    def start(self, robot: Robot, plan: Plan, uses_buttons: bool) -> None:
        model = load_partner()
        check_partner(plan, model)
        with self._changed, ExitStack() as stack:
            if self._sitting:
                raise MienError("a game is going on; end it first")
            device = stack.enter_context(board_buttons(robot)) if uses_buttons else self.keys
            log = EventLog(default_path(plan), plan)
            self._sitting = Sitting(plan, model, device, self._show, log, robot.feel, Clock())
            self.log_path, self._is_blind, self._uses_buttons = log.path, plan.is_blind, uses_buttons
            notice = [model.notice] if plan.uses_model else []
            self._lines = [] if plan.is_blind else notice
            threading.Thread(target=self._run, args=(self._sitting, stack.pop_all(), notice), daemon=True).start()

    def stop(self) -> None:
        if sitting := self._sitting:
            sitting.stop()

    def view(self, after: int, seat: int | None) -> dict[str, Any]:
        with self._changed:
            self._changed.wait_for(lambda: self._number != after, _HOLD_S)
            shows_all = seat is None and not self._is_blind
            return {
                "number": self._number,
                "playing": self.is_playing,
                "buttons": self._uses_buttons,
                "trial": self.keys.trial,
                "seats": [v._asdict() | {"seat": k} for k, v in enumerate(self._views) if shows_all or k == seat],
                "lines": self._lines,
                "log": self.log_path and self.log_path.name,
            }

    def _show(self, views: Sequence[View]) -> None:
        with self._changed:
            self._views, self._number = views, self._number + 1
            self._changed.notify_all()

    def _run(self, sitting: Sitting, resources: ExitStack, notice: list[str]) -> None:
        trouble = []
        try:
            with resources:
                sitting.run()
        except (MienError, OSError) as error:
            trouble = [f"The game broke off: {error}"]
        finally:
            with self._changed:
                self._sitting, self._lines = None, [*trouble, *sitting.summary(), *notice]
                self._show(())
