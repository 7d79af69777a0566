"""What a caller lays over the face that speech and mood give: a held pose, a gaze, a recorded track.

Each is called with rows of `TRACK`, and changes them in place.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from mien.audio import FRAME_HZ, FRAME_S
from mien.errors import MienError
from mien.face.channels import INDEX, N_BLENDSHAPES, N_POSE, NECK, POSE, pose_of
from mien.outputs.livelink import EYE_RAD
from mien.tracks import Track

_EASE_FRAMES = 8
_MAX_ANGLE_RAD = 1.6
_NECK_SHARE = 0.6  # of a look; the eyes do the rest
_GAZE = ("eyeLookIn", "eyeLookOut", "eyeLookUp", "eyeLookDown")


def _clipped(poses: np.ndarray, places: Sequence[int]) -> np.ndarray:
    is_angle = np.array(places) >= N_BLENDSHAPES
    return poses.clip(np.where(is_angle, -_MAX_ANGLE_RAD, 0), np.where(is_angle, _MAX_ANGLE_RAD, 1))


class Hold:
    """Holds some channels, each row being `kept * row + added`."""

    def __init__(self) -> None:
        self._free = np.array([np.ones(N_POSE), np.zeros(N_POSE)])
        self._now = self._wanted = self._free
        self._easing_frames, self._held_frames = 0, math.inf

    def move(self, kept: np.ndarray, added: np.ndarray, seconds: float | None) -> None:
        if seconds is not None and not seconds > 0:
            raise MienError(f"seconds must be more than 0, not {seconds}")
        self._wanted, self._easing_frames = np.array([kept, added]), _EASE_FRAMES
        self._held_frames = math.inf if seconds is None else seconds * FRAME_HZ

    def release(self) -> None:
        self.move(self._free[0], self._free[1], None)

    def pose(self, weights: Mapping[str, float], seconds: float | None) -> None:
        for name, weight in weights.items():
            if name not in POSE and name + "Left" not in POSE:
                raise MienError(f"no channel is called {name!r}")
            lowest, highest = (-_MAX_ANGLE_RAD, _MAX_ANGLE_RAD) if name in NECK else (0, 1)
            if not lowest <= weight <= highest:
                raise MienError(f"{name} runs from {lowest} to {highest}, not {weight}")
        self.move(1 - pose_of(dict.fromkeys(weights, 1)), pose_of(weights), seconds)

    def look(self, yaw_rad: float, pitch_rad: float, seconds: float | None) -> None:
        if not (abs(yaw_rad) <= _MAX_ANGLE_RAD and abs(pitch_rad) <= _MAX_ANGLE_RAD):
            raise MienError(f"the angles of a look are in radians, from -{_MAX_ANGLE_RAD} to {_MAX_ANGLE_RAD}")
        left, down = (angle_rad * (1 - _NECK_SHARE) / EYE_RAD for angle_rad in (yaw_rad, pitch_rad))
        eyes = {"eyeLookOutLeft": left, "eyeLookInRight": left, "eyeLookInLeft": -left, "eyeLookOutRight": -left}
        added = pose_of(eyes | {"eyeLookDown": down, "eyeLookUp": -down}).clip(0, 1)
        added += _NECK_SHARE * pose_of({"headYaw": yaw_rad, "headPitch": pitch_rad})
        self.move(1 - pose_of(dict.fromkeys(_GAZE, 1)), added, seconds)  # the neck still sways with speech

    def __call__(self, track: np.ndarray) -> None:
        for row in track:
            if self._easing_frames:
                self._now = self._now + (self._wanted - self._now) / self._easing_frames
                self._easing_frames -= 1
                if not self._easing_frames and np.array_equal(self._wanted, self._free):
                    self._now = self._free
            if self._now is self._free:
                return
            row[:N_POSE] = row[:N_POSE] * self._now[0] + self._now[1]
            self._held_frames -= 1
            if self._held_frames <= 0:
                self.release()


class Playback:
    """Plays a track from its time zero. Channels that it lacks keep their idle life."""

    def __init__(self, track: Track) -> None:
        self._places = [INDEX[name] for name in track.channels if name in POSE]
        self._time_s = track.time_s
        self._poses = _clipped(np.column_stack([track.channels[POSE[k]] for k in self._places]), self._places)
        self._rows = np.arange(len(track.time_s), dtype=float)
        self.n_frames = max(round(track.time_s[-1] / FRAME_S), 0) + 1
        self._played = 0

    def __call__(self, track: np.ndarray) -> None:
        track = track[: max(self.n_frames - self._played, 0)]
        part, row = np.modf(np.interp((self._played + np.arange(len(track))) * FRAME_S, self._time_s, self._rows))
        before, after = (self._poses.take(row.astype(int) + k, axis=0, mode="clip") for k in (0, 1))
        track[:, self._places] = before + (after - before) * part[:, None]
        self._played += len(track)
