"""The whole chain from samples to pulses, with no I/O."""

from collections.abc import Callable

import numpy as np

from mien.face.animator import Animator
from mien.face.model import Model
from mien.rig.limiter import Limiter
from mien.rig.mapping import Mapping
from mien.rig.schema import Rig


class Pipeline:
    def __init__(self, rig: Rig, model: Model, seed: int = 0) -> None:
        self.animator = Animator(model, seed)
        # Each may change the track in place, before the rig and its limits.
        self.overlays: dict[str, Callable[[np.ndarray], None]] = {}
        self.use_rig(rig)

    def use_rig(self, rig: Rig) -> None:
        self.rig, self.mapping, self.limiter = rig, Mapping(rig), Limiter(rig)
        self.jogs_us: dict[int, int] = {}  # servos held by hand, by their place in the rig

    def step(self, samples: np.ndarray, newest_only: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return the track and the pulses of the frames that `samples` complete.

        With `newest_only`, late frames are dropped. The model still hears them, and the limits apply to what is kept.
        """
        track = self.animator.step(samples)
        for overlay in self.overlays.values():
            overlay(track)
        if newest_only:
            track = track[-1:]
        targets_us = self.mapping.pulses_us(track)
        for slot, pulse_us in self.jogs_us.items():
            targets_us[:, slot] = pulse_us
        return track, self.limiter.step(targets_us)
