"""The HMM partner. It never presses: it infers each trial's result from how the player's own time changes."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import tomlkit
from pydantic import AfterValidator, Field

from mien.companion.games.rules import POINTS, Outcome, Press, band, foul
from mien.config import Table, read_toml
from mien.errors import MienError
from mien.files import replacing
from mien.settings import home

SHIPPED = Path(__file__).with_name("partner.toml")


def _sums_to_one(shares: list[float]) -> list[float]:
    if abs(sum(shares) - 1) > 1e-3:
        raise ValueError(f"must add up to 1, not {sum(shares):g}")
    return shares


# No share is zero: a player may do anything, and must still get a result.
Shares = Annotated[list[Annotated[float, Field(gt=0)]], Field(min_length=4, max_length=4), AfterValidator(_sums_to_one)]
Matrix = Annotated[list[Shares], Field(min_length=4, max_length=4)]


class Hmm(Table):
    start: Shares
    transitions: Matrix  # from the last result to this one
    emissions: Matrix  # from this result to this adjustment


class PartnerModel(Table):
    version: Literal[1]
    fitted_to: Literal["simulated players", "logged games"]
    cooperation: Hmm | None = None
    competition: Hmm | None = None

    @property
    def name(self) -> str:
        """Tell this model from any other, in a log."""
        return f"hmm-{hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:8]} fitted to {self.fitted_to}"

    @property
    def notice(self) -> str:
        caveat = ", not to people" if self.fitted_to == "simulated players" else ""
        return f"The model partner is {self.name}{caveat}."

    def hmm(self, game: str) -> Hmm:
        if (hmm := getattr(self, game)) is None:
            raise MienError(f"this partner has no model of {game}; fit one to logs that have that game")
        return hmm

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_text(tomlkit.dumps(self.model_dump(exclude_none=True)), encoding="utf-8")


def load_partner(path: Path | None = None) -> PartnerModel:
    """With no `path`, it is this robot's own partner if it has one, or else the shipped one."""
    own = home() / SHIPPED.name
    return read_toml(path or (own if own.exists() else SHIPPED), PartnerModel)


class Partner:
    """Plays one block. Each result is the end of the Viterbi path through the adjustments so far.

    The first press has no adjustment, so its result is drawn from the start distribution.
    """

    def __init__(self, game: str, hmm: Hmm, rng: np.random.Generator) -> None:
        self._game = game
        self._log_transitions, self._log_emissions = np.log(hmm.transitions), np.log(hmm.emissions)
        self._best_paths = np.full(4, -np.inf)  # the log probability of the best path to each result
        self._best_paths[rng.choice(4, p=np.divide(hmm.start, sum(hmm.start)))] = 0
        self._last_us: int | None = None

    def answer(self, press: Press) -> Outcome:
        if press.time_us is None:
            return foul(press)
        if self._last_us is not None:
            arrivals = (self._best_paths[:, None] + self._log_transitions).max(axis=0)
            self._best_paths = arrivals + self._log_emissions[:, band(press.time_us, self._last_us)]
        self._last_us = press.time_us
        result = int(self._best_paths.argmax())
        return Outcome(POINTS[self._game][result], result, result < 2)
