"""A sitting's log: a BIDS events table with a row for each player in each trial, and its JSON sidecar."""

import json
import os
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Literal

from mien.companion.games.plans import Plan
from mien.errors import MienError
from mien.files import append_whole, replacing
from mien.settings import home

FORMAT = 1
ABSENT = "n/a"
HUMAN, MODEL = "human", "model"
COLUMNS = {
    "onset": "Seconds from the start of the sitting to the cue, or to the start of a rest.",
    "duration": "Seconds from the onset to the end of the feedback, or of the rest.",
    "trial_type": "cooperation, competition, practice or rest.",
    "block": "The block's number in the sitting, from 1.",
    "trial": "The trial's number in the block, from 1.",
    "player": "The player's name.",
    "partner": "human or model.",
    "press": "ok, early (before the cue), missed, or held (down from before the trial until the cue).",
    "response_time": "Seconds from the cue to the press, on the input device's clock.",
    "adjustment": "This response time against the player's last one in the block.",
    "result": "The hidden state: measured with a human partner, decoded with the model.",
    "points": "Won or lost in this trial.",
    "score": "The player's points in the block so far.",
    "input_device": "What timed the press.",
    "partner_model": "The partner model's fingerprint, and what it was fitted to.",
    "format": "The version of this table's layout.",
}


def default_path(plan: Plan) -> Path:
    label = "".join(filter(str.isalnum, "".join(plan.players)))
    return home() / "games" / f"sub-{label}_ses-{datetime.now():%Y%m%dT%H%M%S}_task-{plan.kind}_events.tsv"


def check_free(path: Path) -> None:
    if path.suffix.lower() != ".tsv":
        raise MienError(f"{path}: a log's name must end in .tsv")
    for taken in filter(Path.exists, (path, path.with_suffix(".json"))):
        raise MienError(f"{taken}: already exists, and a log never replaces a file")


class EventLog:
    def __init__(self, path: Path, plan: Plan) -> None:
        check_free(path)
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        self._append("xb", "\t".join(COLUMNS) + "\n")
        sidecar = {
            "TaskName": plan.kind,
            "StartTime": datetime.now().astimezone().isoformat(),
            "Seed": plan.seed,
            "Pace": asdict(plan.pace),
            **{name: {"Description": meaning} for name, meaning in COLUMNS.items()},
        }
        with replacing(path.with_suffix(".json")) as scratch:
            scratch.write_text(json.dumps(sidecar, indent=2) + "\n", encoding="utf-8")

    def write(self, *rows: dict[str, object]) -> None:
        """Return once these rows are on the disk."""
        cells = ([(row | {"format": FORMAT}).get(name) for name in COLUMNS] for row in rows)
        self._append("ab", "".join("\t".join(map(_text, line)) + "\n" for line in cells))

    def _append(self, mode: Literal["xb", "ab"], lines: str) -> None:
        with self.path.open(mode, buffering=0) as file:
            append_whole(file, lines)
            os.fsync(file.fileno())


def _text(cell: object) -> str:
    return ABSENT if cell is None else f"{cell:.6f}" if isinstance(cell, float) else str(cell)
