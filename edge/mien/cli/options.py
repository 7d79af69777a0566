"""Options that several commands share. One that is not given comes from robot.toml."""

from pathlib import Path
from typing import Annotated

import typer

Port = Annotated[str | None, typer.Option(help="The board's serial port. With none, the virtual board.")]
RigName = Annotated[str | None, typer.Option(help="A rig file, or the name of a shipped rig.")]
ModelFile = Annotated[Path | None, typer.Option(help="A speech2head ONNX file, in place of the shipped one.")]
PersonalityName = Annotated[str | None, typer.Option(help="A personality file, or the name of a shipped one.")]
StyleFile = Annotated[str | None, typer.Option(help="A style file, or plain.")]
TlsFile = Annotated[Path | None, typer.Option(help="Serve HTTPS, with the certificate and key in this PEM file.")]
Heard = Annotated[str, typer.Option("--input", help="mic, a sound file, a track CSV, or - for raw PCM on stdin.")]
PcmRate = Annotated[int, typer.Option(help="The sample rate of raw PCM, which is 16-bit and mono.")]
VoiceName = Annotated[str | None, typer.Option(help="A Piper voice's name, or its .onnx file.")]
Role = Annotated[str | None, typer.Option(help="puppet, speaking, listening or conversing.")]
Seed = Annotated[int, typer.Option(min=0, help="Sets the blinks, glances and head movements.")]


def tell(message: str) -> None:
    """Print to standard error, which leaves standard output to results."""
    typer.echo(message, err=True)
