"""A mood that grows logistically under a stimulus, calms by simulated annealing, and then wavers."""

import math
import random
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, model_validator

from mien.config import Table
from mien.mood.emotions import GRADES, Emotion, grade
from mien.mood.model import FAINT, MoodModel, check_shares

FLOOR = 0.01  # zero never grows
_CEILING = 10.0
_FEEL_S = 3.0
_DISPLACED_S = 2.0  # how fast an emotion gives way to another's full stimulus
_PROPOSAL_PER_ROOT_S = 0.5
_CALM_ENTROPY_GAP = 0.03
_EXPRESSED_SHARE = 0.6
_HIDDEN_UNITS = 8

Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0.001, le=100)]


class Response(Table):
    ratings: tuple[Share, Share, Share, Share, Share]
    damping: float = Field(ge=1, le=100)

    @model_validator(mode="after")
    def _possible(self) -> "Response":
        check_shares(self.ratings, "the ratings")
        return self

    @property
    def growth(self) -> float:
        """Return the mean of ratings from 1 to 5."""
        return float(np.average(range(1, 6), weights=self.ratings))


class SelfOrganising(Table):
    emotions: dict[Emotion, Response] = Field(min_length=2)
    drive: tuple[tuple[Share, Annotated[float, Field(ge=0, lt=1)]], ...] = Field(min_length=2)
    drive_fit: Literal["lines", "network"] = "lines"
    alpha: Rate
    beta: Rate
    rest: float = Field(ge=2 * FLOOR, le=0.5)
    calm_s: float = Field(ge=0.1)
    temperature: float = Field(default=0.01, gt=0, le=0.1)
    cooling: Literal["log", "linear"] = "linear"
    wavers: tuple[Emotion, Emotion]
    k1: float = Field(ge=0.001, le=1)
    k2: Rate
    k3: float = Field(ge=0.001, le=1)

    @model_validator(mode="after")
    def _possible(self) -> "SelfOrganising":
        if len(set(self.wavers) & set(self.emotions)) < 2:
            raise ValueError("wavers must be two of the model's emotions")
        if any(left[0] >= right[0] for left, right in pairwise(self.drive)):
            raise ValueError("the drive's points must go from the least share to the greatest")
        if not all(self.rest / 4 <= k / self.k2 <= 4 * self.rest for k in (self.k1, self.k3)):
            raise ValueError("k1/k2 and k3/k2, the centre of the wavering, must be within 4 times of rest")
        return self

    def build(self, step_s: float, seed: int) -> "SelfOrganisingMood":
        return SelfOrganisingMood(self, step_s, seed)


def membership(settings: SelfOrganising) -> tuple[np.ndarray, np.ndarray]:
    """Return shares from 0 to 1, and the drive at each."""
    shares = np.linspace(0, 1, 101)
    drives = np.interp(shares, *np.array(settings.drive).T)
    if settings.drive_fit == "network":  # sigmoid units spread along the shares; least squares gives their weights
        units = np.tanh(_HIDDEN_UNITS / 2 * (shares[:, None] - np.linspace(0, 1, _HIDDEN_UNITS)))
        hidden = np.column_stack((units, np.ones(len(shares))))
        drives = (hidden @ np.linalg.lstsq(hidden, drives, rcond=None)[0]).clip(0, drives.max())
    return shares, drives


def expressed(components: Sequence[float]) -> list[int]:
    """Return each component's grade: none, unless it is among the largest that together pass 60% of the total."""
    grades, missing = [0] * len(components), _EXPRESSED_SHARE * sum(components)
    for k in sorted(range(len(components)), key=components.__getitem__, reverse=True):
        grades[k] = grade(components[k])
        missing -= components[k]
        if missing < 0:
            break
    return grades


def _entropy(strengths: Sequence[float]) -> float:
    total = sum(strengths)
    return math.log(total) - sum([strength * math.log(strength) for strength in strengths]) / total


