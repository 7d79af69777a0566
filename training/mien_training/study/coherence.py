"""Wavelet coherence in the band, and its mean over a task."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pycwt

from mien_training.study.deep import BAND_HZ, RATE_HZ
from mien_training.study.logs import Span

_OCTAVES_A_SCALE = 1 / 12
_MARGIN_OCTAVES = 0.75  # coherence is smoothed across scales, so the band's edges need neighbours


class Coherence(NamedTuple):
    frequencies_hz: np.ndarray
    values: np.ndarray  # frequencies × samples; NaN where the recording's ends reach the wavelet

    def mean(self, spans: Sequence[Span]) -> float:
        """Return the mean over the band and these spans, or NaN if nothing of them is clear of the ends."""
        is_inside = np.zeros(self.values.shape[1], bool)
        for span in spans:
            start = round(span.start_s * RATE_HZ)
            is_inside[max(start, 0) : max(round(span.end_s * RATE_HZ), start + 1, 0)] = True
        values = self.values[:, is_inside]
        return float(np.nanmean(values)) if np.isfinite(values).any() else np.nan


def coherence(first: np.ndarray, second: np.ndarray) -> Coherence:
    """Return the squared Morlet wavelet coherence of two signals at `RATE_HZ`."""
    low_hz, high_hz = BAND_HZ
    smallest_s = 1 / (high_hz * 2**_MARGIN_OCTAVES * pycwt.Morlet().flambda())
    scales = round((np.log2(high_hz / low_hz) + 2 * _MARGIN_OCTAVES) / _OCTAVES_A_SCALE)
    values, _, longest_s, hz, _ = pycwt.wct(first, second, 1 / RATE_HZ, _OCTAVES_A_SCALE, smallest_s, scales, sig=False)
    values[1 / hz[:, None] > longest_s] = np.nan
    in_band = (hz >= low_hz) & (hz <= high_hz * 1.001)
    return Coherence(hz[in_band], values[in_band])


def by_task(spans: Sequence[Span]) -> dict[str, list[Span]]:
    tasks = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.start_s):
        tasks[span.task].append(span)
    return dict(tasks)
