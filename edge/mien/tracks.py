"""Reading recorded animation: Mien's track CSV, or a Live Link Face take."""

import re
from array import array
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.errors import MienError
from mien.face.channels import NECK, POSE
from mien.outputs.livelink import NECK_SIGNS, TIMECODE_HZ
from mien.sheets import Row, Sheet

MAX_SECONDS = 6 * 3600
_TIMECODE = re.compile(r"(\d+):(\d+):(\d+)[:;](\d+(?:[.,]\d+)?)")
_TIMECODE_RATES_HZ = (24, 25, 30, 48, 50, 60, 120)
_DAY_S = 24 * 3600


class Track(NamedTuple):
    time_s: np.ndarray  # never falling; a take's starts at zero
    channels: dict[str, np.ndarray]  # under Mien's names and signs; one that the file lacks is unknown, not zero


def _timecode(row: Row) -> tuple[float, float]:
    """Return the whole seconds, and the frames after them."""
    text = row.text("Timecode")
    if not (parts := _TIMECODE.fullmatch(text)):
        raise row.error(f"Timecode must look like 00:01:02:30.000, not {text[:40]!r}")
    return 3600 * float(parts[1]) + 60 * float(parts[2]) + float(parts[3]), float(parts[4].replace(",", "."))


def _take_time_s(path: Path, seconds: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """A take does not state its rate, but its frame numbers show it once a second has turned."""
    rates_hz = [rate_hz for rate_hz in _TIMECODE_RATES_HZ if rate_hz > frames.max()]
    if not rates_hz:
        raise MienError(f"{path}: a Timecode counts {frames.max():.0f} frames in a second; it must be HH:MM:SS:frames")
    rate_hz = rates_hz[0] if np.ptp(seconds) else max(rates_hz[0], TIMECODE_HZ)
    time_s = np.unwrap(seconds, period=_DAY_S) + frames / rate_hz  # the app stamps the time of day
    return time_s - time_s[0]


def _numbers(row: Row, names: Sequence[str], places: Sequence[int]) -> list[float]:
    try:
        numbers = [float(row.cells[place]) for place in places]
        if np.isfinite(sum(numbers)):
            return numbers
    except (ValueError, IndexError):
        pass
    return [row.number(name) for name in names]  # several times slower, but reads decimal commas and names a fault


def _sheet(path: Path) -> Sheet:
    with suppress(MienError):
        return Sheet(path, ["time"])
    try:
        return Sheet(path, ["Timecode"])
    except MienError as error:
        raise MienError(str(error).replace("no column called ", "no column called time or ")) from error


def read_track(path: str | Path, wanted: Sequence[str] = POSE) -> Track:
    """Return those of the `wanted` channels that a file has."""
    sheet = _sheet(Path(path))
    is_take = sheet.place("time") is None
    found = {name: place for name in wanted if (place := sheet.place(name)) is not None}
    if not found:
        raise MienError(f"{path}: has no column for a channel of the face, such as jawOpen")
    names, places = list(found), list(found.values())
    values, lines = array("d"), array("q")
    for row in sheet:
        if is_take and row.text("BlendshapeCount") == "0":
            continue  # the app had lost the face
        values.extend(_timecode(row) if is_take else (row.number("time"), 0))
        values.extend(_numbers(row, names, places))
        lines.append(row.line)
    if not lines:
        raise MienError(f"{path}: has no rows")
    seconds, frames, *columns = np.array(values).reshape(len(lines), -1).T
    time_s = _take_time_s(sheet.path, seconds, frames) if is_take else seconds

    def refuse(wrong: np.ndarray, cause: str) -> None:
        if wrong.any():
            raise MienError(f"{path}, line {lines[wrong.argmax()]}: {cause}")

    refuse(np.diff(time_s, prepend=time_s[0]) < 0, "the time is before that of the row above")
    refuse(np.abs(time_s) > MAX_SECONDS, f"the time is in seconds, and past the limit of {MAX_SECONDS // 3600} hours")
    channels = dict(zip(names, columns, strict=True))
    for name, column in channels.items():
        # Trackers overshoot a little. Far more is percentages or degrees, which would hold the servos at their ends.
        if name in NECK:
            refuse(np.abs(column) > np.pi, f"{name} is in radians, not degrees")
            column *= NECK_SIGNS[name] if is_take else 1
        elif name in POSE:
            refuse(np.abs(column) > 2, f"{name} runs from 0 to 1")
    return Track(time_s, channels)
