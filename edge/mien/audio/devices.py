"""Sound devices, through PortAudio."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from mien.errors import MienError

SILENT_S = 3.0  # a device that gives no block for this long has gone
_lock = threading.RLock()  # PortAudio cannot open or close streams on two threads at once
_streams: set[Any] = set()


def _portaudio() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise MienError("sound devices need PortAudio: sudo apt install libportaudio2") from error
    return sounddevice


def find_device(name: str | None, kind: str) -> dict[str, Any]:
    """Return PortAudio's record of the input or output device with this number or part of a name, or the default."""
    portaudio = _portaudio()
    thing = {"input": "microphone", "output": "speaker"}[kind]
    with _lock:
        try:
            return portaudio.query_devices(int(name) if name and name.isdecimal() else name, kind)
        except (ValueError, portaudio.PortAudioError) as error:
            found = [f"{d['index']} ({d['name']})" for d in portaudio.query_devices() if d[f"max_{kind}_channels"]]
            wanted = f"no single {thing} matches {name!r}" if name else f"no {thing} found"
            raise MienError(wanted + (f"; there are {', '.join(found)}" if found else "")) from error


def rescan() -> None:
    """Find what has been plugged in since. PortAudio lists devices only as it starts, which would end any stream."""
    portaudio = _portaudio()
    with _lock:
        if not _streams:
            for step in (portaudio._terminate, portaudio._initialize):
                with suppress(portaudio.PortAudioError):  # it then lists nothing, until the next try
                    step()


def _index(device: dict[str, Any]) -> int:
    """Return a device's number now. Plugged in again, it may be another card, and only its name stays."""

    def model(record: dict[str, Any]) -> tuple[str, int]:
        return re.sub(r"\(hw:\d+", "", record["name"]), record["hostapi"]

    alike = [record for record in _portaudio().query_devices() if model(record) == model(device)]
    if not alike:
        raise MienError(f"{device['name']}: it has gone; was it unplugged?")
    return min(alike, key=lambda record: record["name"] != device["name"])["index"]


@contextmanager
def running(stream_class: str, device: dict[str, Any], **settings: Any) -> Iterator[Any]:
    """Run a stream at the device's own rate, since many refuse any other."""
    portaudio = _portaudio()
    try:
        with _lock:
            stream = getattr(portaudio, stream_class)(device=_index(device), dtype="float32", **settings)
            _streams.add(stream)
        try:
            stream.start()
            yield stream
        finally:
            with _lock:
                _streams.remove(stream)
                stream.close()  # without waiting for its buffer to drain
    except portaudio.PortAudioError as error:
        raise MienError(f"{device['name']}: {error.args[0]}") from error
