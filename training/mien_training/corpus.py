"""A corpus on disk: `clips.csv`, and the audio, tracks and phones that it names. docs/training.md describes it."""

import csv
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.audio.file import AudioFile
from mien.errors import MienError
from mien.face.channels import EMOTIONS, POSE
from mien.files import replacing
from mien.sheets import Row, Sheet, as_text
from mien.tracks import read_track

COLUMNS = ("id", "corpus", "speaker", "split", "language", "seconds", "emotion", "audio", "track", "phones", "text")
SPLITS = ("train", "val", "test")
SHAPE_NAMES = ("silence", "closed", "lipteeth", "open", "round", "spread", "other")
TRACK_COLUMNS = ("time", *POSE, "lipGap", "lipWidth")


class Phone(NamedTuple):
    start_s: float
    end_s: float
    shape: str


def _one_of(row: Row, column: str, choices: Collection[str]) -> str:
    if (value := row.text(column).casefold()) not in choices:
        raise row.error(f"{column} must be one of {', '.join(filter(None, choices))}, not {value!r}")
    return value


@dataclass(frozen=True)
class Clip:
    id: str
    corpus: str
    speaker: str
    split: str
    language: str
    seconds: float
    emotion: str
    text: str
    audio_path: Path
    track_path: Path | None
    phones_path: Path | None

    @property
    def is_speech(self) -> bool:
        return self.language != "none"

    def samples(self) -> np.ndarray:
        return np.concatenate(list(AudioFile(self.audio_path).blocks()))

    def track(self) -> dict[str, np.ndarray]:
        """Return the measured channels. One that is missing is unknown, not zero."""
        if self.track_path is None:
            return {}
        time_s, channels = read_track(self.track_path, TRACK_COLUMNS[1:])
        return {"time": time_s, **channels}

    def phones(self) -> list[Phone]:
        rows = Sheet(self.phones_path, ["start", "end", "shape"]) if self.phones_path else ()
        return [Phone(row.number("start"), row.number("end"), _one_of(row, "shape", SHAPE_NAMES)) for row in rows]


def _clip(row: Row, folder: Path) -> Clip:
    def path(column: str) -> Path | None:
        return folder / row.text(column).replace("\\", "/") if row.text(column) else None

    clip_id, audio_path = row.text("id"), path("audio")
    if not clip_id or "/" in clip_id or audio_path is None:
        raise row.error("a clip needs an audio file, and an id with no slash")
    return Clip(
        id=clip_id,
        corpus=row.text("corpus").casefold(),
        speaker=row.text("speaker"),
        split=_one_of(row, "split", SPLITS),
        language=row.text("language").casefold(),
        seconds=row.number("seconds"),
        emotion=_one_of(row, "emotion", ("", *EMOTIONS)),
        text=row.text("text"),
        audio_path=audio_path,
        track_path=path("track"),
        phones_path=path("phones"),
    )


def read_clips(folders: Sequence[Path], splits: Collection[str], without: Collection[str] = ()) -> list[Clip]:
    """Return the clips of these splits, leaving out the corpora named in `without`."""
    clips: dict[str, Clip] = {}
    for folder in folders:
        for row in Sheet(folder / "clips.csv", ["id", "corpus", "speaker", "split", "seconds", "audio"]):
            clip = _clip(row, folder)
            if clips.setdefault(clip.id, clip) is not clip:
                raise row.error(f"another clip has the id {clip.id}")
    left_out = {name.casefold() for name in without}
    if unknown := left_out - {clip.corpus for clip in clips.values()}:
        raise MienError(f"cannot leave out {min(unknown)}: no corpus has that name")
    chosen = [clip for clip in clips.values() if clip.split in splits and clip.corpus not in left_out]
    if not chosen:
        raise MienError(f"no clips of split {' or '.join(splits)} in {', '.join(map(str, folders))}")
    return chosen


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, str | float]]) -> None:
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        for row in rows:
            writer.writerow({key: as_text(v) if isinstance(v, str) else round(v, 4) for key, v in row.items()})
