"""What this computer is, so that figures from different ones can be compared."""

import os
import platform
import re
import resource
from importlib.metadata import version
from pathlib import Path

import numpy
import onnxruntime


def _text(path: str) -> str:
    return Path(path).read_text().strip("\0\n") if os.access(path, os.R_OK) else ""


def peak_rss_mb(pid: int | str = "self") -> float:
    if platform.system() == "Darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # Linux's getrusage would count the program that started this one.
    found = re.search(r"VmHWM:\s*(\d+)", _text(f"/proc/{pid}/status"))
    return int(found[1]) * 1024 / 1e6 if found else 0


def describe() -> dict[str, str | int]:
    """It holds no name, address or serial number, since owners publish it."""
    processor = re.search(r"model name\s*: (.*)", _text("/proc/cpuinfo"))
    found: dict[str, str | int] = {
        "computer": _text("/proc/device-tree/model") or (processor[1] if processor else platform.machine()),
        "cores": os.cpu_count() or 1,
        "governor": _text("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor"),
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "python": platform.python_version(),
        "mien": version("mien"),
        "numpy": numpy.__version__,
        "onnxruntime": onnxruntime.__version__,
    }
    return {name: value for name, value in found.items() if value}
