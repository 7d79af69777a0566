"""What all mood models have in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

import numpy as np

STEP_S = 0.1
FAINT = 0.15  # the recogniser gives every emotion some probability: below this, nothing was heard
_FORGOTTEN_STEPS = 6000


def entropy(distribution: np.ndarray) -> float:
    possible = distribution[distribution > 0]
    return float(-possible @ np.log(possible))


def check_shares(shares: Collection[float], what: str) -> None:
    """Leave room for shares that were rounded to two places."""
    if min(shares) < 0 or abs(sum(shares) - 1) > 0.021:
        raise ValueError(f"{what} must be shares that sum to 1; they sum to {sum(shares):g}")


class MoodModel(ABC):
    """A mood that moves in steps of a fixed length. A stimulus has a strength from 0 to 1 for each of `emotions`."""

    emotions: tuple[str, ...]

    @abstractmethod
    def tick(self, stimulus: np.ndarray) -> None:
        """Take one step under a stimulus that lasts. All zeros leaves the mood to itself."""

    @abstractmethod
    def feel(self, stimulus: np.ndarray) -> None:
        """Take a whole stimulus at once."""

    @abstractmethod
    def soothe(self, share: float) -> None:
        """Go this share of the way to rest, at once."""

    @abstractmethod
    def intensities(self) -> np.ndarray:
        """Return the strength of each emotion, on the model's own scale."""

    @abstractmethod
    def entropy(self) -> float: ...

    @abstractmethod
    def state(self) -> list[float]:
        """Return what `restore` needs, as numbers that are not negative. It may be called from any thread."""

    @abstractmethod
    def restore(self, state: Sequence[float]) -> None: ...

    def expression(self) -> np.ndarray:
        """Return how much each emotion shows, from 0 to 1."""
        return self.intensities()

    def fade(self, n_steps: int) -> None:
        """Pass any time with no stimulus, in a fraction of a second."""
        if n_steps > _FORGOTTEN_STEPS:
            return self.soothe(1)
        nothing = np.zeros(len(self.emotions))
        for _ in range(n_steps):
            self.tick(nothing)
