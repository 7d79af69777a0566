"""The calibration in a terminal: for each servo its rest, its direction and its ends."""

import os
import sys
import termios
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mien.bringup.waiting import until_live
from mien.errors import MienError
from mien.rig import calibration
from mien.rig.editing import edit_servos, reversed_keys
from mien.rig.schema import Servo, load_rig
from mien_firmware.protocol import MAX_PULSE_US

if TYPE_CHECKING:
    from mien.robot import Robot

KEYS = "Keys: + and - move 10 µs, > and < move 2 µs, Enter accepts, s skips this servo, q quits."
_STEPS_US = {"+": 10, "=": 10, "-": -10, ">": 2, ".": 2, "<": -2, ",": -2}
_ARROWS = {"[A": "+", "[B": "-", "[C": ">", "[D": "<"}


class _Skip(Exception):
    pass


@contextmanager
def keyboard() -> Iterator[Callable[[], str]]:
    """Yield what reads one key. The end of the input counts as q."""
    descriptor = sys.stdin.fileno()

    def read() -> str:
        # Of the keys that piled up at a terminal only the last counts, so a servo stops when its key is let go.
        keys = os.read(descriptor, 1024 if before else 1).decode("latin-1") or "q"
        return _ARROWS.get(keys[-2:], keys[-1].lower())

    before = termios.tcgetattr(descriptor) if os.isatty(descriptor) else None
    try:
        if before:
            tty.setcbreak(descriptor)
        yield read
    finally:
        if before:
            termios.tcsetattr(descriptor, termios.TCSAFLUSH, before)


def _face(template: dict[str, float]) -> str:
    return " and ".join(f"{name} {weight:g}" for name, weight in template.items())


class Walk:
    def __init__(self, robot: "Robot", read_key: Callable[[], str]) -> None:
        self._robot, self._read_key = robot, read_key

    def _key(self) -> str:
        key = self._read_key()
        if key == "q":
            raise KeyboardInterrupt
        if key == "s":
            raise _Skip
        return key

    def _move(self, name: str, pulse_us: int) -> int:
        pulse_us = self._robot.call(calibration.nudge, name, pulse_us)
        until_live(self._robot)
        return pulse_us

    def _find(self, name: str, what: str, pulse_us: int, fits: Callable[[int], bool] = lambda _: True) -> int:
        while True:
            pulse_us = self._move(name, pulse_us)
            print(f"\r  {what}: {pulse_us} µs ", end="", flush=True)
            key = self._key()
            if key in ("\n", "\r") and fits(pulse_us):
                print()
                return pulse_us
            pulse_us += _STEPS_US.get(key, 0)

    def _is_reversed(self, name: str, servo: Servo, rest_us: int) -> bool:
        sign, template = (1, servo.at_max) if servo.at_max else (-1, servo.at_min)
        print(f"  Press {'+' if sign > 0 else '-'} until it moves, then y if that is toward {_face(template)}, or n.")
        pulse_us = rest_us
        while (key := self._key()) not in ("y", "n"):
            pulse_us = self._move(name, pulse_us + _STEPS_US.get(key, 0))
        return key == "n"

    def servo(self, name: str, servo: Servo) -> dict[str, Any]:
        """Return the keys to change."""
        rest_us = self._find(name, "Rest, as on a neutral face", servo.rest_us)
        keys: dict[str, Any] = {"rest_us": rest_us, "calibrated": True}
        if (servo.at_max or servo.at_min) and self._is_reversed(name, servo, rest_us):
            keys |= {key: value for key, value in reversed_keys(servo).items() if key.startswith("at_")}
        for end, sign in (("max", 1), ("min", -1)):
            keys[f"{end}_us"] = rest_us
            if template := keys.get(f"at_{end}", getattr(servo, f"at_{end}")):
                what = f"Press {'+' if sign > 0 else '-'} to {_face(template)}, stopping short of any strain"
                beyond_rest = range(rest_us + sign, rest_us + sign * MAX_PULSE_US, sign)
                keys[f"{end}_us"] = self._find(name, what, rest_us, beyond_rest.__contains__)
        if servo.park_us:
            within = range(keys["min_us"], keys["max_us"] + 1)
            keys["park_us"] = self._find(name, "Parked, where gravity leaves it alone", rest_us, within.__contains__)
        return keys


def calibrate(robot: "Robot", rig_name: str | Path, names: list[str], read_key: Callable[[], str]) -> None:
    """Walk through these servos. Each is saved when it is done, and the backup is the file from before the first."""
    rig, walk, saved = load_rig(rig_name), Walk(robot, read_key), None
    print(KEYS)
    try:
        for number, name in enumerate(names, 1):
            print(f"{name}, on channel {rig.servo(name).channel} ({number} of {len(names)})")
            try:
                saved = edit_servos(rig_name, {name: walk.servo(name, rig.servo(name))}, backup=not saved)
                rig = load_rig(rig_name)
                robot.call(calibration.finish, rig)
            except _Skip:
                print("\n  Skipped.")
    except KeyboardInterrupt:
        print()
    finally:
        with suppress(MienError):
            robot.call(calibration.finish)
        print(f"Saved in {saved}." if saved else "Nothing was changed.")
