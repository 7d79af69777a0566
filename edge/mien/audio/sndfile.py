"""The `Decoder` for WAV, FLAC, Ogg, MP3 and AIFF, on libsndfile."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from mien.audio.file import BLOCK_S, CUT_OFF, Header
from mien.errors import MienError

# libsndfile reads a cut-off WAV or AIFF as a short one, and says so only in its log.
_SHORT_DATA = re.compile(r"^\s*(?:data|SSND)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_NO_LENGTH_BYTES = 0x7F000000  # a program that streams a WAV or AIFF claims at least this much
_UNKNOWN_SAMPLES = 2**63 - 1


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    """Without its name, from which soundfile would guess the format."""
    with path.open("rb") as file, soundfile.SoundFile(os.dup(file.fileno())) as sound:
        yield sound


def _reaches_end(sound: soundfile.SoundFile) -> bool:
    try:
        # An MP3's length is rounded, so look a little before the end.
        sound.seek(max(sound.frames - sound.samplerate // 10, 0))
        return len(sound.read(1)) == 1
    except soundfile.LibsndfileError:
        return False


def _mp3_states_length(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(10)
        if start.startswith(b"ID3"):
            file.seek(sum(byte << 7 * k for k, byte in enumerate(start[:5:-1])), os.SEEK_CUR)
        return bool(re.search(b"Xing|Info", file.read(64)))


def inspect(path: Path) -> Header | None:
    try:
        with _opened(path) as sound:
            short = _SHORT_DATA.search(sound.extra_info)
            if short and int(short[2]) < int(short[1]) < _NO_LENGTH_BYTES:
                raise MienError(CUT_OFF)
            if "lacks an end-of-stream bit" in sound.extra_info or (sound.format, sound.frames) == (
                "OGG",
                _UNKNOWN_SAMPLES,
            ):
                raise MienError(CUT_OFF)
            if sound.frames in (0, _UNKNOWN_SAMPLES) or (sound.format == "MP3" and not _mp3_states_length(path)):
                return None  # written to a pipe: libsndfile would guess its length, and read no further
            if not _reaches_end(sound):
                raise MienError(CUT_OFF)
            return Header(sound.samplerate, sound.channels, sound.frames / sound.samplerate)
    except soundfile.LibsndfileError:
        return None


def decode(path: Path) -> Iterator[np.ndarray]:
    try:
        with _opened(path) as sound:
            while len(block := sound.read(BLOCK_S * sound.samplerate, dtype="float32", always_2d=True)):
                yield block
    except soundfile.LibsndfileError as error:
        raise MienError(CUT_OFF) from error
