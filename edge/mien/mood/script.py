"""Stimulus scripts: what a mood hears and is told to feel, and when."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.errors import MienError
from mien.face.channels import EMOTIONS
from mien.mood.emotions import HEARD_AS, SHOWN
from mien.mood.personality import Personality
from mien.mood.stage import Mood
from mien.sheets import Sheet

MAX_S = 6 * 3600
MAX_BYTES = 1024**2
_HZ = 10
_ROWS = 3000  # enough for any plot


class Cue(NamedTuple):
    time_s: float
    emotion: str
    strength: float
    duration_s: float = 0  # with one it is heard, and with none it is felt at once


class Course(NamedTuple):
    times_s: np.ndarray
    shown: np.ndarray  # a column for each of `SHOWN`
    entropies: np.ndarray


EXAMPLE = (Cue(10, "happy", 0.8, 4), Cue(50, "angry", 1), Cue(90, "sad", 0.5), Cue(100, "surprised", 0.9, 2))


def read_script(path: Path) -> list[Cue]:
    cues = []
    for row in Sheet(path, ("time", "emotion"), MAX_BYTES):
        if not (emotion := HEARD_AS.get(row.text("emotion").casefold())):
            raise row.error(f"no emotion is called {row.text('emotion')[:40]!r}; there are {', '.join(EMOTIONS)}")
        strength = row.number("strength") if row.text("strength") else 1
        cue = Cue(row.number("time"), emotion, strength, row.number("duration") if row.text("duration") else 0)
        if not 0 <= strength <= 1:
            raise row.error(f"the strength runs from 0 to 1, not {strength:g}")
        if not 0 <= cue.time_s <= cue.time_s + cue.duration_s <= MAX_S:
            raise row.error(f"the time and duration are in seconds, and must lie within 0 to {MAX_S}")
        cues.append(cue)
    if not cues:
        raise MienError(f"{path}: has no stimuli")
    return cues


def play(personality: Personality, cues: Sequence[Cue], seed: int = 0) -> Course:
    """Run a mood through a script, and for a minute after it."""
    n_frames = round(_HZ * (max(cue.time_s + cue.duration_s for cue in cues) + 60))
    changes = np.zeros((n_frames, len(EMOTIONS)))
    felt: dict[int, list[Cue]] = {}
    for cue in cues:
        start, column = round(_HZ * cue.time_s), EMOTIONS.index(cue.emotion)
        if cue.duration_s:
            changes[start, column] += cue.strength
            changes[start + max(round(_HZ * cue.duration_s), 1), column] -= cue.strength
        else:
            felt.setdefault(start, []).append(cue)
    mood, shown, entropies = Mood(personality, seed, _HZ), np.empty((n_frames, len(SHOWN))), []
    kept = range(0, n_frames, 1 + n_frames // _ROWS)
    for frame, heard in enumerate(changes.cumsum(axis=0).clip(0, 1)):
        for cue in felt.get(frame, ()):
            mood.feel(cue.emotion, cue.strength)
        shown[frame] = mood.step(heard[None])
        if frame in kept:
            entropies.append(mood.model.entropy())
    # Each row has the most that showed until the next, so that a long script loses no brief feeling.
    return Course(np.array(kept) / _HZ, np.maximum.reduceat(shown, kept), np.array(entropies))
