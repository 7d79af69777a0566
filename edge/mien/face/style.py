"""An expression style: 46 features of how a face moves. docs/taste.md describes them."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import tomlkit
from pydantic import Field

from mien.config import Table, format_of
from mien.files import replacing

FORMAT = 1


def _feature(low: float, plain: float, high: float) -> Any:
    return Field(plain, ge=low, le=high)


class Style(Table):
    """A feature with no unit in its name multiplies the plain movement, or is a blendshape weight if plainly 0."""

    version: Annotated[int, format_of("style", FORMAT)] = FORMAT

    # What speech2head hears
    speech_jaw: float = _feature(0.7, 1, 1.4)
    speech_lower_lip: float = _feature(0.4, 1, 1.6)
    speech_upper_lip: float = _feature(0.4, 1, 1.6)
    speech_rounding: float = _feature(0.7, 1, 1.4)
    speech_stretch: float = _feature(0.4, 1, 1.6)
    speech_lip_roll: float = _feature(0.4, 1, 1.6)
    speech_corners: float = _feature(0.2, 1, 1.8)
    speech_upper_face: float = _feature(0.2, 1, 1.8)
    # The face at rest
    rest_smile: float = _feature(-0.15, 0, 0.35)
    rest_smirk: float = _feature(-0.2, 0, 0.2)
    rest_inner_brows: float = _feature(-0.2, 0, 0.25)
    rest_outer_brows: float = _feature(0, 0, 0.3)
    rest_cocked_brow: float = _feature(-0.3, 0, 0.3)
    rest_eyes_wide: float = _feature(-0.25, 0, 0.35)
    rest_squint: float = _feature(0, 0, 0.3)
    rest_cheeks: float = _feature(0, 0, 0.3)
    rest_pitch_rad: float = _feature(-0.07, 0, 0.07)
    rest_roll_rad: float = _feature(-0.07, 0, 0.07)
    rest_gaze_up: float = _feature(-0.2, 0, 0.2)
    # Eyes and breath
    blink_interval: float = _feature(0.4, 1, 2)
    blink_slowness: float = _feature(0.8, 1, 2)
    blink_double_share: float = _feature(0, 0, 0.5)
    glance_interval: float = _feature(0.4, 1, 2)
    glance_size: float = _feature(0.2, 1, 2.5)
    look_away_share: float = _feature(0, 0.2, 0.5)
    look_away_size: float = _feature(0.4, 1, 1.8)
    head_follows_gaze_rad: float = _feature(0, 0, 0.35)
    breath_slowness: float = _feature(0.6, 1, 1.5)
    breath_depth: float = _feature(0, 1, 7)
    # While talking
    sway_yaw: float = _feature(0.2, 1, 2)
    sway_pitch: float = _feature(0.2, 1, 2)
    sway_roll: float = _feature(0.2, 1, 2)
    sway_slowness: float = _feature(0.7, 1, 2)
    talking_smile: float = _feature(0, 0, 0.3)
    beat_interval_s: float = _feature(0.5, 2, 4)
    beat_nod_rad: float = _feature(0, 0, 0.1)
    beat_brows: float = _feature(0, 0, 0.5)
    # The mood's faces, and its temperament
    show_happy: float = _feature(0.5, 1, 1.3)
    show_sad: float = _feature(0.5, 1, 1.3)
    show_angry: float = _feature(0.5, 1, 1.3)
    show_fearful: float = _feature(0.5, 1, 1.3)
    show_disgusted: float = _feature(0.5, 1, 1.3)
    show_surprised: float = _feature(0.5, 1, 1.3)
    mood_sensitivity: float = _feature(0.6, 1, 1.5)
    mood_persistence: float = _feature(0.5, 1, 2)
    mood_slowness: float = _feature(0.75, 1, 2.5)

    @classmethod
    def from_vector(cls, vector: np.ndarray) -> "Style":
        """Return the style whose features lie these shares of the way along their ranges."""
        values = (_LOW + vector * (_HIGH - _LOW)).round(3)
        return cls(**dict(zip(FEATURES, values.tolist(), strict=True)))

    def vector(self) -> np.ndarray:
        return (np.array([getattr(self, name) for name in FEATURES]) - _LOW) / (_HIGH - _LOW)

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_text(tomlkit.dumps(self.model_dump()), encoding="utf-8")


PLAIN = Style()
_RANGES = {name: field.metadata for name, field in Style.model_fields.items() if name != "version"}
FEATURES = tuple(_RANGES)
_LOW, _HIGH = np.array([(at_least.ge, at_most.le) for at_least, at_most in _RANGES.values()]).T
