"""`mien say`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.options import Port, RigName


def say(
    sound: Annotated[Path, typer.Argument(help="A sound file.")],
    port: Port = None,
    rig: RigName = None,
    speaker: Annotated[str | None, typer.Option(help="A device's number or part of its name.")] = None,
) -> None:
    """Play a sound file with the mouth in step. While `mien run` is running, its head speaks."""
    from mien import daemon
    from mien.audio.file import AudioFile
    from mien.settings import load_settings

    AudioFile(sound)  # a bad file is refused before the head wakes
    with suppress(KeyboardInterrupt), daemon.reach(load_settings(port=port, rig=rig, speaker=speaker)) as robot:
        try:
            robot.say(sound.resolve())
        except KeyboardInterrupt:
            robot.interrupt()


def register(app: typer.Typer) -> None:
    app.command()(say)
