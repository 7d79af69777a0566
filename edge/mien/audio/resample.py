"""A streaming resampler with a short filter. Libraries' streaming modes hold back 20 to 100 ms; this one, 1 to 2."""

import math

import numpy as np

from mien.audio import RATE_HZ
from mien.errors import MienError

MIN_RATE_HZ = 4_000
MAX_RATE_HZ = 384_000
_ZERO_CROSSINGS = 16
_PIECE_S = 0.08  # its windows stay in the cache
_KAISER_BETA = 6.0  # aliases are about 60 dB down


def check_rate(rate_hz: int) -> int:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise MienError(f"a sample rate of {rate_hz} Hz is outside {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz")
    return rate_hz


class Resampler:
    """Any rate -> another. Output comes as fast as input, and is late by `delay_samples`."""

    def __init__(self, rate_hz: int, out_hz: int = RATE_HZ) -> None:
        common = math.gcd(check_rate(rate_hz), out_hz)
        self._up, self._down = out_hz // common, rate_hz // common
        slower_hz = min(rate_hz, out_hz)
        self.delay_samples = 0 if rate_hz == out_hz else math.ceil(_ZERO_CROSSINGS * out_hz / slower_hz)
        delay_s = self.delay_samples / out_hz
        n_taps = math.ceil(2 * delay_s * rate_hz) + 1
        # One filter for each fraction of an input sample at which an output can fall.
        age_s = (np.arange(n_taps)[::-1] + np.arange(self._up)[:, None] / self._up) / rate_hz
        across = np.clip(age_s / (delay_s or 1) - 1, -1, 1)
        filters = np.sinc((age_s - delay_s) * slower_hz) * np.i0(_KAISER_BETA * np.sqrt(1 - across**2))
        self._filters = (filters / filters.sum(axis=1, keepdims=True)).astype(np.float32)
        self._past = np.zeros(n_taps - 1, np.float32)
        self._next = 0  # where the next output falls in the next input, in 1/up of a sample
        self._piece_samples = round(_PIECE_S * rate_hz)
        self._planned = 0, 0

    def step(self, samples: np.ndarray) -> np.ndarray:
        if not self.delay_samples or not len(samples):
            return samples
        if len(samples) > (most := self._piece_samples):
            return np.concatenate([self.step(samples[at : at + most]) for at in range(0, len(samples), most)])
        joined = np.concatenate((self._past, samples), dtype=np.float32)
        self._past = joined[len(samples) :]
        if self._planned != (self._next, len(samples)):  # blocks of one size mostly fall alike
            self._planned = self._next, len(samples)
            self._starts, phases = np.divmod(np.arange(self._next, len(samples) * self._up, self._down), self._up)
            self._plan = self._filters[phases] if self._up > 1 else self._filters
        self._next += len(self._starts) * self._down - len(samples) * self._up
        windows = np.ndarray((len(samples), len(self._past) + 1), np.float32, joined, strides=(4, 4))[self._starts]
        return np.einsum("ij,ij->i", windows, self._plan) if self._up > 1 else windows.dot(self._plan[0])
