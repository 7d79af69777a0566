"""A Gaussian RBF network that learns someone's ratings."""

import numpy as np

MAX_CENTRES = 50
GAMMA = 1.005  # each rating counts this much more than the one before
WIDTH = 1.3  # of a unit, in typical distances between the things rated
EPSILON = 5e-4  # as a share of the first loss. Stopping this early keeps it from learning a rater's slips.
_MAX_EPOCHS = 2000


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.maximum((points**2).sum(axis=1)[:, None] - 2 * points @ others.T + (others**2).sum(axis=1), 0)


class RbfNetwork:
    """Weights and centres descend the gradient of ½ Σ γ^t e_t², until a step changes it by less than `epsilon`."""

    def __init__(self, features: np.ndarray, ratings: np.ndarray, epsilon: float = EPSILON) -> None:
        self._spread = 2 * WIDTH**2 * max(2 * features.var(axis=0).sum(), 1e-9)
        self.centres = features[np.linspace(0, len(features) - 1, min(len(features), MAX_CENTRES)).astype(int)]
        self.weights, self._bias = np.zeros(len(self.centres)), 0.0
        self._descend(features, ratings, epsilon)

    def _units(self, features: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return np.exp(-squared_distances(features, centres) / self._spread)

    def loss(
        self, features: np.ndarray, ratings: np.ndarray, weights: np.ndarray, centres: np.ndarray
    ) -> tuple[float, float, np.ndarray, np.ndarray]:
        """Return the loss at the best bias, that bias, and the gradients by the weights and by the centres."""
        recency = GAMMA ** np.arange(1 - len(ratings), 1)
        units = self._units(features, centres)
        errors = units @ weights - ratings
        bias = -float(recency @ errors / recency.sum())
        errors += bias
        pulls = units * (recency * errors)[:, None]
        by_weights = pulls.sum(axis=0)
        by_centres = (pulls.T @ features - by_weights[:, None] * centres) * (2 * weights / self._spread)[:, None]
        return float(recency @ errors**2 / 2), bias, by_weights, by_centres

    def _descend(self, features: np.ndarray, ratings: np.ndarray, epsilon: float) -> None:
        # A rate that the weights' steepest direction can bear.
        units = self._units(features, self.centres)
        rate = 1 / max(np.linalg.norm(units - units.mean(axis=0), 2) ** 2, 1e-9)
        loss, self._bias, by_weights, by_centres = self.loss(features, ratings, self.weights, self.centres)
        least_change = epsilon * loss
        for _ in range(_MAX_EPOCHS):
            weights, centres = self.weights - rate * by_weights, self.centres - rate * by_centres
            tried = self.loss(features, ratings, weights, centres)
            if tried[0] > loss:
                rate /= 2
                continue
            change, self.weights, self.centres = loss - tried[0], weights, centres
            loss, self._bias, by_weights, by_centres = tried
            if change <= least_change:
                break

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self._units(features, self.centres) @ self.weights + self._bias
