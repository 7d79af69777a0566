"""Arrays cached on disk, one for each clip, so that slow steps resume and no corpus is held in memory."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from rich.progress import track

from mien.files import replacing
from mien_training.corpus import Clip
from mien_training.processes import count, meet, rank


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _path(self, clip: Clip) -> Path:
        return self._folder / f"{clip.id}.npy"

    def __getitem__(self, clip: Clip) -> np.ndarray:
        return np.load(self._path(clip), mmap_mode="r")

    def fill(self, clips: Sequence[Clip], make: Callable[[Clip], np.ndarray], doing: str) -> "Store":
        """Make the arrays that are not there yet. Several processes share the work."""
        missing = [clip for clip in clips[rank() :: count()] if not self._path(clip).exists()]
        for clip in track(missing, doing, disable=not missing or rank() > 0):
            with replacing(self._path(clip)) as scratch:
                np.save(scratch, make(clip))
        meet()
        return self
