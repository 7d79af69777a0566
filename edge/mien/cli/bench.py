"""`mien bench`."""

import json
import math
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from mien.cli.options import ModelFile, Port, RigName
from mien.errors import MienError

_TOO_LATE_MS = 500
_BAR_WIDTH = 50


def _table(figures: dict[str, Any]) -> Iterator[str]:
    for name, value in figures.items():
        yield name if isinstance(value, dict | list) else f"{name:<26}{value}"
        if isinstance(value, dict):
            yield from (f"  {label:<24}{figure}" for label, figure in value.items())
        elif isinstance(value, list):
            most = max(step["frames"] for step in value)
            for step in value:
                bar = "#" * math.ceil(_BAR_WIDTH * step["frames"] / most)
                yield f"  {step['from_ms']:>4} to {step['to_ms']:>4} ms {step['frames']:>7} {bar}".rstrip()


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
        print("\n".join(_table(figures)))
    if figures["latency_p99_ms"] >= _TOO_LATE_MS:
        raise MienError(f"the p99 latency is {figures['latency_p99_ms']:.0f} ms; it must stay under {_TOO_LATE_MS}")


def register(app: typer.Typer) -> None:
    app.command()(bench)
