"""The report on fNIRS recordings: the deep signal's coherence in each task, and paired tests between tasks."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from mien.errors import MienError
from mien_training.study.coherence import Coherence, by_task, coherence
from mien_training.study.deep import BAND_HZ, RATE_HZ, band_pass, deep_signal
from mien_training.study.logs import Span, read_spans
from mien_training.study.page import Page, label, p_text
from mien_training.study.snirf import Recording, read_recording

PAIRS = {
    "left HbO with Hb": ("left HbO", "left Hb"),
    "right HbO with Hb": ("right HbO", "right Hb"),
    "HbO left with right": ("left HbO", "right HbO"),
    "Hb left with right": ("left Hb", "right Hb"),
}
MAX_TASKS = 12
Means = dict[tuple[str, str], dict[int, float]]  # for each pair and task: each recording's mean, or each block's


class PairedTest(NamedTuple):
    pair: str
    first: str
    second: str
    n: int
    difference: float
    t: float
    p: float


def signals_of(recording: Recording) -> dict[str, np.ndarray]:
    return {
        f"{name} {kind}": deep_signal(layers) if side.has_short else band_pass(layers[:, -1])
        for name, side in recording.sides.items()
        for kind, layers in side.layers.items()
    }


def paired_tests(means: Means) -> list[PairedTest]:
    tests = []
    for pair in PAIRS:
        for first, second in combinations([task for name, task in means if name == pair], 2):
            ones, others = means[pair, first], means[pair, second]
            both = np.array([(ones[k], others[k]) for k in ones if k in others]).reshape(-1, 2)
            if len(both) >= 2 and np.ptp(gaps := both[:, 0] - both[:, 1]) > 1e-9:
                tests.append(PairedTest(pair, first, second, len(both), gaps.mean(), *stats.ttest_rel(*both.T)))
    return tests


def _plot(recording: Recording, signals: dict[str, np.ndarray], maps: dict[str, Coherence]) -> Figure:
    figure = Figure(figsize=(10, 8), layout="constrained")
    strip, *rows = figure.subplots(5, 2, sharex=True, height_ratios=(0.6, 1, 1, 1, 1))
    for axes in strip:
        tasks = by_task(recording.spans)
        for place, spans in enumerate(tasks.values()):
            bars = [(span.start_s, max(span.end_s - span.start_s, 1)) for span in spans]
            axes.broken_barh(bars, (place - 0.4, 0.8), color="0.4")
        axes.set_yticks(range(len(tasks)), [label(task[:20]) for task in tasks], fontsize="small")
    for (trace, image), (name, values), (pair, found) in zip(rows, signals.items(), maps.items(), strict=True):
        side, kind = name.split()
        times_s = np.arange(len(values)) / RATE_HZ
        if recording.sides[side].has_short:
            trace.plot(times_s, band_pass(recording.sides[side].layers[kind][:, -1]), "0.8", linewidth=0.5)
        trace.plot(times_s, values, "C3" if kind == "HbO" else "C0", linewidth=0.6)
        trace.set(title=name, ylabel="µmol/l")
        mesh = image.pcolormesh(times_s, found.frequencies_hz, found.values, vmin=0, vmax=1)
        image.set(title=pair, ylabel="Hz", yscale="log", xlim=(0, recording.seconds))
        image.set_yticks([0.05, 0.1, 0.2], ["0.05", "0.1", "0.2"])
        image.minorticks_off()
    for axes in rows[-1]:
        axes.set_xlabel("seconds")
    figure.colorbar(mesh, ax=[row[1] for row in rows], label="coherence", aspect=40)
    return figure


def _describe(page: Page, path: Path, recording: Recording) -> None:
    page.heading(path.name)
    page.text(" ".join(f"{name.capitalize()}: {side.channels}." for name, side in recording.sides.items()))
    notes = list(recording.notes)
    if bare := [name for name, side in recording.sides.items() if not side.has_short]:
        notes.append(
            f"No short channels (under 1.5 cm) on the {' or '.join(bare)}, so the deep-signal step was left out there. "
            "Those signals are only band-passed: they still hold the scalp's, which raises coherence."
        )
    if not recording.spans:
        notes.append("No tasks are marked, so the whole recording counts as one. --events gives them from a log.")
        recording.spans = [Span("whole recording", 0, recording.seconds)]
    if min(span.end_s - span.start_s for span in recording.spans) < 1 / BAND_HZ[0]:
        notes.append(
            f"Some blocks are shorter than the band's longest period, {1 / BAND_HZ[0]:.0f} s, "
            "so their coherence is partly that of the time around them."
        )
    for note in notes:
        page.note(f"{path.name}: {note}")


def _read(path: Path, log: Path | None, offset_s: float, left: Sequence[str], right: Sequence[str]) -> Recording:
    recording = read_recording(path, left, right)
    if log:
        recording.spans = [Span(task, start + offset_s, end + offset_s) for task, start, end in read_spans(log)]
    if (tasks := len(by_task(recording.spans))) > MAX_TASKS:
        raise MienError(f"{log or path}: marks {tasks} tasks, and the limit is {MAX_TASKS}; give them with --events")
    outside = [span for span in recording.spans if span.start_s < -1 or span.end_s > recording.seconds + 1]
    if log and outside:
        recording.notes.append(f"{len(outside)} of the log's blocks reach outside the recording; check --offset.")
    return recording


def _compare(page: Page, means: Means, unit: str) -> None:
    page.heading("Tasks compared")
    tasks = list(dict.fromkeys(task for _, task in means))
    figure = Figure(figsize=(10, 3.5), layout="constrained")
    for pair, axes in zip(PAIRS, figure.subplots(1, len(PAIRS), sharey=True), strict=True):
        for place, task in enumerate(tasks):
            values = list(means[pair, task].values())
            axes.bar(place, np.mean(values), color="0.8")
            axes.plot([place] * len(values), values, "o", color="C0", alpha=0.7)
        axes.set(title=pair, ylim=(0, 1))
        axes.set_xticks(range(len(tasks)), [label(task[:20]) for task in tasks], rotation=45, ha="right")
    figure.supylabel("mean coherence", fontsize="medium")
    page.plot(figure, f"Mean coherence in each task; a dot is one {unit}")
    if not (tests := paired_tests(means)):
        page.note("No paired tests: they need two tasks in each of two recordings, or two blocks of each in one.")
        return
    page.text(f"Paired t-tests, two-sided, by {unit}. q is P after Benjamini and Hochberg's correction for this table.")
    if unit == "block":
        page.note("With one recording, each task's blocks are paired in order. The tests describe this person only.")
    q_values = stats.false_discovery_control([test.p for test in tests])
    page.table(
        ("pair", "task", "less task", "n", "difference", "t", "P", "q"),
        (
            (*test[:4], f"{test.difference:+.3f}", f"{test.t:.2f}", p_text(test.p), p_text(q))
            for test, q in zip(tests, q_values, strict=True)
        ),
    )


def report(
    paths: Sequence[Path],
    logs: Sequence[Path],
    offsets_s: Sequence[float],
    left: Sequence[str],
    right: Sequence[str],
    out: Path,
) -> list[str]:
    """Write the report, and return its notes."""
    if len(logs) not in (0, len(paths)) or len(offsets_s) != len(logs):
        raise MienError("with --events, give one --events and one --offset for each recording, in their order")
    if not all(map(math.isfinite, offsets_s)):
        raise MienError("--offset must be a number of seconds")
    if len({path.resolve() for path in paths}) < len(paths):
        raise MienError("a recording is named twice, and would count as two people")
    timings: list[tuple[Path | None, float]] = [*zip(logs, offsets_s, strict=True)] or [(None, 0)] * len(paths)
    recordings = [_read(path, *timing, left, right) for path, timing in zip(paths, timings, strict=True)]
    page = Page("fNIRS coherence")
    means: Means = defaultdict(dict)
    page.text(f"Wavelet coherence from {BAND_HZ[0]} to {BAND_HZ[1]} Hz. Grey traces are before scalp removal.")
    for number, (path, recording) in enumerate(zip(paths, recordings, strict=True)):
        _describe(page, path, recording)
        signals, tasks = signals_of(recording), by_task(recording.spans)
        if flat := [name for name, values in signals.items() if not values.any()]:
            raise MienError(f"{path}: {flat[0]} has nothing from {BAND_HZ[0]} to {BAND_HZ[1]} Hz")
        maps = {pair: coherence(signals[one], signals[other]) for pair, (one, other) in PAIRS.items()}
        page.plot(_plot(recording, signals, maps), "The tasks, the four signals, and each pair's coherence")
        rows = []
        for task, spans in tasks.items():
            row = [found.mean(spans) for found in maps.values()]
            rows.append((task, len(spans), *("too near an end" if np.isnan(v) else f"{v:.3f}" for v in row)))
            units = {number: spans} if len(paths) > 1 else {k: [span] for k, span in enumerate(spans)}
            for pair, found in maps.items():
                for unit, own in units.items():
                    if np.isfinite(value := found.mean(own)):
                        means[pair, task][unit] = value
        page.table(("task", "blocks", *PAIRS), rows)
    _compare(page, means, "recording" if len(paths) > 1 else "block")
    page.save(out)
    return page.notes
