"""`mien flash`."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli.options import tell


def flash(
    port: Annotated[str | None, typer.Option(help="The port of the board's USB cable. By default it is found.")] = None,
    micropython: Annotated[Path | None, typer.Option(help="First write this MicroPython .hex, with st-flash.")] = None,
    pin_map: Annotated[Path | None, typer.Option(help="The pin map of another STM32 board.")] = None,
) -> None:
    """Put the firmware on the board. The servos lose power: support a heavy head."""
    from mien.link import flashing, ports
    from mien.settings import load_settings

    if port is None:
        # The robot's own port may be the UART, which has no REPL.
        own, found = load_settings().port, ports.usb_boards()
        port = own if own and (own in found or not found) else ports.AUTO
    flashing.flash(port, micropython, pin_map, tell)


def register(app: typer.Typer) -> None:
    app.command()(flash)
