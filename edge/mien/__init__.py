"""Mien: speech in, servo pulses out."""

import os
from typing import TYPE_CHECKING, Any

from mien.errors import MienError

if TYPE_CHECKING:
    from mien.robot import Robot

# onnxruntime reports to its maker unless this is set before it loads. Nothing may leave a robot unasked.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = ["MienError", "Robot"]


def __getattr__(name: str) -> Any:
    # Lazy, so that `mien --help` does not load numpy and onnxruntime.
    if name == "Robot":
        from mien.robot import Robot

        return Robot
    raise AttributeError(f"module 'mien' has no attribute {name!r}")
