"""`mien chat`, `mien mute` and `mien unmute`."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli.options import Heard, Port, RigName, VoiceName
from mien.errors import MienError


def chat(
    heard: Heard = "mic",
    server: Annotated[str | None, typer.Option(help="An OpenAI-compatible server's URL. With none, a script.")] = None,
    server_model: Annotated[str | None, typer.Option(help="The model's name on that server.")] = None,
    script: Annotated[Path | None, typer.Option(help="A scripted dialogue, in place of any server.")] = None,
    voice: VoiceName = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each turn as JSON, with its stages' times.")] = False,
    port: Port = None,
    rig: RigName = None,
) -> None:
    """Hold a conversation, and print it, until Ctrl-C."""
    from mien.cli.run import serve
    from mien.settings import load_settings

    flags = {"server": server, "server_model": server_model, "script": script, "voice": voice}
    settings = load_settings(role="conversing", port=port, rig=rig, **flags)
    if script:
        settings = settings.model_copy(update={"server": None})
    serve(settings, heard, transcript="json" if as_json else "text")


def _set_muted(muted: bool) -> None:
    from mien import daemon

    if not (robot := daemon.running()):
        raise MienError("mien is not running")
    robot.mute(muted)


def mute() -> None:
    """Stop listening until `mien unmute`, even over a restart."""
    _set_muted(True)


def unmute() -> None:
    """Listen again."""
    _set_muted(False)


def register(app: typer.Typer) -> None:
    for command in (chat, mute, unmute):
        app.command()(command)
