"""The `mien` command. Each module here may `register` commands, which import what they need only when they run."""

import os
import pkgutil
import signal
import sys
from importlib import import_module

import typer

from mien.errors import MienError

app = typer.Typer(
    help="Mien gives a robot head a face that talks and feels.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _module in sorted(module.name for module in pkgutil.iter_modules(__path__)):
    if register := getattr(import_module(f"{__name__}.{_module}"), "register", None):
        register(app)


def main() -> None:
    # The matrices here are small: more BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup means to stay
            signal.signal(number, signal.default_int_handler)  # unwind as for Ctrl-C, which parks the head
    try:
        app(prog_name="mien")
    except MienError as error:
        sys.exit(f"mien: {error}")
    except OSError as error:
        sys.exit(f"mien: {error.filename}: {error.strerror}" if error.filename else f"mien: {error.strerror or error}")
