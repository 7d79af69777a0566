"""Smoothing that gives the same result however the frames are cut up."""

import numpy as np


class MovingAverage:
    """The mean of the last `n_frames` rows, after a long time at `start`."""

    def __init__(self, n_frames: int, start: np.ndarray) -> None:
        self._past = np.tile(np.asarray(start, float), (n_frames, 1))  # a ring
        self._oldest = 0
        self._shares = np.full((1, n_frames), 1 / n_frames)

    def mean(self) -> np.ndarray:
        return self._shares[0] @ self._past

    def step(self, rows: np.ndarray) -> np.ndarray:
        n_frames = len(self._past)
        if len(rows) == 1:  # the live case
            self._past[self._oldest] = rows
            self._oldest = (self._oldest + 1) % n_frames
            return self._shares.dot(self._past)
        joined = np.concatenate((self._past[self._oldest :], self._past[: self._oldest], rows))
        self._past, self._oldest = joined[-n_frames:].copy(), 0
        sums = joined.cumsum(axis=0)
        return (sums[n_frames:] - sums[:-n_frames]) / n_frames
