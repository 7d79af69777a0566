"""Sound files, and the sound of videos, read a block at a time. What is in a file counts, not its extension."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from mien.audio import RATE_HZ
from mien.audio.mixing import MAX_CHANNELS, Mixer, sound_only
from mien.audio.resample import Resampler, check_rate
from mien.errors import MienError
from mien.files import within

MAX_SECONDS = 24 * 3600
CUT_OFF = "the file is cut off or damaged"
BLOCK_S = 2


class Header(NamedTuple):
    rate_hz: int
    n_channels: int
    seconds: float  # an estimate or 0, if the file does not say


class Decoder(Protocol):
    def inspect(self, path: Path) -> Header | None:
        """Return None for a kind of file that it does not read."""

    def decode(self, path: Path) -> Iterator[np.ndarray]:
        """Yield float32 blocks of samples × channels."""


def _decoders() -> Iterator[Decoder]:
    """FFmpeg is slow and large to load, so it has only what libsndfile leaves."""
    from mien.audio import sndfile

    yield sndfile
    from mien.audio import ffmpeg

    yield ffmpeg


class AudioFile:
    """Opening it checks it, so that a bad file is refused before anything moves."""

    def __init__(self, path: str | Path, max_seconds: int = MAX_SECONDS) -> None:
        self.path, self._max_seconds = Path(path), max_seconds
        with self._named():
            self._decoder, (self.rate_hz, self._n_channels, self.seconds) = self._inspect()
            check_rate(self.rate_hz)
            self._check_length(self.seconds)
            if self._n_channels > MAX_CHANNELS:
                raise MienError(f"has more than the limit of {MAX_CHANNELS} channels")

    def _check_length(self, seconds: float) -> None:
        if seconds > self._max_seconds:
            raise MienError(f"longer than the limit of {self._max_seconds // 3600} hours")

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except MienError as error:
            raise MienError(f"{self.path}: {str(error).removeprefix(f'{self.path}: ')}") from error
        except OSError as error:
            raise MienError(f"{self.path}: {error.strerror}") from error

    def _inspect(self) -> tuple[Decoder, Header]:
        if not within(self.path).stat().st_size:
            raise MienError("the file is empty")
        for decoder in _decoders():
            if header := decoder.inspect(self.path):
                return decoder, header
        raise MienError("not an audio file that Mien reads (WAV, FLAC, Ogg, MP3, AIFF, M4A, or a video)")

    def native_blocks(self) -> Iterator[np.ndarray]:
        """Yield mono blocks at the file's own rate."""
        mixer, n_samples = Mixer(self._n_channels), 0
        with self._named():
            for block in self._decoder.decode(self.path):
                n_samples += len(block)
                self._check_length(n_samples / self.rate_hz)
                yield mixer.step(sound_only(block))

    def blocks(self) -> Iterator[np.ndarray]:
        """Yield mono blocks at 16 kHz, with the resampler's delay taken out."""
        resampler = Resampler(self.rate_hz)
        early = resampler.delay_samples
        for block in map(resampler.step, self.native_blocks()):
            yield block[early:]
            early = max(early - len(block), 0)
        yield resampler.step(np.zeros(resampler.delay_samples * self.rate_hz // RATE_HZ, np.float32))[early:]
