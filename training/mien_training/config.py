"""A training recipe, as read from TOML. The defaults are the shipped model's."""

from pathlib import Path
from typing import Literal

from pydantic import Field, model_validator

from mien.config import Table, read_toml
from mien.errors import MienError

SHIPPED_RECIPES = Path(__file__).with_name("recipes")
ABLATIONS = ("no_emotion_encoder", "no_content_encoder", "no_velocity_loss")


class Stage(Table):
    steps: int = Field(ge=0)
    batch: int = Field(default=32, ge=1)
    frames: int = Field(default=150, ge=25, multiple_of=5)
    learning_rate: float = Field(default=2e-3, gt=0)
    weight_decay: float = Field(default=0.1, ge=0)
    muon: bool = True
    ema: float = Field(default=0.998, ge=0, lt=1)
    check_every: int = Field(default=500, ge=1)
    speed_spread: float = Field(default=0.16, ge=0, le=0.5)
    shift_s: float = Field(default=0.005, ge=0, le=0.1)
    harshness: float = Field(default=1.0, ge=0, le=2)
    shares: dict[str, float]

    @model_validator(mode="after")
    def _every_corpus_has_a_share(self) -> "Stage":
        if min(self.shares.values(), default=0) < 0 or not self.shares.get("other", 0) > 0:
            raise ValueError("shares must not be negative, and must give one to `other`, for any corpus not named")
        return self


class FaceStage(Stage):
    steps: int = Field(default=19_000, ge=0)
    learning_rate: float = Field(default=3e-3, gt=0)
    weight_decay: float = Field(default=0.05, ge=0)
    check_every: int = Field(default=1000, ge=1)
    harshness: float = Field(default=1.2, ge=0, le=2)
    reconstruction: float = Field(default=6.0, ge=0)
    velocity: float = Field(default=6.0, ge=0)
    shares: dict[str, float] = {
        "librispeech": 46,
        "ravdess": 14,
        "grid": 9,
        "emodb": 4,
        "aishell": 5,
        "facegood": 2,
        "synthetic": 4,
        "esc10": 10,
        "sounds": 4,
        "other": 2,
    }


class EmotionStage(Stage):
    steps: int = Field(default=6_000, ge=0)
    weight_decay: float = Field(default=0.25, ge=0)
    frames: int = Field(default=175, ge=25, multiple_of=5)
    speed_spread: float = Field(default=0.18, ge=0, le=0.5)
    harshness: float = Field(default=0.5, ge=0, le=2)
    shares: dict[str, float] = {"ravdess": 72, "emodb": 9, "librispeech": 9, "esc10": 2, "sounds": 2, "other": 1}


class Recipe(Table):
    version: Literal[1] = 1
    data: list[Path] = []
    without: list[str] = []
    measured: list[str] = []
    seed: int = Field(default=0, ge=0)
    start_from: str | None = None
    teacher: Literal["fit", "shipped"] = "fit"
    teacher_steps: int = Field(default=2_500, ge=20)
    ablation: Literal["no_emotion_encoder", "no_content_encoder", "no_velocity_loss"] | None = None
    bfloat16: bool = False
    emotion: EmotionStage = EmotionStage()
    face: FaceStage = FaceStage()


def load_recipe(name: str, **flags: object) -> Recipe:
    """Read a recipe file, or a shipped one by its name, under those `flags` that are given."""
    shipped = {path.stem: path for path in sorted(SHIPPED_RECIPES.glob("*.toml"))}
    path = shipped.get(name, Path(name))
    if not path.exists():
        raise MienError(f"{name}: no such recipe; the shipped ones are {', '.join(shipped)}")
    recipe = read_toml(path, Recipe)
    beside: dict[str, object] = {"data": [path.parent / folder for folder in recipe.data]}
    if recipe.start_from not in (None, "shipped"):
        beside["start_from"] = str(path.parent / str(recipe.start_from))
    recipe = recipe.model_copy(update=beside | {key: value for key, value in flags.items() if value not in (None, [])})
    if not recipe.data:
        raise MienError("no data: give --data with a folder that holds a clips.csv")
    if recipe.without and "shipped" in (recipe.teacher, recipe.start_from):
        raise MienError("the shipped weights and teacher have learnt from every corpus; to leave one out, use neither")
    return recipe.model_copy(update={"data": [folder.resolve() for folder in recipe.data]})
