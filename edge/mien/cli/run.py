"""`mien run`."""

import math
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli.options import ModelFile, Port, RigName, Seed, tell
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.audio.sources import Source

_LOG_EVERY_S = 0.2


def _input(heard: str, microphone: str | None, rate_hz: int) -> Callable[[], "Source"]:
    """Check the input now, and return what opens it, at the start and again after the robot has spoken."""
    from mien.audio import devices, sources
    from mien.audio.file import AudioFile
    from mien.audio.resample import check_rate
    from mien.clock import Clock

    if heard == "mic":
        device = devices.find_device(microphone, "input")
        return lambda: devices.microphone(device)
    if heard == "-":
        check_rate(rate_hz)
        return lambda: sources.piped(sys.stdin.fileno(), rate_hz, Clock())
    frames = sources.frames_of(AudioFile(heard).blocks())
    return lambda: sources.paced(frames, Clock())


def run(
    heard: Annotated[str, typer.Option("--input", help="mic, a sound file, or - for raw PCM on stdin.")] = "mic",
    port: Port = None,
    rig: RigName = None,
    duration: Annotated[float | None, typer.Option(min=0, help="Stop after this many seconds.")] = None,
    log: Annotated[Path | None, typer.Option(help="Write each frame's time and reported pulses to this CSV.")] = None,
    microphone: Annotated[str | None, typer.Option(help="A device's number or part of its name.")] = None,
    rate: Annotated[int, typer.Option(help="The sample rate of raw PCM, which is 16-bit and mono.")] = 16_000,
    model: ModelFile = None,
    seed: Seed = 0,
) -> None:
    """Move the head to live sound, until it ends or Ctrl-C."""
    from mien import daemon
    from mien.outputs.tables import pulse_log
    from mien.robot import Robot
    from mien.settings import load_settings

    settings = load_settings(port=port, rig=rig, model=model, microphone=microphone)
    idle = _input(heard, settings.microphone, rate)
    inputs = [Path(name) for name in (heard, settings.rig, settings.model) if name]
    if log and log.exists() and any(path.exists() and log.samefile(path) for path in inputs):
        raise MienError(f"{log}: the log would overwrite an input")

    end_s = math.inf if duration is None else duration
    with suppress(KeyboardInterrupt), daemon.claim(), ExitStack() as stack:
        robot = stack.enter_context(Robot.from_settings(settings, seed, idle))
        stack.enter_context(daemon.serving(robot))
        write = stack.enter_context(pulse_log(log, robot.rig().servos)) if log else None
        tell(f"Live on {robot.state()['board']}. Ctrl-C parks the head.")
        time_s, ended = -1e-9, False
        while not ended and time_s < end_s:
            try:
                ended = robot.has_ended(_LOG_EVERY_S)
            except KeyboardInterrupt:
                ended = True  # log the last frames too
            for report in robot.reports(time_s):
                time_s = report.time_s
                if write and time_s < end_s:
                    write(time_s, report.pulses_us)


def register(app: typer.Typer) -> None:
    app.command()(run)
