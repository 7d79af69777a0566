"""Streaming MFCCs with first and second differences, equal to python_speech_features' defaults with `delta(…, 1)`."""

import numpy as np

from mien.audio import RATE_HZ

WINDOW_SAMPLES = 400
HOP_SAMPLES = 160
N_CEPSTRA = 13
N_FEATURES = 3 * N_CEPSTRA
DELAY_HOPS = 2  # each difference needs the next window
_N_FFT = 512
_N_FILTERS = 26
_PRE_EMPHASIS = 0.97
_LIFTER = 22
_FLOOR = np.finfo(float).eps


def _band_matrix() -> np.ndarray:
    """Squared spectrum -> the energy in each mel band, then the total."""
    mels = np.linspace(0, 2595 * np.log10(1 + RATE_HZ / 2 / 700), _N_FILTERS + 2)
    edges = np.floor((_N_FFT + 1) * 700 * (10 ** (mels / 2595) - 1) / RATE_HZ)
    bins = np.arange(_N_FFT // 2 + 1)
    bands = [np.interp(bins, edges[k : k + 3], [0, 1, 0]) for k in range(_N_FILTERS)]
    return np.stack([*bands, np.ones(len(bins))], axis=1) / _N_FFT


def _cepstrum_matrix() -> np.ndarray:
    """Log energies -> liftered cepstra, the first replaced by the log of the total."""
    order = np.arange(N_CEPSTRA)
    cosines = np.cos(np.pi / _N_FILTERS * np.outer(np.arange(_N_FILTERS) + 0.5, order))
    matrix = np.zeros((_N_FILTERS + 1, N_CEPSTRA))
    matrix[:-1, 1:] = (np.sqrt(2 / _N_FILTERS) * cosines * (1 + _LIFTER / 2 * np.sin(np.pi * order / _LIFTER)))[:, 1:]
    matrix[-1, 0] = 1
    return matrix


def _difference_matrix() -> np.ndarray:
    """The cepstra of five windows -> those of the middle one, then their first and second central differences."""
    taps = np.array([[0, 0, 1, 0, 0], [0, -0.5, 0, 0.5, 0], [0.25, 0, -0.5, 0, 0.25]])
    return np.kron(taps.T, np.eye(N_CEPSTRA))


_BANDS = _band_matrix()
_CEPSTRA = _cepstrum_matrix()
_DIFFERENCES = _difference_matrix()


def _overlapping(values: np.ndarray, width: int, hop: int) -> np.ndarray:
    count = max((values.size - width) // hop + 1, 0)
    return np.ndarray((count, width), float, values, strides=(hop * values.itemsize, values.itemsize))


class Mfcc:
    """Samples at 16 kHz -> a row of 39 values for every 10 ms, the same however the samples are cut up.

    It starts after silence, so windows end where hops do. A row's middle window is `DELAY_HOPS` before its newest.
    """

    def __init__(self) -> None:
        self._samples = np.zeros(1 + WINDOW_SAMPLES - HOP_SAMPLES)  # the first is only for the pre-emphasis
        self._cepstra = np.log(np.full((2 * DELAY_HOPS, len(_CEPSTRA)), _FLOOR)).dot(_CEPSTRA)

    def step(self, samples: np.ndarray) -> np.ndarray:
        raw = np.concatenate((self._samples, samples))
        windows = _overlapping(raw[1:] - _PRE_EMPHASIS * raw[:-1], WINDOW_SAMPLES, HOP_SAMPLES)
        self._samples = raw[len(windows) * HOP_SAMPLES :]
        sizes = np.abs(np.fft.rfft(windows, _N_FFT))
        energies = (sizes * sizes).dot(_BANDS)
        energies[energies == 0] = _FLOOR
        cepstra = np.concatenate((self._cepstra, np.log(energies).dot(_CEPSTRA)))
        self._cepstra = cepstra[len(windows) :]
        return _overlapping(cepstra, len(_DIFFERENCES), N_CEPSTRA).dot(_DIFFERENCES).astype(np.float32)
