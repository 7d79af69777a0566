"""Simulated players: pairs to fit the partner to, and three kinds of single player to try it on."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mien.companion.games.events import HUMAN, MODEL
from mien.companion.games.partner import Hmm, Partner
from mien.companion.games.plans import Pace
from mien.companion.games.rules import COMPETITION, COOPERATION, GAMES, ON_TIME, Press, judge
from mien_training.study.logs import Comparison, Run, Times, Trial

STRATEGIES = ("sensible", "random", "wrong way")
_BLOCKS_A_GAME = 1400
# Authored, and chosen so that the fitted partner tells the strategies apart. Half of a player's variance is an aim
# that lasts from trial to trial. In cooperation each result moves the aim towards the partner, in standard deviations.
_MEMORY = 0.5
_CORRECTIONS = {COOPERATION: np.array([0.18, 0.09, -0.09, -0.18]), COMPETITION: np.zeros(4)}
# After each result, the share by which a single player changes their aim.
_CHANGES = {
    (COOPERATION, "sensible"): (0.08, 0.05, -0.05, -0.08),
    (COOPERATION, "wrong way"): (-0.08, -0.05, 0.05, 0.08),
    (COMPETITION, "sensible"): (0, -0.025, -0.08, -0.08),
    (COMPETITION, "wrong way"): (0.025, 0.025, 0.08, 0.08),
}
_FIRST_AIM_S = 0.33
_FASTEST_S, _SLOWEST_S = 0.15, 1.9


def _press(time_s: float) -> Press:
    return Press(ON_TIME, max(round(time_s * 1e6), 1))


def pair_block(game: str, names: Sequence[str], times: Sequence[Times], rng: np.random.Generator) -> list[Run]:
    """Play a block between two players whose times are log-normal, with these means and spreads."""
    spreads = np.sqrt(np.log1p([(own.sd_s / own.mean_s) ** 2 for own in times]))
    centres = np.log([own.mean_s for own in times]) - spreads**2 / 2
    aims = rng.normal(size=2)
    runs: list[list[Trial]] = [[], []]
    for number, (slips, drifts) in enumerate(rng.normal(size=(Pace.trials, 2, 2)), 1):
        presses = [_press(time_s) for time_s in np.exp(centres + spreads * (aims + slips) / math.sqrt(2))]
        aims = _MEMORY * aims + math.sqrt(1 - _MEMORY**2) * drifts
        for seat, trials in enumerate(runs):
            outcome = judge(game, presses[seat], presses[1 - seat])
            trials.append(Trial(number, presses[seat].time_us, outcome.result, outcome.points))
            aims[seat] += _CORRECTIONS[game][outcome.result]
    return [Run(name, game, HUMAN, trials, "simulated") for name, trials in zip(names, runs, strict=True)]


def simulate_pairs(summary: Sequence[Comparison], seed: int) -> Iterator[Run]:
    """Pair each game's players in the table's order, first with second and so on, and let them play."""
    rng = np.random.default_rng(seed)
    for game in GAMES:
        players = [row for row in summary if row.game == game]
        for pair in zip(players[::2], players[1::2], strict=False):
            for _ in range(max(_BLOCKS_A_GAME // (len(players) // 2), 1)):
                yield from pair_block(game, [row.player for row in pair], [row.human for row in pair], rng)


def solo_block(game: str, hmm: Hmm, strategy: str, rng: np.random.Generator, slip: float = 0.05) -> Run:
    """Play a block with the partner. A press misses the player's aim by a share whose deviation is `slip`."""
    partner, aim_s, trials = Partner(game, hmm, rng), _FIRST_AIM_S, []
    for number in range(1, Pace.trials + 1):
        press = _press(rng.uniform(_FASTEST_S, 1) if strategy == "random" else aim_s * math.exp(rng.normal(0, slip)))
        outcome = partner.answer(press)
        trials.append(Trial(number, press.time_us, outcome.result, outcome.points))
        if strategy != "random" and outcome.result is not None:
            aim_s = min(max(aim_s * math.exp(_CHANGES[game, strategy][outcome.result]), _FASTEST_S), _SLOWEST_S)
    return Run(strategy, game, MODEL, trials, "simulated")


def strategy_scores(game: str, hmm: Hmm, seed: int, blocks: int = 100, slip: float = 0.05) -> dict[str, list[int]]:
    rng = np.random.default_rng(seed)
    return {name: [solo_block(game, hmm, name, rng, slip).score for _ in range(blocks)] for name in STRATEGIES}
