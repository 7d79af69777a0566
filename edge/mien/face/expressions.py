"""A face for each emotion, authored from its FACS action units, and how it combines with speech."""

import numpy as np

from mien.face.channels import PARTING, opening, pose_of
from mien.face.style import Style
from mien.mood.emotions import SHOWN

_FACES: dict[str, dict[str, float]] = {
    "neutral": {},
    "calm": {"mouthSmile": 0.25, "eyeBlink": 0.2, "eyeSquint": 0.1},
    # AU 6 + 12
    "happy": {"mouthSmile": 0.9, "mouthDimple": 0.35, "cheekSquint": 0.6, "eyeSquint": 0.4, "browOuterUp": 0.2},
    # AU 1 + 4 + 15
    "sad": {"browInnerUp": 0.9, "browDown": 0.1, "mouthFrown": 0.85, "eyeBlink": 0.3, "headPitch": 0.14},
    # AU 4 + 5 + 7 + 23
    "angry": {
        "browDown": 1.0,
        "eyeSquint": 0.55,
        "eyeWide": 0.25,
        "mouthPress": 0.4,
        "mouthFrown": 0.35,
        "headPitch": 0.06,
    },
    # AU 1 + 2 + 4 + 5 + 20 + 26
    "fearful": {
        "browInnerUp": 1.0,
        "browOuterUp": 0.25,
        "browDown": 0.1,
        "eyeWide": 0.9,
        "mouthStretch": 0.7,
        "mouthFrown": 0.35,
        "jawOpen": 0.08,
        "headPitch": -0.05,
    },
    # AU 9 + 10 + 15
    "disgusted": {
        "noseSneer": 0.9,
        "cheekSquint": 0.6,
        "browDown": 0.6,
        "eyeSquint": 0.8,
        "eyeBlink": 0.15,
        "mouthUpperUp": 0.3,
        "mouthFrownLeft": 0.8,
        "mouthFrownRight": 0.3,
        "headYaw": -0.15,
        "headPitch": -0.06,
    },
    # AU 1 + 2 + 5 + 26
    "surprised": {
        "browInnerUp": 0.8,
        "browOuterUp": 1.0,
        "eyeWide": 1.0,
        "mouthFunnel": 0.3,
        "jawOpen": 0.15,
        "headPitch": -0.08,
    },
    # AU 1 + 2 + 5, lightly, with the head on one side
    "interest": {"browInnerUp": 0.25, "browOuterUp": 0.65, "eyeWide": 0.55, "mouthSmile": 0.15, "headRoll": 0.14},
}
FACES = np.array([pose_of(_FACES[name]) for name in SHOWN])
_PARTS_LIPS = PARTING != 0
_WIDE = 0.3
_SPEECH_CHANNELS = {
    "speech_jaw": ("jawOpen", "mouthClose"),
    "speech_lower_lip": ("mouthLowerDown",),
    "speech_upper_lip": ("mouthUpperUp",),
    "speech_rounding": ("mouthPucker", "mouthFunnel"),
    "speech_stretch": ("mouthStretch",),
    "speech_lip_roll": ("mouthRollLower", "mouthRollUpper"),
    "speech_corners": ("mouthSmile", "mouthFrown", "mouthDimple"),
    "speech_upper_face": ("browDown", "browInnerUp", "browOuterUp", "eyeSquint", "eyeWide", "cheekSquint", "noseSneer"),
}


class Expression:
    def __init__(self, style: Style) -> None:
        self._faces = FACES * np.array([[getattr(style, f"show_{name}", 1)] for name in SHOWN])
        excess = pose_of({name: getattr(style, key) - 1 for key, names in _SPEECH_CHANNELS.items() for name in names})
        self._excess = excess if excess.any() else None

    def step(self, shown: np.ndarray, speech_poses: np.ndarray) -> np.ndarray:
        """Return what emotions and style add to the poses. They widen an open mouth, and never part closed lips."""
        faces = shown.dot(self._faces)
        if self._excess is not None:
            faces += speech_poses * self._excess
        parted = np.minimum(opening(speech_poses) / _WIDE, 1)
        return np.where(_PARTS_LIPS, faces * parted[:, None], faces)
