"""Naming a face. The network proposes someone, and that person's own faces must then bear it out.

A network can only choose among the people it knows, and with one person it always says yes. Likeness asks nothing of
anyone else, so it is what turns strangers away.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mien.companion.people.network import Epoch, Network, train

_RIDGE = 0.1
_LEAST_OUTPUT = 0.8
# From `benchmarks/people.py tune`. Each further face gives a stranger another chance to look like its owner.
_BAR, _BAR_PER_LOG_FACES = 0.705, 0.054


@dataclass(frozen=True)
class Match:
    person: int
    output: float
    likeness: float
    bar: float

    @property
    def is_proposed(self) -> bool:
        return self.output >= _LEAST_OUTPUT

    @property
    def is_accepted(self) -> bool:
        return self.is_proposed and self.likeness >= self.bar


def learn(faces: Sequence[np.ndarray], emotional: bool = True) -> tuple[Network, list[Epoch]]:
    """Train on each person's array of (face, view, pattern)."""
    rows = [own.reshape(-1, own.shape[-1]) for own in faces]
    return train(np.concatenate(rows), np.repeat(np.arange(len(rows)), [len(own) for own in rows]), emotional)


def _span(faces: np.ndarray) -> np.ndarray:
    """Return B such that |B·x|² is the share of x that a ridge regression on these faces explains."""
    edges = faces.reshape(-1, faces.shape[-1])[:, :-1].astype(np.float32)
    return np.linalg.solve(np.linalg.cholesky(edges @ edges.T + _RIDGE * np.eye(len(edges))), edges)


class Recogniser:
    def __init__(self, faces: Sequence[np.ndarray], network: Network) -> None:
        self._faces, self._network = faces, network
        self._spans: dict[int, np.ndarray] = {}

    def match(self, pattern: np.ndarray) -> Match:
        outputs = self._network.outputs(pattern[None])[0]
        person = int(outputs.argmax())
        if person not in self._spans:
            self._spans[person] = _span(self._faces[person])
        likeness = float(np.square(self._spans[person] @ pattern[:-1]).sum())
        bar = _BAR + _BAR_PER_LOG_FACES * math.log(len(self._faces[person]))
        return Match(person, float(outputs[person]), likeness, bar)
