"""From the teacher's phones and lip gap to the face that the student must learn."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, minimum_filter1d

from mien.face.channels import N_POSE, NECK, columns, pose_of
from mien_training.teacher.measures import NECK_UNIT_RAD
from mien_training.teacher.phones import PHONES, SHAPES, phone_columns

# A target row is a pose, then these.
SPEAKING = N_POSE
SEALED = N_POSE + 1
PHONE = slice(N_POSE + 2, N_POSE + 2 + len(PHONES))

_REACH = 0.54  # the opening at a speaker's wide lip gap
_OPEN_POSE = pose_of({"jawOpen": 0.75, "mouthLowerDown": 0.3, "mouthUpperUp": 0.2})
# Authored from phonetics: face trackers read these shapes too weakly to learn them from.
_LIP_SHAPES = {
    "W UW": {"mouthPucker": 0.75, "mouthFunnel": 0.2},
    "OW OY": {"mouthPucker": 0.45, "mouthFunnel": 0.4},
    "AO UH": {"mouthPucker": 0.35, "mouthFunnel": 0.35},
    "SH ZH CH JH": {"mouthPucker": 0.1, "mouthFunnel": 0.25},
    "R ER": {"mouthPucker": 0.15, "mouthFunnel": 0.05},
    "IY": {"mouthStretch": 0.4, "mouthSmile": 0.15},
    "EY IH Y S Z": {"mouthStretch": 0.22, "mouthSmile": 0.06},
    "AE EH AY": {"mouthStretch": 0.15},
    "F V": {"mouthRollLower": 0.7, "mouthShrugUpper": 0.25},
    "P B M": {"mouthPress": 0.4, "mouthRollLower": 0.15, "mouthRollUpper": 0.15},
    "TH DH": {"tongueOut": 0.2},
}
_PHONE_POSES = np.zeros((len(PHONES), N_POSE))
for _names, _weights in _LIP_SHAPES.items():
    _PHONE_POSES[phone_columns(_names)] = pose_of(_weights)


def targets_of(labels: np.ndarray) -> np.ndarray:
    """Turn one clip's `Head.label` into target rows."""
    labels = labels.astype(float)
    phones, (gap, width), neck = labels[:, : len(PHONES)], labels[:, len(PHONES) : -3].T, labels[:, -3:]

    voiced = (phones[:, PHONES.index("SIL")] < 0.5).astype(float)
    # Bridge pauses under 160 ms. The lips start 40 ms before the sound and settle 80 ms after it.
    voiced = minimum_filter1d(maximum_filter1d(voiced, 9), 9)
    speaking = gaussian_filter1d(maximum_filter1d(voiced, 7, origin=1), 1.2)
    sealed = phones[:, phone_columns(SHAPES["closed"])].sum(axis=1)

    # Lips take about 30 ms to change shape.
    pose = gaussian_filter1d(phones @ _PHONE_POSES, 1.3, axis=0)
    pose[:, columns("mouthPucker")] += 0.25 * np.maximum(-width, 0)[:, None]
    parted = _REACH * np.clip(gap, 0, 1.6)
    shut = parted * np.clip(2 * sealed - 0.2, 0, 1)
    pose += np.outer(parted - shut, _OPEN_POSE)
    # Behind sealed lips the jaw stays where it was going.
    pose[:, columns("jawOpen", "mouthClose")] += 0.75 * shut[:, None]
    pose[:, columns(*NECK)] = gaussian_filter1d(neck, 3, axis=0) * NECK_UNIT_RAD
    return np.column_stack((pose * speaking[:, None], speaking, sealed, phones)).astype(np.float16)


def silent_targets(n_frames: int) -> np.ndarray:
    rows = np.zeros((n_frames, PHONE.stop), np.float32)
    rows[:, PHONE.start + PHONES.index("SIL")] = 1
    return rows
