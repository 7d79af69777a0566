"""From a recipe to trained weights: the teacher, then the emotion encoder, then the face."""

from pathlib import Path

import torch

from mien_training.batches import Batches
from mien_training.config import Recipe, Stage
from mien_training.corpus import read_clips
from mien_training.fit import fit
from mien_training.objectives import EmotionObjective, FaceObjective, Objective, mean_expressions
from mien_training.speech2head import Speech2Head
from mien_training.teacher.lessons import prepare
from mien_training.weights import save_weights

_VALIDATION_BATCHES = 16


def train(recipe: Recipe, run: Path) -> Path:
    """Train in the folder `run`, going on from whatever it holds. Return the path of the weights."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    train_clips, val_clips = (read_clips(recipe.data, [split], recipe.without) for split in ("train", "val"))
    audio, targets = prepare(train_clips + val_clips, recipe, run, device)
    torch.manual_seed(recipe.seed)
    model = Speech2Head()
    model.face.expressions.copy_(mean_expressions(recipe.data, train_clips))

    def fit_stage(name: str, objective: Objective, stage: Stage) -> None:
        def batches_from(step: int) -> Batches:
            return Batches(train_clips, audio, targets, stage, (recipe.seed, step))

        held_out = Batches(val_clips, audio, targets, stage, (0,))
        validation = [held_out(device) for _ in range(_VALIDATION_BATCHES)]
        fit(objective.to(device), stage, batches_from, validation, run / f"{name}.ckpt", recipe.bfloat16)

    fit_stage("emotion", EmotionObjective(model), recipe.emotion)
    fit_stage("face", FaceObjective(model, recipe.face), recipe.face)
    save_weights(model, run / "speech2head.pt")
    return run / "speech2head.pt"