class SelfOrganisingMood(MoodModel):
    """On eight numbers, plain floats are several times faster than arrays."""

    def __init__(self, settings: SelfOrganising, step_s: float, seed: int) -> None:
        self.emotions, self._settings, self._step_s = tuple(settings.emotions), settings, step_s
        self._growths = [response.growth for response in settings.emotions.values()]
        self._dampings = [response.damping for response in settings.emotions.values()]
        self._membership = membership(settings)
        self._coupling = 1 / settings.beta + 2 * settings.alpha / settings.beta**2
        self._wavering = [self.emotions.index(name) for name in settings.wavers]
        self._kept = math.exp(-step_s / settings.calm_s)
        self._random = random.Random(seed)
        self.basic = [settings.rest] * len(self.emotions)  # P
        self.deltas = [0.0] * len(self.emotions)
        self.calming_steps = 0  # since the last stimulus; 0 once it is calm

    def _grow(self, stimulus: Sequence[float], seconds: float) -> None:
        growths = [a * strength * (strength >= FAINT) for a, strength in zip(self._growths, stimulus, strict=True)]
        displaced = math.exp(-max(stimulus) * seconds / _DISPLACED_S)
        # The exact solution, so that no step is too long.
        self.basic = [
            max(a / (b + (a / p - b) * math.exp(-a * seconds)) if a else p * displaced, FLOOR)
            for a, b, p in zip(growths, self._dampings, self.basic, strict=True)
        ]
        drives = np.interp(np.array(growths) / sum(growths), *self._membership)
        self.deltas = (self._coupling * drives**2).tolist()
        self.calming_steps = 1

    def temperature(self) -> float:
        cooled = math.log1p(self.calming_steps) if self._settings.cooling == "log" else 1 + self.calming_steps
        return self._settings.temperature / cooled

    def _anneal(self) -> None:
        proposal = self.basic.copy()
        spread = _PROPOSAL_PER_ROOT_S * math.sqrt(self._step_s)
        proposal[self._random.randrange(len(proposal))] *= self._random.lognormvariate(0, spread)
        before, after = _entropy(self.basic), _entropy(proposal)
        if self._random.random() >= math.exp(min((after - before) / self.temperature(), 0)):
            proposal, after = self.basic, before
        # Annealing evens the shares out. The total sinks by itself.
        resting = self._settings.rest * len(proposal)
        total = resting + (sum(self.basic) - resting) * self._kept
        scale = total / sum(proposal)
        self.basic = [max(p * scale, FLOOR) for p in proposal]
        kept = math.exp(-self._settings.beta * self._step_s)
        self.deltas = [delta * kept for delta in self.deltas]
        self.calming_steps += 1
        if after > math.log(len(proposal)) - _CALM_ENTROPY_GAP and abs(total / resting - 1) < 0.25:
            self.calming_steps, self.deltas = 0, [0.0] * len(proposal)

    def _waver(self) -> None:
        settings, (first, second) = self._settings, self._wavering
        x, y = self.basic[first], self.basic[second]
        # Symplectic Euler in the logarithms keeps the orbit closed; plain Euler spirals out.
        n_parts = math.ceil(self._step_s / 0.1)
        for _ in range(n_parts):
            x *= math.exp((settings.k1 - settings.k2 * y) * self._step_s / n_parts)
            y *= math.exp((settings.k2 * x - settings.k3) * self._step_s / n_parts)
        kept, settled = self._kept, settings.rest * (1 - self._kept)
        basic = [p * kept + settled for p in self.basic]
        basic[first], basic[second] = x, y
        self.basic = basic

    def tick(self, stimulus: np.ndarray) -> None:
        strengths = stimulus.tolist()
        if max(strengths) >= FAINT:
            self._grow(strengths, self._step_s)
        elif self.calming_steps:
            self._anneal()
        else:
            self._waver()

    def feel(self, stimulus: np.ndarray) -> None:
        self._grow([strength and max(strength, FAINT) for strength in stimulus.tolist()], _FEEL_S)

    def soothe(self, share: float) -> None:
        self.basic = [p + (self._settings.rest - p) * share for p in self.basic]
        self.deltas = [delta * (1 - share) for delta in self.deltas]

    def _components(self) -> list[float]:
        return [p * (1 + delta) for p, delta in zip(self.basic, self.deltas, strict=True)]

    def intensities(self) -> np.ndarray:
        """Return each basic emotion with its compound."""
        return np.array(self._components())

    def expression(self) -> np.ndarray:
        grades = expressed(self._components())
        return np.array(grades) / max(len(GRADES) - 1, sum(grades))  # emotions share one face

    def entropy(self) -> float:
        return _entropy(self.basic)

    def state(self) -> list[float]:
        return [*self.basic, *self.deltas, self.calming_steps]

    def restore(self, state: Sequence[float]) -> None:
        n = len(self.emotions)
        self.basic = [min(max(p, FLOOR), _CEILING) for p in state[:n]]
        self.deltas = [min(delta, self._coupling) for delta in state[n:-1]]
        self.calming_steps = int(state[-1])
