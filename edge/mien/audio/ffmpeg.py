"""The `Decoder` for M4A, videos and whatever else FFmpeg knows, through PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from mien.audio.file import BLOCK_S, CUT_OFF, Header
from mien.errors import MienError

# Not playlists, which would have FFmpeg open other files and addresses.
_KINDS = "aac,ac3,aiff,amr,ape,asf,avi,caf,dv,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,mxf,ogg,wav,wv"
_STATE_THEIR_LENGTH = ("mov", "matroska")
_MARKS = (b"OggS", b"fLaC", b"RIFF", b"ftyp", b"\x1aE\xdf\xa3")  # near the start of a kind that it reads
# Python 3.10 cannot have PyAV 19, and earlier ones fail on a tag that is not UTF-8 unless told not to.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_SLACK_S = 0.5
_GAP_S = 0.03  # less is the rounding of timestamps


@contextmanager
def opened(path: Path) -> Iterator[InputContainer]:
    # By descriptor, so that the extension is no hint. With plain `options`, PyAV before 17 crashes on an MPEG file.
    with (
        path.open("rb") as file,
        open(file.fileno(), "rb", closefd=False) as nameless,
        av.open(nameless, "r", container_options={"format_whitelist": _KINDS}, **_ANY_TAGS) as container,
    ):
        yield container


def start_s(container: InputContainer) -> float:
    """Return the time stamp that counts as 0, for sound and picture alike."""
    return (container.start_time or 0) / av.time_base


def _reaches_end(container: InputContainer) -> bool:
    if not container.duration or not container.format.name.startswith(_STATE_THEIR_LENGTH):
        return True
    container.seek(container.duration)
    ends_s = [
        (packet.pts + (packet.duration or 0)) * packet.time_base
        for packet in container.demux()
        if packet.pts is not None and packet.time_base
    ]
    return max(ends_s, default=0) >= container.duration / av.time_base - _SLACK_S


def inspect(path: Path) -> Header | None:
    try:
        with opened(path) as container:
            if not container.streams.audio:
                raise MienError("has no sound track")
            if not container.streams.audio[0].codec_context:  # before PyAV 18, decoding it would crash
                raise MienError("its sound is in a codec that Mien cannot decode")
            if not (first := next(container.decode(audio=0), None)):
                raise MienError("holds no sound")
            if not _reaches_end(container):
                raise MienError(CUT_OFF)
            return Header(first.sample_rate, len(first.layout.channels), (container.duration or 0) / av.time_base)
    except av.FFmpegError as error:
        with path.open("rb") as file:
            start = file.read(8)
        if any(mark in start for mark in _MARKS):
            raise MienError(CUT_OFF) from error
        return None


def _silence(like: av.AudioFrame, n_samples: int) -> av.AudioFrame:
    frame = av.AudioFrame(like.format.name, like.layout.name, n_samples)
    frame.sample_rate, frame.time_base = like.sample_rate, like.time_base
    for plane in frame.planes:
        plane.update((b"\x80" if like.format.name.startswith("u8") else b"\0") * plane.buffer_size)
    return frame


def _frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    """Yield a video's sound on the picture's time line: with silence where it starts late or has a gap."""
    is_video, zero_s, n_samples = bool(container.streams.video), start_s(container), 0
    for frame in container.decode(audio=0):
        rate_hz = frame.sample_rate
        missing = round(((frame.time or 0) - zero_s) * rate_hz) - n_samples
        if is_video and missing > _GAP_S * rate_hz:
            yield from (_silence(frame, min(missing - at, rate_hz)) for at in range(0, missing, rate_hz))
            n_samples += missing
        n_samples += frame.samples
        frame.pts = None
        yield frame


def decode(path: Path) -> Iterator[np.ndarray]:
    queue, floats = av.AudioFifo(), av.AudioResampler("flt")

    def read(n_samples: int) -> Iterator[np.ndarray]:
        if block := queue.read(n_samples):
            yield from (part.to_ndarray().reshape(part.samples, -1) for part in floats.resample(block))

    try:
        with opened(path) as container:
            for frame in _frames(container):
                queue.write(frame)
                yield from read(BLOCK_S * frame.sample_rate)
            yield from read(queue.samples)
    except av.FFmpegError as error:
        raise MienError(CUT_OFF) from error
    except ValueError as error:
        raise MienError("its sample rate or its channels change part of the way through") from error
