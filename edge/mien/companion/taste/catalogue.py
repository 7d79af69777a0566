"""A catalogue of things to choose from: a CSV with a name and some numbers for each."""

import hashlib
from collections.abc import Collection
from pathlib import Path

import numpy as np

from mien.companion.taste.genetic import POPULATION
from mien.companion.taste.rbf import squared_distances
from mien.errors import MienError
from mien.sheets import Sheet

MAX_BYTES = 32 * 1024**2
MAX_FEATURES = 1000
_NAME_COLUMNS = ("name", "item", "title", "id")


class Catalogue:
    def __init__(self, path: Path) -> None:
        sheet = Sheet(path, max_bytes=MAX_BYTES)
        naming = [name for name in _NAME_COLUMNS if sheet.place(name) is not None] or sheet.columns[:1]
        columns = [name for name in sheet.columns if sheet.place(name) not in map(sheet.place, naming)]
        if not 1 <= len(columns) <= MAX_FEATURES:
            raise MienError(f"{path}: needs a column of names, and from 1 to {MAX_FEATURES} columns of numbers")
        self.names: list[str] = []
        rows = []
        for row in sheet:
            self.names.append(" ".join(row.text(naming[0]).split()) or f"line {row.line}")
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
