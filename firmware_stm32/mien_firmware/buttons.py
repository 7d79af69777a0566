"""Two buttons and a cue light, timed on the board so that the link's delay does not count."""

from array import array

from mien_firmware import protocol as p

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mien_firmware.interfaces import Pins

DEBOUNCE_US = 10_000
_KEPT = 64


class Buttons:
    def __init__(self, pins: "Pins") -> None:
        self._pins = pins
        self._bits, self._times_us = bytearray(_KEPT), array("i", [0] * _KEPT)
        self._down, self._changed_us = bytearray(2), array("i", [0, 0])
        self._count = self._kept = self._lit = 0
        self._cue_us = pins.ticks_us() & p.TICKS_MASK
        self._changed_us[0] = self._changed_us[1] = (self._cue_us - DEBOUNCE_US) & p.TICKS_MASK
        pins.set_cue(0)
        pins.watch_buttons(self.look)

    def look(self, button: int) -> None:
        """Note a change at its first edge. Call it now and then too: a release may hide among the bounces."""
        now_us = self._pins.ticks_us() & p.TICKS_MASK
        down = self._pins.button_is_down(button)
        if down != self._down[button] and (now_us - self._changed_us[button]) & p.TICKS_MASK >= DEBOUNCE_US:
            self._down[button], self._changed_us[button] = down, now_us
            self._bits[self._count % _KEPT] = button | p.EDGE_DOWN * down | self._lit
            self._times_us[self._count % _KEPT] = now_us
            self._count = (self._count + 1) & 0xFFFF
            self._kept = min(self._kept + 1, _KEPT)

    def cue(self, lit: int) -> None:
        if lit and not self._lit:  # a repeated frame must not move the start
            self._cue_us = self._pins.ticks_us() & p.TICKS_MASK
        self._lit = p.EDGE_LIT if lit else 0
        self._pins.set_cue(self._lit)

    def report(self, first: int, words: "array[int]") -> int:
        """Fill an EDGES frame from edge number `first`, or the oldest that is kept, and return its words."""
        count = self._count
        waiting = min((count - first) & 0xFFFF, self._kept)
        first = (count - waiting) & 0xFFFF
        words[p.FIRST_EDGE] = first
        words[p.CUE_LOW], words[p.CUE_HIGH] = self._cue_us & 0x7FFF, self._cue_us >> 15
        at = p.EDGE_LIST
        for k in range(min(waiting, p.MAX_EDGES)):
            place = (first + k) % _KEPT
            words[at] = self._bits[place]
            words[at + 1], words[at + 2] = self._times_us[place] & 0x7FFF, self._times_us[place] >> 15
            at += p.EDGE_WORDS
        return at
