"""The microphone and the speaker, through PortAudio."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from queue import Empty, Full, Queue, SimpleQueue
from typing import Any

import numpy as np

from mien.audio import FRAME_HZ, RATE_HZ
from mien.audio.file import AudioFile
from mien.audio.resample import Resampler
from mien.audio.sources import Block, Pipe, Source, scheduled
from mien.clock import Clock
from mien.errors import MienError

_SILENT_S = 3.0  # a device that gives no block for this long has gone
_BACKLOG_BLOCKS = 10 * FRAME_HZ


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
def _running(stream_class: str, device: dict[str, Any], **settings: Any) -> Iterator[Any]:
    """Run a stream at the device's own rate, since many refuse any other."""
    portaudio = _portaudio()
    try:
        with getattr(portaudio, stream_class)(device=device["index"], dtype="float32", **settings) as stream:
            yield stream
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
    with _running("InputStream", device, samplerate=rate_hz, callback=capture, **settings):
        while True:
            try:
                blocks = [captured.get(timeout=_SILENT_S)]
            except Empty:
                raise MienError(f"{device['name']}: the microphone has stopped; was it unplugged?") from None
            blocks += [captured.get() for _ in range(captured.qsize())]
            samples = resampler.step(np.concatenate([block.samples for block in blocks]))
            yield Block(samples, blocks[-1].ended_s - resampler.delay_samples / RATE_HZ)


def _playing(
    native: Iterator[np.ndarray],
    native_hz: int,
    blocks: Iterable[np.ndarray],
    device: dict[str, Any],
    lead_s: float,
    clock: Clock,
) -> Source:
    """Play `native`, and give the same sound, `blocks`, `lead_s` before the speaker does."""
    rate_hz = round(device["default_samplerate"])
    unplayed = map(Resampler(native_hz, rate_hz).step, native)
    wait_s = lead_s + 0.05
    waiting = np.zeros(round(wait_s * rate_hz), np.float32)
    ahead_samples, sent = len(waiting), 0
    heard_s: float | None = None  # when the first sample is, or was, at the speaker

    def feed(out: np.ndarray, count: int, times: Any, _status: Any) -> None:
        nonlocal waiting, sent, heard_s
        while len(waiting) < count + ahead_samples:
            waiting = np.concatenate((waiting, next(unplayed, np.zeros(count, np.float32))))
        out[:, 0], waiting = waiting[:count], waiting[count:]
        ahead_s = min(max(times.outputBufferDacTime - times.currentTime, 0), 1)
        heard_s = time.monotonic() + ahead_s - sent / rate_hz + wait_s
        sent += count

    with _running("OutputStream", device, samplerate=rate_hz, channels=1, callback=feed):
        deadline_s = clock.now_s() + _SILENT_S
        while heard_s is None:
            if clock.now_s() > deadline_s:
                raise MienError(f"{device['name']}: the speaker takes no sound")
            clock.sleep(0.002)
        tail = np.zeros(round(lead_s * RATE_HZ), np.float32)  # keeps the stream open until the end has been heard
        yield from scheduled(chain(blocks, [tail]), clock, lambda: (heard_s or 0) - lead_s)


def played(sound: AudioFile, device: dict[str, Any], lead_s: float, clock: Clock) -> Source:
    """Play a file, and give each of its frames `lead_s` before the speaker does."""
    native = sound.native_blocks()
    yield from _playing(chain([next(native)], native), sound.rate_hz, sound.blocks(), device, lead_s, clock)


def relayed(pipe: Pipe, device: dict[str, Any], lead_s: float, clock: Clock) -> Source:
    """Play what arrives on a pipe, as `played` does a file. Where it runs dry, sound and mouth both pause."""
    taken: SimpleQueue[np.ndarray | MienError | None] = SimpleQueue()
    frame_samples = pipe.rate_hz // FRAME_HZ

    def take() -> Iterator[np.ndarray]:
        """Runs in the speaker's callback, so it neither waits nor raises."""
        try:
            while not pipe.ended:
                samples = pipe.read(frame_samples)
                samples = np.zeros(frame_samples, np.float32) if samples is None else samples
                taken.put(samples)
                yield samples
            taken.put(None)
        except MienError as error:
            taken.put(error)

    def heard() -> Iterator[np.ndarray]:
        try:
            while isinstance(samples := taken.get(timeout=_SILENT_S), np.ndarray):
                yield samples
        except Empty:
            raise MienError(f"{device['name']}: the speaker has stopped; was it unplugged?") from None
        if samples:
            raise samples

    return _playing(take(), pipe.rate_hz, map(Resampler(pipe.rate_hz).step, heard()), device, lead_s, clock)
