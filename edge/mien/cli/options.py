"""Options that several commands share. One that is not given comes from robot.toml."""

from pathlib import Path
from typing import Annotated

import typer

Port = Annotated[str | None, typer.Option(help="The board's serial port. With none, the virtual board.")]
RigName = Annotated[str | None, typer.Option(help="A rig file, or the name of a shipped rig.")]
ModelFile = Annotated[Path | None, typer.Option(help="A speech2head ONNX file, in place of the shipped one.")]
Seed = Annotated[int, typer.Option(min=0, help="Sets the blinks, glances and head movements.")]


def tell(message: str) -> None:
    """Print to standard error, which leaves standard output to results."""
    typer.echo(message, err=True)
