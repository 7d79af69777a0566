"""Short runs of the face network with one part taken out, each exported and scored as the robot would run it."""

from pathlib import Path
from typing import Any

from mien_export.check import export_checked
from mien_training.config import ABLATIONS
from mien_training.evaluation.report import Evaluation
from mien_training.speech2head import Speech2Head
from mien_training.train import WEIGHTS, recipe_of, train
from mien_training.weights import load_weights, save_weights


def ablate(run: Path, steps: int, evaluation: Evaluation) -> dict[str, dict[str, Any]]:
    """All runs start from one new face network, with the teacher and the emotion encoder of the finished `run`."""
    trained, recipe = load_weights(Speech2Head(), run / WEIGHTS), recipe_of(run)
    folder = (run / f"ablations-{steps}").resolve()
    if not (folder / "start.pt").exists():
        start = Speech2Head()
        start.emotion, start.face.expressions = trained.emotion, trained.face.expressions
        save_weights(start, folder / "start.pt")
    short = {
        "start_from": str(folder / "start.pt"),
        "emotion": recipe.emotion.model_copy(update={"steps": 0}),
        "face": recipe.face.model_copy(update={"steps": steps}),
    }
    results = {}
    for ablation in (None, *ABLATIONS):
        own = folder / (ablation or "whole")
        if not (own / "model.onnx").exists():
            train(recipe.model_copy(update=short | {"ablation": ablation}), own, lessons=run)
            export_checked(own / WEIGHTS, own / "model.onnx")
        results[own.name] = {k: v for k, v in evaluation.score(own / "model.onnx").items() if isinstance(v, float)}
    return results
