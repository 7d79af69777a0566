"""How close a model is to the teacher on held-out clips: the only yardstick for a voice with no video or phones."""

from collections.abc import Sequence

import numpy as np
import torch

from mien.face.channels import N_POSE, columns, opening
from mien.face.features import Features
from mien_training.corpus import Clip
from mien_training.evaluation.lips import pearson
from mien_training.speech2head import LOOKAHEAD_FRAMES, Speech2Head
from mien_training.store import Store
from mien_training.teacher.targets import SEALED, SPEAKING

_SHUT = 0.06
_ROUNDING = columns("mouthPucker", "mouthFunnel")


@torch.no_grad()
def agreement(model: Speech2Head, clips: Sequence[Clip], targets: Store) -> dict[str, float]:
    ours, theirs = [], []
    for clip in (clip for clip in clips if clip.is_speech):
        track = model.eval()(torch.tensor(Features().step(clip.samples()))[None])[0, LOOKAHEAD_FRAMES - 1 :].numpy()
        taught = targets[clip][: len(track)].astype(float)
        speaking = taught[:, SPEAKING] > 0.5
        ours.append(track[speaking, :N_POSE])
        theirs.append(taught[speaking])
    pose, wanted = np.concatenate(ours), np.concatenate(theirs)
    return {
        "opening: correlation": pearson(opening(pose), opening(wanted)),
        "opening: mean error": float(np.abs(opening(pose) - opening(wanted)).mean()),
        "rounding: correlation": pearson(pose[:, _ROUNDING].sum(axis=1), wanted[:, _ROUNDING].sum(axis=1)),
        "p, b, m: share of frames shut": float((opening(pose) < _SHUT)[wanted[:, SEALED] > 0.5].mean()),
    }
