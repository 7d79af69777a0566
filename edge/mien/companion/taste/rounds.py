"""A round of ratings, and its file."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError, model_validator

from mien.companion.taste.catalogue import Catalogue
from mien.companion.taste.genetic import MAX_GENERATIONS, POPULATION, breed, evolve, first_generation, ranked
from mien.companion.taste.rbf import RbfNetwork
from mien.errors import MienError
from mien.files import MIB, replacing, within
from mien.settings import home

WORST, BEST = 1, 10
MAX_RATINGS = POPULATION * MAX_GENERATIONS
MIN_RATINGS = 5  # for the network to learn from


class Round(BaseModel):
    """Candidates are rated in order. With a catalogue they are its items, and otherwise any vectors at all."""

    version: Literal[1] = 1
    seed: int = Field(ge=0)
    candidates: list[list[Annotated[float, Field(ge=0, le=1)]]] = []
    items: list[int] = []
    ratings: list[Annotated[int, Field(ge=WORST, le=BEST)]] = []
    finished: bool = False

    @model_validator(mode="after")
    def _whole(self) -> "Round":
        if len(self.ratings) > len(self.candidates) or len(set(map(len, self.candidates))) > 1:
            raise ValueError("its ratings and candidates do not agree")
        return self

    @classmethod
    def begin(cls, among: np.ndarray | Catalogue, seed: int | None = None) -> "Round":
        """Begin with variations on a vector, or with items of a catalogue drawn by chance."""
        begun = cls(seed=secrets.randbits(32) if seed is None else seed)
        if isinstance(among, Catalogue):
            begun.items = begun._rng().choice(len(among.names), POPULATION, replace=False).tolist()
            begun.candidates = among.features[begun.items].tolist()
        else:
            begun.candidates = first_generation(among, begun._rng()).tolist()
        return begun

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, len(self.ratings)])  # a resumed round goes as it would have

    def _rated(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self.candidates[: len(self.ratings)]), (np.array(self.ratings) - WORST) / (BEST - WORST)

    def waiting(self) -> int | None:
        """Return the place of the candidate to be rated next, if there is one."""
        return len(self.ratings) if len(self.ratings) < len(self.candidates) and not self.finished else None

    def rate(self, place: int, rating: int, catalogue: Catalogue | None = None) -> None:
        if place != self.waiting():
            raise MienError("that one is not waiting for a rating; the round has moved on elsewhere")
        if type(rating) is not int or not WORST <= rating <= BEST:
            raise MienError(f"a rating is a whole number from {WORST} to {BEST}")
        self.ratings.append(rating)
        if len(self.candidates) == len(self.ratings) < MAX_RATINGS:
            children = breed(*self._rated(), self._rng())
            if catalogue:
                items = catalogue.match(children, self.items)
                self.items, children = self.items + items, catalogue.features[items]
            self.candidates += children.tolist()

    def check_learnable(self) -> None:
        if len(self.ratings) < MIN_RATINGS:
            raise MienError(f"the network needs at least {MIN_RATINGS} ratings to learn from")
        if len(set(self.ratings)) == 1 and self.waiting() is not None:
            raise MienError("all the ratings are the same, so there is nothing to learn from yet")

    def _network(self) -> RbfNetwork:
        self.check_learnable()
        return RbfNetwork(*self._rated())

    def favourite(self) -> np.ndarray:
        """Let the network rate in the person's place, and return the best that is then bred."""
        network = self._network()
        return evolve(network, *self._rated(), self._rng())[0] if network.weights.any() else self._rated()[0][0]

    def favourite_items(self, catalogue: Catalogue) -> list[int]:
        """Return the network's five best, of the items rated and of those most like what is then bred."""
        network, rated = self._network(), self.items[: len(self.ratings)]
        items = rated + catalogue.match(evolve(network, *self._rated(), self._rng()), rated)
        return [items[k] for k in ranked(network.predict(catalogue.features[items]))[:5]]


class RoundFile:
    """The round in progress. The terminal and the studio may both be at it, so each change reads it afresh."""

    def __init__(self, catalogue: Catalogue | None = None) -> None:
        self.path = home() / "taste" / (f"catalogue-{catalogue.digest}.json" if catalogue else "styles.json")

    def read(self) -> Round | None:
        """Return the round, unless there is none or it is finished."""
        try:
            saved = Round.model_validate_json(within(self.path, 256 * MIB).read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError as error:
            raise MienError(f"{self.path}: not a round that this Mien can read; run mien taste --restart") from error
        return None if saved.finished else saved

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with (self.path.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _write(self, saved: Round) -> None:
        with replacing(self.path) as scratch:
            scratch.write_text(saved.model_dump_json())

    def begin(self, begun: Round) -> None:
        """The last round is kept beside the new one, under a number."""
        with self._locked():
            if self.path.exists():
                number = 1
                while (kept := self.path.with_suffix(f".{number}.json")).exists():
                    number += 1
                self.path.rename(kept)
            self._write(begun)

    @contextmanager
    def changing(self) -> Iterator[Round]:
        with self._locked():
            if not (saved := self.read()):
                raise MienError("no round is in progress")
            yield saved
            self._write(saved)
