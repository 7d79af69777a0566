"""The library's front door."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Concatenate, ParamSpec, TypeVar

from mien.audio import FRAME_HZ, RATE_HZ
from mien.audio.devices import find_device, played
from mien.audio.file import AudioFile
from mien.audio.sources import Source, paced, silence
from mien.errors import MienError
from mien.loop import Loop, Report
from mien.rig.schema import DEFAULT_RIG, Rig
from mien.settings import Settings

T = TypeVar("T")
P = ParamSpec("P")
_KEPT_REPORTS = 10 * FRAME_HZ


class Robot:
    """A head that is awake until `close`. One thread moves it, so it blinks and breathes between calls.

    With no `port` it is the virtual board. `speaker` is a sound device's number or part of its name; with none, it
    is the default device, or silence on a machine that has no speaker. `idle` makes the source that the head follows
    whenever it has nothing to say; when that source ends, the robot parks.
    """

    def __init__(
        self,
        port: str | None = None,
        rig: str | Path = DEFAULT_RIG,
        model: str | Path | None = None,
        speaker: str | None = None,
        seed: int = 0,
        idle: Callable[[], Source] | None = None,
    ) -> None:
        self._speaker = speaker
        self._reports: deque[Report] = deque(maxlen=_KEPT_REPORTS)
        self._calls: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._next: tuple[Source | None, Future[None]] | None = None
        self._closing = False
        self._ended: Future[None] = Future()
        self._loop = Loop.open(port, rig, model, seed).__enter__()
        self._idle = idle or (lambda: silence(self._loop.link.clock))
        threading.Thread(target=self._move, name="mien", daemon=True).start()

    @classmethod
    def from_settings(cls, settings: Settings, seed: int = 0, idle: Callable[[], Source] | None = None) -> "Robot":
        return cls(settings.port, settings.rig, settings.model, settings.speaker, seed, idle)

    def __enter__(self) -> "Robot":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def feel(self, emotion: str, strength: float = 1.0) -> None:
        """Stimulate the mood with one of the eight emotions, at a strength from 0 to 1. It fades by itself."""
        self.call(lambda loop: loop.pipeline.animator.mood.feel(emotion, strength))

    def say(self, path: str | Path) -> None:
        """Play a sound file with the mouth in step, and return when it has ended."""
        sound, clock = AudioFile(path), self._loop.link.clock
        try:
            device = find_device(self._speaker, "output")
        except MienError as error:
            if self._speaker is not None:
                raise
            logging.getLogger("mien").warning("Speaking without sound: %s", error)
            return self.follow(paced(sound.blocks(), clock))
        lead_s = self._loop.pipeline.animator.lookahead_samples / RATE_HZ + self.rig().servo_delay_ms / 1000
        return self.follow(played(sound, device, lead_s, clock))

    def follow(self, source: Source | None) -> None:
        """Move to a source of sound, and return when it has ended or another has taken its place."""
        done: Future[None] = Future()

        def start(_: Loop) -> None:
            if self._next:
                self._next[1].set_result(None)
            self._next = source, done

        self.call(start)
        self._wait(done)

    def interrupt(self) -> None:
        """Stop speaking."""
        self.follow(None)

    def stop(self) -> None:
        """Park the head and switch its servos off, until `wake`."""
        self.call(Loop.stop)

    def wake(self) -> None:
        """Start the servos after `stop`, or after an emergency stop that has been released."""
        self.call(Loop.wake)

    def rig(self) -> Rig:
        return self._loop.pipeline.rig

    def state(self) -> dict[str, Any]:
        return {"board": self._loop.link.port.name, "awake": self._loop.is_awake}

    def reports(self, after_s: float = -1e-9) -> list[Report]:
        """Return those frames of the last ten seconds whose `time_s` is after `after_s`."""
        return [report for report in self._reports.copy() if report.time_s > after_s]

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
                        self._follow_next(*self._next)
                    elif self._follow(self._idle()):
                        break
            self._ended.set_result(None)
        except Exception as error:
            self._ended.set_exception(error)

    def _follow_next(self, source: Source | None, done: Future[None]) -> None:
        self._next = None
        try:
            if source:
                self._follow(source)
            done.set_result(None)
        except MienError as error:  # a bad file or speaker is the caller's trouble, and no reason to end
            done.set_exception(error)

    def _follow(self, source: Source) -> bool:
        """Return whether the source came to its own end."""
        with closing(self._loop.follow(source)) as reports:
            for report in reports:
                self._reports.append(report)
                while not self._calls.empty():
                    self._calls.get()()
                if self._closing or self._next:
                    return False
        return True
