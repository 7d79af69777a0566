"""The sound and the pictures of any recording, on one time line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from mien.audio import RATE_HZ
from mien.errors import MienError

MAX_SECONDS = 4 * 3600


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    try:
        with av.open(str(path.resolve())) as container:
            if (container.duration or 0) > MAX_SECONDS * av.time_base:
                raise MienError(f"{path}: longer than the limit of {MAX_SECONDS // 3600} hours")
            yield container
    except av.FFmpegError as error:
        raise MienError(f"{path}: cannot be read: {error.strerror}") from error


def sound_of(path: Path) -> tuple[np.ndarray, float]:
    """Return mono samples at 16 kHz, and the time of the first on the recording's own clock."""
    with _opened(path) as container:
        resampler, blocks, start_s = av.AudioResampler("flt", "mono", RATE_HZ), [], None
        for frame in container.decode(audio=0) if container.streams.audio else ():
            start_s = (frame.time or 0.0) if start_s is None else start_s
            blocks += resampler.resample(frame)
        if start_s is not None:
            samples = np.concatenate([block.to_ndarray()[0] for block in blocks + resampler.resample(None)])
            if samples.any():
                return samples / max(np.abs(samples).max(), 1), start_s
    raise MienError(f"{path}: has no sound")


def has_video(path: Path) -> bool:
    with _opened(path) as container:
        cover_art = av.stream.Disposition.attached_pic
        return any(not stream.disposition & cover_art for stream in container.streams.video)


def pictures_of(path: Path) -> Iterator[tuple[float, np.ndarray]]:
    """Yield each picture's time and its RGB pixels, upright."""
    with _opened(path) as container:
        for frame in container.decode(video=0):
            if frame.time is not None:
                yield (
                    frame.time,
                    np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))),
                )
