"""The library's front door."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, suppress
from itertools import chain, islice, takewhile
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec, TypeVar

import numpy as np

from mien.audio import FRAME_HZ, RATE_HZ
from mien.audio.devices import find_device
from mien.audio.file import AudioFile
from mien.audio.resample import check_rate
from mien.audio.sources import Block, Pcm, Source, paced, piped, quiet, silence
from mien.audio.speaker import Speaker, Utterance
from mien.errors import MienError
from mien.loop import Loop, Report
from mien.overlays import Hold, Playback
from mien.rig import calibration
from mien.rig.schema import DEFAULT_RIG, Rig, rig_path
from mien.settings import Settings
from mien.tracks import Track, read_track

if TYPE_CHECKING:
    from mien.companion.conversation.listener import Listener

T = TypeVar("T")
P = ParamSpec("P")
_KEPT_REPORTS = 10 * FRAME_HZ
_HUSH_FRAMES = 12
Overlays = Mapping[str, Callable[[np.ndarray], None]]


class _Turn(NamedTuple):
    """A source that is waiting to be followed."""

    source: Source | None
    label: str
    done: Future[bool]
    is_flat: bool = False
    cut: Callable[[], None] = lambda: None


class Robot:
    """A head that is awake until `close`. One thread moves it, so it blinks and breathes between calls.

    With no `port` it is the virtual board. `speaker` is a sound device's number or part of its name; with none, it
    is the default device, or silence on a machine that has no speaker. `idle` makes the source that the head follows
    whenever it has nothing to say; when that source ends, the robot parks. `overlays` go into
    `Pipeline.overlays` before the first frame. A `listener` takes the place of `idle`.
    """

    def __init__(
        self,
        port: str | None = None,
        rig: str | Path = DEFAULT_RIG,
        model: str | Path | None = None,
        speaker: str | None = None,
        seed: int = 0,
        idle: Callable[[], Source] | None = None,
        overlays: Overlays | None = None,
        listener: "Listener | None" = None,
    ) -> None:
        self._speaker, self._listener = speaker, listener
        self._reports: deque[Report] = deque(maxlen=_KEPT_REPORTS)
        self._calls: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._next: _Turn | None = None
        self._turn: _Turn | None = None
        self._speakers: dict[str, Speaker] = {}
        self._saying: dict[str, Any] | None = None
        self._reported = threading.Condition()
        self._holds = {"look": Hold(), "pose": Hold()}
        self._closing = False
        self._ended: Future[None] = Future()
        self._loop = Loop.open(port, rig, model, seed).__enter__()
        self._loop.pipeline.overlays.update(overlays or {})
        self._rig_file = rig_path(rig).resolve()
        self._rig_seen = 0, self.rig()
        self._idle = idle or (lambda: silence(self._loop.link.clock))
        if listener:
            self._idle = lambda: listener.source(self._loop)
        threading.Thread(target=self._move, name="mien", daemon=True).start()

    @classmethod
    def from_settings(
        cls,
        settings: Settings,
        seed: int = 0,
        idle: Callable[[], Source] | None = None,
        overlays: Overlays | None = None,
        listener: "Listener | None" = None,
    ) -> "Robot":
        return cls(settings.port, settings.rig, settings.model, settings.speaker, seed, idle, overlays, listener)

    def __enter__(self) -> "Robot":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def feel(self, emotion: str, strength: float = 1.0) -> None:
        """Stimulate the mood with one of the eight emotions, at a strength from 0 to 1. It fades by itself."""
        self._stir()
        self.call(lambda loop: loop.pipeline.animator.mood.feel(emotion, strength))

    def look(self, yaw_rad: float, pitch_rad: float, seconds: float | None = None) -> None:
        """Turn the neck and eyes to the head's left and down, for `seconds` or until `release`."""
        self._hold("look", lambda hold: hold.look(yaw_rad, pitch_rad, seconds))

    def pose(self, weights: Mapping[str, float], seconds: float | None = None) -> None:
        """Hold these channels, and no others, for `seconds` or until `release`. A name without its side means both."""
        self._stir()
        self._hold("pose", lambda hold: hold.pose(weights, seconds))

    def release(self) -> None:
        """Let go of `look` and `pose`."""

        def release(_: Loop) -> None:
            for hold in self._holds.values():
                hold.release()

        self.call(release)

    def say(self, path: str | Path, aloud: bool = True, label: str = "", delay_s: float = 0) -> bool:
        """Play a sound file with the mouth in step. Return when it is over: True, or False if it was interrupted.

        A caller that plays the sound itself finds its `label` in `state()`, `delay_s` before the mouth starts.
        """
        sound = AudioFile(path)
        if aloud and (speaker := self._find_speaker()):
            return self._speak(speaker, sound.native_blocks(), sound.rate_hz, label)
        return self.follow(paced(chain(quiet(round(delay_s * FRAME_HZ)), sound.blocks()), self._loop.link.clock), label)

    def stream(
        self, chunks: Iterable[bytes], rate_hz: int = RATE_HZ, live: bool = False, label: str = "", flat: bool = False
    ) -> bool:
        """As `say`, for 16-bit little-endian mono PCM in chunks of any size, which may come faster than real time.

        `live` sound is a microphone's: it is not played, and the mouth skips what comes late. A `flat` voice is a
        synthetic one, whose tone leaves the mood alone. A caller with nothing to give yet can give empty chunks, to
        learn of an interruption at once.
        """
        check_rate(rate_hz)
        if not live and (speaker := self._find_speaker()):
            return self._speak(speaker, Pcm().decode(chunks), rate_hz, label, flat)
        reader, writer = os.pipe()
        turn = _Turn(piped(reader, rate_hz, self._loop.link.clock, live), label, Future(), flat)
        turn.done.add_done_callback(lambda _: os.close(reader))  # which also frees a writer that is waiting
        with suppress(BrokenPipeError), open(writer, "wb") as pipe:
            self._begin(turn)
            for chunk in chunks:
                pipe.write(chunk)
                pipe.flush()
                if turn.done.done():
                    break
        return self._wait(turn.done)

    def _speak(
        self, speaker: Speaker, blocks: Iterable[np.ndarray], rate_hz: int, label: str, flat: bool = False
    ) -> bool:
        lookahead_s = self._loop.pipeline.animator.lookahead_samples / RATE_HZ
        utterance = Utterance(speaker, rate_hz, lookahead_s, self.rig().servo_delay_ms / 1000)
        turn = _Turn(utterance.source(), label, Future(), flat, utterance.cut)
        turn.done.add_done_callback(lambda _: utterance.cut())
        with speaker.opened():
            self._begin(turn)
            try:
                for samples in blocks:
                    utterance.put(samples)
                    if turn.done.done():
                        break
                utterance.end()
                return self._wait(turn.done)
            finally:  # a caller that fails or leaves must not leave the mouth following a closed speaker
                utterance.abandon()
                with suppress(Exception):
                    self._wait(turn.done)

    def play(self, track: str | Path | Track, label: str = "") -> bool:
        """As `say`, for a track CSV or a Live Link Face take. It has no sound.

        Give the daemon what `read_track` returns: reading a long file there would delay the head.
        """
        playback, pipeline = Playback(track if isinstance(track, Track) else read_track(track)), self._loop.pipeline

        def source() -> Source:
            pipeline.overlays["play"] = playback
            try:
                yield from paced(quiet(playback.n_frames), self._loop.link.clock)
            finally:
                del pipeline.overlays["play"]

        return self.follow(source(), label)

    def follow(self, source: Source | None, label: str = "") -> bool:
        """Move to a source of sound. Return True when it has ended, or False when another has taken its place."""
        turn = _Turn(source, label, Future())
        self._begin(turn)
        return self._wait(turn.done)

    def interrupt(self) -> None:
        """Stop speaking."""
        self._hush()  # now, rather than after the next frame
        self.follow(None)

    def stop(self) -> None:
        """Have the head park and switch its servos off, until `wake`. It returns before they are off."""

        def stop(loop: Loop) -> None:
            loop.stop()
            loop.jog({})  # or waking would drive a servo back to where someone had to stop it
            if self._listener:
                self._listener.is_dozing = False  # so no sound wakes it

        self.call(stop)

    def wake(self) -> None:
        """Start the servos after `stop`, or after an emergency stop that has been released."""
        self._stir()
        self.call(Loop.wake)

    def mute(self, muted: bool = True) -> None:
        """Drop the microphone's sound as it arrives, or stop doing so."""
        self._listening().mute(muted)

    def hear(self, after: int = 0) -> tuple[int, Block | None, bool] | None:
        """Return the next `after`, the microphone's new sound, and whether it is muted; or None once it has ended.

        Unless the microphone cancels echo, the robot's own voice is silence here.
        """
        listener = self._listening()
        listener.open()
        count, block = listener.hear(after, 1)
        return None if listener.has_ended and not block else (count, block, listener.is_muted)

    def _listening(self) -> "Listener":
        if not self._listener:
            raise MienError("only the roles listening and conversing have a microphone to mute or hear")
        return self._listener

    def _stir(self) -> None:
        if self._listener:
            self._listener.stir()

    def rig(self) -> Rig:
        calibrating = calibration.under_way(self._loop)
        return calibrating.rig if calibrating else self._loop.pipeline.rig

    def rig_file(self) -> Path:
        """Return the file that the robot's rig was read from."""
        return self._rig_file

    def state(self) -> dict[str, Any]:
        """Return what docs/api.md lists."""
        if self.rig() is not self._rig_seen[1]:
            self._rig_seen = self._rig_seen[0] + 1, self.rig()
        return {
            "board": self._loop.link.port.name,
            "awake": self._loop.is_awake,
            "saying": self._saying,
            "muted": bool(self._listener and self._listener.is_muted),
            "mood": self._loop.pipeline.animator.mood.shown(),
            "rig_revision": self._rig_seen[0],
            **self._loop.condition(),
        }

    def reports(self, after_s: float = -1e-9, wait_s: float = 0, most: int | None = None) -> list[Report]:
        """Return the frames of the last ten seconds whose `time_s` is after `after_s`. Wait up to `wait_s` for one.

        With `most`, return only that many of the newest.
        """
        with self._reported:
            self._reported.wait_for(lambda: self._reports and self._reports[-1].time_s > after_s, wait_s)
            return list(takewhile(lambda report: report.time_s > after_s, islice(reversed(self._reports), most)))[::-1]

    def call(self, function: Callable[Concatenate[Loop, P], T], *arguments: P.args, **options: P.kwargs) -> T:
        """Run `function(loop, …)` on the moving thread, between two frames. It must be quick."""
        done: Future[T] = Future()

        def call() -> None:
            try:
                done.set_result(function(self._loop, *arguments, **options))
            except Exception as error:
                done.set_exception(error)

        self._calls.put(call)
        return self._wait(done)

    def has_ended(self, timeout_s: float) -> bool:
        """Wait up to `timeout_s` for the robot to end by itself: its idle source ran out, or something failed."""
        return bool(wait([self._ended], timeout_s).done)

    def close(self) -> None:
        """Park the head and let go of the port. Raises whatever stopped the robot, if something did."""
        self._closing = True
        self._ended.result()

    def _find_speaker(self) -> Speaker | None:
        try:
            device = find_device(self._speaker, "output")
        except MienError as error:
            if self._speaker is not None:
                raise
            logging.getLogger("mien").warning("Speaking without sound: %s", error)
            return None
        return self._speakers.setdefault(device["name"], Speaker(device))

    def _hush(self) -> None:
        """Stop the sound, and keep from the mouth what the model has already heard of it."""
        if turn := self._turn:
            turn.cut()
            self._loop.pipeline.animator.hushed_frames = _HUSH_FRAMES

    def _hold(self, name: str, change: Callable[[Hold], None]) -> None:
        def hold(loop: Loop) -> None:
            change(self._holds[name])
            loop.pipeline.overlays.update(self._holds)

        self.call(hold)

    def _begin(self, turn: _Turn) -> None:
        def begin(_: Loop) -> None:
            if self._next:
                self._next.done.set_result(False)
            self._next = turn

        self.call(begin)

    def _wait(self, done: Future[T]) -> T:
        either: list[Future[Any]] = [done, self._ended]
        wait(either, return_when=FIRST_COMPLETED)
        if not done.done():
            self._ended.result()
            raise MienError("the robot has been closed")
        return done.result()

    def _move(self) -> None:
        try:
            with closing(self._loop.link):
                while not self._closing:
                    if self._next:
                        self._follow_next(self._next)
                    elif self._follow(self._idle()):
                        break
            self._ended.set_result(None)
        except Exception as error:
            self._ended.set_exception(error)
        finally:
            if self._listener:
                self._listener.close()
            if self._next:
                self._next.done.set_result(False)

    def _follow_next(self, turn: _Turn) -> None:
        self._next, animator = None, self._loop.pipeline.animator
        if turn.source is None:
            return turn.done.set_result(True)
        self._turn, animator.hears_emotion = turn, not turn.is_flat
        animator.hushed_frames = animator.model.lookahead_frames - 1  # these depict the source before
        try:
            if not (has_ended := self._follow(turn.source, turn.label)):
                self._hush()
            turn.done.set_result(has_ended)
        except Exception as error:
            turn.done.set_exception(error)
            if not isinstance(error, MienError):  # a bad file or speaker is the caller's trouble, and no reason to end
                raise
        finally:
            self._turn, animator.hears_emotion = None, True

    def _follow(self, source: Source, label: str | None = None) -> bool:
        """Return whether the source came to its own end."""
        try:
            with closing(self._loop.follow(source)) as reports:
                for report in reports:
                    if label is not None and not self._saying:
                        self._saying = {"label": label, "started_s": report.time_s - report.source_s}
                    with self._reported:
                        self._reports.append(report)
                        self._reported.notify_all()
                    while not self._calls.empty():
                        self._calls.get()()
                    is_pressed = self._listener and self._listener.step(self._loop, report, label is not None)
                    if self._closing or self._next or is_pressed:
                        return False
            return True
        finally:
            self._saying = None
