"""`mien doctor`."""

import json
from typing import Annotated

import typer

from mien.cli.options import ModelFile, Port, RigName


def doctor(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON list.")] = False,
    port: Port = None,
    rig: RigName = None,
    model: ModelFile = None,
) -> None:
    """Check the rig, model, sound, port, firmware and speed, and say how to fix each. Nothing moves."""
    from mien.bringup.doctor import examine
    from mien.settings import load_settings

    findings = []
    for finding in examine(load_settings(port=port, rig=rig, model=model)):
        findings.append(finding)
        if not as_json:
            print(f"{finding.level:<6}{finding.check:<12}{finding.text}", flush=True)
    if as_json:
        print(json.dumps([finding._asdict() for finding in findings]))
    raise typer.Exit(any(finding.level == "fail" for finding in findings))


def register(app: typer.Typer) -> None:
    app.command()(doctor)
