"""Live sources of sound. Each is a generator that waits for its next block, about 20 ms of it."""

import os
import select
from collections.abc import Generator, Iterable, Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from mien.audio import FRAME_S, FRAME_SAMPLES, RATE_HZ
from mien.audio.resample import Resampler, check_rate
from mien.clock import Clock
from mien.errors import MienError

_DRY_S = 0.06  # a pipe that is this late has run dry
_READ_AHEAD_S = 1.0
_CREEP_S = 0.3
_LIVE_BACKLOG_S = 0.1


class Block(NamedTuple):
    samples: np.ndarray  # mono, 16 kHz
    ended_s: float  # on the monotonic clock: when the end of the block was captured


Source = Generator[Block, None, None]


def frames_of(blocks: Iterable[np.ndarray], frame_samples: int = FRAME_SAMPLES) -> Iterator[np.ndarray]:
    """Cut blocks into frames of 20 ms. The last is filled up with silence."""
    left = np.zeros(0, np.float32)
    for block in blocks:
        joined = np.concatenate((left, block))
        whole = len(joined) - len(joined) % frame_samples
        yield from joined[:whole].reshape(-1, frame_samples)
        left = joined[whole:]
    if len(left):
        yield np.pad(left, (0, frame_samples - len(left)))


def paced(blocks: Iterable[np.ndarray], clock: Clock) -> Source:
    """Give a recording as a microphone would, starting now: each frame when it has ended. Late frames come together."""
    due: list[np.ndarray] = []
    start_s = ended_s = clock.now_s()
    for count, frame in enumerate(frames_of(blocks), 1):
        due.append(frame)
        ended_s = start_s + count * FRAME_S
        wait_s = ended_s - clock.now_s()
        if wait_s > -FRAME_S:
            clock.sleep(max(wait_s, 0))
            yield Block(np.concatenate(due), ended_s)
            due.clear()
    if due:
        yield Block(np.concatenate(due), ended_s)


def silence(clock: Clock) -> Source:
    return paced(repeat(np.zeros(FRAME_SAMPLES, np.float32)), clock)


def quiet(n_frames: int) -> Iterator[np.ndarray]:
    return repeat(np.zeros(FRAME_SAMPLES, np.float32), n_frames)


class Pcm:
    """Decodes 16-bit little-endian mono PCM, however it is cut up."""

    def __init__(self) -> None:
        self._heard, self._odd_byte = False, b""

    def step(self, data: bytes) -> np.ndarray:
        if not self._heard and data.startswith((b"RIFF", b"OggS", b"fLaC", b"ID3")):
            raise MienError("the input is a sound file, not raw PCM; give it as a file")
        self._heard |= bool(data)
        data = self._odd_byte + data
        self._odd_byte = data[len(data) & ~1 :]
        return np.frombuffer(data, "<i2", len(data) // 2) / np.float32(32768)

    def end(self) -> None:
        if not self._heard:
            raise MienError("the input is empty")

    def decode(self, chunks: Iterable[bytes]) -> Iterator[np.ndarray]:
        yield from (self.step(bytes(chunk)) for chunk in chunks)
        self.end()


class Pipe:
    """PCM that arrives on a file descriptor."""

    def __init__(self, descriptor: int, rate_hz: int) -> None:
        self._descriptor, self.rate_hz = descriptor, check_rate(rate_hz)
        self.ended, self._pcm = False, Pcm()

    def read(self, most_samples: int, patience_s: float = 0) -> np.ndarray | None:
        """Return the samples that are waiting, or None if the pipe stays dry."""
        if not select.select([self._descriptor], [], [], max(patience_s, 0))[0]:
            return None
        data = os.read(self._descriptor, 2 * most_samples)
        if not data:
            self.ended = True
            self._pcm.end()
        return self._pcm.step(data)


def piped(descriptor: int, rate_hz: int, clock: Clock, live: bool = False) -> Source:
    """Give a pipe's sound in real time, however it arrives. While the pipe is dry, give silence.

    A `live` writer is a microphone: a backlog from it is late sound, and goes at once.
    """
    pipe, resampler = Pipe(descriptor, rate_hz), Resampler(rate_hz)
    samples = np.zeros(0, np.float32)
    dry = False
    due_s = clock.now_s()
    while not pipe.ended or len(samples):
        # A live writer's clock may run fast. Creep up on a small backlog; a large one is a recording.
        due_s += FRAME_S * (0.995 if FRAME_SAMPLES <= len(samples) < _CREEP_S * RATE_HZ else 1)
        while not pipe.ended and len(samples) < _READ_AHEAD_S * RATE_HZ:
            patience_s = 0 if len(samples) >= FRAME_SAMPLES else due_s + _DRY_S * (not dry) - clock.now_s()
            if (arrived := pipe.read(rate_hz // 10, patience_s)) is None:
                break
            if len(samples) < FRAME_SAMPLES:
                due_s = max(due_s, clock.now_s())
            samples = np.concatenate((samples, resampler.step(arrived)))
        dry = len(samples) < FRAME_SAMPLES
        if dry:
            due_s = max(due_s, clock.now_s())
        clock.sleep(max(due_s - clock.now_s(), 0))
        # After a stall, what is overdue goes at once.
        count = 1 + min(int((clock.now_s() - due_s) / FRAME_S), max(len(samples) // FRAME_SAMPLES - 1, 0))
        due_s += (count - 1) * FRAME_S
        if live and len(samples) > _LIVE_BACKLOG_S * RATE_HZ:
            count = max(count, len(samples) // FRAME_SAMPLES - 1)
        block, samples = np.split(samples, [count * FRAME_SAMPLES])
        yield Block(np.pad(block, (0, FRAME_SAMPLES - len(block))) if dry else block, due_s)
