"""`mien animate`."""

from collections import defaultdict
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.options import ModelFile, PersonalityName, RigName, Seed, StyleFile, tell
from mien.errors import MienError, one_line


class Format(str, Enum):
    TRACK = "track"
    LIVELINK = "livelink"


def animate(
    audio: Annotated[list[Path], typer.Argument(help="Sound files or videos.")],
    out: Annotated[Path, typer.Option(help="The folder for the tracks, one <stem>.csv for each file.")],
    kind: Annotated[Format, typer.Option("--format", help="Mien's track CSV, or Live Link Face's.")] = Format.TRACK,
    video: Annotated[bool, typer.Option("--video", help="Also save <stem>.mp4: the rig's face, with sound.")] = False,
    rig: RigName = None,
    model: ModelFile = None,
    personality: PersonalityName = None,
    style: StyleFile = None,
    seed: Seed = 0,
) -> None:
    """Write the face for each sound file as a track CSV, as fast as possible."""
    from mien.audio.file import AudioFile
    from mien.character import load_character
    from mien.face.animator import Animator
    from mien.face.model import SHIPPED_MODEL, Model
    from mien.files import is_among
    from mien.outputs.livelink import write_take
    from mien.outputs.tables import write_track
    from mien.settings import load_settings

    settings = load_settings(rig=rig, model=model, personality=personality, style=style)
    network, character = Model(Path(settings.model or SHIPPED_MODEL)), load_character(settings)
    write = write_take if kind is Format.LIVELINK else write_track
    if video:
        from mien.outputs.video import as_the_rig_moves, write_video
        from mien.rig.schema import load_rig

        head = load_rig(settings.rig)
    written: dict[str, Path] = {}
    namesakes = defaultdict(list)
    for path in audio:
        namesakes[path.stem.casefold()].append(path)
    failed = False
    for path in dict.fromkeys(audio):
        try:
            sound = AudioFile(path)
            # Some file systems ignore case.
            if (first := written.setdefault(path.stem.casefold(), path)) != path:
                raise MienError(f"{path}: its track would overwrite that of {first}; give it another --out")
            table, film = out / f"{path.stem}.csv", out / f"{path.stem}.mp4"
            for saved in (table, film) if video else (table,):
                if is_among(saved, namesakes[path.stem.casefold()]):
                    raise MienError(f"{path}: saving {saved} would overwrite an input; give it another --out")
            write(table, Animator(network, seed, *character).animate(sound.blocks()))
            if video:
                # The same seed gives the same track again, which costs less than keeping hours of it.
                track = Animator(network, seed, *character).animate(sound.blocks())
                write_video(film, as_the_rig_moves(head, track), sound)
        except (MienError, OSError) as error:
            tell(one_line(error))
            failed = True
    raise typer.Exit(int(failed))


def register(app: typer.Typer) -> None:
    app.command()(animate)
