"""A corpus on disk: `clips.csv`, and the audio, tracks and phones that it names."""

import csv
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from mien.errors import MienError

COLUMNS = ("id", "corpus", "speaker", "split", "language", "seconds", "emotion", "audio", "track", "phones", "text")


class Phone(NamedTuple):
    start_s: float
    end_s: float
    name: str
    shape: str


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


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
        return soundfile.read(self.audio_path, dtype="float32")[0]

    def track(self) -> dict[str, np.ndarray]:
        """Return the measured channels. One that is missing is unknown, not zero."""
        if self.track_path is None:
            return {}
        rows = read_rows(self.track_path)
        return {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}

    def phones(self) -> list[Phone]:
        rows = read_rows(self.phones_path) if self.phones_path else []
        return [Phone(float(row["start"]), float(row["end"]), row["phone"], row["shape"]) for row in rows]


def read_clips(folders: Sequence[Path], splits: Collection[str], without: Collection[str] = ()) -> list[Clip]:
    """Return the clips of these splits, leaving out the corpora named in `without`."""
    clips = []
    for folder in folders:
        for row in read_rows(folder / "clips.csv"):
            if row["split"] in splits and row["corpus"] not in without:
                name, corpus, speaker, split, language = (
                    row[key] for key in ("id", "corpus", "speaker", "split", "language")
                )
                track, phones = (folder / row[key] if row[key] else None for key in ("track", "phones"))
                clips.append(
                    Clip(
                        name,
                        corpus,
                        speaker,
                        split,
                        language,
                        float(row["seconds"]),
                        row["emotion"],
                        row["text"],
                        folder / row["audio"],
                        track,
                        phones,
                    )
                )
    if not clips:
        raise MienError(f"no clips of split {' or '.join(splits)} in {', '.join(map(str, folders))}")
    return clips
