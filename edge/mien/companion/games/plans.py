"""What a sitting consists of: who plays which blocks, and how fast."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mien.companion.games.rules import COMPETITION, COOPERATION, GAMES
from mien.errors import MienError

REST, PRACTICE = "rest", "practice"
KINDS = ("cooperate", "compete", "protocol", "blind")
MAX_TRIALS = 1000
_PRACTICE_TRIALS = 5
_MAX_WAIT_S = 3600


@dataclass(frozen=True)
class Pace:
    trials: int = 40
    feedback_s: float = 4.0
    pause_s: float = 2.0
    rest_s: float = 300.0
    # With a press after a third of a second, 40 trials then take about 300 s.
    delay_s: tuple[float, float] = (0.6, 1.7)

    def __post_init__(self) -> None:
        if not 1 <= self.trials <= MAX_TRIALS:
            raise MienError(f"a block has 1 to {MAX_TRIALS} trials, not {self.trials}")
        if not all(0 <= wait_s <= _MAX_WAIT_S for wait_s in (self.feedback_s, self.pause_s, self.rest_s)):
            raise MienError(f"feedback, pause and rest each last from 0 to {_MAX_WAIT_S} seconds")


class Block(NamedTuple):
    trial_type: str  # a game, `REST` or `PRACTICE`
    trials: int = 0
    with_model: bool = False

    @property
    def game(self) -> str:
        return COOPERATION if self.trial_type == PRACTICE else self.trial_type


class Plan(NamedTuple):
    kind: str
    players: Sequence[str]
    blocks: Sequence[Block]
    pace: Pace
    seed: int

    @property
    def is_blind(self) -> bool:
        return self.kind == "blind"

    @property
    def uses_model(self) -> bool:
        return any(block.with_model for block in self.blocks)


def _check_players(kind: str, players: Sequence[str]) -> None:
    if kind == "blind" and len(players) != 2:
        raise MienError("the blind study needs two players")
    if not 1 <= len(players) <= 2:
        raise MienError(f"a game has one player or two, not {len(players)}")
    if len({name.casefold() for name in players}) < len(players):
        raise MienError("the two players need different names")
    for name in players:
        # This also keeps a name from being a formula in a spreadsheet, or a control code in a terminal.
        if not re.fullmatch(r"\w[\w .'-]{0,31}", name):
            raise MienError(f"a name is up to 32 letters, digits, spaces and . ' -, not {name[:40]!r}")


def make_plan(kind: str, players: Sequence[str], pace: Pace, seed: int | None = None) -> Plan:
    """With no `seed`, the delays and the order of partners are new each time, so nobody can learn them."""
    if kind not in KINDS:
        raise MienError(f"no game is called {kind[:40]!r}; there are {', '.join(KINDS)}")
    if not players and kind == "protocol":
        raise MienError("the study needs its player's name, since the analysis tells people apart by name")
    players = [name.strip() for name in players] or ["You"]
    _check_players(kind, players)
    seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
    is_alone = len(players) == 1
    together, against = (Block(game, pace.trials, is_alone) for game in (COOPERATION, COMPETITION))
    practice, rest = Block(PRACTICE, _PRACTICE_TRIALS, is_alone), Block(REST)
    if kind == "blind":
        rng, blocks = np.random.default_rng([seed, 0]), [practice]
        for game in GAMES:
            for with_model in rng.permutation(2):
                blocks += [rest, Block(game, pace.trials, bool(with_model))]
    elif kind == "protocol":
        blocks = [practice, rest, together, rest, against, rest]
    else:
        blocks = [together if kind == "cooperate" else against]
    return Plan(kind, players, blocks, pace, seed)
