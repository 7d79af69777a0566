"""A mood as a distribution over emotions: a Markov chain drifts it, and an HMM's forward step stimulates it."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from mien.config import Table
from mien.mood.emotions import Emotion
from mien.mood.model import FAINT, MoodModel, check_shares, entropy


class Markov(Table):
    temperament: dict[Emotion, PositiveFloat] = Field(min_length=2)
    theta: float = Field(le=1e9)
    stimulus_theta: float | None = Field(default=None, le=1e9)
    ratio: float = Field(gt=1, le=100)
    feel_steps: int = Field(default=30, ge=1, le=200)

    def resting(self) -> np.ndarray:
        shares = np.array(list(self.temperament.values()))
        return shares / shares.sum()

    @model_validator(mode="after")
    def _possible(self) -> "Markov":
        check_shares(self.temperament.values(), "the temperament")
        least = (len(self.temperament) - 1) / self.resting().min()
        for key, theta in (("theta", self.theta), ("stimulus_theta", self.stimulus_theta)):
            if theta is not None and theta < least:
                raise ValueError(f"{key} must be at least {least:g} for this temperament, not {theta:g}")
        return self

    def build(self, step_s: float, seed: int) -> "MarkovMood":
        return MarkovMood(self)


def drift_matrix(temperament: np.ndarray, theta: float) -> np.ndarray:
    """Return the transition matrix whose resting distribution is `temperament`. A larger `theta` drifts slower."""
    leaving = 1 / (theta * temperament)
    return leaving[:, None] + np.diag(1 - len(temperament) * leaving)


class MarkovMood(MoodModel):
    def __init__(self, settings: Markov) -> None:
        self.emotions, self.temperament = tuple(settings.temperament), settings.resting()
        self.drift = drift_matrix(self.temperament, settings.theta)
        self._stimulated_drift = drift_matrix(self.temperament, settings.stimulus_theta or settings.theta)
        self.p = self._stimulated = self.temperament
        self._ratio, self._feel_steps = settings.ratio, settings.feel_steps
        self._even = 1 / len(self.emotions)

    def _observe(self, prior: np.ndarray, stimulus: np.ndarray) -> None:
        weighted = prior * self._ratio**stimulus
        self.p = weighted / sum(weighted.tolist())

    def tick(self, stimulus: np.ndarray) -> None:
        if max(stimulus.tolist()) < FAINT:
            self._observe(self.p.dot(self.drift), stimulus)
        else:
            self._observe(self.p.dot(self._stimulated_drift), stimulus)
            self._stimulated = self.p

    def stimulate(self, stimulus: np.ndarray, n_steps: int) -> None:
        """Observe a stimulus for `n_steps` steps, at once."""
        for step in range(n_steps):
            self._observe(self.p.dot(self._stimulated_drift) if step else self.p, stimulus)
        self._stimulated = self.p

    def feel(self, stimulus: np.ndarray) -> None:
        self.stimulate(np.sign(stimulus), round(stimulus.max() * self._feel_steps))

    def soothe(self, share: float) -> None:
        self.p = (1 - share) * self.p + share * self.temperament

    def fade(self, n_steps: int) -> None:
        self.restore(self.p @ np.linalg.matrix_power(self.drift, n_steps))

    def intensities(self) -> np.ndarray:
        """Above zero an emotion is excited and shown; below, it is inhibited."""
        return self.p - self._even

    def expression(self) -> np.ndarray:
        return np.maximum(self.p - self._even, 0) / (1 - self._even)

    def entropy(self) -> float:
        return entropy(self.p)

    def entropies(self) -> dict[str, float]:
        """Return the entropy now, just after the last stimulus, and at rest."""
        return {"mood": entropy(self.p), "emotion": entropy(self._stimulated), "temperament": entropy(self.temperament)}

    def state(self) -> list[float]:
        return self.p.tolist()

    def restore(self, state: Sequence[float]) -> None:
        self.p = np.array(state) / total if (total := sum(state)) else self.temperament
