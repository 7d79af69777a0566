"""The host's side of the protocol. Each frame, it sends whatever takes the board one step toward what is wanted."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mien.audio import FRAME_S
from mien.clock import Clock
from mien.errors import MienError
from mien.link.connection import Connection
from mien.link.messages import FAULTS, STOP_OPEN, Message, Status, arming
from mien.link.ports import Port, SerialPort
from mien.link.virtual import VirtualBoard
from mien.rig.schema import Rig
from mien.settings import home
from mien_firmware import protocol as p

_ARMING_TRIES = 5
_PARK_S = 45  # the slowest servo that a rig may have, from end to end
_log = logging.getLogger("mien")


def stop_note() -> Path:
    """Return the file that remembers an emergency stop, since the board forgets one when it loses power."""
    return home() / "emergency-stop"


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


class Link:
    """Only `arm`, `clear` and `close` wait for the board. `note` is where an emergency stop outlasts this process."""

    def __init__(self, port: Port, rig: Rig, clock: Clock, note: Path | None = None) -> None:
        self.port, self.clock, self._note = port, clock, note
        self.connection = Connection(port, clock)
        self.is_awake = False  # what is wanted
        self.is_live = False  # whether the board follows poses now
        self.is_real = not isinstance(port, VirtualBoard)  # whether servos may be there; the board has the last word
        self.fault = p.STOP_SWITCH if note and note.exists() else p.NO_FAULT  # it stays until `wake`
        self.borrower: int | None = None  # the process that is to have the port
        self.next_edge = 0
        self._may_clear = self._was_up = False
        self.use_rig(rig)

    @classmethod
    def open(cls, port_name: str | None, rig: Rig) -> "Link":
        """Open the named port. Only with no name is it the virtual board."""
        clock = Clock()
        if port_name is not None:
            return cls(SerialPort(port_name), rig, clock, stop_note())
        _log.warning("No port given: this is the virtual board, and nothing real moves.")
        return cls(VirtualBoard(clock), rig, clock)

    def use_rig(self, rig: Rig) -> None:
        """The board takes new limits only when off, so the head parks on the way."""
        self.rig = rig
        self.limits = rig.narrowed() if self.is_real else rig  # the rig as it may move
        self._arming = arming(self.limits)
        self._parked_us = [servo.parked_us for servo in self.limits.servos.values()]
        self._check = self._arming[-1].words[p.ARM_CHECK]
        self._sent = 0  # how many frames of `_arming`, over all tries
        self._is_ours = self.is_live = False  # whether the board was armed by us, with this rig

    def wake(self) -> None:
        """Start the servos on a person's word, which also ends a stop."""
        status = self.connection.status
        if status and self.rig.stop_switch and status.flags & p.STOP_IS_OPEN:
            raise MienError(f"{self.port.name}: {STOP_OPEN}")
        if self._note:
            self._note.unlink(missing_ok=True)
        self.is_awake = self._may_clear = True
        self.fault, self._sent = p.NO_FAULT, 0

    def clear(self) -> None:
        """End a stop on a person's word, without starting the servos."""
        self.connection.greet()
        self.wake()
        while self.connection.greet().state == p.STOPPED:
            self.connection.exchange(p.CLEAR)

    def stop(self) -> None:
        self.is_awake = self.is_live = self._may_clear = False
        if self.connection.status:
            self.connection.exchange(p.PARK)

    def reason(self) -> str | None:
        """Return why the head does not follow its poses, if it does not."""
        status = self.connection.status
        if self.borrower:
            return "the firmware is being replaced"
        if not status:
            return self.connection.trouble
        if self.rig.stop_switch and status.flags & p.STOP_IS_OPEN:
            return STOP_OPEN
        if self.fault:
            return FAULTS[self.fault]
        if not self.is_awake:
            return "it has been put to sleep; run: mien wake"
        return None if self.is_live else "the servos are starting"

    def _latch(self, fault: int) -> None:
        is_new, self.is_awake = self.fault == p.NO_FAULT, False
        if self.fault != p.STOP_SWITCH:
            self.fault = fault
        if fault == p.STOP_SWITCH and self._note and not self._note.exists():
            with suppress(OSError):  # a full disk must not end the loop; the board's own latch still holds
                self._note.parent.mkdir(parents=True, exist_ok=True)
                self._note.touch()
        if is_new and self._was_up:
            _log.warning("%s: %s", self.port.name, self.reason())

    def _next(self, status: Status) -> Message:
        """Choose a frame for a board that is not known to be live."""
        if status.state == p.STOPPED and self._may_clear:
            return Message(p.CLEAR)
        self._may_clear = False
        if status.state == p.STOPPED and status.fault in FAULTS:
            self._latch(status.fault)
        if not self.is_awake or self.borrower:
            return Message(p.PARK)
        if status.state == p.OFF:
            tries, place = divmod(self._sent, len(self._arming))
            self._sent += 1
            if tries >= _ARMING_TRIES and status.fault == p.BAD_LIMITS:
                self._latch(p.BAD_LIMITS)
                return Message(p.PARK)
            self._is_ours |= self._arming[place].kind == p.ARM
            return self._arming[place]
        self._sent = 0
        if not self._is_ours or status.check != self._check:
            return Message(p.PARK)
        if status.state == p.PARKING:
            return self._arming[-1]
        # It may have gone live since it last answered, so the heartbeat must be a pose that moves nothing.
        return Message(p.POSE, status.pulses_us if status.state == p.LIVE else self._parked_us)

    def _connect(self) -> None:
        self._may_clear = False  # a wake must not undo a stop that comes while the board is out of reach
        if self.borrower and _is_running(self.borrower):
            return self.connection.drop("the port is lent")
        self.borrower = None
        self.connection.probe()
        if self.connection.status:
            self._met(self.connection.status)
            _log.warning("%s: connected again", self.port.name)

    def _met(self, status: Status) -> None:
        self._sent = 0
        if self.is_real == bool(status.flags & p.IS_SIMULATED):
            self.is_real = not self.is_real
            self.use_rig(self.rig)

    def send(self, pulses_us: Sequence[int]) -> Status | None:
        """Send this pose, or what must come before it. Return the answer, or nothing if that is late or lost."""
        connection = self.connection
        status, answer = connection.status, None
        if not status:
            self._connect()
        elif self.is_live and status.state == p.LIVE and not self.borrower:
            answer = connection.exchange(p.POSE, pulses_us)
        elif self.borrower and status.state in (p.OFF, p.STOPPED):
            connection.drop("the port is lent")
        else:
            answer = connection.exchange(*self._next(status))
        if status and not connection.status and not self.borrower and self._was_up:
            _log.warning("%s", connection.trouble)
        status = connection.status
        self.is_live = bool(
            status and status.state == p.LIVE and status.check == self._check and self._is_ours and self.is_awake
        )
        if self.is_live:
            self._may_clear = False
        elif status and status.state == p.STOPPED and status.fault in FAULTS and not self._may_clear:
            self._latch(status.fault)
        return status if answer else None

    def arm(self) -> Status:
        """Start the servos and wait for them. Starting a program is no reason to undo an emergency stop."""
        status = self.connection.greet()
        self._met(status)
        if self.rig.stop_switch and p.STOP_SWITCH in (self.fault, status.fault):
            self._latch(p.STOP_SWITCH)
        elif self.rig.stop_switch and status.flags & p.STOP_IS_OPEN:
            self._latch(p.STOP_SWITCH)  # or releasing it would start the head, once a service tries again
        else:
            if status.state == p.STOPPED and status.fault in FAULTS:
                _log.warning("%s: before this start, %s", self.port.name, FAULTS[status.fault].split(";")[0])
            self.wake()
        while self.is_awake and not self.is_live:
            status = self.send(self._parked_us) or self.connection.greet()
            self.clock.sleep(0 if status.state == p.OFF else FRAME_S)
        if not self.is_live and self.reason() != FAULTS[p.STOP_SWITCH]:
            raise MienError(f"{self.port.name}: {self.reason()}")
        if not self.is_live:
            _log.warning("%s: %s", self.port.name, self.reason())
        self._was_up = True
        return status

    def close(self) -> None:
        """Park, unless the board has stopped answering: then it parks by itself."""
        try:
            self.stop()
            deadline_s = self.clock.now_s() + _PARK_S
            while (status := self.connection.status) and p.OFF < status.state < p.STOPPED:
                if self.clock.now_s() > deadline_s:
                    break
                self.clock.sleep(FRAME_S)
                self.connection.exchange(p.PARK)
            if status and status.fault == p.STOP_SWITCH:
                self._latch(p.STOP_SWITCH)
        finally:
            self.port.close()
