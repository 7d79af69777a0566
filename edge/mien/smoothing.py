"""Smoothing that gives the same result however the frames are cut up."""

import numpy as np


class MovingAverage:
    """The mean of the last `n_frames` rows, after a long time at `start`."""

    def __init__(self, n_frames: int, start: np.ndarray) -> None:
        self._past = np.tile(start, (n_frames, 1))

    def mean(self) -> np.ndarray:
        return self._past.mean(axis=0)

    def step(self, rows: np.ndarray) -> np.ndarray:
        n_frames = len(self._past)
        joined = np.concatenate((self._past, rows))
        self._past = joined[-n_frames:]
        sums = joined.cumsum(axis=0)
        return (sums[n_frames:] - sums[:-n_frames]) / n_frames
