"""A mood as a distribution over emotions: a Markov chain drifts it, and an HMM's forward step stimulates it."""

from collections.abc import Sequence

import numpy as np

from mien.errors import MienError


def entropy(distribution: np.ndarray) -> float:
    possible = distribution[distribution > 0]
    return float(-possible @ np.log(possible))


def drift_matrix(temperament: np.ndarray, theta: float) -> np.ndarray:
    """Return the transition matrix whose resting distribution is `temperament`. A larger `theta` drifts slower."""
    n = len(temperament)
    if temperament.min() <= 0 or not np.isclose(temperament.sum(), 1):
        raise MienError("a temperament's shares must be positive and sum to 1")
    if not theta >= (least := (n - 1) / temperament.min()):
        raise MienError(f"theta must be at least {least:g} for this temperament, not {theta:g}")
    leaving = 1 / (theta * temperament)
    return leaving[:, None] + np.diag(1 - n * leaving)


class MarkovMood:
    def __init__(self, temperament: Sequence[float], theta: float, ratio: float) -> None:
        """A stimulus is `ratio` times likelier under its own emotion than under any other."""
        if not ratio > 1:
            raise MienError(f"the stimulus ratio must be above 1, not {ratio:g}")
        self.temperament = np.array(temperament, float)
        self.drift = drift_matrix(self.temperament, theta)
        self.p = self.temperament.copy()
        self._ratio = ratio

    def _observe(self, stimulus: np.ndarray) -> None:
        weighted = self.p * self._ratio**stimulus
        self.p = weighted / weighted.sum()

    def tick(self, stimulus: np.ndarray) -> None:
        """Take one step. `stimulus` is how surely each emotion is observed: all zeros is drift alone."""
        self.p = self.p @ self.drift
        self._observe(stimulus)

    def stimulate(self, emotion: int, steps: int) -> None:
        """Observe one emotion for `steps` steps, at once."""
        stimulus = np.eye(len(self.p))[emotion]
        for step in range(steps):
            (self.tick if step else self._observe)(stimulus)

    def intensities(self) -> np.ndarray:
        """Above zero an emotion is excited and shown; below, it is inhibited."""
        return self.p - 1 / len(self.p)

    def entropy(self) -> float:
        return entropy(self.p)
