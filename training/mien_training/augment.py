"""Other voices, microphones and rooms, made from one recording in a single pass through its spectrum."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import fft

from mien.audio import FRAME_SAMPLES, RATE_HZ

_BANK_SIZE = 200
_EQ_KNOTS_HZ = (0, 120, 300, 600, 1100, 1900, 3000, 4500, 6300, 8000)


def unit_level(samples: np.ndarray) -> np.ndarray:
    return (samples / (samples.std() + 1e-12)).astype(np.float32)


def speech_level(samples: np.ndarray) -> float:
    """Return the RMS of the frames within 30 dB of the loudest, so that pauses do not lower it."""
    power = np.square(np.pad(samples, (0, -len(samples) % FRAME_SAMPLES))).reshape(-1, FRAME_SAMPLES).mean(axis=1)
    return float(np.sqrt(power[power >= power.max() / 1000].mean() + 1e-18))


class Augmenter:
    """Makes `n` samples out of about `n`: played faster or slower, filtered, with noise, at a random level."""

    def __init__(self, n: int, rng: Generator, background: Callable[[], np.ndarray]) -> None:
        self._n, self._rng, self._background = n, rng, background
        self._hz = fft.rfftfreq(n, 1 / RATE_HZ).astype(np.float32)
        self._rooms = [self._room() for _ in range(_BANK_SIZE)]
        self._microphones = [self._microphone() for _ in range(2 * _BANK_SIZE)]

    def _room(self) -> np.ndarray:
        rng = self._rng
        time_s = np.arange(RATE_HZ) / RATE_HZ
        tail = rng.standard_normal(RATE_HZ) * 10 ** (-3 * time_s / rng.uniform(0.15, 1.0)) * (time_s > 0.003)
        response = tail / np.linalg.norm(tail) * 10 ** (rng.uniform(-12, 10) / 20)
        response[0] = 1
        return fft.rfft((response / np.linalg.norm(response)).astype(np.float32), self._n)

    def _microphone(self) -> np.ndarray:
        rng = self._rng
        tilt_db = rng.uniform(-1.5, 1.5) * (np.arange(len(_EQ_KNOTS_HZ)) - 3)
        gain = 10 ** (np.interp(self._hz, _EQ_KNOTS_HZ, tilt_db + rng.normal(0, 3, len(_EQ_KNOTS_HZ))) / 20)
        if rng.random() < 0.2:  # a telephone line, or a low sample rate
            low_hz, high_hz = rng.uniform(20, 350), rng.choice([3400, 3800, 5200])
            gain *= (1 + (low_hz / (self._hz + 1)) ** 8) ** -0.5 * np.interp(
                self._hz, (high_hz, high_hz + 300), (1, 1e-4)
            )
        return gain.astype(np.float32)

    def source_length(self, speed_spread: float) -> int:
        """Pick how many samples to squeeze into `n`; that shifts pitch and formants too."""
        return fft.next_fast_len(
            int(self._n * np.exp(self._rng.uniform(-speed_spread, speed_spread)) * 0.99), real=True
        )

    def __call__(self, samples: np.ndarray, harshness: float) -> np.ndarray:
        """`samples` are at unit level. `harshness` scales the chances of a room, a filter and loud noise."""
        rng = self._rng
        spectrum = np.zeros(len(self._hz), np.complex64)
        source = fft.rfft(samples)[: len(spectrum)]
        spectrum[: len(source)] = source
        if rng.random() < 0.3 * harshness:
            spectrum *= self._rooms[rng.integers(len(self._rooms))]
        if rng.random() < 0.8 * min(harshness, 1):
            spectrum *= self._microphones[rng.integers(len(self._microphones))]
        out = fft.irfft(spectrum, self._n)
        draw = rng.random()
        if draw < 0.85:
            snr_db = rng.uniform(4, 22) if draw < 0.4 * harshness else rng.uniform(25, 60)
            out += self._background() * np.float32(10 ** (-snr_db / 20))
        out = np.clip(out * np.float32(10 ** (rng.uniform(-72, -12) / 20)), -1, 1)
        # Sound cards and synthesisers give 16 bits, and so true zeros in silence.
        return np.round(out * 32768) / 32768 if rng.random() < 0.5 and out.std() > 3e-4 else out
