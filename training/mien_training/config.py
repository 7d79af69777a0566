"""A training recipe, as read from TOML. The defaults are the shipped model's."""

from pathlib import Path

from pydantic import Field

from mien.config import Table


class Stage(Table):
    steps: int = Field(ge=0)
    batch: int = Field(default=32, ge=1)
    frames: int = Field(default=150, ge=25, multiple_of=5)
    learning_rate: float = Field(default=2e-3, gt=0)
    weight_decay: float = Field(default=0.01, ge=0)
    muon: bool = True
    ema: float = Field(default=0.998, ge=0, lt=1)
    check_every: int = Field(default=1000, ge=1)
    speed_spread: float = Field(default=0.16, ge=0, le=0.5)
    shift_s: float = Field(default=0.005, ge=0, le=0.1)
    harshness: float = Field(default=1.0, ge=0, le=2)
    shares: dict[str, float]


class FaceStage(Stage):
    steps: int = Field(default=16_000, ge=0)
    learning_rate: float = Field(default=3e-3, gt=0)
    weight_decay: float = Field(default=0.05, ge=0)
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
        "esc10": 7,
        "sounds": 4,
        "other": 2,
    }


class EmotionStage(Stage):
    steps: int = Field(default=5_000, ge=0)
    frames: int = Field(default=175, ge=25, multiple_of=5)
    weight_decay: float = Field(default=0.1, ge=0)
    check_every: int = Field(default=500, ge=1)
    speed_spread: float = Field(default=0.12, ge=0, le=0.5)
    harshness: float = Field(default=0.5, ge=0, le=2)
    shares: dict[str, float] = {"ravdess": 72, "emodb": 9, "librispeech": 9, "esc10": 2, "sounds": 2, "other": 1}


class Recipe(Table):
    version: int = Field(default=1, ge=1, le=1)
    data: list[Path] = Field(min_length=1)
    without: list[str] = []
    seed: int = Field(default=0, ge=0)
    bfloat16: bool = False
    teacher_steps: int = Field(default=2_500, ge=20)
    emotion: EmotionStage = EmotionStage()
    face: FaceStage = FaceStage()
