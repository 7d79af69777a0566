"""Turns frames from the host into calls on the safety code, and answers them."""

from mien_firmware import protocol as p
from mien_firmware.safety import Safety

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from mien_firmware.interfaces import Pins


class Controller:
    def __init__(self, pins: "Pins", write: "Callable[[bytearray, int], object]") -> None:
        """`write(buffer, length)` sends bytes to the host."""
        self.safety = Safety(pins)
        self._write = write
        self._decoder, self._encoder = p.Decoder(), p.Encoder()

    def receive(self, data: "bytes | bytearray", length: int) -> None:
        at = 0
        while at < length:
            at = self._decoder.feed(data, at, length)
            if self._decoder.ready:
                self._obey(self._decoder)

    def _obey(self, frame: p.Decoder) -> None:
        safety, kind, words = self.safety, frame.kind, frame.words
        if kind == p.STATUS:
            return  # our own answer, echoed by a host that has a console on this port
        # A frame of another version moves nothing, and the answer tells the host ours.
        if frame.version == p.VERSION:
            if kind == p.POSE:
                safety.pose(words, frame.count)
            elif kind == p.LIMITS and frame.count == p.SPEED_US_PER_S + 1:
                safety.set_limits(words)
            elif kind == p.ARM and frame.count == p.FITTED + 1:
                safety.arm(words[p.COUNT], words[p.FITTED])
            elif kind == p.PARK:
                safety.park(p.NO_FAULT)
        out, pulses_us = self._encoder.words, safety.pulses_us
        out[p.STATE] = safety.state
        out[p.FAULT] = safety.fault
        for slot in range(safety.count):
            out[p.PULSES + slot] = pulses_us[slot]
        self._write(self._encoder.buffer, self._encoder.frame(p.STATUS, frame.sequence, p.PULSES + safety.count))
