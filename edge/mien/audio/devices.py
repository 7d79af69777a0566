"""Sound devices and the microphone, through PortAudio."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, Full, Queue
from typing import Any

import numpy as np

from mien.audio import FRAME_HZ, RATE_HZ
from mien.audio.resample import Resampler
from mien.audio.sources import Block, Source
from mien.errors import MienError

SILENT_S = 3.0  # a device that gives no block for this long has gone
_BACKLOG_BLOCKS = 10 * FRAME_HZ
_opening = threading.Lock()  # PortAudio cannot open or close streams on two threads at once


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
    try:
        return portaudio.query_devices(int(name) if name and name.isdecimal() else name, kind)
    except (ValueError, portaudio.PortAudioError) as error:
        found = [f"{d['index']} ({d['name']})" for d in portaudio.query_devices() if d[f"max_{kind}_channels"]]
        wanted = f"no single {thing} matches {name!r}" if name else f"no {thing} found"
        raise MienError(wanted + (f"; there are {', '.join(found)}" if found else "")) from error


@contextmanager
def running(stream_class: str, device: dict[str, Any], **settings: Any) -> Iterator[Any]:
    """Run a stream at the device's own rate, since many refuse any other."""
    portaudio = _portaudio()
    try:
        with _opening:
            stream = getattr(portaudio, stream_class)(device=device["index"], dtype="float32", **settings)
        try:
            stream.start()
            yield stream
        finally:
            with _opening:
                stream.close()  # without waiting for its buffer to drain
    except portaudio.PortAudioError as error:
        raise MienError(f"{device['name']}: {error.args[0]}") from error


def microphone(device: dict[str, Any]) -> Source:
    rate_hz = round(device["default_samplerate"])
    resampler = Resampler(rate_hz)
    captured: Queue[Block] = Queue(_BACKLOG_BLOCKS)

    def capture(samples: np.ndarray, count: int, times: Any, _status: Any) -> None:
        # PortAudio's clock may be the wall clock, which jumps: use only the age that it gives.
        age_s = times.currentTime - times.inputBufferAdcTime - count / rate_hz if times.inputBufferAdcTime else 0
        with suppress(Full):
            captured.put_nowait(Block(samples.mean(axis=1), time.monotonic() - min(max(age_s, 0), 1)))

    settings = {"channels": min(device["max_input_channels"], 2), "blocksize": rate_hz // FRAME_HZ, "latency": "low"}
    with running("InputStream", device, samplerate=rate_hz, callback=capture, **settings):
        while True:
            try:
                blocks = [captured.get(timeout=SILENT_S)]
            except Empty:
                raise MienError(f"{device['name']}: the microphone has stopped; was it unplugged?") from None
            blocks += [captured.get() for _ in range(captured.qsize())]
            samples = resampler.step(np.concatenate([block.samples for block in blocks]))
            yield Block(samples, blocks[-1].ended_s - resampler.delay_samples / RATE_HZ)
