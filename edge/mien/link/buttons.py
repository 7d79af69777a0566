"""The cue light and the two buttons, as functions for `Robot.call`. They work while the servos are off too."""

from typing import TYPE_CHECKING, NamedTuple

from mien.errors import MienError
from mien.link.link import Link
from mien.link.virtual import VirtualBoard
from mien_firmware import protocol as p

if TYPE_CHECKING:
    from mien.loop import Loop

_HALF = (p.TICKS_MASK + 1) // 2


class Edge(NamedTuple):
    button: int  # 0 or 1
    down: bool
    after_cue_us: int  # from when the light last came on before the fetch; negative if earlier; good for ±8 minutes
    cue_lit: bool  # whether the light was on at that moment


def _ask(link: Link, kind: int, word: int) -> list[int]:
    """Both requests can be repeated without harm, so ask until the link counts as down."""
    while link.connection.status:
        if answer := link.connection.exchange(kind, [word], timeout_s=0.1):
            return answer
    raise MienError(link.connection.trouble)


def set_cue(loop: "Loop", lit: bool) -> None:
    """Switch the light. The board times edges from the moment that it comes on."""
    _ask(loop.link, p.CUE, int(lit))


def fetch_edges(loop: "Loop") -> list[Edge]:
    """Return the debounced edges since the last fetch, oldest first. The board keeps 64; fetch once to clear them."""
    link = loop.link
    if isinstance(link.port, VirtualBoard):
        for button in (0, 1):
            link.port.controller.buttons.look(button)  # as a real board's main loop does
    edges: list[Edge] = []
    while True:
        words = _ask(link, p.BUTTONS, link.next_edge)
        cue_us = words[p.CUE_LOW] | words[p.CUE_HIGH] << 15
        starts = range(p.EDGE_LIST, len(words), p.EDGE_WORDS)
        for bits, low, high in (words[at : at + p.EDGE_WORDS] for at in starts):
            after_cue_us = (((low | high << 15) - cue_us + _HALF) & p.TICKS_MASK) - _HALF
            edges.append(Edge(bits & p.EDGE_BUTTON, bool(bits & p.EDGE_DOWN), after_cue_us, bool(bits & p.EDGE_LIT)))
        link.next_edge = (words[p.FIRST_EDGE] + len(starts)) & 0xFFFF
        if len(starts) < p.MAX_EDGES:
            return edges


def press(loop: "Loop", button: int, down: bool = True) -> None:
    """Press or release a button of the virtual board."""
    if not isinstance(loop.link.port, VirtualBoard) or button not in (0, 1):
        raise MienError("only buttons 0 and 1 of the virtual board can be pressed from here")
    loop.link.port.pins.press(button, down)
