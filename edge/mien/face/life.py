"""What a living face does unasked: it blinks, glances about, breathes, and moves its head as it talks."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator

from mien.audio import FRAME_HZ
from mien.face.channels import N_BLENDSHAPES, N_POSE, pose_of
from mien.smoothing import MovingAverage

_BLOCK_FRAMES = 250  # made ahead of time, so that a frame costs only a slice
_BLINK = np.array([0.35, 0.8, 1, 1, 0.85, 0.6, 0.35, 0.18, 0.07])  # shuts fast, opens slowly
_BREATH_S = 4.2
_SWAY_RAD = np.array([0.034, 0.05, 0.026])
_SWAY_S = (0.3, 0.9)

_BLINKING = pose_of({"eyeBlink": 1})
_BREATHING = pose_of({"headPitch": -0.008, "noseSneer": 0.02})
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


def _blinks(rng: Generator) -> Iterator[np.ndarray]:
    while True:
        yield np.outer(np.r_[np.zeros(_frames(0.4 + rng.gamma(2, 1.5))), _BLINK], _BLINKING)


def _glances(rng: Generator) -> Iterator[np.ndarray]:
    """Small jumps about the listener's face, and now and then a look away."""
    gaze = np.zeros(2)
    while True:
        away = rng.random() < 0.2
        target = (rng.normal(0, (0.3, 0.15) if away else (0.06, 0.04))).clip(-0.6, 0.6)
        path = np.r_[np.tile(gaze, (_frames(rng.uniform(0.5, 2.2)), 1)), _eased(gaze, target, 3)]
        gaze = target
        yield np.maximum(np.c_[path, -path], 0) @ _LOOKING


def _breaths(rng: Generator) -> Iterator[np.ndarray]:
    while True:
        n_frames = _frames(_BREATH_S * rng.uniform(0.85, 1.15))
        yield np.outer(np.sin(np.pi * np.arange(n_frames) / n_frames) ** 2, _BREATHING)


def _sways(rng: Generator) -> Iterator[np.ndarray]:
    angles = np.zeros(3)
    while True:
        target = 0.5 * angles + 0.87 * _SWAY_RAD * rng.normal(size=3).clip(-2, 2)
        yield np.pad(_eased(angles, target, _frames(rng.uniform(*_SWAY_S))), ((0, 0), (N_BLENDSHAPES, 0)))
        angles = target


class _Tape:
    """Reads any number of frames from the sum of some endless movements."""

    def __init__(self, seed: int, *movements: Callable[[Generator], Iterator[np.ndarray]]) -> None:
        rngs = np.random.default_rng(seed).spawn(len(movements))
        self._movements = [movement(rng) for movement, rng in zip(movements, rngs, strict=True)]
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
    def __init__(self, seed: int) -> None:
        self._idle = _Tape(2 * seed, _blinks, _glances, _breaths)
        # Sound tells when a head moves but hardly which way, so the way is drawn by chance.
        self._talking = _Tape(2 * seed + 1, _sways)
        self._talkativeness = MovingAverage(30, np.zeros(1))

    def step(self, speech: np.ndarray) -> np.ndarray:
        """Return what to add to the poses of frames with this column of speech probabilities."""
        return self._idle.read(len(speech)) + self._talking.read(len(speech)) * self._talkativeness.step(speech)
