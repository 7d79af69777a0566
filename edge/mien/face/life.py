"""What a living face does unasked: it blinks, glances about, breathes, and moves its head as it talks."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from mien.audio import FRAME_HZ
from mien.face.channels import N_BLENDSHAPES, N_POSE, pose_of
from mien.face.style import PLAIN, Style
from mien.smoothing import MovingAverage

_BLOCK_FRAMES = 100  # made ahead of time, so that a frame costs only a slice
_BLINK = np.array([0.35, 0.8, 1, 1, 0.85, 0.6, 0.35, 0.18, 0.07])  # shuts fast, opens slowly
_BREATH_S = 4.2
_BEAT_S = 0.5
# The plain style's sway while talking: the spread of yaw, pitch and roll, and the range of one movement's length.
SWAY_RAD = np.array([0.035, 0.052, 0.027])
SWAY_S = (0.16, 0.44)

_BLINKING = pose_of({"eyeBlink": 1})
_BREATHING = pose_of({"headPitch": -0.008, "noseSneer": 0.02})
_TURNING = np.array([pose_of({"headYaw": 1}), pose_of({"headPitch": -0.5})])
# Rows: to the head's left, up, to its right, down.
_LOOKING = np.array(
    [
        pose_of({"eyeLookOutLeft": 1, "eyeLookInRight": 1}),
        pose_of({"eyeLookUp": 1}),
        pose_of({"eyeLookInLeft": 1, "eyeLookOutRight": 1}),
        pose_of({"eyeLookDown": 1}),
    ]
)


def _frames(seconds: float) -> int:
    return max(round(seconds * FRAME_HZ), 1)


def _eased(start: np.ndarray, end: np.ndarray, n_frames: int) -> np.ndarray:
    return start + np.outer(0.5 - 0.5 * np.cos(np.pi * np.arange(1, n_frames + 1) / n_frames), end - start)


def _swell(n_frames: int) -> np.ndarray:
    return np.sin(np.pi * np.arange(n_frames) / n_frames) ** 2


def _blinks(rng: Generator, style: Style) -> Iterator[np.ndarray]:
    moments = np.linspace(0, len(_BLINK) - 1, round(len(_BLINK) * style.blink_slowness))
    blink = np.interp(moments, np.arange(len(_BLINK)), _BLINK)
    while True:
        wait_s = (0.4 + rng.gamma(2, 1.5)) * style.blink_interval
        twice = style.blink_double_share > 0 and rng.random() < style.blink_double_share
        yield np.outer(np.r_[np.zeros(_frames(wait_s)), np.tile(blink, 1 + twice)], _BLINKING)


def _glances(rng: Generator, style: Style) -> Iterator[np.ndarray]:
    """Small jumps about the listener's face, and now and then a look away. The head may follow, more slowly."""
    gaze = before = np.zeros(2)
    small, large = np.multiply((0.06, 0.04), style.glance_size), np.multiply((0.3, 0.15), style.look_away_size)
    while True:
        target = rng.normal(0, large if rng.random() < style.look_away_share else small).clip(-0.6, 0.6)
        n_frames = _frames(rng.uniform(0.5, 2.2) * style.glance_interval)
        path = np.r_[np.tile(gaze, (n_frames, 1)), _eased(gaze, target, 3)]
        poses = np.maximum(np.c_[path, -path], 0) @ _LOOKING
        if style.head_follows_gaze_rad:
            poses += _eased(before, gaze, len(path)) @ _TURNING * style.head_follows_gaze_rad
        before, gaze = gaze, target
        yield poses


def _either(amount: float, above_zero: str, below_zero: str) -> np.ndarray:
    return pose_of({above_zero if amount > 0 else below_zero: abs(amount)})


def _resting_face(style: Style) -> np.ndarray:
    return (
        pose_of({"browOuterUp": style.rest_outer_brows, "eyeSquint": style.rest_squint})
        + pose_of(
            {"cheekSquint": style.rest_cheeks, "headPitch": style.rest_pitch_rad, "headRoll": style.rest_roll_rad}
        )
        + _either(style.rest_smile, "mouthSmile", "mouthFrown")
        + _either(style.rest_smirk, "mouthSmileLeft", "mouthSmileRight")
        + _either(style.rest_inner_brows, "browInnerUp", "browDown")
        + _either(style.rest_cocked_brow, "browOuterUpLeft", "browOuterUpRight")
        + _either(style.rest_eyes_wide, "eyeWide", "eyeBlink")
        + _either(style.rest_gaze_up, "eyeLookUp", "eyeLookDown")
    )


