"""From people's answers to the standard transition matrix, with confidence intervals."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import tomlkit
from scipy.special import betaincinv, stdtrit

from mien.errors import MienError
from mien.files import replacing
from mien.mood.personality import FORMAT
from mien.mood.questionnaire import SIX

_TAIL = 0.025


class Estimate(NamedTuple):
    n_people: int
    matrix: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def table(self) -> str:
        lines = [f"People: {self.n_people}. Per cent from each emotion to the next, with 95% confidence intervals:"]
        lines.append(" " * 9 + "".join(f"{name:>14}" for name in SIX))
        for name, row in zip(SIX, 100 * np.dstack((self.matrix, self.low, self.high)), strict=True):
            lines.append(f"{name:9}" + "".join(f"{p:.0f} ({low:.0f}-{high:.0f})".rjust(14) for p, low, high in row))
        return "\n".join(lines)

    def save(self, path: Path) -> None:
        rows = {"matrix": self.matrix, "low": self.low, "high": self.high}
        tables = {key: dict(zip(SIX, values.round(4).tolist(), strict=True)) for key, values in rows.items()}
        source = f"survey of {self.n_people} {'person' if self.n_people == 1 else 'people'}"
        text = tomlkit.dumps({"version": FORMAT, "source": source, "questionnaire": tables})
        with replacing(path) as scratch:
            scratch.write_text(f"# Columns: {', '.join(SIX)}. low and high are 95% confidence intervals.\n{text}")


def _row(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Korn and Graubard's interval: Clopper-Pearson, at the sample size that the spread between people is worth.

    The t interval has no width for an answer that nobody gave, and covers rare answers far too seldom.
    """
    shares = counts / counts.sum(axis=1, keepdims=True)
    mean, n_people, n_answers = shares.mean(axis=0), len(counts), counts.sum()
    if n_people == 1:  # one person says nothing of how people differ
        return mean, np.zeros_like(mean), np.ones_like(mean)
    variance = shares.var(axis=0, ddof=1) / n_people
    # Where everyone agrees the spread is unknown, and each person counts once.
    size = np.where(variance > 1e-12, mean * (1 - mean) / np.maximum(variance, 1e-12), n_people)
    size = np.minimum(size * (stdtrit(n_answers - 1, _TAIL) / stdtrit(n_people - 1, _TAIL)) ** 2, n_answers)
    chosen, others = mean * size, (1 - mean) * size
    low = np.where(mean > 0, betaincinv(np.maximum(chosen, 1e-9), others + 1, _TAIL), 0)
    return mean, low, np.where(mean < 1, betaincinv(chosen + 1, np.maximum(others, 1e-9), 1 - _TAIL), 1)


def estimate(counts: np.ndarray) -> Estimate:
    """Return the mean of people's own matrices, from counts of [person, present emotion, next emotion]."""
    rows = []
    for name, row in zip(SIX, counts.swapaxes(0, 1), strict=True):
        if not row.any():
            raise MienError(f"nobody answered a question that starts from {name}")
        rows.append(_row(row[row.any(axis=1)]))
    return Estimate(len(counts), *np.array(rows).swapaxes(0, 1))
