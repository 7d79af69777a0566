"""Between poses and pulses. Weights are solved once from the templates; a frame then costs a matrix product."""

import numpy as np

from mien.face.channels import INDEX, N_BLENDSHAPES, N_POSE, PARTING, pose_of
from mien.rig.schema import Rig

# Face error counts every channel once and the gap between the lips, which people watch, three times over.
FACE_METRIC = np.column_stack((np.eye(N_POSE), 3 * PARTING))
_JAW, _CLOSE = INDEX["jawOpen"], INDEX["mouthClose"]
_LIPS = slice(INDEX["mouthLowerDownLeft"], INDEX["mouthUpperUpRight"] + 1)
_TIE_STEEPNESS = 4


def _non_negative_weights(templates: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Minimise |wanted - weights @ templates| over weights ≥ 0 by Murty's pivoting, which spares the robot scipy."""
    # A touch of ridge makes servos that do the same job share it, so that they reach their ends together.
    gram = templates @ templates.T + np.diag(1e-5 * np.linalg.norm(templates, axis=1) + 1e-12)
    weights = np.zeros((len(wanted), len(templates)))
    for row, pull in zip(weights, wanted @ templates.T, strict=True):
        used = np.zeros(len(templates), bool)
        while len(wrong := np.flatnonzero(np.where(used, row, gram @ row - pull) < -1e-9)):
            used[wrong[0]] ^= True
            row[:] = 0
            row[used] = np.linalg.solve(gram[np.ix_(used, used)], pull[used])
    return np.maximum(weights, 0)


class Mapping:
    """Each servo is two halves, toward its maximum and toward its minimum, each with a template."""

    def __init__(self, rig: Rig) -> None:
        servos = list(rig.servos.values())
        self.templates = np.array([pose_of(s.at_max) for s in servos] + [pose_of(s.at_min) for s in servos])
        self._rest_us = np.array([servo.rest_us for servo in servos], float)
        self._up_us = np.array([servo.max_us for servo in servos]) - self._rest_us
        self._down_us = self._rest_us - np.array([servo.min_us for servo in servos])
        # How far the lips alone can close over an open jaw. Past that, the jaw itself must shut.
        self._lip_reach = self.templates[:, _CLOSE].sum()

        # The face that a unit of each input stands for: see `_inputs`.
        meanings = np.concatenate((np.eye(N_POSE), -np.eye(N_POSE)[N_BLENDSHAPES:]))
        meanings[_CLOSE, _JAW] = 1
        self.weights = _non_negative_weights(self.templates @ FACE_METRIC, meanings @ FACE_METRIC)
        self._trimmed = self.weights * np.tile([servo.gain for servo in servos], 2)

    def _inputs(self, poses: np.ndarray) -> np.ndarray:
        """Split angles by sign, and the jaw into what parts the lips and what they cover."""
        inputs = np.concatenate((poses[:, :N_POSE], -poses[:, N_BLENDSHAPES:N_POSE]), axis=1)
        jaw, close = poses[:, _JAW], poses[:, _CLOSE]
        inputs[:, _JAW] = gap = jaw - close
        if len(gap) and gap.min() < 0:
            # A shut jaw can shut no further, so what is left of mouthClose draws the parted lips together.
            parted = np.maximum(inputs[:, _LIPS] @ PARTING[_LIPS], 1e-9)
            inputs[:, _LIPS] *= np.clip(1 + gap / parted, 0, 1)[:, None]
        inputs[:, _CLOSE] = np.minimum(np.minimum(jaw, close), self._lip_reach)
        return np.maximum(inputs, 0, out=inputs)

    def pulses_us(self, poses: np.ndarray) -> np.ndarray:
        """Return the pulses, within each servo's range, that come closest to rows that start with a pose."""
        pulls = self._inputs(poses).dot(self._trimmed)
        up, down = pulls[:, : len(self._rest_us)], pulls[:, len(self._rest_us) :]
        # A servo cannot go both ways. The stronger pull is the closer face; near a tie it fades, so as not to jump.
        most = np.minimum(np.maximum(up, down), 1)
        travel = np.minimum(np.maximum(_TIE_STEEPNESS * (up - down), -most), most)
        return self._rest_us + travel * np.where(travel > 0, self._up_us, self._down_us)

    def poses(self, pulses_us: np.ndarray) -> np.ndarray:
        """Return the face that these pulses give. A servo with no pulse counts as at rest."""
        offsets_us = np.where(pulses_us > 0, pulses_us - self._rest_us, 0)
        halves = (offsets_us / np.maximum(self._up_us, 1), -offsets_us / np.maximum(self._down_us, 1))
        return np.maximum(np.concatenate(halves, axis=-1), 0) @ self.templates
