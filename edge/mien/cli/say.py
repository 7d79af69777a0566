"""`mien say`."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.options import PcmRate, Port, RigName, VoiceName
from mien.errors import MienError
from mien.files import read_text


def _spoken(text: str, name: str) -> tuple[Iterator[bytes], int]:
    """Each sentence is made while the one before is played."""
    from concurrent.futures import ThreadPoolExecutor
    from itertools import chain, pairwise

    from mien.companion.conversation.text import sentences
    from mien.companion.conversation.voice import Voice

    if not any(character.isalnum() for character in text):
        raise MienError("the text has nothing to say")
    voice, piper = Voice(name), ThreadPoolExecutor(1)
    made = (piper.submit(b"".join, voice.speak(sentence)) for sentence in sentences(text.splitlines(keepends=True)))
    return (sound.result() for sound, _ in pairwise(chain(made, [None])) if sound), voice.rate_hz


def say(
    sound: Annotated[Path | None, typer.Argument(help="A sound file, or - for raw PCM on stdin.")] = None,
    text: Annotated[str | None, typer.Option(help="Words to speak, or - to read them from stdin.")] = None,
    voice: VoiceName = None,
    rate: PcmRate = 16_000,
    port: Port = None,
    rig: RigName = None,
    speaker: Annotated[str | None, typer.Option(help="A device's number or part of its name.")] = None,
) -> None:
    """Speak a sound file, a stream or a text, with the mouth in step. While `mien run` is running, its head speaks."""
    from mien import daemon
    from mien.audio.file import AudioFile
    from mien.settings import load_settings

    if (sound is None) == (text is None):
        raise MienError("give one of: a sound file, - for raw PCM, or --text")
    settings = load_settings(port=port, rig=rig, speaker=speaker, voice=voice)
    chunks = iter(lambda: os.read(0, 1 << 15), b"")
    if text is not None:
        chunks, rate = _spoken(read_text(sys.stdin) if text == "-" else text, settings.voice)
    elif sound and str(sound) != "-":
        AudioFile(sound)  # a bad file is refused before the head wakes
    with suppress(KeyboardInterrupt), daemon.reach(settings) as robot:
        try:
            if sound and str(sound) != "-":
                robot.say(sound.resolve())
            else:
                robot.stream(chunks, rate, flat=text is not None)
        except KeyboardInterrupt:
            robot.interrupt()


def register(app: typer.Typer) -> None:
    app.command()(say)
