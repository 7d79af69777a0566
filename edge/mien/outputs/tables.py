"""The track CSV and the pulse log."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from mien.audio import FRAME_HZ
from mien.face.channels import TRACK
from mien.files import replacing

_ROW = "%.2f" + ",%.4f" * len(TRACK) + "\n"


def write_track(path: Path, blocks: Iterable[np.ndarray]) -> None:
    """Save rows of `TRACK`, a block at a time."""
    with replacing(path) as scratch, scratch.open("w", encoding="ascii", newline="") as file:
        file.write(",".join(("time", *TRACK)) + "\n")
        written = 0
        for block in blocks:
            time_s = (written + np.arange(len(block))) / FRAME_HZ
            # Adding zero turns -0.0 into 0.0.
            file.write(_ROW * len(block) % tuple((np.column_stack((time_s, block.round(4))) + 0.0).ravel().tolist()))
            written += len(block)


@contextmanager
def pulse_log(path: Path, servo_names: Iterable[str]) -> Iterator[Callable[[float, Sequence[int]], object]]:
    """Yield a function that logs one frame. Rows go straight to `path`, so a run that is killed keeps them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", buffering=1, encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(("time", *servo_names))
        yield lambda time_s, pulses_us: writer.writerow((f"{time_s:.2f}", *pulses_us))
