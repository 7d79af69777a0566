"""From a recipe to trained weights: the teacher, then the emotion encoder, then the face."""

from pathlib import Path

import torch

from mien.errors import MienError
from mien.files import replacing
from mien_training.batches import Batches
from mien_training.config import Recipe, Stage
from mien_training.corpus import read_clips
from mien_training.evaluation.against_teacher import agreement
from mien_training.expressions import mean_expressions
from mien_training.fit import fit
from mien_training.objectives import EmotionObjective, FaceObjective, Objective
from mien_training.processes import joined, rank
from mien_training.speech2head import Speech2Head
from mien_training.teacher.lessons import prepare
from mien_training.weights import SHIPPED_STUDENT, load_weights, save_weights

WEIGHTS = "speech2head.pt"
_VALIDATION_BATCHES = 16


def recipe_of(run: Path) -> Recipe:
    return Recipe.model_validate_json((run / "recipe.json").read_bytes())


def _claim(run: Path, recipe: Recipe) -> None:
    """A run goes on from what its folder holds, which is right only for the recipe that began it."""
    if not (run / "recipe.json").exists():
        with replacing(run / "recipe.json") as scratch:
            scratch.write_text(recipe.model_dump_json(indent=1), encoding="utf-8")
    elif recipe_of(run) != recipe:
        raise MienError(f"{run}: holds a run of another recipe, seed or data; give this one a folder of its own")


def starting_model(recipe: Recipe) -> Speech2Head:
    torch.manual_seed(recipe.seed)
    if recipe.start_from is None:
        return Speech2Head()
    return load_weights(Speech2Head(), SHIPPED_STUDENT if recipe.start_from == "shipped" else Path(recipe.start_from))


@torch.no_grad()
def _ablate(model: Speech2Head, ablation: str | None) -> None:
    if ablation == "no_emotion_encoder":
        for weights in (*model.emotion.out[-1].parameters(), model.face.expressions):
            weights.zero_()
    elif ablation == "no_content_encoder":
        model.face.standardise.gain.zero_()


def train(recipe: Recipe, run: Path, lessons: Path | None = None) -> dict[str, dict[str, float]]:
    """Train in the folder `run`, going on from whatever it holds. The teacher's work is kept there, or in `lessons`.

    The first process returns how close the model is to the teacher after training, and before if it was not new.
    """
    train_clips, val_clips = (read_clips(recipe.data, [split], recipe.without) for split in ("train", "val"))
    model = starting_model(recipe)
    if not (recipe.start_from or recipe.measured):
        model.face.expressions.copy_(torch.tensor(mean_expressions(recipe.data, train_clips)))
    _claim(run, recipe)

    with joined() as device:
        audio, targets = prepare(train_clips + val_clips, recipe, lessons or run, device)

        def fit_stage(name: str, objective: Objective, stage: Stage) -> None:
            def batches_from(step: int) -> Batches:
                return Batches(train_clips, audio, targets, stage, (recipe.seed, step, rank()))

            if stage.steps:
                held_out = Batches(val_clips, audio, targets, stage, (0,))
                validation = [held_out(device) for _ in range(_VALIDATION_BATCHES)]
                fit(objective.to(device), stage, batches_from, validation, run / f"{name}.ckpt", recipe.bfloat16)

        torch.manual_seed(recipe.seed + rank())
        fit_stage("emotion", EmotionObjective(model), recipe.emotion)
        _ablate(model, recipe.ablation)
        face = recipe.face.model_copy(update={"velocity": 0}) if recipe.ablation == "no_velocity_loss" else recipe.face
        fit_stage("face", FaceObjective(model, face), face)
    if rank():
        return {}
    save_weights(model, run / WEIGHTS)
    models = {"before": starting_model(recipe), "after": model} if recipe.start_from else {"after": model}
    return {name: agreement(network.cpu(), val_clips, targets) for name, network in models.items()}
