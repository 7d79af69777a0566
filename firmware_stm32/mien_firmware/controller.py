"""Turns frames from the host into calls on the safety code, and answers them."""

from mien_firmware import protocol as p
from mien_firmware.buttons import Buttons
from mien_firmware.native import micropython
from mien_firmware.safety import Safety

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable

    from mien_firmware.interfaces import Pins


class Wire:
    """One way in from a host. `write(buffer, length)` sends bytes back."""

    def __init__(self, write: "Callable[..., object]") -> None:
        self.write, self.decoder = write, p.Decoder()
        self.sequence = 0


class Controller:
    def __init__(self, pins: "Pins") -> None:
        self._pins = pins
        self._status, self._edges = p.Encoder(), p.Encoder()
        self.safety = Safety(pins, memoryview(self._status.words)[p.PULSES :])
        self.buttons = Buttons(pins)
        self.loop_us = 0  # the longest pass of the main loop since the last answer
        self.wants_reset = False
        self._frames_lost = 0

    @micropython.native
    def receive(self, wire: Wire, data: "bytes | bytearray", length: int) -> None:
        at, frame = 0, wire.decoder
        while at < length:
            at = frame.feed(data, at, length)
            # An answer here is our own, echoed by a host that has a console on this port.
            if frame.ready and frame.kind < p.STATUS:
                if frame.kind != p.HELLO:  # with which a host starts, at any number
                    self._frames_lost = (self._frames_lost + ((frame.sequence - wire.sequence - 1) & 0xFF)) & 0xFFFF
                wire.sequence = frame.sequence
                self._answer(wire, frame)

    @micropython.native
    def _answer(self, wire: Wire, frame: p.Decoder) -> None:
        if frame.kind == p.RESET:  # in any version, so that any Mien can replace this firmware
            self.safety.stop(p.NO_FAULT)
            self.wants_reset = True
        elif frame.version != p.VERSION:
            pass  # it moves nothing, and the answer tells the host our version
        elif frame.kind == p.BUTTONS and frame.count == 1:
            count = self.buttons.report(frame.words[0], self._edges.words)
            wire.write(self._edges.buffer, self._edges.frame(p.EDGES, frame.sequence, count))
            return
        else:
            self._obey(frame.kind, frame.words, frame.count)
        safety, out = self.safety, self._status.words
        out[p.STATE], out[p.FAULT], out[p.CHECK] = safety.state, safety.fault, safety.check
        out[p.FLAGS] = p.STOP_IS_OPEN * self._pins.stop_is_pressed() | p.IS_SIMULATED * self._pins.is_simulated
        out[p.FRAMES_LOST], out[p.LOOP_US], out[p.RAIL_MV] = self._frames_lost, self.loop_us, safety.rail_mv
        self.loop_us = 0
        wire.write(self._status.buffer, self._status.frame(p.STATUS, frame.sequence, p.PULSES + safety.count))

    @micropython.native
    def _obey(self, kind: int, words: "array[int]", count: int) -> None:
        safety = self.safety
        if kind == p.POSE:
            safety.pose(words, count)
        elif kind == p.LIMITS:
            for k in range(count // p.LIMIT_WORDS):
                safety.set_limits(words, k * p.LIMIT_WORDS)
        elif kind == p.ARM and count == p.ARM_WORDS:
            safety.arm(words)
        elif kind == p.PARK:
            safety.park(p.NO_FAULT)
        elif kind == p.CLEAR:
            safety.clear()
        elif kind == p.CUE and count == 1:
            self.buttons.cue(words[0])
