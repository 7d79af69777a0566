"""Reading the games' logs, and tables of players' means."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from mien.companion.games.events import ABSENT, FORMAT, HUMAN, MODEL
from mien.companion.games.plans import PRACTICE, REST
from mien.companion.games.rules import ENGAGEMENT, GAMES, ON_TIME, PRESSES, RESULTS, band
from mien.errors import MienError
from mien.sheets import Row, Sheet, fold

MAX_BYTES = 32 * 1024**2
_MAX_TIME_S = 10


class Trial(NamedTuple):
    number: int
    time_us: int | None
    result: int | None
    points: int


class Step(NamedTuple):
    last_result: int
    adjustment: int
    result: int | None


@dataclass(frozen=True)
class Run:
    """One player's trials in one block."""

    player: str
    game: str
    partner: str
    trials: Sequence[Trial]
    device: str = ""
    model: str = ""

    def steps(self) -> Iterator[Step]:
        """Yield each press that follows straight on a trial with a result."""
        for last, this in pairwise(self.trials):
            if last.result is not None and last.time_us and this.time_us and this.number == last.number + 1:
                yield Step(last.result, band(this.time_us, last.time_us), this.result)

    @property
    def engagement(self) -> int:
        return sum(ENGAGEMENT[self.game][step.last_result][step.adjustment] for step in self.steps())

    @property
    def score(self) -> int:
        return sum(trial.points for trial in self.trials)

    @property
    def times_s(self) -> list[float]:
        return [trial.time_us / 1e6 for trial in self.trials if trial.time_us]


class Span(NamedTuple):
    task: str
    start_s: float
    end_s: float


class Times(NamedTuple):
    mean_s: float
    sd_s: float
    trials: int


class Comparison(NamedTuple):
    """One player's times in one game, with each kind of partner."""

    game: str
    player: str
    human: Times
    model: Times


def _choice(row: Row, column: str, names: Sequence[str]) -> str:
    text = row.text(column)
    for name in names:
        if fold(name) == fold(text):
            return name
    raise row.error(f"{column} must be one of {', '.join(names)}, not {text[:40]!r}")


def _whole(row: Row, column: str) -> int:
    if not (value := row.number(column)).is_integer():
        raise row.error(f"{column} must be a whole number, not {value}")
    return int(value)


def _seconds(row: Row, column: str) -> float:
    if not 1e-6 <= (value := row.number(column)) <= _MAX_TIME_S:
        raise row.error(f"{column} must be in seconds, above 0 and up to {_MAX_TIME_S}, not {value:g}")
    return value


def _name(row: Row) -> str:
    if not (name := row.text("player")):
        raise row.error("player is empty")
    return name


def _optional(row: Row, column: str) -> str:
    return "" if (text := row.text(column)).casefold() in (ABSENT, "na") else text


def _trial(row: Row, game: str) -> Trial:
    is_on_time = _choice(row, "press", PRESSES) == ON_TIME
    time_us = round(_seconds(row, "response_time") * 1e6) if is_on_time else None
    result = RESULTS[game].index(_choice(row, "result", RESULTS[game])) if _optional(row, "result") else None
    if abs(points := _whole(row, "points")) > 1:
        raise row.error(f"points must be -1, 0 or 1, not {points}")
    return Trial(_whole(row, "trial"), time_us, result, points)


def _rows(path: Path, needed: Sequence[str]) -> Iterator[tuple[Row, str]]:
    """Yield each row of a log, with its trial type."""
    for row in Sheet(path, ("trial_type", "block", "format", *needed), MAX_BYTES):
        if row.number("format") != FORMAT:
            raise row.error(f"this Mien reads log format {FORMAT}, not {row.text('format')}")
        yield row, _choice(row, "trial_type", (*GAMES, PRACTICE, REST))


def _read_log(path: Path) -> Iterator[Run]:
    blocks: dict[tuple[int, str, str, str], dict[int, Trial]] = defaultdict(dict)
    labels = {}
    for row, game in _rows(path, ("trial", "player", "partner", "press", "response_time", "result", "points")):
        if game in GAMES:
            key = _whole(row, "block"), _name(row), game, _choice(row, "partner", (HUMAN, MODEL))
            trial = _trial(row, game)
            if blocks[key].setdefault(trial.number, trial) is not trial:
                raise row.error(f"{key[1]} has trial {trial.number} of block {key[0]} twice; keep one sitting a file")
            labels[key] = _optional(row, "input_device"), _optional(row, "partner_model")
    for key, trials in sorted(blocks.items()):
        yield Run(key[1], key[2], key[3], [trials[number] for number in sorted(trials)], *labels[key])


def read_runs(paths: Sequence[Path]) -> list[Run]:
    """Read logs, and the `*events.tsv` under folders. Practice is left out."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = sorted(path.rglob("*events.tsv")) if path.is_dir() else [path]
        if not found:
            raise MienError(f"{path}: holds no file whose name ends in events.tsv")
        files |= {file.resolve(): file for file in found}
    runs = [run for file in files.values() for run in _read_log(file)]
    if paths and not runs:
        raise MienError("these logs hold no trial of cooperation or competition")
    return runs


def read_spans(path: Path) -> list[Span]:
    """Return when each block of a log began and ended. A game played with both kinds of partner is two tasks."""
    times_s: dict[tuple[int, str, str], list[float]] = defaultdict(list)
    for row, kind in _rows(path, ("onset", "duration", "partner")):
        if kind != PRACTICE:
            partner = "" if kind == REST else _choice(row, "partner", (HUMAN, MODEL))
            onset_s = row.number("onset")
            times_s[_whole(row, "block"), kind, partner] += [onset_s, onset_s + row.number("duration")]
    is_mixed = {HUMAN, MODEL} <= {partner for _, _, partner in times_s}
    return [
        Span(f"{kind}, {partner}" if partner and is_mixed else kind, min(edges_s), max(edges_s))
        for (_, kind, partner), edges_s in sorted(times_s.items())
    ]


def read_summary(path: Path, trials: int) -> list[Comparison]:
    """Read a table of each player's mean and standard deviation, over `trials` trials with each partner."""
    columns = [f"{partner}_{measure}_s" for partner in (HUMAN, MODEL) for measure in ("mean", "sd")]
    comparisons = []
    for row in Sheet(path, ("task", "player", *columns), MAX_BYTES):
        human_mean_s, human_sd_s, model_mean_s, model_sd_s = (_seconds(row, column) for column in columns)
        human, model = Times(human_mean_s, human_sd_s, trials), Times(model_mean_s, model_sd_s, trials)
        comparisons.append(Comparison(_choice(row, "task", GAMES), _name(row), human, model))
    if not comparisons:
        raise MienError(f"{path}: has no players")
    return comparisons
