"""Reading files within a limit, and saving them so that a crash or a full disk never leaves half of one."""

import math
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import FileIO
from itertools import count
from pathlib import Path
from typing import TextIO

from mien.errors import MienError

KIB, MIB = 1024, 1024**2
_MAX_CHARACTERS = 10_000_000
_numbers = count()


def within(path: Path, max_bytes: float = math.inf) -> Path:
    """Return `path` if it is a file of at most this size. A pipe or a device might never end."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise MienError(f"{path}: {'a folder' if path.is_dir() else 'a pipe or a device'}, not a file")
    if status.st_size > max_bytes:
        limit = f"{max_bytes / MIB:g} MiB" if max_bytes >= MIB else f"{max_bytes / KIB:g} KiB"
        raise MienError(f"{path}: larger than the limit of {limit}")
    return path


def read_text(stream: TextIO) -> str:
    if len(text := stream.read(_MAX_CHARACTERS + 1)) > _MAX_CHARACTERS:
        raise MienError(f"{stream.name}: longer than the limit of {_MAX_CHARACTERS:,} characters")
    return text


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write; it takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays last, since libraries choose a format by it.
    scratch = path.with_name(f".{os.getpid()}-{next(_numbers)}.{path.name[-50:]}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def is_among(path: Path, others: Iterable[Path]) -> bool:
    """Return whether saving to `path` would overwrite one of `others`, under whatever name."""
    return os.path.exists(path) and any(os.path.exists(other) and path.samefile(other) for other in others)


def append_whole(file: FileIO, text: str) -> None:
    """Write all of `text` at the end of an unbuffered file or, if the disk fills, none of it."""
    data, written = text.encode(), 0
    try:
        while written < len(data):
            written += file.write(data[written:])
    except OSError as error:
        if written and file.seekable():
            file.truncate(file.seek(-written, os.SEEK_CUR))
        raise OSError(error.errno, error.strerror, str(file.name)) from error
