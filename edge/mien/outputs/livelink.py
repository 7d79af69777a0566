"""Live Link Face: its 61 curves, its CSV and its UDP packets."""

import struct
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from mien.audio import FRAME_HZ
from mien.face.channels import BLENDSHAPES, INDEX, N_POSE, NECK, pose_of
from mien.files import replacing

PORT = 11111
SUBJECT = "Mien"
TIMECODE_HZ = 60
# The app's yaw is positive to the head's right, and its pitch upward.
NECK_SIGNS = dict(zip(NECK, (-1.0, -1.0, 1.0), strict=True))
EYE_RAD = 0.6  # how far an eye has turned at an eyeLook weight of 1
_EYE_STEMS = ("eyeBlink", "eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeLookUp", "eyeSquint", "eyeWide")


def _curves() -> dict[str, np.ndarray]:
    """Return what each curve takes from a pose, in the order of the packets."""
    eyes = [stem + side for side in ("Left", "Right") for stem in _EYE_STEMS]
    curves = {
        name[0].upper() + name[1:]: NECK_SIGNS.get(name, 1.0) * np.eye(N_POSE)[INDEX[name]]
        for name in (*eyes, *BLENDSHAPES[len(eyes) :], *NECK)
    }
    for side, inward_rad in (("Left", EYE_RAD), ("Right", -EYE_RAD)):
        curves[f"{side}EyeYaw"] = inward_rad * pose_of({f"eyeLookIn{side}": 1, f"eyeLookOut{side}": -1})
        curves[f"{side}EyePitch"] = EYE_RAD * pose_of({f"eyeLookUp{side}": 1, f"eyeLookDown{side}": -1})
        curves[f"{side}EyeRoll"] = np.zeros(N_POSE)
    return curves


_CURVES = _curves()
_SWAPPED_IN_CSV = {"JawLeft": "JawRight", "JawRight": "JawLeft", "MouthLeft": "MouthRight", "MouthRight": "MouthLeft"}
_COLUMNS = [_SWAPPED_IN_CSV.get(name, name) for name in _CURVES]
_TO_PACKET = np.array(list(_CURVES.values())).T
_TO_CSV = np.array([_CURVES[name] for name in _COLUMNS]).T
_ROW = f"%02d:%02d:%02d:%02d.000,{len(_COLUMNS)}" + ",%.4f" * len(_COLUMNS) + "\n"
_HEADER = b"\x06" + b"".join(
    struct.pack(">i", len(text)) + text.encode()
    for text in (str(uuid.uuid5(uuid.NAMESPACE_OID, SUBJECT)).upper(), SUBJECT)
)


def packets(time_s: float, pose: np.ndarray) -> list[bytes]:
    """Return the datagrams of one frame."""
    frame, part = divmod(time_s * TIMECODE_HZ % 2**31, 1)
    clock = struct.pack(">ifiiB", int(frame), part, TIMECODE_HZ, 1, len(_CURVES))
    return [_HEADER + clock + (pose[:N_POSE] @ _TO_PACKET).astype(">f4").tobytes()]


def _at_timecode_rate(blocks: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield frame numbers and their poses. Importers take a row for a frame of the app's 60 a second."""
    before, read, written = np.zeros((0, N_POSE)), 0, 0
    for block in filter(len, blocks):
        poses = np.concatenate((before, block[:, :N_POSE]))
        read += len(block)
        frames = np.arange(written, (read - 1) * TIMECODE_HZ // FRAME_HZ + 1)
        row, part = np.divmod(frames * FRAME_HZ - (read - len(poses)) * TIMECODE_HZ, TIMECODE_HZ)
        step = poses[np.minimum(row + 1, len(poses) - 1)] - poses[row]
        yield frames, poses[row] + step * part[:, None] / TIMECODE_HZ
        before, written = poses[-1:], written + len(frames)


def write_take(path: Path, blocks: Iterable[np.ndarray]) -> None:
    """Save rows of `TRACK` as the app saves a take."""
    with replacing(path) as scratch, scratch.open("w", encoding="ascii", newline="") as file:
        file.write(",".join(("Timecode", "BlendshapeCount", *_COLUMNS)) + "\n")
        for frames, poses in _at_timecode_rate(blocks):
            seconds, frame = np.divmod(frames, TIMECODE_HZ)
            curves = (poses @ _TO_CSV).round(4) + 0.0  # adding zero turns -0.0 into 0.0
            rows = np.column_stack((seconds // 3600, seconds // 60 % 60, seconds % 60, frame, curves))
            file.write(_ROW * len(rows) % tuple(rows.ravel().tolist()))
