"""Sound out, with the mouth timed by the sound card's own clock."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from statistics import median
from typing import Any

import numpy as np

from mien.audio import FRAME_S, FRAME_SAMPLES, RATE_HZ
from mien.audio.devices import SILENT_S, running
from mien.audio.resample import Resampler
from mien.audio.sources import Block, Source
from mien.errors import MienError

_BLOCK_S = 0.01
_BUFFER_S = 0.04  # an interruption cannot take back what is in the card's buffer
_PIECE_S = 0.2  # resampled at a time, which keeps the moving thread waiting under a millisecond
_AHEAD_S = 0.6  # how much sound is made ready
_JITTER_S = 0.08  # sound that trickles in may be this late without a gap
_CLOCK_READINGS = 9


class Speaker:
    """One output stream, shared by utterances that overlap, since many cards can be opened only once."""

    def __init__(self, device: dict[str, Any]) -> None:
        self._device, self.rate_hz = device, round(device["default_samplerate"])
        self.lock = threading.Lock()  # over `sent` and `pieces`
        self.pieces: deque[tuple[int, np.ndarray]] = deque()  # each with its place in the stream
        self.sent = 0
        self._origins_s: deque[float] = deque(maxlen=_CLOCK_READINGS)
        self._fed_s = 0.0
        self._opening, self._users, self._stream = threading.Lock(), 0, ExitStack()

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Opening and closing are slow, so keep them off the moving thread."""
        try:
            with self._opening:
                self._users += 1
                if self._users == 1:
                    self._open()
            yield
        finally:
            with self._opening:
                self._users -= 1
                if not self._users:
                    self._stream.close()

    def _open(self) -> None:
        self.pieces.clear()
        self._origins_s.clear()
        self.sent, self._fed_s = 0, time.monotonic()
        timing = {"samplerate": self.rate_hz, "blocksize": round(_BLOCK_S * self.rate_hz), "latency": _BUFFER_S}
        self._stream.enter_context(running("OutputStream", self._device, channels=1, callback=self._feed, **timing))
        while len(self._origins_s) < _CLOCK_READINGS:  # the first readings are of a buffer that is still filling
            self._check()
            time.sleep(0.002)

    def _check(self) -> None:
        if time.monotonic() - self._fed_s > SILENT_S:
            raise MienError(f"{self._device['name']}: the speaker takes no sound; was it unplugged?")

    def origin_s(self) -> float:
        """Return when the stream's first sample was heard, by the latest readings of the card's clock."""
        self._check()
        return median(tuple(self._origins_s))

    def _feed(self, out: np.ndarray, count: int, times: Any, _status: Any) -> None:
        self._fed_s = time.monotonic()
        # PortAudio's clock may be the wall clock, which jumps: use only the wait that it gives.
        ahead_s = min(max(times.outputBufferDacTime - times.currentTime, 0), 1)
        self._origins_s.append(self._fed_s + ahead_s - self.sent / self.rate_hz)
        out.fill(0)
        with self.lock:
            while self.pieces and (offset := self.pieces[0][0] - self.sent) < count:
                samples = self.pieces[0][1]
                part = samples[max(-offset, 0) : count - offset]
                out[max(offset, 0) :, 0][: len(part)] = part
                if offset + len(samples) > count:
                    break
                self.pieces.popleft()
            self.sent += count

    def cut(self) -> None:
        """Fade out within a block, since a sudden end clicks. Hold `lock`."""
        if self.pieces:
            place, samples = self.pieces[0]
            last = samples[max(self.sent - place, 0) :][: round(_BLOCK_S * self.rate_hz / 2)]
            self.pieces.clear()
            self.pieces.append((max(place, self.sent), last * np.linspace(1, 0, len(last))))


