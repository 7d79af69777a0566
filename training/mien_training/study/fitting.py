"""Counting the partner's HMMs from two-player games."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from hmmlearn.hmm import CategoricalHMM

from mien.companion.games.events import HUMAN
from mien.companion.games.partner import Hmm, PartnerModel
from mien.companion.games.rules import GAMES
from mien.errors import MienError
from mien_training.study.logs import Run, read_runs, read_summary
from mien_training.study.players import simulate_pairs, strategy_scores

MIN_STEPS = 20
_CLEAR_LEAD = 10  # points in a block of 40


def _hmm(start: np.ndarray, transitions: np.ndarray, emissions: np.ndarray) -> Hmm:
    def shares(counts: np.ndarray) -> list:
        return np.maximum(counts / counts.sum(axis=-1, keepdims=True), 1e-6).round(6).tolist()

    return Hmm(start=shares(start), transitions=shares(transitions), emissions=shares(emissions))


def count(runs: Sequence[Run]) -> Hmm:
    """Every count starts at one, so that nothing is impossible."""
    start, transitions, emissions = np.ones(4), np.ones((4, 4)), np.ones((4, 4))
    for run in runs:
        if results := [trial.result for trial in run.trials if trial.result is not None]:
            start[results[0]] += 1
        for step in run.steps():
            if step.result is not None:
                transitions[step.last_result, step.result] += 1
                emissions[step.result, step.adjustment] += 1
    return _hmm(start, transitions, emissions)


def decoder(hmm: Hmm, **options: object) -> CategoricalHMM:
    """Return the HMM for hmmlearn. Its sequences start at the second trial, the first to have an adjustment."""
    model = CategoricalHMM(4, n_features=4, init_params="", implementation="scaling", **options)
    transitions, emissions = (np.divide(rows, np.sum(rows, 1)[:, None]) for rows in (hmm.transitions, hmm.emissions))
    model.startprob_ = np.divide(hmm.start, sum(hmm.start)) @ transitions
    model.transmat_, model.emissionprob_ = transitions, emissions
    return model


def _observations(runs: Sequence[Run]) -> tuple[np.ndarray, list[int]]:
    sequences = [[step.adjustment for step in run.steps()] for run in runs]
    return np.concatenate(list(filter(None, sequences)))[:, None], [len(steps) for steps in sequences if steps]


def refine(hmm: Hmm, runs: Sequence[Run], rounds: int) -> Hmm:
    """Baum-Welch on the adjustments alone. It starts from the counts, which is all that ties a state to its meaning."""
    model = decoder(hmm, n_iter=rounds, tol=-np.inf, params="te").fit(*_observations(runs))
    return _hmm(np.array(hmm.start), model.transmat_, model.emissionprob_)


def agreement(hmm: Hmm, runs: Sequence[Run]) -> float:
    """Return the share of real results that Viterbi finds from the adjustments."""
    results = [step.result for run in runs for step in run.steps()]
    decoded = decoder(hmm).predict(*_observations(runs))
    return fmean(real == found for real, found in zip(results, decoded, strict=True) if real is not None)


def fit(logs: Sequence[Path], summary: Path | None, out: Path, rounds: int, seed: int) -> Iterator[str]:
    """Save a partner, and yield lines that say how good it is."""
    runs = list(simulate_pairs(read_summary(summary, 0), seed)) if summary else read_runs(logs)
    hmms = {}
    for game in GAMES:
        played = [run for run in runs if run.game == game and run.partner == HUMAN]
        steps = sum(step.result is not None for run in played for step in run.steps())
        if steps < MIN_STEPS:
            yield f"{game}: left out, with {steps} adjustments from two-player games; it takes {MIN_STEPS}"
            continue
        hmm = hmms[game] = refine(count(played), played, rounds) if rounds else count(played)
        yield f"{game}: {steps} adjustments; Viterbi finds {agreement(hmm, played):.0%} of the results it was fitted to"
        means = {name: fmean(scores) for name, scores in strategy_scores(game, hmm, seed).items()}
        yield "  simulated players score, out of 40: " + ", ".join(f"{name} {mean:.0f}" for name, mean in means.items())
        if means.pop("sensible") < max(means.values()) + _CLEAR_LEAD:
            yield "  this partner does not clearly reward sensible play" + (": try without --refine" if rounds else "")
    if not hmms:
        raise MienError("there are too few two-player trials to fit a partner to")
    model = PartnerModel(version=1, fitted_to="simulated players" if summary else "logged games", **hmms)
    model.save(out)
    yield f"{out}: {model.name}"
