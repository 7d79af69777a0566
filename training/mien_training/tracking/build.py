"""`mien track`: recordings in, a corpus out. Each finished recording leaves a receipt, so a run resumes."""

import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from rich.progress import track

from mien.audio import RATE_HZ
from mien.errors import MienError
from mien.face.channels import POSE
from mien.files import replacing
from mien.tracks import read_track
from mien_training.corpus import COLUMNS, TRACK_COLUMNS, write_table
from mien_training.expressions import EXPRESSIVE, MEANS_FILE
from mien_training.tracking.faces import FaceTracker
from mien_training.tracking.layouts import OWN_CORPUS, About, about
from mien_training.tracking.media import has_video, sound_of

_MEDIA = {
    ".wav",
    ".flac",
    ".ogg",
    ".opus",
    ".mp3",
    ".m4a",
    ".aac",
    ".aiff",
    ".mp4",
    ".mov",
    ".mkv",
    ".webm",
    ".avi",
    ".mpg",
    ".mpeg",
    ".flv",
}
_LONGEST_CLIP_S = 36  # LibriSpeech's longest
_PIECE_S = 15
_RECEIPTS = "receipts"
_FACE_SHARE = 0.9
_EXPRESSIVE_NAMES = [POSE[k] for k in EXPRESSIVE]


def _recordings(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_dir():
            yield from sorted(f for f in path.rglob("[!.]*") if f.suffix.lower() in _MEDIA)
        else:
            yield path


def _faces(path: Path, tracker: FaceTracker) -> list[dict[str, float]]:
    """Return the rows of a Live Link Face take beside the recording, or else of its video; none for plain sound."""
    takes = [take for end in ("", "_cal", "_raw") if (take := path.with_name(f"{path.stem}{end}.csv")).exists()]
    if takes:
        time_s, channels = read_track(takes[0])
        return [
            dict(zip(("time", *channels), row, strict=True)) for row in zip(time_s, *channels.values(), strict=True)
        ]
    return tracker.measure(path) if has_video(path) else []


def _split(clip_id: str, what: About) -> str:
    """A tenth each for val and test, by a hash so that adding data moves nothing. Known corpora split by speaker."""
    key = clip_id if what.corpus == OWN_CORPUS else what.speaker
    return {0: "val", 1: "test"}.get(zlib.crc32(key.encode()) % 10, "train")


def _make_clips(path: Path, what: About, folder: Path, tracker: FaceTracker) -> Iterator[dict[str, Any]]:
    samples, faces = sound_of(path), _faces(path, tracker)
    times_s = np.array([row["time"] for row in faces])
    n_pieces = 1 if len(samples) <= _LONGEST_CLIP_S * RATE_HZ else round(len(samples) / RATE_HZ / _PIECE_S)
    first_s = 0.0
    for k, piece in enumerate(np.array_split(samples, n_pieces)):
        clip_id, seconds = what.id if n_pieces == 1 else f"{what.id}-{k:04}", len(piece) / RATE_HZ
        clip: dict[str, Any] = asdict(what) | {"id": clip_id, "split": _split(clip_id, what), "seconds": seconds}
        clip |= {"audio": f"audio/{clip_id}.flac", "text": what.text if n_pieces == 1 else ""}
        with replacing(folder / clip["audio"]) as scratch:
            soundfile.write(scratch, piece, RATE_HZ, "PCM_24")
        during = faces[slice(*np.searchsorted(times_s, (first_s, first_s + seconds)))]
        seen = [row | {"time": row["time"] - first_s} for row in during if len(row) > 1]
        # Where the face is often lost, the sound is still worth having.
        if seen and len(seen) >= _FACE_SHARE * len(during):
            clip["track"] = f"tracks/{clip_id}.csv"
            write_table(folder / clip["track"], [name for name in TRACK_COLUMNS if name in seen[0]], seen)
            clip["means"] = {name: float(np.mean([row.get(name, 0) for row in seen])) for name in _EXPRESSIVE_NAMES}
        yield clip
        first_s += seconds


def _add(path: Path, what: About, folder: Path, tracker: FaceTracker) -> None:
    receipt = folder / _RECEIPTS / f"{what.id}.json"
    if not receipt.exists():
        record = {"source": str(path), "clips": list(_make_clips(path, what, folder, tracker))}
        with replacing(receipt) as scratch:
            scratch.write_text(json.dumps(record))
    elif (source := json.loads(receipt.read_text())["source"]) != str(path):
        raise MienError(f"{path}: its clip would have the same name as that of {source}")


def build_corpus(
    paths: Sequence[Path], folder: Path, language: str, landmarker: Path | None, report: Callable[[MienError], None]
) -> int:
    """Add recordings to the corpus in `folder`, and return how many clips it has. Bad ones go to `report`."""
    receipts = folder / _RECEIPTS
    if (folder / "clips.csv").exists() and not receipts.exists():
        raise MienError(f"{folder}: holds a corpus that mien track did not make; choose another folder")
    made = (folder / "audio").resolve()
    recordings = [path for path in dict.fromkeys(map(Path.resolve, _recordings(paths))) if path.parent != made]
    with closing(FaceTracker(landmarker)) as tracker:
        for path in track(recordings, "Tracking"):
            try:
                _add(path, about(path, language), folder, tracker)
            except MienError as error:
                report(error)

    clips = [
        clip for receipt in sorted(receipts.glob("[!.]*.json")) for clip in json.loads(receipt.read_text())["clips"]
    ]
    if not clips:
        raise MienError("no recording could be used")
    # The hash may leave a small corpus with nothing to learn from, or to choose the best weights on.
    if all(clip["split"] != "train" for clip in clips):
        clips = [clip | {"split": "train"} for clip in clips]
    if len(clips) > 1 and all(clip["split"] != "val" for clip in clips):
        next(clip for clip in clips if clip["split"] == "test" or clip is clips[-1])["split"] = "val"
    means = [{"id": clip["id"], **clip.pop("means")} for clip in clips if "means" in clip]
    write_table(folder / MEANS_FILE, ("id", *_EXPRESSIVE_NAMES), means)
    write_table(folder / "clips.csv", COLUMNS, clips)
    return len(clips)
