"""Taking turns: speech, its words, a reply, and a voice for it, each starting before the one before has ended."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import takewhile
from queue import Empty, Queue
from typing import TYPE_CHECKING

import numpy as np

from mien.companion.conversation.hearing import Endpoints, Speech, Transcriber
from mien.companion.conversation.minds import load_mind
from mien.companion.conversation.text import guessed, mentions, sentences, speakable, tagged
from mien.companion.conversation.voice import Voice
from mien.companion.people.presence import Company
from mien.companion.people.store import store_path
from mien.errors import MienError
from mien.settings import Settings

if TYPE_CHECKING:
    from mien.robot import Robot

THINKING = {"eyeLookUp": 0.6, "browInnerUp": 0.4, "browDownLeft": 0.4, "mouthPress": 0.3, "headRoll": 0.1}
_THINK_AFTER_S, _THINK_BEFORE_APOLOGY_S = 0.4, 1.0
_ENGAGED_S = 20.0  # after a reply, it answers without its name for this long
_REMEMBER_S = 600.0
_QUICK_WHISPER_S = 0.8  # a slower one, started at a pause, could hold up the real end
_STRENGTH = 0.8
_log = logging.getLogger("mien")


@dataclass
class Turn:
    heard: str = ""
    said: str = ""
    emotion: str | None = None
    times_s: dict[str, float] = field(default_factory=dict)  # when each stage first ended, on the monotonic clock
    is_over: bool = False

    def mark(self, stage: str) -> None:
        self.times_s.setdefault(stage, time.monotonic())


class Conversation:
    def __init__(self, robot: "Robot", settings: Settings, tell: Callable[[Turn], None] = lambda _: None) -> None:
        self._robot, self._settings, self._tell = robot, settings, tell
        self._mind, self._voice = load_mind(settings), Voice(settings.voice)
        self._transcribe = Transcriber(settings.whisper, settings.language or self._voice.language, settings.wake_words)
        self._endpoints = Endpoints(settings.end_of_speech_s)
        self._whisper, self._turns, self._piper = (ThreadPoolExecutor(1) for _ in range(3))
        self._turn, self._talking = Turn(is_over=True), list[Future[None]]()
        self._spoke_s, self._people_ns, self._is_hearing = -np.inf, 0, False
        self.company = Company(0)

    def run(self) -> None:
        """Converse until the robot's input ends."""
        count, words = 0, None
        while heard := self._robot.hear(count):
            count, block, is_muted = heard
            for done in [talk for talk in self._talking if talk.done()]:
                self._talking.remove(done)
                done.result()
            if is_muted:
                self._endpoints.forget()
                self._is_hearing = False
            for speech in self._endpoints.step(block) if block and not is_muted else ():
                self._is_hearing = speech.event != "ended"
                if speech.event == "began":
                    self._give_way()
                    continue
                if speech.event == "paused" and words:
                    words.cancel()
                    words = None
                if not words and (speech.event == "ended" or self._transcribe.took_s < _QUICK_WHISPER_S):
                    words = self._whisper.submit(self._transcribe, speech.samples)
                if speech.event == "ended" and words:
                    self._talking.append(self._turns.submit(self._answer, speech, words, time.monotonic()))
                    words = None
        for talk in self._talking:
            talk.result()

    def _give_way(self) -> None:
        """Someone speaks. Without echo cancelling that is heard only while the robot is silent."""
        if self._settings.echo_cancelled and self._robot.state()["saying"]:
            self._turn.is_over = True
            self._robot.interrupt()

    def greet(self, name: str) -> None:
        def greet() -> None:
            state = self._robot.state()
            if not (self._is_hearing or state["saying"] or state["muted"]):
                self._speak(Turn(), (text for text in ["[happy] " + self._settings.greeting.replace("{name}", name)]))

        self._talking.append(self._turns.submit(greet))

    def _situation(self) -> str:
        mood = self._robot.state()["mood"]
        present = [*self.company.present, *["a stranger"] * self.company.strangers]
        return f"You feel {max(mood, key=mood.get)}." + (f" With you: {', '.join(present)}." if present else "")

    def _answer(self, speech: Speech, words: Future[str], noticed_s: float) -> None:
        turn, names = (
            Turn(words.result(), times_s={"speech": speech.ended_s, "wait": noticed_s}),
            self._settings.wake_words,
        )
        turn.mark("whisper")
        silent_s = speech.ended_s - self._spoke_s
        if not speakable(turn.heard) or (names and silent_s > _ENGAGED_S and not mentions(turn.heard, names)):
            return
        people_ns = store_path().stat().st_mtime_ns if store_path().exists() else 0
        if silent_s > _REMEMBER_S or people_ns != self._people_ns:  # someone may have been forgotten
            self._mind.forget()
        self._people_ns = people_ns
        if not self._robot.state()["muted"]:
            self._speak(turn, self._mind.reply(turn.heard, self._situation()))

    def _speak(self, turn: Turn, reply: Generator[str, None, None]) -> None:
        self._turn, ready = turn, Queue[Future[bytes] | MienError | None]()
        threading.Thread(target=self._compose, args=(turn, reply, ready), daemon=True).start()
        try:
            self._robot.stream(self._sound(turn, ready), self._voice.rate_hz, label="reply", flat=True)
        finally:
            turn.is_over, self._spoke_s = True, time.monotonic()
        if "thinking" in turn.times_s:
            self._robot.pose({})
        self._tell(turn)

    def _compose(
        self, turn: Turn, reply: Generator[str, None, None], ready: Queue[Future[bytes] | MienError | None]
    ) -> None:
        turn.mark("asked")
        try:
            with closing(reply):
                for sentence in sentences(takewhile(lambda _: not turn.is_over, reply)):
                    turn.emotion = turn.emotion or tagged(sentence)
                    if text := speakable(sentence):
                        turn.mark("model")
                        turn.emotion, turn.said = turn.emotion or guessed(text), f"{turn.said} {text}".lstrip()
                        ready.put(self._piper.submit(self._synthesise, turn, text))
            ready.put(None if turn.said else MienError("the reply was empty"))
        except MienError as error:
            ready.put(error)

    def _synthesise(self, turn: Turn, text: str) -> bytes:
        sound = b"" if turn.is_over else b"".join(self._voice.speak(text))
        turn.mark("piper")
        return sound

    def _sound(self, turn: Turn, ready: Queue[Future[bytes] | MienError | None]) -> Iterator[bytes]:
        """Empty chunks let the robot answer an interruption while there is nothing to say yet."""
        since_s, has_begun = time.monotonic(), False
        while not turn.is_over:
            waited_s = time.monotonic() - since_s
            if not has_begun and waited_s > _THINK_AFTER_S:
                self._think(turn)
            try:
                item = ready.get(timeout=0.05)
            except Empty:
                if waited_s < self._settings.patience_s:
                    yield b""
                    continue
                item = MienError(f"the server gave no sentence in {self._settings.patience_s:g} s")
            if item is None:
                return
            if isinstance(item, MienError):
                _log.warning("No reply: %s", item)
                turn.is_over, turn.emotion, turn.said = True, "sad", f"{turn.said} {self._settings.apology}".lstrip()
                item, has_begun = self._piper.submit(self._synthesise, Turn(), self._settings.apology), False
                self._think(turn)
                while time.monotonic() - turn.times_s["thinking"] < _THINK_BEFORE_APOLOGY_S:
                    time.sleep(0.05)
                    yield b""
            while not wait([item], 0.05).done:
                if not has_begun and time.monotonic() - since_s > _THINK_AFTER_S:
                    self._think(turn)
                yield b""
            if not has_begun:  # aside, since a call waits for the next frame
                threading.Thread(target=self._show, args=[turn], daemon=True).start()
            yield item.result()
            since_s, has_begun = time.monotonic(), True
        yield bytes(2)  # a stream with no sound at all is an error

    def _think(self, turn: Turn) -> None:
        if "thinking" not in turn.times_s:
            turn.mark("thinking")
            self._robot.pose(THINKING, self._settings.patience_s + 2)

    def _show(self, turn: Turn) -> None:
        with suppress(MienError):  # the robot may have gone
            if "thinking" in turn.times_s:
                self._robot.pose({})
            self._robot.feel(turn.emotion or "calm", _STRENGTH)
