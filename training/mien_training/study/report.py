"""The report on a study's games: engagement, its correlation with the model's score, and a t-test for each player."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from mien.companion.games.events import HUMAN, MODEL
from mien.companion.games.partner import Partner, PartnerModel, load_partner
from mien.companion.games.rules import GAMES, MISSED, ON_TIME, Press
from mien_training.study.logs import Comparison, Run, Times, read_runs, read_summary
from mien_training.study.page import Page, label, p_text

_ALPHA = 0.05
_MAX_LABELS = 30
_SERIES = {MODEL: ("played with the model", "C1"), HUMAN: ("two-player, replayed to the model", "C0")}


class TTest(NamedTuple):
    t: float
    p: float


def t_test(row: Comparison) -> TTest:
    """Student's, two-sided, with pooled variance."""
    return TTest(*stats.ttest_ind_from_stats(*row.human, *row.model))


def comparisons(runs: Sequence[Run]) -> Iterator[Comparison]:
    """Yield each player who has played a game with both kinds of partner. A name is one person, in every log."""
    times_s: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: {HUMAN: [], MODEL: []})
    spellings: dict[str, str] = {}
    for run in runs:
        times_s[run.game, spellings.setdefault(run.player.casefold(), run.player)][run.partner] += run.times_s
    for (game, player), sides in times_s.items():
        if all(len(set(side)) > 1 for side in sides.values()):
            yield Comparison(game, player, *(Times(fmean(s), stdev(s), len(s)) for s in sides.values()))


def model_score(run: Run, model: PartnerModel) -> int | None:
    """Return what the model gave these presses or, for a two-player game, would have given."""
    if run.partner == MODEL:
        return run.score
    if getattr(model, run.game) is None:
        return None
    partner = Partner(run.game, model.hmm(run.game), np.random.default_rng(0))
    return sum(partner.answer(Press(ON_TIME if t.time_us else MISSED, t.time_us)).points for t in run.trials)


def _engagement(page: Page, runs: Sequence[Run], model: PartnerModel) -> None:
    scored = [(run, model_score(run, model)) for run in runs]
    page.heading("Engagement and the model's score")
    page.text("A point is one player in one block. Both sums are divided by the block's trials, so lengths may differ.")
    figure, rows = Figure(figsize=(10, 4), layout="constrained"), []
    for game, axes in zip(GAMES, figure.subplots(1, 2), strict=True):
        axes.set(title=game, xlabel="engagement per trial", ylabel="model's score per trial", ylim=(-1.1, 1.1))
        for partner, (name, colour) in _SERIES.items():
            points = [
                (run.engagement / len(run.trials), score / len(run.trials))
                for run, score in scored
                if (run.game, run.partner) == (game, partner) and score is not None
            ]
            if not points:
                continue
            x, y = np.transpose(points)
            axes.plot(x, y, "o", color=colour, alpha=0.7, label=name)
            axes.legend(fontsize="small")
            if len(x) < 3 or not (np.ptp(x) and np.ptp(y)):
                rows.append((game, name, len(x), "needs 3 blocks that differ", ""))
                continue
            line, ends = stats.linregress(x, y), np.array([x.min(), x.max()])
            axes.plot(ends, line.intercept + line.slope * ends, color=colour)
            rows.append((game, name, len(x), f"{line.rvalue:.3f}", p_text(line.pvalue)))
    page.plot(figure, "The model's score against engagement, for each game")
    page.table(("game", "blocks", "n", "Pearson's r", "P"), rows)
    page.table(
        ("player", "game", "partner", "trials", "fouls", "mean time (ms)", "engagement", "score", "model's score"),
        (
            (
                *(run.player, run.game, run.partner, len(run.trials), len(run.trials) - len(run.times_s)),
                f"{np.mean(run.times_s) * 1000:.0f}" if run.times_s else "",
                *(run.engagement, run.score, "" if score is None else score),
            )
            for run, score in scored
        ),
    )


def _times(page: Page, rows: Sequence[Comparison]) -> None:
    page.heading("Reaction times with a human and with the model")
    if not rows:
        page.note("No t-tests: nobody here played the same game with both a human and the model.")
        return
    figure = Figure(figsize=(10, 4), layout="constrained")
    tests = {row: t_test(row) for row in rows}
    for game, axes in zip(GAMES, figure.subplots(1, 2), strict=True):
        axes.set(title=game, xlabel="player", ylabel="reaction time (ms), mean and SD")
        if not (played := [row for row in rows if row.game == game]):
            continue
        places = np.arange(len(played))
        for partner, shift in ((HUMAN, -0.15), (MODEL, 0.15)):
            means_ms, sds_ms, _ = np.transpose([getattr(row, partner) for row in played]) * 1000
            axes.errorbar(places + shift, means_ms, sds_ms, fmt="o", color=_SERIES[partner][1], label=partner)
        names = [label(row.player) + "*" * bool(tests[row].p < _ALPHA) for row in played]
        every = -(-len(played) // _MAX_LABELS)
        axes.set_xticks(places[::every], names[::every], rotation=60 if max(map(len, names)) > 3 else 0)
        axes.legend(title="partner", fontsize="small")
        alike = sum(tests[row].p >= _ALPHA for row in played)
        page.text(f"In {game}, {alike} of {len(played)} players show no difference at P < {_ALPHA}.")
    page.plot(figure, "Each player's reaction time with each partner")
    page.text(f"Student's t, two-sided, not corrected for the number of players. A star marks P < {_ALPHA}.")

    def cell(times: Times) -> str:
        return f"{times.mean_s * 1000:.0f} ± {times.sd_s * 1000:.0f} (n = {times.trials})"

    page.table(
        ("game", "player", "with a human (ms)", "with the model (ms)", "t", "P"),
        ((r.game, r.player, cell(r.human), cell(r.model), f"{tests[r].t:.2f}", p_text(tests[r].p)) for r in rows),
    )


def report(logs: Sequence[Path], summary: Path | None, trials: int, partner: Path | None, out: Path) -> list[str]:
    """Write the report, and return its notes."""
    runs, model, page = read_runs(logs), load_partner(partner), Page("Cooperation and competition")
    for name in sorted({run.model for run in runs if run.model}):
        page.note(f"Played with the model partner {name}.")
    if any(run.partner == HUMAN for run in runs):
        page.note(f"Two-player games are replayed to the model partner {model.name}.")
    if devices := sorted({run.device for run in runs if run.device}):
        page.text(f"Input: {'; '.join(devices)}.")
        if len(devices) > 1:
            page.note("These logs come from different input devices, whose delays differ: compare times with care.")
    if runs:
        _engagement(page, runs, model)
    _times(page, [*comparisons(runs), *(read_summary(summary, trials) if summary else ())])
    page.save(out)
    return page.notes
