"""`mien studio`."""

from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from mien.cli.options import ModelFile, PersonalityName, Port, RigName, Seed, StyleFile, TlsFile, tell
from mien.errors import MienError

LOOPBACK = "127.0.0.1"
LISTEN_HELP = "The studio's HOST or HOST:PORT. Any but loopback needs the token that is printed."


def studio(
    listen: Annotated[str, typer.Option(help=LISTEN_HELP)] = LOOPBACK,
    tls: TlsFile = None,
    port: Port = None,
    rig: RigName = None,
    model: ModelFile = None,
    personality: PersonalityName = None,
    style: StyleFile = None,
    seed: Seed = 0,
) -> None:
    """Serve a web page to see, try and calibrate the head. It joins a running `mien run`, or wakes the head itself."""
    from mien import daemon
    from mien.settings import load_settings
    from mien.studio.door import Door, serving

    flags = {"port": port, "rig": rig, "model": model, "personality": personality, "style": style}
    is_running = daemon.running() is not None
    if is_running and (given := [name for name, value in flags.items() if value is not None]):
        raise MienError(f"mien is already running, so --{given[0]} cannot apply; leave it out, or stop mien first")
    door = Door.open(listen, tls)
    greeting = f"The studio is at {door.url}"
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        server = stack.enter_context(serving(door))
        if is_running:
            tell(greeting)
            raise typer.Exit(server.wait())
        stack.enter_context(daemon.claim())
        robot = stack.enter_context(daemon.awake(load_settings(**flags), seed))
        stack.enter_context(daemon.serving(robot))
        tell(f"{greeting}\nLive on {robot.state()['board']}. Ctrl-C parks the head.")
        while not robot.has_ended(0.2):
            if server.poll() is not None:
                raise MienError("the studio's web server has ended")


def register(app: typer.Typer) -> None:
    app.command()(studio)
