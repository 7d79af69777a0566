"""The names and order of everything in a pose and in a track."""

from collections.abc import Mapping

import numpy as np


def _sides(*stems: str) -> tuple[str, ...]:
    return tuple(stem + side for stem in stems for side in ("Left", "Right"))


BLENDSHAPES = (
    *_sides("eyeBlink", "eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeLookUp", "eyeSquint", "eyeWide"),
    *("jawForward", "jawLeft", "jawRight", "jawOpen"),
    *("mouthClose", "mouthFunnel", "mouthPucker", "mouthLeft", "mouthRight"),
    *_sides("mouthSmile", "mouthFrown", "mouthDimple", "mouthStretch"),
    *("mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper"),
    *_sides("mouthPress", "mouthLowerDown", "mouthUpperUp", "browDown"),
    "browInnerUp",
    *_sides("browOuterUp"),
    "cheekPuff",
    *_sides("cheekSquint", "noseSneer"),
    "tongueOut",
)
# Radians. Positive yaw turns to the head's own left, pitch looks down, roll tilts to its own right.
NECK = ("headYaw", "headPitch", "headRoll")
POSE = (*BLENDSHAPES, *NECK)
EMOTIONS = ("neutral", "calm", "happy", "sad", "angry", "fearful", "disgusted", "surprised")
TRACK = (*POSE, "speech", *(f"emotion_{name}" for name in EMOTIONS))

INDEX = {name: k for k, name in enumerate(TRACK)}
N_BLENDSHAPES = len(BLENDSHAPES)
N_POSE = len(POSE)
SPEECH = INDEX["speech"]
HEARD = slice(SPEECH + 1, len(TRACK))


def columns(*names: str) -> list[int]:
    """Return the columns of these pose channels. A name without its Left or Right means both."""
    return [INDEX[side] for name in names for side in ((name,) if name in INDEX else _sides(name))]


def pose_of(weights: Mapping[str, float]) -> np.ndarray:
    """Return the pose that has these channels set and the others at zero."""
    pose = np.zeros(N_POSE)
    for name, weight in weights.items():
        pose[columns(name)] = weight
    return pose


# How far each channel parts the lips.
PARTING = pose_of({"jawOpen": 1, "mouthClose": -1, "mouthLowerDown": 0.25, "mouthUpperUp": 0.25})


def opening(poses: np.ndarray) -> np.ndarray:
    """Return the gap between the lips, for rows that start with a pose. Speech peaks near 0.4."""
    return np.maximum(poses[..., :N_POSE].dot(PARTING), 0)
