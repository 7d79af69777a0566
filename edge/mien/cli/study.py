"""`mien study`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.options import tell
from mien.errors import MienError
from mien.extras import workstation

Logs = Annotated[list[Path] | None, typer.Argument(help="Logs from `mien play`, or folders of them.")]
HtmlOut = Annotated[Path, typer.Option(help="The HTML file to write.")]
Channels = Annotated[list[str] | None, typer.Option(help="A channel of this side, such as S1_D2. Repeat it.")]


def _check_out(out: Path, suffixes: tuple[str, ...], inputs: Iterable[Path | None]) -> None:
    """The suffix keeps a slip such as `--out *.tsv` from replacing a recording."""
    if out.suffix.lower() not in suffixes:
        raise MienError(f"{out}: the name must end in {suffixes[0]}")
    if any(path and path.resolve() == out.resolve() for path in inputs):
        raise MienError(f"{out}: that would overwrite an input")


def fit(
    logs: Logs = None,
    out: Annotated[Path, typer.Option(help="The partner file to write.")] = Path("partner.toml"),
    simulate: Annotated[Path | None, typer.Option(help="Fit to players simulated from this table of means.")] = None,
    refine: Annotated[int, typer.Option(min=0, max=1000, help="Rounds of Baum-Welch after counting.")] = 0,
    seed: Annotated[int, typer.Option(min=0, help="Sets the simulated players.")] = 0,
) -> None:
    """Count the partner's HMMs from two-player games."""
    if bool(logs) == bool(simulate):
        raise MienError("give either logs of two-player games, or --simulate with a table of means")
    _check_out(out, (".toml",), [simulate, *(logs or ())])
    for line in workstation("mien_training.study.fitting", "study").fit(logs or [], simulate, out, refine, seed):
        print(line)


def report(
    logs: Logs = None,
    out: HtmlOut = Path("report.html"),
    summary: Annotated[Path | None, typer.Option(help="Also test the players in this table of means.")] = None,
    trials: Annotated[int, typer.Option(min=2, help="The trials behind each mean in that table.")] = 30,
    partner: Annotated[Path | None, typer.Option(help="The partner that two-player games are replayed to.")] = None,
) -> None:
    """Report engagement, its correlation with the model's score, and a t-test for each player."""
    if not (logs or summary):
        raise MienError("give logs from `mien play`, or --summary with a table of means")
    _check_out(out, (".html", ".htm"), [summary, partner, *(logs or ())])
    for note in workstation("mien_training.study.report", "study").report(logs or [], summary, trials, partner, out):
        tell(note)
    print(out)


def nirs(
    recordings: Annotated[list[Path], typer.Argument(help="SNIRF files, one for each participant.")],
    out: HtmlOut = Path("nirs.html"),
    events: Annotated[
        list[Path] | None, typer.Option(help="A log that gives the tasks in place of the marks. One for each file.")
    ] = None,
    offset: Annotated[
        list[float] | None, typer.Option(help="Seconds into the recording at which that log starts. One for each.")
    ] = None,
    left: Channels = None,
    right: Channels = None,
) -> None:
    """Report the wavelet coherence of the deep fNIRS signal, by task."""
    _check_out(out, (".html", ".htm"), [*recordings, *(events or ())])
    analysis = workstation("mien_training.study.nirs", "study")
    for note in analysis.report(recordings, events or [], offset or [], left or [], right or [], out):
        tell(note)
    print(out)


def register(app: typer.Typer) -> None:
    study = typer.Typer(
        help="Fit the games' partner and analyse a study. These make no diagnosis.", no_args_is_help=True
    )
    for command in (fit, report, nirs):
        study.command()(command)
    app.add_typer(study, name="study")
