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


_BANDS = _band_matrix()
_CEPSTRA = _cepstrum_matrix()


class _Difference:
    """Appends the central difference of the last 13 columns, one row late. The ends are repeated."""

    def __init__(self) -> None:
        self._past: np.ndarray | None = None

    def step(self, rows: np.ndarray, last: bool) -> np.ndarray:
        past = rows[:1] if self._past is None else self._past
        rows = np.concatenate((past, rows))
        if last:
            rows = np.concatenate((rows, rows[-1:]))
        if len(rows):
            self._past = rows[-2:]
        return np.concatenate((rows[1:-1], (rows[2:, -N_CEPSTRA:] - rows[:-2, -N_CEPSTRA:]) * 0.5), axis=1)


class Mfcc:
    """Samples at 16 kHz -> a row of 39 values every 10 ms, the same however the samples are cut up."""

    def __init__(self) -> None:
        # Raw samples not yet consumed, after one that only the pre-emphasis needs.
        self._samples = np.zeros(1)
        self._first, self._second = _Difference(), _Difference()

    def step(self, samples: np.ndarray, last: bool = False) -> np.ndarray:
        """Return the rows that `samples` complete. `last` ends the stream and gives up the rows held back."""
        raw = np.concatenate((self._samples, samples))
        emphasised = raw[1:] - _PRE_EMPHASIS * raw[:-1]
        n_windows = max((len(emphasised) - WINDOW_SAMPLES) // HOP_SAMPLES + 1, 0)
        self._samples = raw[n_windows * HOP_SAMPLES :]
        size = emphasised.itemsize
        windows = np.ndarray((n_windows, WINDOW_SAMPLES), float, emphasised, strides=(HOP_SAMPLES * size, size))
        energies = np.square(np.abs(np.fft.rfft(windows, _N_FFT))) @ _BANDS
        cepstra = np.log(np.where(energies == 0, _FLOOR, energies)) @ _CEPSTRA
        return self._second.step(self._first.step(cepstra, last), last).astype(np.float32)
