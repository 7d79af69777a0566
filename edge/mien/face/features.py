"""What speech2head hears: MFCCs in pairs, one row per 20 ms frame. Training and the robot share it."""

import numpy as np

from mien.audio import FRAME_HZ, FRAME_SAMPLES
from mien.audio.mfcc import HOP_SAMPLES, N_FEATURES, Mfcc

_HOPS_PER_FRAME = FRAME_SAMPLES // HOP_SAMPLES
FEATURE_WIDTH = _HOPS_PER_FRAME * N_FEATURES
_MEAN = np.full(FRAME_SAMPLES, 1 / FRAME_SAMPLES)
_OFFSET_FRAMES = FRAME_HZ // 2
_LEAST_OFFSET = 1e-3  # less is speech's own, and taking it out would disturb the silence that follows


class Features:
    """Row `k` is ready as soon as `320 (k + 1)` samples are in, and depends on no later sample."""

    def __init__(self) -> None:
        self._mfcc = Mfcc()
        self._pending = np.zeros(0)
        self._offset, self._n_frames = 0.0, 0

    def step(self, samples: np.ndarray) -> np.ndarray:
        samples = np.concatenate((self._pending, samples))
        whole = len(samples) - len(samples) % FRAME_SAMPLES
        samples, self._pending = samples[:whole], samples[whole:]
        self._remove_dc(samples.reshape(-1, FRAME_SAMPLES))
        return self._mfcc.step(samples).reshape(-1, FEATURE_WIDTH)

    def _remove_dc(self, frames: np.ndarray) -> None:
        """A cheap microphone's offset would drown a quiet voice."""
        for k, mean in enumerate(frames.dot(_MEAN).tolist()):
            self._n_frames = min(self._n_frames + 1, _OFFSET_FRAMES)
            self._offset += (mean - self._offset) / self._n_frames
            if abs(self._offset) > _LEAST_OFFSET:
                frames[k] -= self._offset
