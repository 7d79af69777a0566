"""The picture that `mien mood simulate` saves: a row for each personality."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mien.files import replacing
from mien.mood.emotions import GRADES, SHOWN
from mien.mood.personality import Personality
from mien.mood.script import Cue, play
from mien_training.mood.experiments import EXPERIMENTS

_COLOURS = dict(zip(SHOWN, ("C7", "C9", "C1", "C0", "C3", "C4", "C2", "C6", "C5"), strict=True))
_MAX_MARKED_CUES = 200


def _course(axes: Axes, name: str, personality: Personality, cues: Sequence[Cue], seed: int) -> None:
    course = play(personality, cues, seed)
    for emotion, shown in zip(SHOWN, course.shown.T, strict=True):
        if shown.max() > 0.01:
            axes.plot(course.times_s, shown, color=_COLOURS[emotion], linewidth=1.2, label=emotion)
    for cue in cues if len(cues) <= _MAX_MARKED_CUES else ():
        axes.axvspan(cue.time_s, cue.time_s + cue.duration_s, color=_COLOURS[cue.emotion], alpha=0.25)
    axes.set_title(f"{name} ({personality.model}): what shows, with the stimuli shaded", parse_math=False)
    axes.set(xlabel="seconds", ylim=(-0.02, 1.3))
    axes.set_yticks([k / (len(GRADES) - 1) for k in range(len(GRADES))], GRADES)
    right = axes.twinx()
    right.plot(course.times_s, course.entropies, "k:", linewidth=0.7)
    right.set(ylabel="entropy (dotted)", ylim=(0, 1.3 * max(course.entropies.max(), 0.1)))


def save(
    path: Path, personalities: Mapping[str, Personality], cues: Sequence[Cue], seed: int, experiments: bool
) -> None:
    """With `experiments`, each row begins with those of its model's paper."""
    widths = (1, 1, 1.8) if experiments else (2.5,)
    figure = Figure((4.6 * sum(widths), 3.4 * len(personalities)), layout="constrained")
    rows = figure.subplots(len(personalities), len(widths), squeeze=False, width_ratios=widths)
    for row, (name, personality) in zip(rows, personalities.items(), strict=True):
        for axes, draw in zip(row[:-1], EXPERIMENTS[personality.model], strict=False):
            draw(axes, seed)
            axes.legend(fontsize="small")
        _course(row[-1], name, personality, cues, seed)
        if row[-1].lines:
            row[-1].legend(fontsize="small", loc="upper center", ncols=5)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=90)
