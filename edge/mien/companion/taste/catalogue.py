"""A catalogue of things to choose from: a CSV with a name and some numbers for each."""

import hashlib
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path

import numpy as np

from mien.companion.taste.genetic import POPULATION
from mien.companion.taste.rbf import squared_distances
from mien.errors import MienError
from mien.sheets import Row, Sheet, fold

MAX_BYTES = 32 * 1024**2
MAX_COLUMNS = 1000
_FIRST_ROWS = 100  # tell which columns hold numbers
_SUMMARIES = ("total", "totals", "sum", "average")
_NAME_COLUMNS = ("name", "item", "title", "id")


def _holds_numbers(rows: list[Row], column: str) -> bool:
    """A column of prices with a currency sign counts, and is then refused: leaving it out would be a wrong result."""
    return any(re.fullmatch(r"\W{0,3}\d[\d\s.,eE+-]*\D{0,3}", row.text(column)) for row in rows)


class Catalogue:
    def __init__(self, path: Path) -> None:
        sheet = Sheet(path, max_bytes=MAX_BYTES)
        if len(sheet.columns) > MAX_COLUMNS:
            raise MienError(f"{path}: has {len(sheet.columns)} columns; the limit is {MAX_COLUMNS}")
        first_rows = list(islice(sheet, _FIRST_ROWS))
        naming = [name for name in _NAME_COLUMNS if sheet.place(name) is not None]
        others = [name for name in sheet.columns if fold(name) not in naming]
        columns = [name for name in others if _holds_numbers(first_rows, name)]
        naming += [name for name in others if name not in columns]
        self.unused = [name for name in naming[1:] if name in others]
        if not columns:
            raise MienError(f"{path}: has no columns of numbers")
        self.names: list[str] = []
        rows = []
        for row in sheet:
            name = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", row.text(naming[0]) if naming else "").strip()
            if fold(name) not in _SUMMARIES:
                self.names.append(name or f"line {row.line}")
                rows.append(np.array([row.number(column) for column in columns]) / 2)  # halved, no range overflows
        if len(rows) < POPULATION:
            raise MienError(f"{path}: has {len(rows)} items, and needs at least {POPULATION}")
        # Each feature runs from 0 to 1, so that its unit does not matter.
        values = np.array(rows)
        ranges = np.ptp(values, axis=0)
        self.features = (values - values.min(axis=0)) / np.where(ranges, ranges, 1)
        self.digest = hashlib.sha256(self.features.tobytes() + "\n".join(self.names).encode()).hexdigest()[:16]

    def match(self, wanted: np.ndarray, taken: Collection[int] = ()) -> list[int]:
        """Return the most similar item to each row, never the same one twice, for as long as there are items."""
        items = list(taken)
        for distances in squared_distances(wanted[: len(self.names) - len(taken)], self.features):
            distances[items] = np.inf
            items.append(int(distances.argmin()))
        return items[len(taken) :]
