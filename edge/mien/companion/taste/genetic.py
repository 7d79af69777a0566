"""The genetic algorithm, on vectors of features that each run from 0 to 1."""

import numpy as np
from numpy.random import Generator

from mien.companion.taste.rbf import RbfNetwork

POPULATION = 10
MAX_GENERATIONS = 10
FIRST_SPREAD = 0.25
MUTATION_SHARE = 0.3
MUTATION_SPREAD = 0.2
PARENTS = 5
NETWORK_POPULATION = 40
NETWORK_GENERATIONS = 50


def first_generation(start: np.ndarray, rng: Generator, size: int = POPULATION) -> np.ndarray:
    """Return `start` itself, and variations on it."""
    variations = start + rng.normal(0, FIRST_SPREAD, (size - 1, len(start)))
    return np.r_[[start], variations.clip(0, 1)]


def ranked(ratings: np.ndarray) -> np.ndarray:
    """Return the places of these ratings, best first. Of equals, the later is the better bred."""
    return np.argsort(ratings, kind="stable")[::-1]


def breed(features: np.ndarray, ratings: np.ndarray, rng: Generator, size: int = POPULATION) -> np.ndarray:
    """Return children of the best so far, by uniform crossover and Gaussian mutation."""
    parents = features[ranked(ratings)[:PARENTS]]
    mothers = rng.integers(len(parents), size=size)
    fathers = (mothers + rng.integers(1, max(len(parents), 2), size)) % len(parents)
    shape = (size, features.shape[1])
    children = np.where(rng.random(shape) < 0.5, parents[mothers], parents[fathers])
    return (children + (rng.random(shape) < MUTATION_SHARE) * rng.normal(0, MUTATION_SPREAD, shape)).clip(0, 1)


def evolve(network: RbfNetwork, features: np.ndarray, ratings: np.ndarray, rng: Generator) -> np.ndarray:
    """Go on breeding from those rated, with the network as the rater. Return the last generation, best first."""
    liked = features[ranked(ratings)[:PARENTS]].mean(axis=0)
    for _ in range(NETWORK_GENERATIONS):
        scores = network.predict(features)
        features = np.r_[features[ranked(scores)[:PARENTS]], breed(features, scores, rng, NETWORK_POPULATION)]
    # The network strays beyond all that it was shown, so it is trusted only half way.
    return (features[ranked(network.predict(features))] + liked) / 2
