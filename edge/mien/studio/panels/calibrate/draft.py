"""Changes to a rig that are not saved yet."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mien.errors import MienError
from mien.face.channels import BLENDSHAPES, pose_of
from mien.rig import mapping
from mien.rig.editing import reversed_keys
from mien.rig.schema import Rig, Servo

Changes = Mapping[str, Mapping[str, Any]]  # as `edit_servos` takes them
_LEAST_TRAVEL = 0.03  # less is a slip of the hand


def _travel(servo: Servo, pulse_us: float) -> float:
    """Return from -1 at the minimum, through 0 at rest, to 1 at the maximum."""
    end_us = servo.max_us if pulse_us > servo.rest_us else servo.min_us
    return min(max((pulse_us - servo.rest_us) / max(abs(end_us - servo.rest_us), 1), -1), 1)


class Draft:
    """Each change is checked as a whole rig, and a bad one leaves the draft as it was."""

    def __init__(self, saved: Rig) -> None:
        self.start_from(saved)

    def start_from(self, saved: Rig) -> None:
        self.saved = self.rig = saved
        self._found_ends: set[tuple[str, str]] = set()  # on a real head

    def changes(self) -> Changes:
        changes = {}
        for name, servo in self.rig.servos.items():
            before = self.saved.servos[name].model_dump()
            keys = {key: value for key, value in servo.model_dump().items() if value != before[key]}
            changes[name] = {key: None if value == {} else value for key, value in keys.items()}
        return {name: keys for name, keys in changes.items() if keys}

    def _changed(self, changes: Changes) -> Rig:
        table = self.rig.model_dump()
        for name, keys in changes.items():
            merged = table["servos"][name] | dict(keys)
            table["servos"][name] = {key: value for key, value in merged.items() if value is not None}
        return Rig.model_validate(table)

    def mark(self, name: str, key: str, pulse_us: int, is_real: bool) -> None:
        """Set `min_us`, `rest_us` or `max_us`. Only ends found on a real head give a servo its whole range there."""
        servo = self.rig.servo(name)
        # A servo that moves one way has rest for its other end.
        tied = [end for end in ("min_us", "max_us") if key == "rest_us" and getattr(servo, end) == servo.rest_us]
        keys: dict[str, Any] = servo.model_dump() | dict.fromkeys((key, *tied), pulse_us)
        if not keys["min_us"] <= keys["rest_us"] <= keys["max_us"]:
            raise MienError(f"{name}: rest must lie from the minimum to the maximum, so move the one in the way first")
        keys["park_us"] = servo.park_us and min(max(servo.park_us, keys["min_us"]), keys["max_us"])
        found = self._found_ends | {(name, key)} if is_real else set()
        has_ends = all((name, end) in found or keys[end] == keys["rest_us"] for end in ("min_us", "max_us"))
        keys["calibrated"] = is_real and (servo.calibrated or has_ends)
        self.rig, self._found_ends = self._changed({name: keys}), found

    def reverse(self, name: str) -> None:
        self.rig = self._changed({name: reversed_keys(self.rig.servo(name))})
        self._found_ends -= {(name, "min_us"), (name, "max_us")}

    def teach(self, channel: str, weight: float, pulses_us: Mapping[str, int]) -> dict[str, int]:
        """Take these pulses as the face with one blendshape at `weight`. Return the pulses that it now gives."""
        if channel not in BLENDSHAPES:
            raise MienError(f"no blendshape is called {channel!r}")
        travels = {name: _travel(self.rig.servo(name), pulse_us) for name, pulse_us in pulses_us.items()}
        travels = {name: travel for name, travel in travels.items() if abs(travel) >= _LEAST_TRAVEL}
        if not travels:
            raise MienError("pose the face first: every servo is at rest")
        changes: dict[str, dict[str, Any]] = {}
        for name, servo in self.rig.servos.items():
            changes[name] = keys = servo.model_dump(include={"at_max", "at_min"})
            for template in keys.values():
                template.pop(channel, None)
            if travel := travels.get(name):
                # The least weights whose sum, at the posed travels, is the posed face.
                share = weight * abs(travel) / sum(other**2 for other in travels.values())
                keys["at_max" if travel > 0 else "at_min"][channel] = min(round(share, 3), 1)
                if keys["at_max"].keys() | keys["at_min"].keys() == {channel}:
                    keys["gain"] = 1.0
        pose = pose_of({channel: weight})[None]

        def played_us() -> dict[str, int]:
            pulses: np.ndarray = mapping.Mapping(self._changed(changes)).pulses_us(pose)[0]
            return dict(zip(self.rig.servos, pulses.round().astype(int).tolist(), strict=True))

        # The mapping shares a job evenly. Where a servo has no other job, its gain restores the posed share.
        for name, pulse_us in played_us().items():
            if "gain" in changes[name] and (played := _travel(self.rig.servos[name], pulse_us)):
                changes[name]["gain"] = min(round(abs(travels[name] / played), 2), 4)
        self.rig = self._changed(changes)
        return {name: pulse_us for name, pulse_us in played_us().items() if name in travels}
