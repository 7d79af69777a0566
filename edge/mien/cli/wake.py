"""`mien wake` and `mien sleep`."""

import typer

from mien.cli.options import Port, tell
from mien.errors import MienError


def wake(port: Port = None) -> None:
    """Let the head move again after an emergency stop, a fault or `mien sleep`. Check first that all is clear."""
    from mien import daemon
    from mien.bringup.waiting import until_live
    from mien.link.link import Link
    from mien.rig.schema import load_rig
    from mien.settings import load_settings

    if robot := daemon.running():
        robot.wake()
        until_live(robot)
        return tell("The head is awake.")
    settings = load_settings(port=port)
    link = Link.open(settings.port, load_rig(settings.rig))
    try:
        link.clear()
    finally:
        link.close()
    return tell("The head may move again, when Mien next starts.")


def sleep() -> None:
    """Park the running head and switch its servos off, until `mien wake`."""
    from mien import daemon

    if not (robot := daemon.running()):
        raise MienError("mien is not running")
    robot.stop()


def register(app: typer.Typer) -> None:
    app.command()(wake)
    app.command()(sleep)
