"""Rounds whose candidates are expression styles, shown on the head."""

import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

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
    RoundFile().begin(Round.begin(load_style(settings.style).vector(), seed))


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


class _Trial(NamedTuple):
    """What to go back to. It is kept beside the robot, so an audition that cuts into another still finds it."""

    ticket: int
    own_style: Style
    own_mood: list[float]


_trials: "WeakKeyDictionary[Loop, _Trial]" = WeakKeyDictionary()
_tickets = count()


def _try_on(loop: "Loop", style: Style) -> int:
    animator = loop.pipeline.animator
    before = _trials.get(loop) or _Trial(0, animator.style, animator.mood.model.state())
    _trials[loop] = trial = before._replace(ticket=next(_tickets))
    animator.wear(style)
    return trial.ticket


def _is_on(loop: "Loop", ticket: int) -> bool:
    return loop in _trials and _trials[loop].ticket == ticket


def _feel_afresh(loop: "Loop", ticket: int, emotion: str, strength: float) -> bool:
    """Each face starts from rest, or a style would be judged on the mood left by the last."""
    if is_on := _is_on(loop, ticket):
        loop.pipeline.animator.mood.model.soothe(1)
        loop.pipeline.animator.mood.feel(emotion, strength)
    return is_on


def _take_off(loop: "Loop", ticket: int) -> None:
    if _is_on(loop, ticket):
        trial = _trials.pop(loop)
        loop.pipeline.animator.wear(trial.own_style)
        loop.pipeline.animator.mood.restore(trial.own_mood)


def _end_trial(loop: "Loop") -> None:
    if loop in _trials:
        _take_off(loop, _trials[loop].ticket)


def _adopt(loop: "Loop", style: Style) -> None:
    _end_trial(loop)
    loop.pipeline.animator.wear(style)


def audition(robot: "Robot", style: Style, line: Path = CLIP) -> None:
    """Say a line cheerfully in a style and make its other faces, then leave the robot as it was."""
    ticket = robot.call(_try_on, style)
    try:
        robot.call(_feel_afresh, ticket, *LINE_FEELING)
        was_said = robot.say(line.resolve())
        for emotion in FACES if was_said else ():
            if robot.call(_feel_afresh, ticket, emotion, 0.8):
                time.sleep(FACE_S)
    finally:
        robot.call(_take_off, ticket)


@contextmanager
def auditioning(robot: "Robot", line: Path) -> Iterator[Callable[[Style], None]]:
    """Yield a function that starts an audition and returns at once, so that a rating need not wait for its end."""
    started: list[Future[None]] = []

    def stop() -> None:
        while started and not started[0].done():
            robot.call(_end_trial)
            robot.interrupt()
            wait(started, 0.05)
        if started:
            started.pop().result()

    def show(style: Style) -> None:
        stop()
        started.append(pool.submit(audition, robot, style, line))

    with ThreadPoolExecutor(1) as pool:
        try:
            yield show
        finally:
            stop()


def adopt(robot: "Robot", settings: Settings, style: Style) -> str:
    """Have a running robot use the style just learnt, unless its settings name another. Return which happened."""
    if settings.style and Path(settings.style) != learnt_style_path():
        return "robot.toml names another style: remove its style line to use this one."
    robot.call(_adopt, style)
    return "The robot uses this style from now on."
