"""The track CSV and the pulse log."""

import csv
import errno
import io
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from mien.audio import FRAME_HZ
from mien.face.channels import TRACK
from mien.files import append_whole, replacing

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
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
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(("time", *servo_names))
    path.parent.mkdir(parents=True, exist_ok=True)
    was_full = False

    def write(time_s: float, pulses_us: Sequence[int]) -> None:
        nonlocal was_full
        try:
            append_whole(file, f"{time_s:.2f},{','.join(map(str, pulses_us))}\n")
            was_full = False
        except OSError as error:
            if error.errno not in _FULL:
                raise
            if not was_full:  # it is no reason to stop the head
                logging.getLogger("mien").warning("Rows are left out of %s: %s", path, error.strerror)
            was_full = True

    with path.open("wb", buffering=0) as file:
        append_whole(file, header.getvalue())
        yield write
