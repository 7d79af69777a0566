"""How well each method satisfies simulated, noisy raters. Run: python benchmarks/taste.py

The optimiser's constants were chosen on seeds from 1000 up, which this does not use.
"""

from collections.abc import Iterable

import numpy as np

from mien.companion.taste.genetic import first_generation, ranked
from mien.companion.taste.rbf import RbfNetwork
from mien.companion.taste.rounds import BEST, MAX_RATINGS, WORST, Round
from mien.face.style import FEATURES, PLAIN

SEEDS = range(100, 150)
NOISE = 0.7  # of a rating, in points
HALVING = 0.16  # the mean squared distance from the ideal that halves satisfaction
KINDS = ("broad", "picky")


class Rater:
    """Has an ideal style anywhere in the ranges. A broad rater minds all features unequally; a picky one, eight."""

    def __init__(self, seed: int, kind: str) -> None:
        self.rng = np.random.default_rng([seed, 1, KINDS.index(kind)])
        n = len(FEATURES)
        self._ideal = self.rng.random(n)
        cares = self.rng.exponential(size=n) if kind == "broad" else self.rng.permutation(n) < 8
        self._cares = cares / cares.sum()

    def satisfaction(self, styles: np.ndarray) -> np.ndarray:
        return 2 ** -((styles - self._ideal) ** 2 @ self._cares / HALVING)

    def rate(self, styles: np.ndarray) -> np.ndarray:
        meant = WORST + (BEST - WORST) * self.satisfaction(styles)
        return np.rint(self.rng.normal(meant, NOISE)).clip(WORST, BEST).astype(int)


def trial(seed: int, kind: str) -> dict[str, float]:
    """Return the true satisfaction with the style that each method ends on."""
    rater, start = Rater(seed, kind), PLAIN.vector()
    chosen, played = {"plain style, 0": start}, Round.begin(start, seed)
    drawn = first_generation(start, rater.rng, MAX_RATINGS)
    drawn_ratings = rater.rate(drawn)
    for n_ratings in (30, MAX_RATINGS // 2, MAX_RATINGS):
        while (place := len(played.ratings)) < n_ratings:
            for offset, rating in enumerate(rater.rate(np.array(played.candidates[place:])).tolist()):
                played.rate(place + offset, rating)
        best = np.array(played.candidates)[ranked(np.array(played.ratings))]
        chosen[f"random search, {n_ratings}"] = drawn[drawn_ratings[:n_ratings].argmax()]
        chosen[f"GA, {n_ratings}"] = best[0]
        chosen[f"GA's five best averaged, {n_ratings}"] = best[:5].mean(axis=0)
        chosen[f"GA + RBF, {n_ratings}"] = played.favourite()
    return {name: float(rater.satisfaction(style)) for name, style in chosen.items()}


def satisfactions(seeds: Iterable[int], kind: str) -> dict[str, np.ndarray]:
    trials = [trial(seed, kind) for seed in seeds]
    return {name: np.array([one[name] for one in trials]) for name in trials[0]}


def sample_errors(seed: int, n_samples: int) -> tuple[float, float, float]:
    """Of 30 ratings, scaled to 0 to 1: mean squared errors in training, held out, and held out for the mean rating."""
    rater = Rater(seed, KINDS[seed % 2])
    styles = first_generation(PLAIN.vector(), rater.rng, 31)[1:]
    ratings = (rater.rate(styles) - WORST) / (BEST - WORST)
    taught = styles[:n_samples], ratings[:n_samples]
    errors = (RbfNetwork(*taught).predict(styles) - ratings) ** 2
    return errors[:n_samples].mean(), errors[n_samples:].mean(), ((ratings[n_samples:] - taught[1].mean()) ** 2).mean()


def _mean(values: np.ndarray) -> str:
    return f"{values.mean():.3f} ± {1.96 * values.std(ddof=1) / np.sqrt(len(values)):.3f}"


def main() -> None:
    results = [satisfactions(SEEDS, kind) for kind in KINDS]
    for result in results:
        result["[GA + RBF, 50] less [GA, 100]"] = result["GA + RBF, 50"] - result["GA, 100"]
    print(
        f"Satisfaction over {len(SEEDS)} seeds, with 95% intervals\n{'method, ratings':32}{'broad':17}{'picky':17}both"
    )
    for name in results[0]:
        broad, picky = (result[name] for result in results)
        print(f"{name:32}{_mean(broad):17}{_mean(picky):17}{_mean((broad + picky) / 2)}")
    print("\nMean squared error: training, held out, held out when guessing the mean")
    for n_samples in (10, 20):
        errors = np.mean([sample_errors(seed, n_samples) for seed in SEEDS], axis=0)
        print(f"{n_samples} of 30:", *(f"{error:.5f}" for error in errors))


if __name__ == "__main__":
    main()
