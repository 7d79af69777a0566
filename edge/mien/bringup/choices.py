"""What `mien setup` can offer on this machine."""

from pathlib import Path

from mien.audio.devices import _portaudio
from mien.errors import MienError
from mien.link.ports import usb_boards

_HEADER_UARTS = ("/dev/ttyAMA0", "/dev/ttyTHS1")  # a Raspberry Pi's and a Jetson's


def ports() -> list[str]:
    return usb_boards() + [name for name in _HEADER_UARTS if Path(name).exists()]


def sound_devices(kind: str) -> list[str]:
    """Return names, not numbers: numbers change when something is plugged in, and so does ALSA's "(hw:1,0)"."""
    try:
        devices = _portaudio().query_devices()
    except MienError:
        return []
    names = [device["name"] for device in devices if device[f"max_{kind}_channels"]]
    short = [name.partition(" (hw:")[0] for name in names]
    return [brief if short.count(brief) == 1 else name for name, brief in zip(names, short, strict=True)]
