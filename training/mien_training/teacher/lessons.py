"""The teacher's whole job: from a corpus to targets on disk. Every step resumes where it stopped."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch

from mien.audio import FRAME_SAMPLES
from mien_training.config import Recipe
from mien_training.corpus import Clip
from mien_training.store import Store
from mien_training.teacher.encoder import Encoder
from mien_training.teacher.head import Head, fit_head
from mien_training.teacher.phones import possible_phones
from mien_training.teacher.targets import targets_of
from mien_training.weights import load_weights, save_weights


def _levelled(clip: Clip) -> np.ndarray:
    """The clip with its loud part at unit level, so that a signal-to-noise ratio means the same for all."""
    samples = clip.samples()
    power = np.square(np.pad(samples, (0, -len(samples) % FRAME_SAMPLES))).reshape(-1, FRAME_SAMPLES).mean(axis=1)
    return (samples / np.sqrt(power[power >= power.max() / 1000].mean() + 1e-18)).astype(np.float16)


def prepare(clips: Sequence[Clip], recipe: Recipe, run: Path, device: torch.device) -> tuple[Store, Store]:
    """Return the audio of all `clips` and the targets of those with speech."""
    speech = [clip for clip in clips if clip.is_speech]
    audio = Store(run / "audio").fill(clips, _levelled, "Decoding")
    encoder = cache(lambda: Encoder(device, recipe.bfloat16))
    encoded = Store(run / "encoded").fill(speech, lambda clip: encoder()(clip.samples()), "Running wav2vec2")

    head_path = run / "teacher.pt"
    if not head_path.exists():
        train = [clip for clip in speech if clip.split == "train"]
        phones = Store(run / "phones").fill(train, lambda clip: possible_phones(clip, len(encoded[clip])), "Aligning")
        save_weights(
            fit_head(train, encoded, phones, recipe.teacher_steps, recipe.seed, device, recipe.bfloat16), head_path
        )
    head = load_weights(Head(), head_path).to(device)
    return audio, Store(run / "targets").fill(speech, lambda clip: targets_of(head.label(encoded[clip])), "Labelling")