def _breaths(rng: Generator, style: Style) -> Iterator[np.ndarray]:
    """They ride on the resting face, which so costs a frame nothing."""
    resting = _resting_face(style)
    while True:
        n_frames = _frames(_BREATH_S * style.breath_slowness * rng.uniform(0.85, 1.15))
        yield resting + np.outer(_swell(n_frames), _BREATHING * style.breath_depth)


def _sways(rng: Generator, style: Style) -> Iterator[np.ndarray]:
    angles, sizes_rad = np.zeros(3), SWAY_RAD * (style.sway_yaw, style.sway_pitch, style.sway_roll)
    smile = pose_of({"mouthSmile": style.talking_smile})
    while True:
        target = 0.5 * angles + 0.87 * sizes_rad * rng.normal(size=3).clip(-2, 2)
        poses = np.tile(smile, (_frames(rng.uniform(*SWAY_S) * style.sway_slowness), 1))
        poses[:, N_BLENDSHAPES:] = _eased(angles, target, len(poses))
        angles = target
        yield poses


def _beats(rng: Generator, style: Style) -> Iterator[np.ndarray]:
    """A nod and a lift of the brows, as on a stressed word."""
    brows = style.beat_brows
    beat = pose_of({"headPitch": style.beat_nod_rad, "browInnerUp": 0.6 * brows, "browOuterUp": brows})
    while True:
        wait = np.zeros(_frames(style.beat_interval_s * rng.uniform(0.5, 1.5)))
        yield np.outer(np.r_[wait, _swell(_frames(_BEAT_S))], beat)


class _Tape:
    """Reads any number of frames from the sum of some endless movements."""

    def __init__(self, seed: int, style: Style, *movements: Callable[[Generator, Style], Iterator[np.ndarray]]) -> None:
        rngs = np.random.default_rng(seed).spawn(len(movements))
        self._movements = [movement(rng, style) for movement, rng in zip(movements, rngs, strict=True)]
        self._unread = [np.zeros((0, N_POSE)) for _ in movements]
        self._ready = np.zeros((0, N_POSE))

    def read(self, n_frames: int) -> np.ndarray:
        if len(self._ready) < n_frames:
            block = np.zeros((max(n_frames, _BLOCK_FRAMES), N_POSE))
            for k, movement in enumerate(self._movements):
                pieces = [self._unread[k]]
                missing = len(block) - len(pieces[0])
                while missing > 0:
                    pieces.append(next(movement))
                    missing -= len(pieces[-1])
                part, self._unread[k] = np.split(np.concatenate(pieces), [len(block)])
                block += part
            self._ready = np.concatenate((self._ready, block))
        frames, self._ready = self._ready[:n_frames], self._ready[n_frames:]
        return frames


class Life:
    def __init__(self, seed: int, style: Style = PLAIN) -> None:
        self._idle = _Tape(2 * seed, style, _blinks, _glances, _breaths)
        # Sound tells when a head moves but hardly which way, so the way is drawn by chance.
        beats = [_beats] if style.beat_nod_rad or style.beat_brows else []
        self._talking = _Tape(2 * seed + 1, style, _sways, *beats)
        self._talkativeness = MovingAverage(30, np.zeros(1))
        self._blinking, self._resting = _Tape(2 * seed, style, _blinks), _resting_face(style)

    def still(self, n_frames: int) -> np.ndarray:
        """As `step`, for a head that only blinks, since a microphone hears its servos."""
        return self._blinking.read(n_frames) + self._resting

    def step(self, speech: np.ndarray) -> np.ndarray:
        """Return what to add to the poses of frames with this column of speech probabilities."""
        return self._idle.read(len(speech)) + self._talking.read(len(speech)) * self._talkativeness.step(speech)
