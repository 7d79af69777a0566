"""Frames to a board and its answers, over a port that may vanish, stall or come back."""

from array import array
from collections.abc import Sequence

from mien.clock import Clock
from mien.errors import MienError
from mien.link.messages import Status
from mien.link.ports import Port
from mien_firmware import protocol as p

_ANSWER_S = 0.015  # a late answer must not make the next frame late too
_SILENT_S = 0.3
_REOPEN_S = 0.25
_GIVE_UP_S = 3.0


class Connection:
    """No call but `greet` waits longer than 15 ms, and none of the others raises."""

    def __init__(self, port: Port, clock: Clock) -> None:
        self.port, self.clock = port, clock
        self.status: Status | None = None  # the newest, however late it came; none while the link is down
        self.trouble = self._silence()  # why it is down
        self._encoder, self._decoder = p.Encoder(), p.Decoder()
        self._sequence = 0
        self._unanswered_s: float | None = None
        self._opened_s = clock.now_s()
        self.is_open = True

    def _silence(self) -> str:
        return f"{self.port.name}: no answer from Mien's firmware; check the wiring, or install it with: mien flash"

    def exchange(self, kind: int, words: Sequence[int] = (), timeout_s: float = _ANSWER_S) -> list[int] | None:
        """Send a frame and return the words of its answer, or nothing if that is late or lost."""
        encoder, now_s = self._encoder, self.clock.now_s()
        self._sequence = (self._sequence + 1) % 256
        encoder.words[: len(words)] = array("H", words)
        if self._unanswered_s is None:
            self._unanswered_s = now_s
        try:
            self.port.write(encoder.buffer[: encoder.frame(kind, self._sequence, len(words))])
            answer = self._await(now_s + timeout_s)
        except MienError as error:
            self.drop(str(error))
            return None
        if self._unanswered_s is not None and now_s - self._unanswered_s > _SILENT_S:
            if self.status:
                self.drop(self._silence())  # closing it also throws away the frames that a stalled port still holds
            self._unanswered_s = None
        return answer

    def _await(self, deadline_s: float) -> list[int] | None:
        decoder = self._decoder
        while True:
            data, at = self.port.read(max(deadline_s - self.clock.now_s(), 0)), 0
            while at < len(data):
                at = decoder.feed(data, at, len(data))
                if not decoder.ready or decoder.kind < p.STATUS:
                    continue
                if decoder.version != p.VERSION:
                    raise MienError(
                        f"{self.port.name}: the firmware speaks protocol {decoder.version} and this Mien speaks "
                        f"{p.VERSION}; run: mien flash"
                    )
                words = decoder.words[: decoder.count].tolist()
                self._unanswered_s = None
                if decoder.kind == p.STATUS and len(words) >= p.PULSES:
                    self.status = Status._make((*words[: p.PULSES], words[p.PULSES :]))
                if decoder.sequence == self._sequence:
                    return words
            if self.clock.now_s() >= deadline_s:
                return None

    def drop(self, trouble: str) -> None:
        self.port.close()
        self.status, self.trouble, self.is_open, self._unanswered_s = None, trouble, False, None

    def probe(self) -> None:
        """Look for a board that has gone, without waiting for its answer: the next probe finds that."""
        if not self.is_open and self.clock.now_s() - self._opened_s >= _REOPEN_S:
            self._opened_s = self.clock.now_s()
            try:
                self.port.open()
            except MienError as error:
                self.trouble = str(error)
            else:
                self.is_open, self.trouble = True, self._silence()
        if self.is_open:
            self.exchange(p.HELLO, timeout_s=0)

    def greet(self) -> Status:
        """Wait for the board's first answer; it may still be starting."""
        deadline_s = self.clock.now_s() + _GIVE_UP_S
        while not self.status:
            if not self.is_open or self.clock.now_s() > deadline_s:
                raise MienError(self.trouble)
            self.exchange(p.HELLO, timeout_s=0.1)
        return self.status
