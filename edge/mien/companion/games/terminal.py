"""Playing in a terminal, or in one for each player."""

import os
import select
import termios
import time
import tty
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from mien.companion.games.presses import Edge
from mien.companion.games.sitting import View
from mien.errors import MienError

KEYS = "al"
_CIRCLE = "  ▄██████▄  \n████████████\n████████████\n  ▀██████▀  "
_STYLES = {"wait": "bright_black", "go": "bright_green"}


class Keyboard:
    """A terminal reports no releases, so a held key repeats and counts as an early press."""

    name = "terminal keyboard"

    def __init__(self, descriptors: Sequence[int], players: int) -> None:
        self._descriptors = descriptors
        self._has_one_each = len(descriptors) == players

    def begin(self) -> set[int]:
        self.edges(0)
        return set()

    def cue(self, draw: Callable[[], None]) -> float:
        draw()
        return time.monotonic()

    def edges(self, wait_s: float) -> list[Edge]:
        ready, _, _ = select.select(self._descriptors, [], [], wait_s)
        now_s, seats = time.monotonic(), set()
        for descriptor in ready:
            if not (typed := os.read(descriptor, 4096)):
                raise MienError("the terminal was closed")
            if self._has_one_each:
                seats.add(self._descriptors.index(descriptor))
            else:
                seats |= {seat for seat, key in enumerate(KEYS.encode()) if key in typed.lower()}
        return [Edge(seat, is_down, now_s) for seat in seats for is_down in (True, False)]

    def end(self) -> None:
        pass

    def hint(self, seat: int) -> str:
        return "any key" if self._has_one_each else f"key {KEYS[seat].upper()}"


def _column(view: View, hint: str) -> Text:
    return Text.assemble(
        (f"{view.heading}\n\n", "bold"),
        (_CIRCLE, _STYLES[view.circle]) if view.circle else "\n" * _CIRCLE.count("\n"),
        f"\n\n{view.text}\n\n{view.player} ({hint})" + ("" if view.score is None else f": {view.score}"),
    )


class Screens:
    def __init__(self, displays: Sequence[Live], hints: Sequence[str], notice: str) -> None:
        self._displays, self._hints, self._notice = displays, hints, notice

    def show(self, views: Sequence[View]) -> None:
        columns = [_column(view, hint) for view, hint in zip(views, self._hints, strict=True)]
        for place, display in enumerate(self._displays):
            own = columns if len(self._displays) == 1 else [columns[place]]
            table = Table(box=None, show_header=False, expand=True, caption=f"\n{self._notice} Ctrl-C ends.")
            for _ in own:
                table.add_column(justify="center", ratio=1)
            table.add_row(*own)
            display.update(table, refresh=True)


@contextmanager
def _unbuffered(descriptor: int) -> Iterator[None]:
    before = termios.tcgetattr(descriptor)
    tty.setcbreak(descriptor)
    try:
        yield
    finally:
        # Flushing keeps stray presses from reaching the shell.
        if os.isatty(descriptor):
            termios.tcsetattr(descriptor, termios.TCSAFLUSH, before)


@contextmanager
def terminals(second: Path | None) -> Iterator[tuple[list[int], list[Live]]]:
    """Take over this terminal, and the `second` if there is one. Yield what to read keys from, and to draw on."""
    with ExitStack() as stack:
        if not (os.isatty(0) and os.isatty(1)):
            raise MienError("playing needs a terminal; without one, play in `mien studio`")
        descriptors, consoles = [0], [Console()]
        if second:
            descriptor = os.open(second, os.O_RDWR | os.O_NOCTTY)
            file = stack.enter_context(open(descriptor, "w", encoding="utf-8"))
            if not os.isatty(descriptor) or os.ttyname(descriptor) == os.ttyname(0):
                raise MienError(f"{second}: not another terminal; run `tty` in the other one to get its name")
            descriptors.append(descriptor)
            consoles.append(Console(file=file, width=os.get_terminal_size(descriptor).columns or None))
        for descriptor in descriptors:
            stack.enter_context(_unbuffered(descriptor))
        displays = [
            Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=not place)
            for place, console in enumerate(consoles)
        ]
        yield descriptors, [stack.enter_context(display) for display in displays]
