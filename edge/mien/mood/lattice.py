"""A mood as a walk on a lattice of emotions and levels, with the transitions of greatest entropy."""

import random
from collections.abc import Sequence
from functools import lru_cache, reduce

import numpy as np
from pydantic import Field, model_validator

from mien.config import Table
from mien.mood.emotions import Emotion
from mien.mood.model import FAINT, MoodModel, entropy

MAX_STATES = 16_384  # a step costs time in proportion
_KEPT_ROWS = 32

Levels = tuple[int, ...]


class Lattice(Table):
    emotions: tuple[Emotion, ...] = Field(min_length=1)
    levels: int = Field(ge=2, le=128)
    opposed: tuple[tuple[Emotion, Emotion], ...] = ()
    sensitivity: float = Field(ge=0.01, lt=1)
    distance: float = Field(default=3, gt=0, le=10)
    homing: float = Field(default=1.5, gt=0)
    conflict: float = Field(default=0.9, ge=0)
    rise_s: float = Field(default=2, ge=0.1)

    @model_validator(mode="after")
    def _possible(self) -> "Lattice":
        if len(set(self.emotions)) < len(self.emotions):
            raise ValueError("an emotion is named twice")
        if (n_states := self.levels ** len(self.emotions)) > MAX_STATES:
            raise ValueError(
                f"{len(self.emotions)} emotions at {self.levels} levels make {n_states:,} states; "
                f"the limit is {MAX_STATES:,}"
            )
        if any(len(set(pair) & set(self.emotions)) < 2 for pair in self.opposed):
            raise ValueError("each opposed pair must be two of the lattice's emotions")
        if self.distance <= self.homing + self.conflict:
            raise ValueError("distance must exceed homing + conflict, so that staying is likeliest")
        return self

    def build(self, step_s: float, seed: int) -> "LatticeMood":
        return LatticeMood(self, step_s, seed)


class LatticeMood(MoodModel):
    """Rows of the transition matrix are made when needed: the whole of the largest would take 2 GB."""

    def __init__(self, settings: Lattice, step_s: float, seed: int) -> None:
        self.emotions, self._top = settings.emotions, settings.levels - 1
        self.levels: Levels = (0,) * len(self.emotions)
        self._opposed = [(self.emotions.index(one), self.emotions.index(other)) for one, other in settings.opposed]
        self._rise = self._top * step_s / settings.rise_s
        self._pushes = [0.0] * len(self.emotions)  # toward each emotion's next level
        self._random = random.Random(seed)

        # Distance and height are sums over the emotions, so their part of a row is a product of one factor for each.
        moves = np.arange(settings.levels) - np.arange(settings.levels)[:, None]
        self._factors = settings.sensitivity ** (settings.distance * np.abs(moves) + settings.homing * moves)
        states = np.indices((settings.levels,) * len(self.emotions)).reshape(len(self.emotions), -1)
        conflicts = reduce(np.maximum, (states[list(pair)].min(axis=0) for pair in self._opposed), 0 * states[0])
        self._harmony = np.maximum(settings.sensitivity ** (settings.conflict * conflicts), 1e-300)
        self._states = states.T
        self._cumulative = lru_cache(_KEPT_ROWS)(lambda levels: self._weights(levels).cumsum())

    def _weights(self, levels: Levels) -> np.ndarray:
        product = self._factors[levels[-1]]
        for level in levels[-2::-1]:
            product = np.multiply.outer(self._factors[level], product).ravel()
        return product * self._harmony

    def row(self, levels: Levels) -> np.ndarray:
        """Return the probability of each next state, with an axis for each emotion."""
        weights = self._weights(levels)
        return (weights / weights.sum()).reshape((self._top + 1,) * len(levels))

    def _raise(self, emotion: int, n_levels: int) -> None:
        levels = list(self.levels)
        levels[emotion] = min(levels[emotion] + n_levels, self._top)
        for pair in self._opposed:
            if emotion in pair:
                other = sum(pair) - emotion
                levels[other] = max(levels[other] - n_levels, 0)
        self.levels = tuple(levels)

    def tick(self, stimulus: np.ndarray) -> None:
        cumulative = self._cumulative(self.levels)
        self.levels = tuple(self._states[cumulative.searchsorted(self._random.random() * cumulative[-1])].tolist())
        for emotion, strength in enumerate(stimulus.tolist()):
            if strength >= FAINT:
                n_levels, self._pushes[emotion] = divmod(self._pushes[emotion] + strength * self._rise, 1)
                self._raise(emotion, int(n_levels))

    def feel(self, stimulus: np.ndarray) -> None:
        for emotion, strength in enumerate(stimulus):
            self._raise(emotion, int(np.ceil(strength * self._top)))

    def soothe(self, share: float) -> None:
        self.restore([level * (1 - share) for level in self.levels])

    def intensities(self) -> np.ndarray:
        return np.array(self.levels) / self._top

    def expression(self) -> np.ndarray:
        return np.array(self.levels) / max(self._top, sum(self.levels))  # emotions share one face

    def entropy(self) -> float:
        """Return the entropy of the next state."""
        return entropy(self.row(self.levels).ravel())

    def state(self) -> list[float]:
        return list(self.levels)

    def restore(self, state: Sequence[float]) -> None:
        self.levels = tuple(min(int(level), self._top) for level in state)
