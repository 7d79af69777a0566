"""Rounds whose candidates are expression styles, shown on the head."""

import secrets
import shutil
import time
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mien.character import learnt_style_path, load_style
from mien.companion.taste.rounds import Round, RoundFile
from mien.demo import CLIP
from mien.face.style import Style
from mien.settings import Settings

if TYPE_CHECKING:
    from mien.loop import Loop
    from mien.robot import Robot

LINE_FEELING = ("happy", 0.5)
FACES = ("surprised", "fearful", "sad", "disgusted", "angry")
FACE_S = 0.8


def begin(settings: Settings, seed: int | None = None) -> None:
    """Begin a round with variations on the style that the robot has now."""
    RoundFile().begin(Round.begin(load_style(settings.style).vector(), secrets.randbits(32) if seed is None else seed))


def candidate(saved: Round, place: int) -> Style:
    return Style.from_vector(np.array(saved.candidates[place]))


def finish() -> Style:
    """End the round, and save its favourite as the learnt style. The one before is kept beside it."""
    with RoundFile().changing() as saved:
        style, path = Style.from_vector(saved.favourite()), learnt_style_path()
        if path.exists():
            shutil.copyfile(path, path.with_suffix(".previous.toml"))
        style.save(path)
        saved.finished = True
    return style


def wear(loop: "Loop", style: Style, state: list[float] | None = None) -> tuple[Style, list[float]]:
    """For `Robot.call`. Return the style and the mood's state that this replaces."""
    animator = loop.pipeline.animator
    before = animator.style, animator.mood.model.state()
    animator.wear(style)
    if state:
        animator.mood.restore(state)
    return before


def feel_afresh(loop: "Loop", emotion: str, strength: float) -> None:
    """For `Robot.call`. Each style starts from rest, or it would be judged on the mood left by the last."""
    mood = loop.pipeline.animator.mood
    mood.model.soothe(1)
    mood.feel(emotion, strength)


def audition(robot: "Robot", style: Style, line: Path = CLIP) -> None:
    """Say a line cheerfully in a style and make its other faces, then leave the robot as it was."""
    before = robot.call(wear, style)
    try:
        robot.call(feel_afresh, *LINE_FEELING)
        robot.say(line.resolve())
        for emotion in FACES:
            robot.call(feel_afresh, emotion, 0.8)
            time.sleep(FACE_S)
    finally:
        robot.call(wear, *before)
