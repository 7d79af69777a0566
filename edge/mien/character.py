"""A robot's character: the personality and style that its settings name, and the mood that it keeps over a restart."""

import hashlib
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from pydantic import Field, ValidationError

from mien.config import Table, read_toml
from mien.errors import MienError
from mien.face.style import PLAIN, Style
from mien.files import MIB, replacing, within
from mien.mood.personality import Personality, load_personality
from mien.mood.stage import Mood
from mien.settings import Settings, home

if TYPE_CHECKING:
    from mien.loop import Loop
    from mien.robot import Robot

SAVE_EVERY_S = 60.0
_log = logging.getLogger("mien")


class Character(NamedTuple):
    personality: Personality
    style: Style


class _SavedMood(Table):
    version: Literal[1]
    personality: str  # a digest: a state means nothing under other settings
    unix_s: float = Field(ge=0)
    state: list[Annotated[float, Field(ge=0, le=1e12)]]


def learnt_style_path() -> Path:
    return home() / "style.toml"


def load_style(name: str | None) -> Style:
    """Read a style file. With no name it is the one that `mien taste` saved, if there is one."""
    if name == "plain" or not (name or learnt_style_path().exists()):
        return PLAIN
    return read_toml(Path(name or learnt_style_path()), Style)


def load_character(settings: Settings) -> Character:
    """Return what `Animator(model, seed, *character)` takes."""
    return Character(load_personality(settings.personality), load_style(settings.style))


def _digest(mood: Mood) -> str:
    return hashlib.sha256(mood.personality.model_dump_json().encode()).hexdigest()


def _save(mood: Mood, path: Path) -> None:
    saved = _SavedMood(version=1, personality=_digest(mood), unix_s=time.time(), state=mood.model.state())
    try:
        with replacing(path) as scratch:
            scratch.write_text(saved.model_dump_json())
    except OSError as error:  # a full or read-only card is no reason to stop the head
        _log.warning("The mood was not saved: %s: %s", path, error.strerror)


def _restore(mood: Mood, path: Path) -> None:
    try:
        saved = _SavedMood.model_validate_json(within(path, MIB).read_bytes())
    except FileNotFoundError:
        return
    except (MienError, OSError, ValidationError):
        return _log.warning("Starting at rest: %s cannot be read", path)
    if saved.personality == _digest(mood) and len(saved.state) == len(mood.model.state()):
        mood.restore(saved.state, max(time.time() - saved.unix_s, 0))  # a Pi with no clock may wake in the past


def _become(loop: "Loop", mood: Mood, style: Style) -> None:
    loop.pipeline.animator.mood = mood
    loop.pipeline.animator.wear(style)


@contextmanager
def in_character(robot: "Robot", settings: Settings, seed: int = 0) -> Iterator[None]:
    """Give a robot of this process its character and its last mood, and keep the mood saved until the block ends."""
    personality, style = load_character(settings)
    mood, path, ended = Mood(personality, seed), home() / "mood.json", threading.Event()
    mood.wear(style)
    _restore(mood, path)
    robot.call(_become, mood, style)

    def keep() -> None:
        while not ended.wait(SAVE_EVERY_S):
            _save(mood, path)
        _save(mood, path)

    keeper = threading.Thread(target=keep, name="mien mood", daemon=True)
    keeper.start()
    try:
        yield
    finally:
        ended.set()
        keeper.join()
