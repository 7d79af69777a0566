"""Sound files, read a block at a time."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from mien.audio import RATE_HZ
from mien.audio.resample import Resampler, check_rate
from mien.errors import MienError

_BLOCK_S = 2
# libsndfile reads a cut-off WAV or AIFF as a short one, and says so only in its log.
_SHORT_DATA = re.compile(r"^\s*(?:data|SSND)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_NO_LENGTH_BYTES = 0x7FFF0000  # a program that streams a WAV claims at least this much


class AudioFile:
    """Opening it checks it, so that a bad file is refused before anything moves."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        with self._open() as sound:
            self.rate_hz, self._n_samples = sound.samplerate, sound.frames
            short = _SHORT_DATA.search(sound.extra_info)
            if short and int(short[2]) < int(short[1]) < _NO_LENGTH_BYTES:
                raise self._cut_off()
            if not self._n_samples:
                raise MienError(f"{self.path}: holds no sound")
            if "lacks an end-of-stream bit" in sound.extra_info or not self._reaches_end(sound):
                raise self._cut_off()
        try:
            check_rate(self.rate_hz)
        except MienError as error:
            raise MienError(f"{self.path}: {error}") from error

    @property
    def seconds(self) -> float:
        return self._n_samples / self.rate_hz

    def _cut_off(self) -> MienError:
        return MienError(f"{self.path}: the file is cut off or damaged")

    def _open(self) -> soundfile.SoundFile:
        try:
            with self.path.open("rb") as file:
                start = file.read(4)
        except OSError as error:
            raise MienError(f"{self.path}: {error.strerror}") from error
        if not start:
            raise MienError(f"{self.path}: the file is empty")
        try:
            return soundfile.SoundFile(self.path)
        except (soundfile.LibsndfileError, TypeError) as error:
            if start in (b"OggS", b"fLaC"):
                raise self._cut_off() from error
            raise MienError(f"{self.path}: not an audio file that Mien reads (WAV, FLAC, Ogg, MP3, AIFF)") from error

    def _reaches_end(self, sound: soundfile.SoundFile) -> bool:
        try:
            # An MP3's length is an estimate, so look a little before the end.
            sound.seek(max(self._n_samples - self.rate_hz // 10, 0))
            return len(sound.read(1)) == 1
        except soundfile.LibsndfileError:
            return False

    def native_blocks(self) -> Iterator[np.ndarray]:
        """Yield mono blocks at the file's own rate."""
        with self._open() as sound:
            try:
                while len(block := sound.read(_BLOCK_S * self.rate_hz, dtype="float32", always_2d=True)):
                    yield np.nan_to_num(
                        block @ np.full(sound.channels, 1 / sound.channels, np.float32), posinf=0, neginf=0
                    )
            except soundfile.LibsndfileError as error:
                raise self._cut_off() from error

    def blocks(self) -> Iterator[np.ndarray]:
        """Yield mono blocks at 16 kHz, with the resampler's delay taken out."""
        resampler = Resampler(self.rate_hz)
        early = resampler.delay_samples
        for block in map(resampler.step, self.native_blocks()):
            yield block[early:]
            early = max(early - len(block), 0)
        yield resampler.step(np.zeros(resampler.delay_samples * self.rate_hz // RATE_HZ, np.float32))[early:]
