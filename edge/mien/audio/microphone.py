"""The microphone, which may be unplugged and come back."""

import logging
import threading
import time
from itertools import count
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from mien.audio import FRAME_HZ, FRAME_S, FRAME_SAMPLES, RATE_HZ
from mien.audio.devices import SILENT_S, rescan, running
from mien.audio.mixing import Mixer
from mien.audio.resample import Resampler
from mien.audio.sources import Block, Source
from mien.errors import MienError

_BACKLOG_BLOCKS = 10 * FRAME_HZ
_LATE_S = 0.1  # well within the board's timeout
_WEIGH_EVERY = 16  # blocks
_log = logging.getLogger("mien")


class Microphone:
    """One that has never worked is an error. One that stops gives silence, until it is back."""

    def __init__(self, device: dict[str, Any]) -> None:
        self._device, self._rate_hz = device, round(device["default_samplerate"])
        self._n_channels = min(device["max_input_channels"], 2)
        self._mixer = Mixer(self._n_channels)
        self._has_worked, self._missed_frames = False, 0
        self._gone_s: float | None = None
        self._fault: MienError | None = None

    def source(self) -> Source:
        captured: SimpleQueue[tuple[bytes, float]] = SimpleQueue()
        nudged, ended = threading.Event(), threading.Event()
        keeper = threading.Thread(target=self._keep, args=(captured, nudged, ended), name="mien capture", daemon=True)
        keeper.start()
        resampler, wait_s = Resampler(self._rate_hz), _LATE_S
        try:
            for k in count():
                try:
                    data, ended_s = captured.get(timeout=wait_s)
                except Empty:
                    if self._fault:
                        raise self._fault from None
                    self._missed_frames, wait_s = self._missed_frames + 1, FRAME_S
                    nudged.set()
                    yield Block(np.zeros(FRAME_SAMPLES, np.float32), time.monotonic())
                    continue
                while not captured.empty():
                    more, ended_s = captured.get()
                    data += more
                if self._gone_s:
                    _log.warning("%s: the microphone is back", self._device["name"])
                self._has_worked, self._missed_frames, self._gone_s, wait_s = True, 0, None, _LATE_S
                samples = np.frombuffer(data, np.float32).reshape(-1, self._n_channels)
                if k % _WEIGH_EVERY == 0:
                    self._mixer.weigh(samples)
                heard = resampler.step(samples.dot(self._mixer.weights))
                yield Block(heard, ended_s - resampler.delay_samples / RATE_HZ)
        finally:
            ended.set()
            nudged.set()
            keeper.join(1)

    def _keep(self, captured: SimpleQueue, nudged: threading.Event, ended: threading.Event) -> None:
        """Keep a stream open. This has a thread of its own, since opening and closing are slow."""

        def capture(data: Any, count: int, times: Any, _status: Any) -> None:
            # PortAudio's clock may be the wall clock, which jumps: use only the age that it gives.
            began_s = times.inputBufferAdcTime
            age_s = times.currentTime - began_s - count / self._rate_hz if began_s else 0
            if captured.qsize() < _BACKLOG_BLOCKS:
                captured.put((data[:], time.monotonic() - (age_s if 0 < age_s < SILENT_S else 0)))

        timing = {"samplerate": self._rate_hz, "blocksize": self._rate_hz // FRAME_HZ, "latency": "low"}
        while not ended.is_set():
            try:
                if self._gone_s:
                    rescan()
                with running(
                    "RawInputStream", self._device, channels=self._n_channels, callback=capture, **timing
                ) as stream:
                    self._missed_frames = 0
                    while not ended.is_set() and nudged.wait():
                        nudged.clear()
                        if not stream.active or self._missed_frames > SILENT_S * FRAME_HZ:
                            raise MienError(f"{self._device['name']}: the microphone has stopped; was it unplugged?")
            except MienError as error:
                if not self._has_worked:
                    self._fault = error
                    return
                if not (gone_s := self._gone_s):
                    gone_s = self._gone_s = time.monotonic()
                    _log.warning("%s", error)
                ended.wait(min(0.25 + (time.monotonic() - gone_s) / 100, 3))  # looking is costly, so less and less
