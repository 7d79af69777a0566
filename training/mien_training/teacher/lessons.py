"""The teacher's whole job: from a corpus to targets on disk. Every step resumes where it stopped."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch

from mien.audio import FRAME_HZ
from mien.face.channels import INDEX, NECK, POSE
from mien_training.augment import speech_level
from mien_training.config import Recipe
from mien_training.corpus import Clip
from mien_training.processes import meet, rank
from mien_training.store import Store
from mien_training.teacher.encoder import Encoder
from mien_training.teacher.head import Head, fit_head
from mien_training.teacher.phones import possible_phones
from mien_training.teacher.targets import targets_of
from mien_training.weights import SHIPPED_TEACHER, load_weights, save_weights


def _levelled(clip: Clip) -> np.ndarray:
    """The clip with its loud part at unit level, so that a signal-to-noise ratio means the same for all."""
    samples = clip.samples()
    return (samples / speech_level(samples)).astype(np.float16)


def _fitted_head(clips: Sequence[Clip], encoded: Store, recipe: Recipe, run: Path, device: torch.device) -> Path:
    path = run / "teacher.pt"
    is_fitted = path.exists()
    meet()
    if not is_fitted:
        phones = Store(run / "phones").fill(clips, lambda clip: possible_phones(clip, len(encoded[clip])), "Aligning")
        if rank() == 0:
            save_weights(
                fit_head(clips, encoded, phones, recipe.teacher_steps, recipe.seed, device, recipe.bfloat16), path
            )
        meet()
    return path


def _with_measured(targets: np.ndarray, clip: Clip) -> np.ndarray:
    track = clip.track()
    for name in track.keys() & set(POSE):
        values = np.interp(np.arange(len(targets)) / FRAME_HZ, track["time"], track[name])
        targets[:, INDEX[name]] = values - values.mean() * (name in NECK)  # less the camera's angle
    return targets


def prepare(clips: Sequence[Clip], recipe: Recipe, run: Path, device: torch.device) -> tuple[Store, Store]:
    """Return the audio of all `clips` and the targets of those with speech."""
    speech = [clip for clip in clips if clip.is_speech]
    audio = Store(run / "audio").fill(clips, _levelled, "Decoding")
    encoder = cache(lambda: Encoder(device, recipe.bfloat16))
    encoded = Store(run / "encoded").fill(speech, lambda clip: encoder()(clip.samples()), "Running wav2vec2")

    train = [clip for clip in speech if clip.split == "train"]
    head_path = SHIPPED_TEACHER if recipe.teacher == "shipped" else _fitted_head(train, encoded, recipe, run, device)
    head = load_weights(Head(), head_path).to(device)

    def label(clip: Clip) -> np.ndarray:
        targets = targets_of(head.label(encoded[clip]))
        return _with_measured(targets, clip) if clip.corpus in recipe.measured else targets

    return audio, Store(run / "targets").fill(speech, label, "Labelling")
