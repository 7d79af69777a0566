"""The whole chain from samples to pulses, with no I/O."""

from collections.abc import Callable, Sequence

import numpy as np

from mien.audio import FRAME_HZ
from mien.face.animator import Animator
from mien.face.model import Model
from mien.rig.limiter import Limiter
from mien.rig.mapping import Mapping
from mien.rig.schema import Rig

_EASE_FRAMES = FRAME_HZ // 2


class Pipeline:
    def __init__(self, rig: Rig, model: Model, seed: int = 0) -> None:
        self.animator = Animator(model, seed)
        # Each may change the track in place, before the rig and its limits.
        self.overlays: dict[str, Callable[[np.ndarray], None]] = {}
        self.use_rig(rig)

    def use_rig(self, rig: Rig, limits: Rig | None = None) -> None:
        self.rig = rig
        self.jogs_us: dict[int, int] = {}  # servos held by hand, by their place in the rig
        self._limits: Rig | None = None
        self._easing_frames = 0
        self.use_limits(limits or rig)

    def use_limits(self, limits: Rig) -> None:
        """Fit the face into these ranges: the rig's own, or narrower ones."""
        if limits is not self._limits:
            self._limits, self.mapping, self.limiter = limits, Mapping(limits), Limiter(limits)

    def ease_from(self, pulses_us: Sequence[int]) -> None:
        """Join the motion gently, from a standstill at these pulses."""
        self.limiter.reset(pulses_us)
        self._eased_from_us, self._easing_frames = np.array(pulses_us), _EASE_FRAMES

    def step(self, samples: np.ndarray, newest_only: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return the track and the pulses of the frames that `samples` complete.

        With `newest_only`, late frames are dropped. The model still hears them, and the limits apply to what is kept.
        """
        track = self.animator.step(samples)
        for overlay in tuple(self.overlays.values()):  # one may remove itself
            overlay(track)
        if newest_only:
            track = track[-1:]
        targets_us = self.mapping.pulses_us(track)
        for slot, pulse_us in self.jogs_us.items():
            targets_us[:, slot] = pulse_us
        if self._easing_frames:
            left = np.maximum(self._easing_frames - np.arange(len(track)), 0) / _EASE_FRAMES
            targets_us += left[:, None] * (self._eased_from_us - targets_us)
            self._easing_frames = max(self._easing_frames - len(track), 0)
        return track, self.limiter.step(targets_us)
