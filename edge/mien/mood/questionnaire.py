"""A mood as a chain over six emotions, whose transitions are people's answers to a questionnaire."""

import math
import random
from bisect import bisect
from collections.abc import Sequence
from statistics import NormalDist
from typing import Annotated

import numpy as np
from pydantic import Field, model_validator

from mien.config import Table
from mien.mood.model import FAINT, MoodModel, check_shares, entropy

SIX = ("joy", "sadness", "anger", "fear", "interest", "disgust")

Row = Annotated[tuple[Annotated[float, Field(ge=0, le=1)], ...], Field(min_length=len(SIX), max_length=len(SIX))]


class Questionnaire(Table):
    matrix: dict[str, Row]
    low: dict[str, Row] | None = None  # the ends of each entry's confidence interval
    high: dict[str, Row] | None = None
    sigma: dict[str, Annotated[float, Field(ge=0.001, le=1000)]] = {}
    decide_s: float = Field(default=8, ge=0.1)
    rise_s: float = Field(default=1, ge=0.1)
    fade_s: float = Field(default=12, ge=0.1)
    resting: float = Field(default=0.4, ge=0, le=1)

    @model_validator(mode="after")
    def _possible(self) -> "Questionnaire":
        for key, rows in (("matrix", self.matrix), ("low", self.low), ("high", self.high)):
            if rows is not None and set(rows) != set(SIX):
                raise ValueError(f"{key} needs one row for each of {', '.join(SIX)}")
        if unknown := set(self.sigma) - set(SIX):
            raise ValueError(f"sigma names {min(unknown)!r}, which is not one of {', '.join(SIX)}")
        for name, row in self.matrix.items():
            check_shares(row, f"the row of {name}")
        return self

    def build(self, step_s: float, seed: int) -> "QuestionnaireMood":
        return QuestionnaireMood(self, step_s, seed)


def bands(row: np.ndarray, sigma: float) -> tuple[list[int], list[float]]:
    """Return the next emotions, likeliest first, and the bound on the size of a decision that picks each."""
    order = np.argsort(-row, kind="stable")
    normal = NormalDist(0, sigma)
    covered = row[order].cumsum()
    return order.tolist(), [normal.inv_cdf((1 + share) / 2) if share < 1 - 1e-9 else math.inf for share in covered]


class QuestionnaireMood(MoodModel):
    def __init__(self, settings: Questionnaire, step_s: float, seed: int) -> None:
        self.emotions, self._settings, self._step_s = SIX, settings, step_s
        rows = np.array([settings.matrix[name] for name in SIX])
        self.matrix = rows / rows.sum(axis=1, keepdims=True)
        self._sigmas = [settings.sigma.get(name, 1.0) for name in SIX]
        self._bands = [bands(row, sigma) for row, sigma in zip(self.matrix, self._sigmas, strict=True)]
        self._home = int(np.linalg.matrix_power(self.matrix, 1000).sum(axis=0).argmax())
        self._kept = math.exp(-step_s / settings.fade_s)
        self._random = random.Random(seed)
        self.present, self._strength = self._home, settings.resting
        self._held_s = self._heard_s = 0.0
        self.reward = 0.0  # of the last transition; smaller means that the chain foresaw it better

    def _move(self, emotion: int) -> None:
        order, bounds = self._bands[self.present]
        self.reward = 1 - math.exp(-bounds[order.index(emotion)])
        self.present, self._held_s, self._heard_s = emotion, 0.0, 0.0

    def decide(self) -> None:
        order, bounds = self._bands[self.present]
        self._move(order[bisect(bounds, abs(self._random.gauss(0, self._sigmas[self.present])))])

    def tick(self, stimulus: np.ndarray) -> None:
        settings, strongest = self._settings, max(stimulus.tolist())
        self._strength = settings.resting + (self._strength - settings.resting) * self._kept
        self._held_s += self._step_s
        if strongest >= FAINT:
            self._heard_s += strongest * self._step_s
        if self._heard_s >= settings.rise_s - 1e-9:
            self.feel(stimulus)
        elif self._held_s >= settings.decide_s - 1e-9:
            self.decide()

    def feel(self, stimulus: np.ndarray) -> None:
        emotion, resting = int(stimulus.argmax()), self._settings.resting
        strength = resting + (1 - resting) * min(float(stimulus[emotion]), 1)
        self._strength = max(strength, self._strength) if emotion == self.present else strength
        self._move(emotion)

    def soothe(self, share: float) -> None:
        self._strength += (self._settings.resting - self._strength) * share
        if share >= 0.5:
            self.present, self._held_s = self._home, 0.0

    def intensities(self) -> np.ndarray:
        intensities = np.zeros(len(SIX))
        intensities[self.present] = self._strength
        return intensities

    def entropy(self) -> float:
        """Return the entropy of the next emotion."""
        return entropy(self.matrix[self.present])

    def state(self) -> list[float]:
        return [self.present, self._strength, self._held_s]

    def restore(self, state: Sequence[float]) -> None:
        self.present, self._strength, self._held_s = int(state[0]) % len(SIX), min(state[1], 1), state[2]
