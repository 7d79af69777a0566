"""The personality file: which mood model a robot has, and its settings. docs/mood.md describes it."""

from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import Field, model_validator

from mien.config import Table, format_of, read_toml
from mien.errors import MienError
from mien.mood.emotions import Emotion
from mien.mood.lattice import Lattice
from mien.mood.markov import Markov
from mien.mood.model import STEP_S, MoodModel
from mien.mood.questionnaire import Questionnaire
from mien.mood.self_organising import SelfOrganising

FORMAT = 1
SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.parent.glob("personalities/*.toml"))}
DEFAULT_PERSONALITY = "easygoing"
MODELS = ("markov", "lattice", "self-organising", "questionnaire")


class Personality(Table):
    version: Annotated[int, format_of("personality", FORMAT)]
    about: str = ""
    source: str = "authored"
    step_s: float = Field(STEP_S, ge=0.1, le=2)
    ease_s: float = Field(default=0.4, ge=0.4, le=5)
    resting_face: dict[Emotion, Annotated[float, Field(ge=0, le=1)]] = {}
    markov: Markov | None = None
    lattice: Lattice | None = None
    self_organising: SelfOrganising | None = Field(default=None, alias="self-organising")
    questionnaire: Questionnaire | None = None

    def _tables(self) -> dict[str, Markov | Lattice | SelfOrganising | Questionnaire]:
        tables = (self.markov, self.lattice, self.self_organising, self.questionnaire)
        return {name: table for name, table in zip(MODELS, tables, strict=True) if table}

    @model_validator(mode="after")
    def _one_model(self) -> "Personality":
        if len(self._tables()) != 1:
            raise ValueError(f"a personality needs exactly one of the tables {', '.join(MODELS)}")
        if sum(self.resting_face.values()) > 1:
            raise ValueError("the emotions of resting_face must sum to 1 or less")
        return self

    @property
    def model(self) -> str:
        return next(iter(self._tables()))

    def build(self, seed: int = 0) -> MoodModel:
        return self._tables()[self.model].build(self.step_s, seed)


@cache
def _shipped(name: str) -> Personality:
    return read_toml(SHIPPED[name], Personality)


def load_personality(personality: str | Path | None = None) -> Personality:
    """Read a personality file, or a shipped personality by its name."""
    name = str(personality or DEFAULT_PERSONALITY)
    if name in SHIPPED:
        return _shipped(name)
    if not Path(name).exists():
        raise MienError(f"{name}: no such personality file; the shipped personalities are {', '.join(SHIPPED)}")
    return read_toml(Path(name), Personality)
