"""The listening role: the microphone moves the mood and nods the head, and its sound is kept for a conversation."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from mien.audio import FRAME_HZ
from mien.audio.sources import Block, Source, silence
from mien.daemon import private_folder
from mien.errors import MienError
from mien.face.channels import INDEX, SPEECH
from mien.link.buttons import fetch_edges
from mien.rig import calibration
from mien_firmware import protocol

if TYPE_CHECKING:
    from mien.loop import Loop, Report

_ECHO_S = 0.45  # from the mouth's last sound: its lead over the speaker, then the room's ring
_AUDIBLE = 1e-3
_PHRASE_FRAMES, _PAUSE_FRAMES, _ROUSING_FRAMES = 40, 15, 10
_NOD_RAD = 0.1 * np.sin(np.linspace(0, np.pi, 25)) ** 2


class Nods:
    """An overlay that nods once in each pause after a phrase."""

    def __init__(self) -> None:
        self.spoken_frames = self._paused_frames = 0
        self._left_rad: list[float] = []

    def __call__(self, track: np.ndarray) -> None:
        for row in track:
            self._paused_frames = 0 if row[SPEECH] > 0.5 else self._paused_frames + 1
            self.spoken_frames += not self._paused_frames
            if self._paused_frames == _PAUSE_FRAMES:
                if self.spoken_frames >= _PHRASE_FRAMES:
                    self._left_rad = _NOD_RAD.tolist()
                self.spoken_frames = 0
            if self._left_rad:
                row[INDEX["headPitch"]] += self._left_rad.pop()


class Listener:
    """The microphone stays open while the robot speaks. A `sleep_after_s` of 0 is never."""

    def __init__(self, microphone: Callable[[], Source], echo_cancelled: bool = False, sleep_after_s: float = 0):
        self._microphone, self._echo_cancelled, self._sleep_after_s = microphone, echo_cancelled, sleep_after_s
        self._mute_note = private_folder().with_name("muted")  # a restart must not unmute
        self.is_muted = self._mute_note.exists()
        self.is_dozing = self.has_ended = self._is_open = self._is_closing = False
        self._blocks: deque[Block] = deque(maxlen=5 * FRAME_HZ)
        self._count, self._arrived = 0, threading.Condition()
        self._fault: Exception | None = None
        self._thread = threading.Thread(target=self._capture, name="mien microphone", daemon=True)
        self._deaf_until_s, self._nods = 0.0, Nods()
        self._active_s, self._is_stirred = 0.0, True
        self._next_edge, self._turn_frames = 0, 0

    def open(self) -> None:
        with self._arrived:
            if not self._is_open:
                self._is_open = True
                self._thread.start()

    def close(self) -> None:
        self._is_closing = True
        if self._is_open:
            self._thread.join(1)

    def mute(self, muted: bool) -> None:
        with self._arrived:
            self.is_muted = muted
            self._blocks.clear()
        self._mute_note.touch() if muted else self._mute_note.unlink(missing_ok=True)

    def _capture(self) -> None:
        try:
            with closing(self._microphone()) as blocks:
                for block in takewhile(lambda _: not self._is_closing, blocks):
                    with self._arrived:
                        if self.is_muted or block.ended_s < self._deaf_until_s:
                            block = Block(np.zeros_like(block.samples), block.ended_s)
                        self._blocks.append(block)
                        self._count += 1
                        self._arrived.notify_all()
        except Exception as error:
            self._fault = error
        with self._arrived:
            self.has_ended = not self._fault  # a fault ends the robot, which then says why
            self._arrived.notify_all()

    def hear(self, after: int, wait_s: float) -> tuple[int, Block | None]:
        """Return how many blocks there have been, and the sound of those past the first `after`, if any."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._count > after or self.has_ended, wait_s)
            count = self._count
            new = [self._blocks[k] for k in range(-min(count - after, len(self._blocks)), 0)]
        return count, Block(np.concatenate([block.samples for block in new]), new[-1].ended_s) if new else None

    def source(self, loop: "Loop") -> Source:
        """What the head follows while it has nothing to say. With no sound to follow, it goes on in silence."""
        loop.pipeline.animator.is_listening, self._nods = True, Nods()
        loop.pipeline.overlays["nods"] = self._nods
        try:
            count = self._count
            while not self._fault:
                blank = silence(loop.link.clock)
                while self._count == count and not self._fault:
                    yield next(blank)
                while (heard := self.hear(count, 0.1))[1]:
                    count = heard[0]
                    yield heard[1]
                count = heard[0]
            raise self._fault
        finally:
            loop.pipeline.animator.is_listening = False
            del loop.pipeline.overlays["nods"]

    def stir(self) -> None:
        """Count this as company, which puts off sleep or ends it."""
        self._is_stirred = True

    def step(self, loop: "Loop", report: "Report", is_speaking: bool) -> bool:
        """Call this after each frame. Return whether a button asks the robot to stop speaking."""
        now_s = loop.link.clock.now_s()
        if is_speaking and report.peak > _AUDIBLE and not self._echo_cancelled:
            self._deaf_until_s = now_s + _ECHO_S + loop.pipeline.rig.servo_delay_ms / 1000
        if is_speaking or self._is_stirred or self._nods.spoken_frames >= _ROUSING_FRAMES:
            self._active_s, self._is_stirred = now_s, False
        self._doze(loop, 0 < self._sleep_after_s < now_s - self._active_s)
        self._turn_frames = self._turn_frames + 1 if is_speaking else 0
        return self._turn_frames % 2 == 1 and self._was_pressed(loop) and self._turn_frames > 1

    def _doze(self, loop: "Loop", is_sleepy: bool) -> None:
        link = loop.link
        if self.is_dozing:
            status = link.connection.status
            if (
                link.is_awake
                or link.fault
                or (status and link.rig.stop_switch and status.flags & protocol.STOP_IS_OPEN)
            ):
                self.is_dozing = False
            elif not is_sleepy:
                link.is_awake, self.is_dozing = True, False  # not `wake`: a sound must never undo an emergency stop
        elif is_sleepy and link.is_live and not loop.pipeline.jogs_us and not calibration.under_way(loop):
            loop.stop()
            self.is_dozing = True

    def _was_pressed(self, loop: "Loop") -> bool:
        link = loop.link
        theirs, link.next_edge = link.next_edge, self._next_edge  # a game reads the same edges
        edges = []
        with suppress(MienError):
            edges = fetch_edges(loop)
        self._next_edge, link.next_edge = link.next_edge, theirs
        return any(edge.down for edge in edges)
