"""`mien bench`."""

import json
from typing import Annotated

import typer

from mien.cli.options import ModelFile, Port, RigName
from mien.errors import MienError

_TOO_LATE_MS = 500


def bench(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    duration: Annotated[float, typer.Option(min=1, max=3600, help="Seconds of speech to time.")] = 20,
    port: Port = None,
    rig: RigName = None,
    model: ModelFile = None,
) -> None:
    """Measure latency, CPU and memory on this device. With --port the head moves."""
    from mien.bench import measure
    from mien.loop import Loop
    from mien.settings import load_settings

    settings = load_settings(rig=rig, model=model)
    figures = measure(Loop.open(port, settings.rig, settings.model), duration)
    if as_json:
        print(json.dumps(figures))
    else:
        for name, value in figures.items():
            lines = {name: "", **{f"  {k}": v for k, v in value.items()}} if isinstance(value, dict) else {name: value}
            print("\n".join(f"{label:<26}{figure}" for label, figure in lines.items()))
    if figures["latency_p99_ms"] >= _TOO_LATE_MS:
        raise MienError(f"the p99 latency is {figures['latency_p99_ms']:.0f} ms; it must stay under {_TOO_LATE_MS}")


def register(app: typer.Typer) -> None:
    app.command()(bench)
