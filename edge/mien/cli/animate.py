"""`mien animate`."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli.options import ModelFile, Seed, tell
from mien.errors import MienError


def animate(
    audio: Annotated[list[Path], typer.Argument(help="Sound files.")],
    out: Annotated[Path, typer.Option(help="The folder for the tracks, one <stem>.csv for each file.")],
    model: ModelFile = None,
    seed: Seed = 0,
) -> None:
    """Write the face for each sound file as a track CSV, as fast as possible."""
    from mien.audio.file import AudioFile
    from mien.face.animator import Animator
    from mien.face.model import SHIPPED_MODEL, Model
    from mien.outputs.tables import write_track
    from mien.settings import load_settings

    network = Model(Path(load_settings(model=model).model or SHIPPED_MODEL))
    written: dict[str, Path] = {}
    failed = False
    for path in dict.fromkeys(audio):
        try:
            sound = AudioFile(path)
            # Some file systems ignore case.
            if (first := written.setdefault(path.stem.casefold(), path)) != path:
                raise MienError(f"{path}: its track would overwrite that of {first}; give it another --out")
            write_track(out / f"{path.stem}.csv", Animator(network, seed).animate(sound.blocks()))
        except MienError as error:
            tell(f"mien: {error}")
            failed = True
    raise typer.Exit(int(failed))


def register(app: typer.Typer) -> None:
    app.command()(animate)
