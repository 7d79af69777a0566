"""Taking the scalp's signal out of a long fNIRS channel."""

import numpy as np
from pysdkit import MEMD
from scipy import signal

RATE_HZ = 2.0
BAND_HZ = (0.03, 0.20)
_SHARED_R = 0.5
_STEP = 0.03
_DIRECTIONS, _MAX_SIFTS = 32, 30  # more of either costs time and gains little


def band_pass(values: np.ndarray) -> np.ndarray:
    return signal.sosfiltfilt(signal.butter(4, BAND_HZ, "bandpass", fs=RATE_HZ, output="sos"), values, axis=0)


def _nlms(inputs: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weights as they stood before each sample."""
    energies = np.sum(inputs**2, axis=1)
    # A mode waxes and wanes, and an unregularised step would leap where it is faint.
    gains = _STEP * inputs / (energies + energies.mean())[:, None]
    history = np.empty_like(inputs)
    for k, value in enumerate(wanted):
        history[k] = weights
        weights = weights + (value - weights @ inputs[k]) * gains[k]
    return history


def cancel(near: np.ndarray, far: np.ndarray) -> np.ndarray:
    """Return what NLMS cannot predict of `far` from `near`.

    The two taps are the mode and its slope, so the scalp may reach the long channel a little early or late. The filter
    runs forwards and backwards: each lags behind a changing weight, and their mean does not.
    """
    inputs = np.column_stack([near, np.gradient(near)])
    inputs /= inputs.std(axis=0)
    # A first pass from the least-squares weights spares the first minutes a spell of learning.
    first = _nlms(inputs[::-1], far[::-1], np.linalg.lstsq(inputs, far, rcond=None)[0])
    forwards = _nlms(inputs, far, first[-1])
    backwards = _nlms(inputs[::-1], far[::-1], forwards[-1])[::-1]
    return far - np.sum(inputs * (forwards + backwards) / 2, axis=1)


def decompose(channels: np.ndarray) -> np.ndarray:
    """Return modes × samples × channels by multivariate EMD, in which each channel counts alike."""
    if channels.shape[1] == 2:  # MEMD takes three: stand in for the middle optode
        channels = np.insert(channels, 1, channels.mean(axis=1), axis=1)
    spreads = channels.std(axis=0)
    return MEMD(n_dir=_DIRECTIONS, max_iter=_MAX_SIFTS).fit_transform((channels / spreads).T) * spreads


def mean_frequency_hz(mode: np.ndarray) -> float:
    frequencies_hz, power = signal.periodogram(mode, RATE_HZ, axis=0)
    return float(np.average(frequencies_hz, weights=power.sum(axis=1))) if power.any() else 0.0


def deep_signal(channels: np.ndarray) -> np.ndarray:
    """Return the deep signal of samples × channels at `RATE_HZ`, the shortest channel first and the longest last."""
    deep = np.zeros(len(channels))
    for mode in decompose(channels):
        if BAND_HZ[0] <= mean_frequency_hz(mode) <= BAND_HZ[1]:
            near, far = mode[:, 0], mode[:, -1]
            deep += cancel(near, far) if np.corrcoef(near, far)[0, 1] > _SHARED_R else far
    return deep


def regressed(channels: np.ndarray) -> np.ndarray:
    """Return the baseline: plain short-channel regression, with one weight for the whole recording."""
    near, far = band_pass(channels[:, [0, -1]]).T
    return far - near * (near @ far) / (near @ near)
