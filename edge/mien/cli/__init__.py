"""The `mien` command. Its modules `register` commands, which import what they need only when they run."""

import os
import pkgutil
import signal
import sys
from importlib import import_module

import typer

from mien.errors import MienError, one_line

app = typer.Typer(
    help="Mien gives a robot head a face that talks and feels.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def _group() -> None:
    pass  # without it, typer takes a lone command for the whole program


def _register(command: str) -> None:
    """Load only the module that has this command's name, if there is one: the others would cost memory."""
    modules = sorted(module.name for module in pkgutil.iter_modules(__path__) if module.name != "options")
    for name in modules if command not in modules else [command]:
        import_module(f"{__name__}.{name}").register(app)


def main() -> None:
    _register("".join(sys.argv[1:2]))
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would search every installed package for some
    # The matrices here are small: more BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup means to stay
            signal.signal(number, signal.default_int_handler)  # unwind as for Ctrl-C, which parks the head
    try:
        app(prog_name="mien")
    except (MienError, OSError) as error:
        sys.exit(one_line(error))
