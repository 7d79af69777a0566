"""Reading CSV tables as people and spreadsheets really save them."""

import csv
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from mien.errors import MienError
from mien.files import MIB, within

MAX_BYTES = 256 * MIB
_SEPARATORS = ",;\t|"
_TITLE_LINES = 20


def fold(name: str) -> str:
    """Return what is left of a name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


@dataclass(frozen=True)
class Row:
    sheet: "Sheet"
    line: int
    cells: list[str]

    def text(self, column: str) -> str:
        """Return a cell, or nothing if it is empty or the table has no such column."""
        place = self.sheet.place(column)
        return "" if place is None or place >= len(self.cells) else self.cells[place].strip()

    def number(self, column: str) -> float:
        text = self.text(column)
        try:
            # Only where commas do not separate cells can one be a decimal mark.
            plain = text if self.sheet.separator == "," else text.replace(",", ".")
            value = float(plain.replace("−", "-"))  # the minus sign of Nordic spreadsheets
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} must be a number such as 0.25, not {text[:40]!r}")
        self.sheet.marks.update(mark for mark in ".," if mark in text)
        if len(self.sheet.marks) > 1:  # one of them groups thousands, and nothing says which
            raise self.error(
                f"{column} is {text}, but other numbers use another decimal mark; use one, and no grouping"
            )
        return value

    def error(self, cause: str) -> MienError:
        return MienError(f"{self.sheet.path}, line {self.line}: {cause}")


class Sheet:
    """A table whose header is the first line that has all of `needed`, or with none needed, its widest early line.

    Iterating reads the rows from disk one at a time. Empty rows and repeats of the header are passed over.
    """

    def __init__(self, path: Path, needed: Collection[str] = (), max_bytes: int = MAX_BYTES) -> None:
        self.path = path
        try:
            within(path, max_bytes)
        except OSError as error:
            raise MienError(f"{path}: {error.strerror}") from error
        wanted = {fold(name) for name in needed}
        lines = [(mark, *line) for mark in _SEPARATORS for line in islice(self._lines(mark), _TITLE_LINES)]
        if not lines:
            raise MienError(f"{path}: the table is empty")

        def fit(line: tuple[str, int, list[str]]) -> tuple[int, int, int]:
            names = [fold(cell) for cell in line[2] if cell.strip()]
            return len(wanted.intersection(names)), len(names), -line[1]

        self.separator, self._header_line, self._header = max(lines, key=fit)
        self.columns: Sequence[str] = [cell.strip() for cell in self._header if cell.strip()]
        self.marks: set[str] = set()  # the decimal marks met so far
        self._places: dict[str, int | None] = {}
        if missing := [name for name in needed if self.place(name) is None]:
            raise MienError(f"{path}: has no column called {', '.join(missing)}")

    def place(self, column: str) -> int | None:
        """Return where a column is, however its name is spelt."""
        if column not in self._places:
            places = [k for k, cell in enumerate(self._header) if fold(cell) == fold(column)]
            if len(places) > 1:
                raise MienError(f"{self.path}: has {len(places)} columns called {column}")
            self._places[column] = places[0] if places else None
        return self._places[column]

    def _lines(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        try:
            with self.path.open(newline="", encoding="utf-8-sig") as file:
                reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
                yield from ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
        except OSError as error:
            raise MienError(f"{self.path}: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise MienError(f"{self.path}: not UTF-8 text; save it as CSV UTF-8") from error
        except csv.Error as error:
            raise MienError(f"{self.path}: not a CSV table: {error}") from error

    def __iter__(self) -> Iterator[Row]:
        width = len(self._header)
        for line, cells in self._lines(self.separator):
            if line > self._header_line and cells != self._header:
                row = Row(self, line, cells)
                if any(map(str.strip, cells[width:])):
                    raise row.error(f"has {len(cells)} cells, and the header has {width}")
                yield row


def as_text(cell: str) -> str:
    """Return a user's text in a form that no spreadsheet will run as a formula."""
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
