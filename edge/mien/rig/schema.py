"""The rig file: a head's servos, their limits, and what each does to the face. docs/rig.md describes it."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator, model_validator

from mien.config import Table, format_of, read_toml
from mien.errors import MienError
from mien.face.channels import NECK, POSE
from mien.settings import home
from mien_firmware.protocol import MAX_PULSE_US, MAX_SERVOS, MIN_PULSE_US

FORMAT = 1
SHIPPED = Path(__file__).parent.parent / "rigs"
DEFAULT_RIG = "reference"
NARROW_US = 50  # how far from rest a servo may go until it is calibrated: about 4.5 degrees

Pulse = Annotated[int, Field(ge=MIN_PULSE_US, le=MAX_PULSE_US, strict=True)]


class Servo(Table):
    channel: int = Field(ge=0, lt=MAX_SERVOS, strict=True)
    min_us: Pulse
    rest_us: Pulse
    max_us: Pulse
    park_us: Pulse | None = None
    calibrated: bool = False
    hold: bool = False
    end_stop_s: float | None = Field(None, gt=0, le=3600)
    speed_us_per_s: int = Field(3_000, ge=50, le=60_000, strict=True)
    acceleration_us_per_s2: int = Field(60_000, ge=100, le=10_000_000, strict=True)
    gain: float = Field(1.0, ge=0, le=4)
    at_max: dict[str, float] = {}
    at_min: dict[str, float] = {}

    @property
    def parked_us(self) -> int:
        return self.park_us or self.rest_us

    def narrowed(self) -> "Servo":
        """Return it as it may move on a real head: close to rest, until someone has found its ends."""
        if self.calibrated:
            return self
        low_us, high_us = max(self.min_us, self.rest_us - NARROW_US), min(self.max_us, self.rest_us + NARROW_US)
        park_us = min(max(self.parked_us, low_us), high_us)
        return self.model_copy(update={"min_us": low_us, "max_us": high_us, "park_us": park_us})

    def ends_us(self, channels: list[str]) -> list[int]:
        """Return the ends whose templates name any of these channels."""
        ends = ((self.min_us, self.at_min), (self.max_us, self.at_max))
        return [end_us for end_us, template in ends if template.keys() & channels]

    @field_validator("at_max", "at_min")
    @classmethod
    def _known_channels(cls, template: dict[str, float]) -> dict[str, float]:
        for name, weight in template.items():
            if name not in POSE:
                near = get_close_matches(name, POSE, 1)
                raise ValueError(f"no channel is called {name!r}" + (f"; did you mean {near[0]}?" if near else ""))
            if name in NECK and abs(weight) > 1.6:
                raise ValueError(f"{name} is in radians, from -1.6 to 1.6, not {weight:g}")
            if name not in NECK and not 0 <= weight <= 1:
                raise ValueError(f"{name} runs from 0 to 1, not {weight:g}")
        return template

    @model_validator(mode="after")
    def _in_order(self) -> "Servo":
        if not all(self.min_us <= pulse_us <= self.max_us for pulse_us in (self.rest_us, self.parked_us)):
            raise ValueError("rest_us and park_us must lie from min_us to max_us")
        for end, end_us, template in (("max", self.max_us, self.at_max), ("min", self.min_us, self.at_min)):
            if template and end_us == self.rest_us:
                raise ValueError(f"at_{end} needs travel, but {end}_us equals rest_us")
        return self


class Opposed(Table):
    """Two servos that can press on each other. The second gives way to the first."""

    servos: tuple[str, str]
    closing: list[str]  # the channels that name the ends at which they meet, so that reversing a servo changes nothing
    limit: float = Field(1.0, ge=1, le=2)  # on the sum of their travels, each 0 at rest and 1 at that end


class Rig(Table):
    version: Annotated[int, format_of("rig", FORMAT)]
    name: str
    stop_switch: bool = True
    power_switch: bool = True
    voltage_divider: bool = True
    divider_ratio: float = Field(4.03, ge=1, le=19)
    min_rail_v: float = Field(4.3, ge=2, le=30)
    driver: Literal["timers", "pca9685"] = "timers"
    pca9685_clock_mhz: tuple[Annotated[float, Field(ge=22, le=28)], ...] = Field((25.0,), min_length=1, max_length=2)
    servo_delay_ms: float = Field(40, ge=0, le=500)
    servos: dict[str, Servo] = Field(min_length=1, max_length=MAX_SERVOS)
    opposed: list[Opposed] = Field([], max_length=MAX_SERVOS)

    def narrowed(self) -> "Rig":
        return self.model_copy(update={"servos": {name: servo.narrowed() for name, servo in self.servos.items()}})

    def servo(self, name: str) -> Servo:
        if name not in self.servos:
            raise MienError(f"the rig has no servo called {name!r}")
        return self.servos[name]

    @model_validator(mode="after")
    def _distinct_servos(self) -> "Rig":
        owners: dict[int, str] = {}
        for name, servo in self.servos.items():
            # Names head the columns of logs, where a spreadsheet would run "=…" as a formula.
            if not name[:1].isalnum() or not name.isprintable() or name == "time":
                raise ValueError(f"a servo's name must start with a letter or digit and not be 'time': {name!r}")
            if owners.setdefault(servo.channel, name) != name:
                raise ValueError(f"servos {owners[servo.channel]} and {name} share channel {servo.channel}")
        return self

    @model_validator(mode="after")
    def _opposed_servos_meet(self) -> "Rig":
        for pair in self.opposed:
            for name in pair.servos:
                if name not in self.servos or len(set(pair.servos)) < 2:
                    raise ValueError(f"opposed: needs two different servos of this rig, not {name!r}")
                if len(self.servos[name].ends_us(pair.closing)) != 1:
                    raise ValueError(f"opposed: just one of {name}'s templates must name {' or '.join(pair.closing)}")
        return self


def shipped_rigs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}


def own_path(path: Path) -> Path:
    """Return where changes to this rig file are kept: in the file, or for a shipped one in the robot's own copy."""
    path = path.resolve()
    return home().resolve() / "rigs" / path.name if path.parent == SHIPPED.resolve() else path


def rig_path(rig: str | Path = DEFAULT_RIG) -> Path:
    """Return the file of a rig given by path or by name. Once a shipped rig has been edited, that is the copy."""
    path = shipped_rigs().get(str(rig), Path(rig))
    if not path.exists():
        raise MienError(f"{rig}: no such rig file; the shipped rigs are {', '.join(shipped_rigs())}")
    return own_path(path) if own_path(path).exists() else path


def load_rig(rig: str | Path = DEFAULT_RIG) -> Rig:
    """Read a rig file, or a shipped rig by its name."""
    return read_toml(rig_path(rig), Rig)
