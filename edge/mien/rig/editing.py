"""Changing a rig file without losing what its owner wrote there. `mien.rig.calibration` finds the values."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from mien.config import read_toml
from mien.errors import MienError
from mien.files import replacing
from mien.rig.schema import Rig, Servo, load_rig, own_path, rig_path
from mien_firmware.protocol import MAX_PULSE_US, MIN_PULSE_US


def reversed_keys(servo: Servo) -> dict[str, Any]:
    """Return the changes that make a servo turn the other way for the same face."""
    swapped: dict[str, Any] = {"at_max": servo.at_min or None, "at_min": servo.at_max or None}
    if servo.calibrated and servo.min_us < servo.rest_us < servo.max_us:
        return swapped

    def mirrored_us(pulse_us: int) -> int:
        return min(max(2 * servo.rest_us - pulse_us, MIN_PULSE_US), MAX_PULSE_US)

    # Its travel moves to the other side of rest, where nobody has checked that there is room.
    return swapped | {
        "min_us": mirrored_us(servo.max_us),
        "max_us": mirrored_us(servo.min_us),
        "park_us": servo.park_us and mirrored_us(servo.park_us),
        "calibrated": False,
    }


def _put(table: Any, key: str, value: Any) -> None:
    if value is None:
        table.pop(key, None)
    elif isinstance(value, Mapping):
        table[key] = inline = tomlkit.inline_table()
        inline.update(value)
    else:
        table[key] = value


def edit_servos(rig: str | Path, changes: Mapping[str, Mapping[str, Any]], backup: bool = True) -> Path:
    """Set keys of servos, as in `{"jaw": {"max_us": 1820, "calibrated": True}}`, and return the saved file.

    None removes a key. A servo keeps its narrow range on a real board until `calibrated` is set. Nothing is written
    unless the result is a good rig. The old file stays beside the new one, as `.bak`. A shipped rig is saved as the
    robot's own copy, which its name loads from then on.
    """
    source = rig_path(rig)
    before, path = load_rig(source), own_path(source)
    document: Any = tomlkit.parse(source.read_text(encoding="utf-8-sig"))
    for name, keys in changes.items():
        before.servo(name)
        for key, value in keys.items():
            _put(document["servos"][name], key, value)
    with replacing(path) as scratch:
        scratch.write_text(tomlkit.dumps(document), encoding="utf-8")
        try:
            read_toml(scratch, Rig)
        except MienError as error:
            raise MienError(f"not saved{str(error).removeprefix(str(scratch))}") from error
        if backup and path.exists():
            with replacing(path.with_name(path.name + ".bak")) as old:
                shutil.copyfile(path, old)
    return path
