"""The VMC protocol: OSC bundles for VTuber programs and Blender."""

import math

import numpy as np
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import OscMessageBuilder

from mien.face.channels import BLENDSHAPES, N_BLENDSHAPES, N_POSE, PARTING, pose_of

PORT = 39539
_NECK_M = 0.08  # a usual length: a receiver that applies positions would sink a head at zero into its neck
_MESSAGES_PER_BUNDLE = 22  # keeps a datagram under 1,280 bytes, which no network splits
# Every VRM avatar has these presets; only "perfect sync" ones have ARKit's shapes, under capitalised names.
_PRESETS = {
    "A": 2 * PARTING,
    "U": pose_of({"mouthPucker": 1}),
    "O": pose_of({"mouthFunnel": 1}),
    "I": pose_of({"mouthStretch": 0.5}),
    "Blink_L": pose_of({"eyeBlinkLeft": 1}),
    "Blink_R": pose_of({"eyeBlinkRight": 1}),
    "Fun": pose_of({"mouthSmile": 0.5}),
    "Sorrow": pose_of({"mouthFrown": 0.5}),
    "Angry": pose_of({"browDown": 0.5}),
}
_ARKIT = {name[0].upper() + name[1:]: row for name, row in zip(BLENDSHAPES, np.eye(N_POSE), strict=False)}


def _message(address: str, *arguments: str | float) -> OscMessage:
    builder = OscMessageBuilder(f"/VMC/Ext/{address}")
    for argument in arguments:
        builder.add_arg(argument)
    return builder.build()


def _head_rotation(yaw_rad: float, pitch_rad: float, roll_rad: float) -> tuple[float, float, float, float]:
    """Return Unity's quaternion x, y, z, w. Its axes are left-handed: x to the avatar's right, y up, z ahead."""
    (cx, sx), (cy, sy), (cz, sz) = ((math.cos(a / 2), math.sin(a / 2)) for a in (pitch_rad, -yaw_rad, -roll_rad))
    return (
        cy * sx * cz + sy * cx * sz,
        sy * cx * cz - cy * sx * sz,
        cy * cx * sz - sy * sx * cz,
        cy * cx * cz + sy * sx * sz,
    )


class Packets:
    """Makes the datagrams of a frame. They are built once and their numbers overwritten, which is far quicker."""

    def __init__(self, presets: bool = False) -> None:
        shapes = _PRESETS if presets else _ARKIT
        self._to_weights = np.array(list(shapes.values())).T
        # Each message, with how many of its last words change.
        messages = [
            (_message("OK", 1), 0),
            (_message("T", 0.0), 1),
            (_message("Bone/Pos", "Head", 0.0, _NECK_M, 0.0, *[0.0] * 4), 4),
            *((_message("Blend/Val", name, 0.0), 1) for name in shapes),
            (_message("Blend/Apply"), 0),
        ]
        self._bytes, self._spans, places = bytearray(), [], []
        for first in range(0, len(messages), _MESSAGES_PER_BUNDLE):
            bundle = OscBundleBuilder(IMMEDIATELY)
            for message, n_numbers in messages[first : first + _MESSAGES_PER_BUNDLE]:
                bundle.add_content(message)
                end = (len(self._bytes) + bundle.build().size) // 4
                places += list(range(end - n_numbers, end))
            self._spans.append(slice(len(self._bytes), 4 * end))
            self._bytes += bundle.build().dgram
        self._words, self._places = np.frombuffer(self._bytes, ">f4"), np.array(places)

    def __call__(self, time_s: float, pose: np.ndarray) -> list[bytes]:
        weights = (pose[:N_POSE] @ self._to_weights).clip(0, 1)
        rotation = _head_rotation(*pose[N_BLENDSHAPES:N_POSE].tolist())
        self._words[self._places] = np.concatenate(((time_s, *rotation), weights))
        return [bytes(self._bytes[span]) for span in self._spans]
