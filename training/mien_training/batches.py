"""Random, augmented stretches of a corpus with the teacher's targets."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mien.audio import FRAME_SAMPLES, RATE_HZ
from mien.face.channels import EMOTIONS
from mien.face.features import Features
from mien_training.augment import Augmenter, unit_level
from mien_training.config import Stage
from mien_training.corpus import Clip
from mien_training.sounds import SOUNDS
from mien_training.speech2head import LOOKAHEAD_FRAMES
from mien_training.store import Store
from mien_training.teacher.targets import SPEAKING, silent_targets

SOUNDS_CORPUS = "sounds"  # the share of `sounds.py`, which needs no files
_BANK_SIZE = 400
_LEAD_FRAMES = 25  # made and thrown away: reverberation wraps round into them
_UNLABELLED_WEIGHT = 0.3
_OTHER_SPEED_SPREAD = 0.5


class Batch(NamedTuple):
    features: Tensor
    targets: Tensor
    emotion: Tensor
    emotion_weight: Tensor


def _stretch(array: np.ndarray, first: int, out: np.ndarray) -> np.ndarray:
    """Copy `array[first : first + len(out)]` over `out`, which stays as it is beyond the array's ends."""
    start, stop = max(first, 0), min(first + len(out), len(array))
    if start < stop:
        out[start - first : stop - first] = array[start:stop]
    return out


def _emotion_targets(clip: Clip | None, speaking: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The clip's emotion from its first word until a second after its last, and neutral otherwise."""
    heard = np.cumsum(speaking > 0.5)
    recent = heard - np.r_[np.zeros(50), heard][: len(heard)] > 0
    if clip is None or clip.emotion not in EMOTIONS:
        return np.zeros(len(speaking), int), np.full(len(speaking), _UNLABELLED_WEIGHT, np.float32)
    # The first syllable tells little.
    weight = np.where(recent, np.minimum(heard / 30, 1) * np.maximum(speaking, 0.2), _UNLABELLED_WEIGHT / 2)
    return recent * EMOTIONS.index(clip.emotion), weight.astype(np.float32)


class Batches:
    def __init__(self, clips: Sequence[Clip], audio: Store, targets: Store, stage: Stage, seed: Sequence[int]) -> None:
        self._audio, self._targets, self._stage = audio, targets, stage
        self._rng = rng = np.random.default_rng(seed)
        self._clips, self._chances = _chances(clips, stage.shares)
        self._n = n = (stage.frames + _LEAD_FRAMES) * FRAME_SAMPLES
        size = min(_BANK_SIZE, max(stage.steps, len(SOUNDS)))  # a short run would not use more
        self._sounds = [unit_level(SOUNDS[k % len(SOUNDS)](n, rng)) for k in range(size)]
        noises = [clip for clip in clips if not clip.is_speech]
        picked = rng.permutation(len(noises))[: size // 2]
        self._backgrounds = self._sounds + [unit_level(np.resize(audio[noises[k]], n).astype(float)) for k in picked]
        self._augment = Augmenter(n, rng, lambda: self._pick(self._backgrounds))

    def _pick(self, bank: Sequence[np.ndarray]) -> np.ndarray:
        return np.roll(bank[int(self._rng.integers(len(bank)))], self._rng.integers(self._n))

    def _example(self, clip: Clip | None) -> tuple[np.ndarray, ...]:
        rng, stage = self._rng, self._stage
        # There are few recordings of other sounds, and no need to keep them natural.
        is_other = clip is not None and not clip.is_speech
        length = self._augment.source_length(_OTHER_SPEED_SPREAD if is_other else stage.speed_spread)
        targets = silent_targets(stage.frames)
        if clip is None:
            samples = np.resize(self._pick(self._sounds), length)
            samples[: rng.integers(length) if rng.random() < 0.3 else 0] = 0
        else:
            audio = self._audio[clip][:: -1 if is_other and rng.random() < 0.3 else 1]
            lead, slack = _LEAD_FRAMES * FRAME_SAMPLES, RATE_HZ // 4
            spare = len(audio) - (length - lead)
            first = int(rng.integers(min(spare, 0) - slack, max(spare, 0) + slack)) - lead
            samples = _stretch(audio, first, np.zeros(length, np.float32))
            if clip.is_speech:
                first += round(rng.uniform(-1, 1) * stage.shift_s * RATE_HZ * (rng.random() < 0.5))
                depicted = np.arange(stage.frames) + _LEAD_FRAMES + 1 - LOOKAHEAD_FRAMES
                places = first / FRAME_SAMPLES + depicted * length / self._n
                low = int(np.floor(places[0]))
                rows = _stretch(self._targets[clip], low, silent_targets(int(places[-1] - low) + 2))
                below, part = np.divmod(places - low, 1)
                part = part[:, None].astype(np.float32)
                targets = rows[below.astype(int)] * (1 - part) + rows[below.astype(int) + 1] * part
        heard = self._augment(samples, stage.harshness)[_LEAD_FRAMES * FRAME_SAMPLES :]
        return Features().step(heard), targets, *_emotion_targets(clip, targets[:, SPEAKING])

    def __call__(self, device: torch.device) -> Batch:
        drawn = self._rng.choice(len(self._clips), self._stage.batch, p=self._chances)
        columns = zip(*(self._example(self._clips[k]) for k in drawn), strict=True)
        return Batch(*(torch.from_numpy(np.stack(column)).to(device) for column in columns))


def _chances(clips: Sequence[Clip], shares: Mapping[str, float]) -> tuple[list[Clip | None], np.ndarray]:
    """Each corpus gets its share, spread over its clips by length. `None` stands for a synthetic sound."""
    seconds: dict[str, float] = {}
    for clip in clips:
        seconds[clip.corpus] = seconds.get(clip.corpus, 0) + clip.seconds
    weights = [shares.get(clip.corpus, shares["other"]) * clip.seconds / seconds[clip.corpus] for clip in clips]
    chances = np.array([*weights, shares.get(SOUNDS_CORPUS, 0)])
    return [*clips, None], chances / chances.sum()
