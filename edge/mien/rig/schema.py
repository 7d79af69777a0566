"""The rig file: a head's servos, their limits, and what each does to the face. docs/rig.md describes it."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated

from pydantic import Field, field_validator, model_validator

from mien.config import Table, read_toml
from mien.errors import MienError
from mien.face.channels import NECK, POSE
from mien_firmware.protocol import MAX_PULSE_US, MAX_SERVOS, MIN_PULSE_US

FORMAT = 1
SHIPPED = Path(__file__).parent.parent / "rigs"
DEFAULT_RIG = "reference"

Pulse = Annotated[int, Field(ge=MIN_PULSE_US, le=MAX_PULSE_US, strict=True)]


class Servo(Table):
    channel: int = Field(ge=0, lt=MAX_SERVOS, strict=True)
    min_us: Pulse
    rest_us: Pulse
    max_us: Pulse
    park_us: Pulse | None = None
    speed_us_per_s: int = Field(3_000, ge=50, le=60_000, strict=True)
    acceleration_us_per_s2: int = Field(60_000, ge=100, le=10_000_000, strict=True)
    gain: float = Field(1.0, ge=0, le=4)
    at_max: dict[str, float] = {}
    at_min: dict[str, float] = {}

    @property
    def parked_us(self) -> int:
        return self.park_us or self.rest_us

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


class Rig(Table):
    version: int
    name: str
    stop_switch: bool = True
    servo_delay_ms: float = Field(40, ge=0, le=500)
    servos: dict[str, Servo] = Field(min_length=1, max_length=MAX_SERVOS)

    @field_validator("version")
    @classmethod
    def _known_version(cls, version: int) -> int:
        if version != FORMAT:
            raise ValueError(f"this Mien reads rig format {FORMAT}, not {version}")
        return version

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


def load_rig(rig: str | Path = DEFAULT_RIG) -> Rig:
    """Read a rig file, or a shipped rig by its name."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    path = shipped.get(str(rig), Path(rig))
    if not path.exists():
        raise MienError(f"{rig}: no such rig file; the shipped rigs are {', '.join(shipped)}")
    return read_toml(path, Rig)
