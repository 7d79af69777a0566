"""`mien track`, `synthesise`, `train`, `evaluate` and `export`: making a model on a workstation."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from mien.cli.options import ModelFile, tell
from mien.errors import MienError
from mien.extras import needing, workstation
from mien.files import read_text

_DATA_HELP = "A folder with a clips.csv. May be repeated."
Out = Annotated[Path, typer.Option(help="The folder to write. Run again to go on from where it stopped.")]


def _print_columns(columns: Mapping[str, Mapping[str, Any]]) -> None:
    from rich import print as show
    from rich.table import Table
    from rich.text import Text

    table = Table("", *(name.replace("_", " ") for name in columns), box=None)
    for row in dict.fromkeys(name for column in columns.values() for name in column):
        table.add_row(Text(row), *(f"{column[row]:.3f}" if row in column else "" for column in columns.values()))
    show(table)


def track(
    recordings: Annotated[list[Path], typer.Argument(help="Videos, sound files, Live Link Face takes, or folders.")],
    out: Out,
    landmarker: Annotated[Path | None, typer.Option(help="MediaPipe's face_landmarker.task, for videos.")] = None,
    language: Annotated[str, typer.Option(help="Of files from no known corpus; none for other sounds.")] = "en",
) -> None:
    """Make a corpus from recordings: their sound, their faces and a clips.csv."""
    faults: list[MienError] = []

    def report(error: MienError) -> None:
        faults.append(error)
        tell(f"mien: {error}")

    with needing("train"):
        count = workstation("mien_training.tracking.build", "train").build_corpus(
            recordings, out, language, landmarker, report
        )
    print(f"{out} has {count} clips. Recordings left out: {len(faults)}.")
    raise typer.Exit(int(bool(faults)))


def synthesise(
    lines: Annotated[
        typer.FileText, typer.Argument(encoding="utf-8-sig", errors="replace", help="English text, a sentence a line.")
    ],
    voice: Annotated[list[str], typer.Option(help="A Piper .onnx file or an espeak-ng voice. May be repeated.")],
    out: Out,
    split: Annotated[str, typer.Option(help="train, val or test.")] = "train",
) -> None:
    """Make a corpus of synthesised speech."""
    with needing("train,voice"):
        sentences = [line.strip() for line in read_text(lines).splitlines() if line.strip()]
        workstation("mien_training.voices", "train").synthesise(sentences, voice, split, out)


def train(
    recipe: Annotated[str, typer.Argument(help="A TOML file, or speech2head, harden, fine-tune or paper.")],
    out: Out,
    data: Annotated[list[Path] | None, typer.Option(help=_DATA_HELP)] = None,
    without: Annotated[list[str] | None, typer.Option(help="A corpus to leave out. May be repeated.")] = None,
    start_from: Annotated[str | None, typer.Option(help="Weights to go on from: a speech2head.pt, or shipped.")] = None,
    seed: Annotated[int | None, typer.Option(min=0)] = None,
    bfloat16: Annotated[bool | None, typer.Option(help="Twice as fast where the processor has it.")] = None,
) -> None:
    """Train speech2head. Under torchrun it uses several GPUs or machines."""
    training = workstation("mien_training.train", "train")
    flags = {"data": data, "without": without, "start_from": start_from, "seed": seed, "bfloat16": bfloat16}
    with needing("train"):
        table = training.train(workstation("mien_training.config", "train").load_recipe(recipe, **flags), out)
    if table:
        print("Against the teacher, on the val clips:")
        _print_columns(table)
        print(f"Next: mien export {out / training.WEIGHTS} --out model.onnx")


def evaluate(
    data: Annotated[list[Path], typer.Argument(help=_DATA_HELP)],
    model: ModelFile = None,
    split: Annotated[str, typer.Option(help="Choose on val; report on test.")] = "val",
    out: Annotated[Path | None, typer.Option(help="A folder for figures.json and plots.")] = None,
    rig: Annotated[
        list[str] | None, typer.Option(help="Also score the face that this rig gives. May be repeated.")
    ] = None,
    rooms: Annotated[bool, typer.Option(help="Also score in noise, reverberation and other sounds.")] = False,
    align: Annotated[bool, typer.Option(help="Find the phones of English clips that have only text.")] = False,
    ablations: Annotated[Path | None, typer.Option(help="Also train short ablations from this finished run.")] = None,
    ablation_steps: Annotated[int, typer.Option(min=1)] = 1000,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score a model against real faces, phones and emotions."""
    from contextlib import redirect_stdout
    from sys import stderr

    from mien.face.model import SHIPPED_MODEL
    from mien.rig.schema import load_rig

    report, path = workstation("mien_training.evaluation.report", "train"), model or SHIPPED_MODEL
    rigs = {name: load_rig(name) for name in rig or ()}
    with redirect_stdout(stderr):  # progress bars
        evaluation = report.Evaluation(data, split, align)
        figures = evaluation.score(path, rigs, rooms)
        if ablations:
            figures["ablations"] = workstation("mien_export.ablations", "train").ablate(
                ablations, ablation_steps, evaluation
            )
    if out:
        report.save_figures(figures, out / "figures.json")
        evaluation.plot(path, figures, out)
    if as_json:
        print(json.dumps(figures))
        return
    _print_columns({split: {name: value for name, value in figures.items() if isinstance(value, float)}})
    if "open_share" in figures:
        _print_columns({"mouth_open": figures["open_share"]})
    for name in ("rigs", "rooms", "ablations"):
        if name in figures:
            _print_columns(figures[name])


def export(
    weights: Annotated[Path, typer.Argument(help="The speech2head.pt of a run.")],
    out: Annotated[Path, typer.Option(help="The ONNX file to write.")],
    data: Annotated[list[Path] | None, typer.Option(help="A corpus on which to judge int8. May be repeated.")] = None,
) -> None:
    """Turn trained weights into the streaming ONNX file that --model takes."""
    if out.suffix != ".onnx":
        raise MienError(f"{out}: the name must end in .onnx")
    check = workstation("mien_export.check", "train")
    print(f"Saved {out}. It differs from torch by {check.export_checked(weights, out):.1e} at most.")
    for line in check.try_int8(out, data) if data else ():
        print(line)


def register(app: typer.Typer) -> None:
    for command in (track, synthesise, train, evaluate, export):
        app.command()(command)
