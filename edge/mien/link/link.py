"""The host's side of the protocol: wake the board, send poses, park it."""

import logging
from array import array
from collections.abc import Sequence
from typing import NamedTuple

from mien.audio import FRAME_S
from mien.clock import Clock
from mien.errors import MienError
from mien.link.ports import Port, SerialPort
from mien.link.virtual import VirtualBoard
from mien.rig.schema import Rig
from mien_firmware import protocol as p

_POSE_TIMEOUT_S = 0.015  # a late answer must not make the next frame late too
_ASK_TIMEOUT_S = 0.1
_GIVE_UP_S = 2.0
_FAULTS = {
    p.STOP_SWITCH: "the emergency stop is pressed or not wired; with no switch, set stop_switch = false in the rig",
    p.BAD_LIMITS: "the board refused the rig; does it have every channel that the rig names?",
}


class Status(NamedTuple):
    state: int
    fault: int
    pulses_us: Sequence[int]  # in the rig's order; 0 is no pulse


class Link:
    def __init__(self, port: Port, rig: Rig, clock: Clock) -> None:
        self.port, self.clock, self.rig = port, clock, rig
        self._encoder, self._decoder = p.Encoder(), p.Decoder()
        self._sequence = 0
        self._answered_s = clock.now_s()
        self._is_answering = False

    @classmethod
    def open(cls, port_name: str | None, rig: Rig) -> "Link":
        """Open the named port. Only with no name is it the virtual board."""
        clock = Clock()
        if port_name is not None:
            return cls(SerialPort(port_name), rig, clock)
        logging.getLogger("mien").warning("No port given: this is the virtual board, and nothing real moves.")
        return cls(VirtualBoard(clock), rig, clock)

    def _exchange(self, kind: int, words: Sequence[int], timeout_s: float) -> Status | None:
        try:
            status = self._round_trip(kind, words, timeout_s)
        except MienError:
            self._is_answering = False
            raise
        self._is_answering |= status is not None
        return status

    def _round_trip(self, kind: int, words: Sequence[int], timeout_s: float) -> Status | None:
        encoder, decoder = self._encoder, self._decoder
        self._sequence = (self._sequence + 1) % 256
        encoder.words[: len(words)] = array("H", words)
        self.port.write(encoder.buffer[: encoder.frame(kind, self._sequence, len(words))])
        deadline_s = self.clock.now_s() + timeout_s
        while True:
            data, at = self.port.read(max(deadline_s - self.clock.now_s(), 0)), 0
            while at < len(data):
                at = decoder.feed(data, at, len(data))
                if not decoder.ready or decoder.kind != p.STATUS:
                    continue
                if decoder.version != p.VERSION:
                    raise MienError(
                        f"{self.port.name}: the firmware speaks protocol {decoder.version} and this Mien speaks "
                        f"{p.VERSION}; put this Mien's firmware on the board"
                    )
                self._answered_s = self.clock.now_s()
                if decoder.sequence == self._sequence:
                    answer = decoder.words
                    return Status(answer[p.STATE], answer[p.FAULT], answer[p.PULSES : decoder.count].tolist())
            if self.clock.now_s() >= deadline_s:
                break
        if self.clock.now_s() - self._answered_s > _GIVE_UP_S:
            raise MienError(
                f"{self.port.name}: no answer from Mien's firmware; check the wiring and that it is installed"
            )
        return None

    def _ask(self, kind: int, words: Sequence[int] = ()) -> Status:
        self._answered_s = self.clock.now_s()
        while (status := self._exchange(kind, words, _ASK_TIMEOUT_S)) is None:
            pass
        return status

    def park(self) -> None:
        """Ease the head to its park pose, and return once the servos are off."""
        while self._ask(p.PARK).state == p.PARKING:
            self.clock.sleep(FRAME_S)

    def close(self) -> None:
        """Park, unless the board has stopped answering: then it parks by itself."""
        try:
            if self._is_answering:
                self.park()
        finally:
            self.port.close()

    def arm(self) -> Status:
        """Start the servos under this rig's limits, and return once they all hold the park pose."""
        self.park()  # an earlier host may have left it live, with other limits
        servos = list(self.rig.servos.values())
        for slot, servo in enumerate(servos):
            self._ask(
                p.LIMITS, (slot, servo.channel, servo.min_us, servo.max_us, servo.parked_us, servo.speed_us_per_s)
            )
        status = self._ask(p.ARM, (len(servos), p.HAS_STOP_SWITCH * self.rig.stop_switch))
        while status.state == p.ARMING:
            self.clock.sleep(FRAME_S)
            status = self._ask(p.POSE, [servo.parked_us for servo in servos])
        if status.state != p.LIVE:
            raise self.refusal(status)
        return status

    def refusal(self, status: Status) -> MienError:
        return MienError(f"{self.port.name}: {_FAULTS.get(status.fault, 'the board stopped while it was starting')}")

    def resume(self, status: Status) -> Status:
        """Bring back a board that has parked or restarted by itself. An emergency stop is never undone here."""
        if status.state == p.PARKING:
            status = self._ask(p.ARM, (len(self.rig.servos), p.HAS_STOP_SWITCH * self.rig.stop_switch))
        if status.state == p.STOPPED:
            raise self.refusal(status)
        return status if status.state == p.LIVE else self.arm()

    def send(self, pulses_us: Sequence[int]) -> Status | None:
        """Send a pose. Return the board's answer, or nothing if that is late or lost."""
        return self._exchange(p.POSE, pulses_us, _POSE_TIMEOUT_S)