class Utterance:
    """One thread `put`s sound in as it comes, and the moving thread follows `source`.

    The source gives each sample `lookahead_s + servo_delay_s` before it is heard. Where the sound runs dry, speaker
    and mouth both pause. Places are counted in 16 kHz samples of the speaker's stream.
    """

    def __init__(self, speaker: Speaker, rate_hz: int, lookahead_s: float, servo_delay_s: float) -> None:
        self._speaker, self._servo_delay_s, self._lead_s = speaker, servo_delay_s, lookahead_s + servo_delay_s
        self._piece_samples = round(_PIECE_S * rate_hz)
        self._for_speaker, self._for_mouth = Resampler(rate_hz, speaker.rate_hz), Resampler(rate_hz)
        self._changed = threading.Condition(speaker.lock)
        self._unseen = np.zeros(0, np.float32)  # by the mouth, from `_seen` to `_end`
        self._seen = self._end = self._speakers_end = 0
        self._has_begun = self._is_whole = self._is_cut = False

    def _now(self) -> float:
        """Return the place that is being heard."""
        return (time.monotonic() - self._speaker.origin_s()) * RATE_HZ

    def put(self, samples: np.ndarray) -> None:
        """Wait until the speaker has room for these samples, or the utterance is cut."""
        for first in range(0, len(samples), self._piece_samples):
            piece = samples[first : first + self._piece_samples]
            played, seen = self._for_speaker.step(piece), self._for_mouth.step(piece)
            with self._changed:
                while not self._is_cut and (not self._has_begun or self._end - self._now() > _AHEAD_S * RATE_HZ):
                    self._changed.wait(_PIECE_S / 2)
                if self._is_cut:
                    return
                if self._seen > self._end or self._speaker.sent > self._speakers_end:
                    self._start_again(len(seen))
                self._speaker.pieces.append((self._speakers_end, played))
                self._unseen = np.concatenate((self._unseen, seen))
                self._speakers_end += len(played)
                self._end += len(seen)

    def _start_again(self, n_samples: int) -> None:
        """Start as soon as the servos can. Sound that is at hand needs no wait for the model's look-ahead."""
        now, sent = self._now(), self._speaker.sent * RATE_HZ / self._speaker.rate_hz
        wanted_next = max(now + self._lead_s * RATE_HZ, sent) + _JITTER_S * RATE_HZ
        start = round(max(now + self._servo_delay_s * RATE_HZ, sent + 1, wanted_next - n_samples, self._end))
        self._seen = min(self._seen, start)  # it has seen only silence since then
        self._unseen = np.pad(self._unseen, (0, start - self._seen - len(self._unseen)))
        self._end, self._speakers_end = start, round(start * self._speaker.rate_hz / RATE_HZ)
        self._changed.notify_all()

    def end(self) -> None:
        """No more sound will come."""
        self._is_whole = True

    def abandon(self) -> None:
        """Cut the sound, and end the source too."""
        self.cut()
        with self._changed:
            self._end, self._is_whole, self._unseen = 0, True, self._unseen[:0]

    def cut(self) -> None:
        """Stop the sound. The source goes on, until the robot turns from it."""
        with self._changed:
            if self._has_begun and not self._is_cut:
                self._speaker.cut()
            self._is_cut = True
            self._changed.notify_all()

    def source(self) -> Source:
        lead = self._lead_s * RATE_HZ
        try:
            with self._changed:
                self._seen, self._has_begun = round(self._now() + lead), True
                self._changed.notify_all()
            while not self._is_whole or self._now() < self._end:
                with self._changed:
                    while (due := self._now() + lead - self._seen) < FRAME_SAMPLES:
                        self._changed.wait(min((FRAME_SAMPLES - due) / RATE_HZ, FRAME_S))
                    count = int(due // FRAME_SAMPLES) * FRAME_SAMPLES
                    samples, self._unseen = self._unseen[:count], self._unseen[count:]
                    self._seen += count
                if len(samples) < count:
                    samples = np.concatenate((samples, np.zeros(count - len(samples), np.float32)))
                yield Block(samples, time.monotonic() - (due - count) / RATE_HZ)
        finally:
            self.cut()
