"""The sound and the pictures of any recording, on one time line."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from mien.audio import ffmpeg
from mien.audio.file import CUT_OFF, AudioFile
from mien.errors import MienError

MAX_SECONDS = 4 * 3600


def sound_of(path: Path) -> np.ndarray:
    """Return mono samples at 16 kHz, as the robot would hear them."""
    samples = np.concatenate(list(AudioFile(path, MAX_SECONDS).blocks()))
    if not samples.any():
        raise MienError(f"{path}: has no sound")
    return samples / max(np.abs(samples).max(), 1)


def has_video(path: Path) -> bool:
    try:
        with ffmpeg.opened(path) as container:
            cover_art = av.stream.Disposition.attached_pic
            return any(not stream.disposition & cover_art for stream in container.streams.video)
    except av.FFmpegError:  # a kind of sound file that only libsndfile reads
        return False


def pictures_of(path: Path) -> Iterator[tuple[float, np.ndarray]]:
    """Yield each picture's time and its RGB pixels, upright."""
    try:
        with ffmpeg.opened(path) as container:
            for frame in container.decode(video=0):
                if frame.time is not None:
                    pixels = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                    yield frame.time - ffmpeg.start_s(container), np.ascontiguousarray(pixels)
    except av.FFmpegError as error:
        raise MienError(f"{path}: {CUT_OFF}") from error
