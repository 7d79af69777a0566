"""Programs that the tests and benchmarks run."""

import os
import shutil
from pathlib import Path

_TOOLS = Path(__file__).parent.parent / ".tools/bin"


def find_program(name: str) -> str | None:
    """Look where `make` installs them, and then on the PATH."""
    return shutil.which(name, path=f"{_TOOLS}:{os.environ['PATH']}")
