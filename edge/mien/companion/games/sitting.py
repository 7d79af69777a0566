"""Runs a plan on any input device and any screen."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mien.clock import Clock
from mien.companion.games import rules
from mien.companion.games.events import HUMAN, MODEL, EventLog
from mien.companion.games.partner import Partner, PartnerModel
from mien.companion.games.plans import PRACTICE, REST, Block, Plan
from mien.companion.games.presses import WINDOW_S, Buttons, Edge, first_press
from mien.companion.games.rules import Outcome, Press

_POLL_S = 0.05
_TRANSIT_S = 0.25  # a press at the very end of the window is still on its way
_AIMS = {rules.COOPERATION: "press at the same moment as your partner.", rules.COMPETITION: "press first."}
_FOULS = {rules.EARLY: "Too early", rules.MISSED: "No press", rules.HELD: "Let go between trials"}


class View(NamedTuple):
    """All that one player sees. It never tells who the partner is, or that the partner fouled."""

    player: str
    heading: str
    circle: str  # "wait", "go", or "" for none
    text: str
    score: int | None


def verdict(game: str, press: Press, outcome: Outcome) -> str:
    if press.kind in _FOULS:
        return f"{_FOULS[press.kind]}: lose 1"
    words = {1: "Win 1", 0: "A tie", -1: "Lose 1"}[outcome.points]
    if game == rules.COMPETITION:
        return words
    return f"{words}   {'+ you were faster' if outcome.was_faster else '− you were slower'}"


def check_partner(plan: Plan, model: PartnerModel) -> None:
    """Refuse before the sitting, not in the middle of it."""
    for block in plan.blocks:
        if block.with_model:
            model.hmm(block.game)


class Sitting:
    def __init__(
        self,
        plan: Plan,
        model: PartnerModel,
        buttons: Buttons,
        show: Callable[[Sequence[View]], None],
        log: EventLog,
        feel: Callable[[str, float], None],
        clock: Clock,
    ) -> None:
        self._plan, self._model, self._buttons, self._log, self._clock = plan, model, buttons, log, clock
        self._screen, self._feel = show, feel
        self._rng = np.random.default_rng([plan.seed, 1])
        self._seats = range(len(plan.players))
        self._start_s = clock.now_s()
        self._scores: list[tuple[str, list[int]]] = []
        self._is_stopping = False

    def run(self) -> None:
        """Play to the end, or until Ctrl-C or `stop`."""
        with suppress(KeyboardInterrupt):
            for number, block in enumerate(self._plan.blocks, 1):
                (self._rest if block.trial_type == REST else self._play)(number, block)

    def stop(self) -> None:
        """End `run`, from another thread."""
        self._is_stopping = True

    def summary(self) -> list[str]:
        """Return a line for each block begun."""
        players = self._plan.players
        return [
            f"{title}: " + ", ".join(f"{name} {points:+d}" for name, points in zip(players, scores, strict=True))
            for title, scores in self._scores
        ]

    def _edges(self, wait_s: float) -> list[Edge]:
        if self._is_stopping:
            raise KeyboardInterrupt
        return self._buttons.edges(wait_s)

    def _show(self, heading: str, circle: str, texts: Sequence[str], scores: Sequence[int | None]) -> None:
        players = self._plan.players
        self._screen([View(players[seat], heading, circle, texts[seat], scores[seat]) for seat in self._seats])

    def _elapsed_s(self) -> float:
        return self._clock.now_s() - self._start_s

    def _wait(self, seconds: float) -> list[Edge]:
        edges, end_s = [], self._elapsed_s() + seconds
        while (left_s := end_s - self._elapsed_s()) > 1e-9:
            edges += self._edges(min(left_s, _POLL_S))
        return edges

    def _rest(self, number: int, _: Block) -> None:
        onset_s = self._elapsed_s()
        try:
            while (left_s := onset_s + self._plan.pace.rest_s - self._elapsed_s()) > 1e-9:
                # A ticking count would be a stimulus of its own.
                self._show(
                    "Rest", "", [f"Sit still and relax. Under {math.ceil(left_s / 60)} min to go."] * 2, [None] * 2
                )
                self._wait(min(left_s, 60))
        finally:
            duration_s = self._elapsed_s() - onset_s
            self._log.write({"onset": onset_s, "duration": duration_s, "trial_type": REST, "block": number})

    def _presses(self, heading: str, scores: Sequence[int]) -> tuple[float, list[Press]]:
        """Return when the cue came, and what each player did. An early press does not spoil the other's trial."""
        held = self._buttons.begin()
        self._show(heading, "wait", ["Wait"] * 2, scores)
        edges = self._wait(self._rng.uniform(*self._plan.pace.delay_s))
        try:
            cue_s = self._buttons.cue(lambda: self._show(heading, "go", ["Press"] * 2, scores))
            onset_s = self._elapsed_s()
            while True:
                edges += self._edges(_POLL_S)
                presses = [first_press((e for e in edges if e.seat == s), cue_s, s in held) for s in self._seats]
                if all(presses) or self._elapsed_s() - onset_s > WINDOW_S + _TRANSIT_S:
                    return onset_s, [press or Press(rules.MISSED) for press in presses]
        finally:
            self._buttons.end()

    def _play(self, number: int, block: Block) -> None:
        plan, game = self._plan, block.game
        title = f"Practice at {game}" if block.trial_type == PRACTICE else game.capitalize()
        partners = [Partner(game, self._model.hmm(game), self._rng) for _ in self._seats if block.with_model]
        scores = [0 for _ in self._seats]
        last_us: list[int | None] = [None for _ in self._seats]
        self._scores.append((title, scores))
        self._show(title, "", [f"When the circle turns green, {_AIMS[game]}"] * 2, [None] * 2)
        self._wait(plan.pace.feedback_s)
        for trial in range(1, block.trials + 1):
            heading = f"{title}, trial {trial} of {block.trials}"
            onset_s, presses = self._presses(heading, scores)
            if partners:
                outcomes = [partner.answer(press) for partner, press in zip(partners, presses, strict=True)]
            else:
                outcomes = [rules.judge(game, *presses), rules.judge(game, *reversed(presses))]
            shared: dict[str, object] = {
                "onset": onset_s,
                "duration": self._elapsed_s() - onset_s + plan.pace.feedback_s,
                "trial_type": block.trial_type,
                "block": number,
                "trial": trial,
                "partner": MODEL if partners else HUMAN,
                "input_device": self._buttons.name,
                "partner_model": self._model.name if partners else None,
            }
            rows = []
            for seat, (press, outcome) in enumerate(zip(presses, outcomes, strict=True)):
                scores[seat] += outcome.points
                own = _cells(game, press, outcome, last_us[seat])
                rows.append(shared | own | {"player": plan.players[seat], "score": scores[seat]})
                last_us[seat] = press.time_us or last_us[seat]
            self._log.write(*rows)
            self._show(heading, "", [verdict(game, *pair) for pair in zip(presses, outcomes, strict=True)], scores)
            if not plan.is_blind:  # one face, seen by both, would tell each when the other's result differs
                self._feel(*rules.feeling(game, outcomes[0], robot_plays=bool(partners)))
            self._wait(plan.pace.feedback_s)
            self._show(heading, "", [""] * 2, scores)
            self._wait(plan.pace.pause_s)


def _cells(game: str, press: Press, outcome: Outcome, last_us: int | None) -> dict[str, object]:
    return {
        "press": press.kind,
        "response_time": press.time_us and press.time_us / 1e6,
        "adjustment": rules.ADJUSTMENTS[rules.band(press.time_us, last_us)] if press.time_us and last_us else None,
        "result": None if outcome.result is None else rules.RESULTS[game][outcome.result],
        "points": outcome.points,
    }
