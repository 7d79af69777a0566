"""Parts of Mien that need more than the base install."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from mien.errors import MienError


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Turn an import that fails in this block into the line that installs `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MienError(f"this needs {error.name}; in Mien's folder, run: pip install '.[{extra}]'") from error


def workstation(module: str, extra: str) -> Any:
    """Import a workstation module for a command. By name, because the robot's code must not depend on it."""
    with needing(extra):
        return import_module(module)
