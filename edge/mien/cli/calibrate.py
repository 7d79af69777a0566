"""`mien calibrate`."""

from typing import Annotated

import typer

from mien.cli.options import Port, RigName
from mien.errors import MienError


def calibrate(
    servos: Annotated[list[str] | None, typer.Argument(help="By default, those not yet calibrated.")] = None,
    port: Port = None,
    rig: RigName = None,
) -> None:
    """Find each servo's rest, direction and ends with the keyboard, and save them in the rig."""
    from mien import daemon
    from mien.bringup import walk
    from mien.link.virtual import VirtualBoard
    from mien.rig.schema import load_rig
    from mien.settings import load_settings

    settings = load_settings(port=port, rig=rig)
    running = daemon.running()
    if running and (port or rig):
        raise MienError("mien is running, and its own port and rig are used; leave out --port and --rig, or stop it")
    if running.state()["board"] == VirtualBoard.name if running else not settings.port:
        raise MienError("the virtual board has no ends to find; choose the real board's port with: mien setup")
    rig_name = running.rig_file() if running else settings.rig
    loaded = load_rig(rig_name)
    names = servos or [name for name, servo in loaded.servos.items() if not servo.calibrated]
    if not [loaded.servo(name) for name in names]:
        return print("Every servo is calibrated. To do one again, name it.")
    with daemon.reach(settings) as robot, walk.keyboard() as read_key:
        return walk.calibrate(robot, rig_name, names, read_key)


def register(app: typer.Typer) -> None:
    app.command()(calibrate)
