"""What each personality costs a frame, and whether it stays valid through every step of a week.

Run: python benchmarks/mood.py [--week]
"""

import sys
import time

import numpy as np

from mien.audio import FRAME_HZ
from mien.face.channels import EMOTIONS
from mien.mood.personality import SHIPPED, load_personality
from mien.mood.stage import Mood


def _visit(rng: np.random.Generator, seconds: int, frame_hz: float) -> np.ndarray:
    """Return sentences of four seconds, each in some blend of emotions, with as many pauses."""
    sentences = rng.dirichlet([0.2] * len(EMOTIONS), seconds // 4) * rng.integers(0, 2, (seconds // 4, 1))
    return sentences.repeat(round(4 * frame_hz), axis=0)


def frame_us(name: str, step_s: float | None = None) -> float:
    personality = load_personality(name)
    mood = Mood(personality.model_copy(update={"step_s": step_s or personality.step_s}))
    frames = list(_visit(np.random.default_rng(0), 600, FRAME_HZ)[:, None])
    start_s = time.process_time()
    for frame in frames:
        mood.step(frame)
    return 1e6 * (time.process_time() - start_s) / len(frames)


def is_valid_for_a_week(name: str) -> bool:
    """Each day has twelve hours with a visit of ten minutes in each, and twelve of quiet. A frame is one step."""
    personality, rng = load_personality(name), np.random.default_rng(0)
    frame_hz = 1 / personality.step_s
    mood = Mood(personality, frame_hz=frame_hz)
    for hour in range(7 * 24):
        stimuli = np.zeros((round(3600 * frame_hz), len(EMOTIONS)))
        if hour % 24 < 12:
            mood.feel(rng.choice(EMOTIONS), rng.random())
            stimuli[: round(600 * frame_hz)] = _visit(rng, 600, frame_hz)
        shown = mood.step(stimuli)
        if not (shown.min() > -1e-9 and shown.sum(axis=1).max() < 1 + 1e-9 and 0 <= mood.model.entropy() < 10):
            return False
    return True


def main() -> None:
    for name in SHIPPED:
        week = f"; valid for a week: {is_valid_for_a_week(name)}" if "--week" in sys.argv else ""
        print(f"{name}: {frame_us(name):.1f} µs a frame, {frame_us(name, 0.1):.1f} at steps of 0.1 s{week}", flush=True)


if __name__ == "__main__":
    main()
