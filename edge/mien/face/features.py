"""What speech2head hears: MFCCs in pairs, one row per 20 ms frame. Training and the robot share it."""

import numpy as np

from mien.audio import FRAME_SAMPLES
from mien.audio.mfcc import DELAY_HOPS, HOP_SAMPLES, N_FEATURES, WINDOW_SAMPLES, Mfcc

_HOPS_PER_FRAME = FRAME_SAMPLES // HOP_SAMPLES
FEATURE_WIDTH = _HOPS_PER_FRAME * N_FEATURES


class Features:
    """Row `k` is ready as soon as `320 (k + 1)` samples are in, and depends on no later sample."""

    def __init__(self) -> None:
        self._mfcc = Mfcc()
        # Leading silence makes windows end where frames do, so that no frame waits for the next block.
        self._mfcc.step(np.zeros(WINDOW_SAMPLES + (DELAY_HOPS - 1) * HOP_SAMPLES))
        self._pending = np.zeros(0, np.float32)

    def step(self, samples: np.ndarray) -> np.ndarray:
        if len(self._pending):
            samples = np.concatenate((self._pending, samples))
        whole = len(samples) - len(samples) % FRAME_SAMPLES
        self._pending = samples[whole:].copy()
        return self._mfcc.step(samples[:whole]).reshape(-1, FEATURE_WIDTH)
