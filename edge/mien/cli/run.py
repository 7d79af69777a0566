"""`mien run`."""

import gc
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli.options import (
    Heard,
    ModelFile,
    PcmRate,
    PersonalityName,
    Port,
    RigName,
    Role,
    Seed,
    StyleFile,
    TlsFile,
    tell,
)
from mien.cli.studio import LISTEN_HELP, LOOPBACK
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.audio.sources import Source
    from mien.companion.conversation.process import Transcript
    from mien.robot import Overlays
    from mien.settings import Settings

_LOG_EVERY_S = 0.2


def _input(heard: str, microphone: str | None, rate_hz: int) -> tuple[Callable[[], "Source"], "Overlays"]:
    """Check the input now, and return what opens it, at the start and again after the robot has spoken."""
    from mien.audio import sources
    from mien.audio.devices import find_device
    from mien.audio.microphone import Microphone
    from mien.audio.resample import check_rate
    from mien.clock import Clock

    if heard == "mic":
        return Microphone(find_device(microphone, "input")).source, {}
    if heard == "-":
        check_rate(rate_hz)
        return lambda: sources.piped(sys.stdin.fileno(), rate_hz, Clock()), {}
    from mien.audio.file import AudioFile
    from mien.overlays import Playback
    from mien.tracks import read_track

    overlays = {"track": Playback(read_track(heard))} if Path(heard).suffix.lower() == ".csv" else {}
    frames = sources.quiet(overlays["track"].n_frames) if overlays else sources.frames_of(AudioFile(heard).blocks())
    return lambda: sources.paced(frames, Clock()), overlays


def _senders(livelink_to: str | None, vmc_to: str | None, presets: bool) -> Iterator[AbstractContextManager[Callable]]:
    from mien.outputs import livelink, udp

    if livelink_to is not None:
        yield udp.sender(livelink_to, livelink.PORT, livelink.packets)
    if vmc_to is not None:
        from mien.outputs import vmc

        yield udp.sender(vmc_to, vmc.PORT, vmc.Packets(presets))


def run(
    heard: Heard = "mic",
    role: Role = None,
    port: Port = None,
    rig: RigName = None,
    duration: Annotated[float | None, typer.Option(min=0, help="Stop after this many seconds.")] = None,
    log: Annotated[Path | None, typer.Option(help="Write each frame's time and reported pulses to this CSV.")] = None,
    microphone: Annotated[str | None, typer.Option(help="A device's number or part of its name.")] = None,
    rate: PcmRate = 16_000,
    model: ModelFile = None,
    personality: PersonalityName = None,
    style: StyleFile = None,
    seed: Seed = 0,
    studio: Annotated[bool, typer.Option("--studio", help="Serve the studio's web page too.")] = False,
    listen: Annotated[str | None, typer.Option(help=LISTEN_HELP)] = None,
    tls: TlsFile = None,
    livelink: Annotated[str | None, typer.Option(help="Send the face as Live Link Face to HOST or HOST:PORT.")] = None,
    vmc: Annotated[str | None, typer.Option(help="Send the face as VMC to HOST or HOST:PORT.")] = None,
    vmc_presets: Annotated[
        bool, typer.Option("--vmc-presets", help="For a VRM avatar that has no ARKit shapes.")
    ] = False,
) -> None:
    """Run the head in its role, until its input ends or Ctrl-C. As a puppet, it moves to live sound."""
    from mien.settings import load_settings

    settings = load_settings(
        port=port, rig=rig, model=model, microphone=microphone, personality=personality, style=style, role=role
    )
    address = listen or (LOOPBACK if studio else None)
    serve(settings, heard, rate, seed, duration, log, _senders(livelink, vmc, vmc_presets), address, tls)


def serve(
    settings: "Settings",
    heard: str,
    rate_hz: int = 16_000,
    seed: int = 0,
    duration: float | None = None,
    log: Path | None = None,
    outputs: Iterable[AbstractContextManager[Callable]] = (),
    studio_address: str | None = None,
    tls: Path | None = None,
    transcript: "Transcript" = None,
) -> None:
    """Be the daemon."""
    from mien import daemon
    from mien.companion.conversation.process import accompanying
    from mien.files import is_among
    from mien.outputs.tables import pulse_log
    from mien.studio.door import Door, serving

    idle, overlays = (None, {}) if settings.role == "speaking" else _input(heard, settings.microphone, rate_hz)
    converses, listener = settings.role == "conversing", None
    if idle and settings.role != "puppet":
        from mien.companion.conversation.listener import Listener

        listener = Listener(idle, settings.echo_cancelled, settings.sleep_after_s)
    inputs = [
        Path(name) for name in (heard, settings.rig, settings.model, settings.personality, settings.style) if name
    ]
    if log and is_among(log, inputs):
        raise MienError(f"{log}: the log would overwrite an input")

    end_s = math.inf if duration is None else duration
    with suppress(KeyboardInterrupt), daemon.claim(), ExitStack() as stack:
        senders = [stack.enter_context(sender) for sender in outputs]
        if studio_address:
            door = Door.open(studio_address, tls)
            tell(f"The studio is at {door.url}")
            stack.enter_context(serving(door))
        robot = stack.enter_context(daemon.awake(settings, seed, idle=idle, overlays=overlays, listener=listener))
        stack.enter_context(daemon.serving(robot))
        companion = None
        if converses or settings.camera is not None:
            companion = stack.enter_context(accompanying(settings, transcript))
        if listener and not converses:  # a conversation opens it once its models have loaded
            listener.open()
        write = stack.enter_context(pulse_log(log, robot.rig().servos)) if log else None
        gc.freeze()  # or the collector would now and then walk every module, and make a frame late
        tell(f"Live on {robot.state()['board']}. Ctrl-C parks the head.")
        time_s, ended = -1e-9, False
        while not ended and time_s < end_s:
            try:
                if senders:
                    robot.reports(time_s, _LOG_EVERY_S)  # returns with the next frame
                ended = robot.has_ended(0 if senders else _LOG_EVERY_S)
                if companion and companion.poll():
                    raise typer.Exit(1)  # it has said why
                if companion and converses:
                    ended |= companion.returncode == 0
                elif listener:
                    ended |= listener.has_ended
            except KeyboardInterrupt:
                ended = True  # log the last frames too
            for report in robot.reports(time_s):
                time_s = report.time_s
                if write and time_s < end_s:
                    write(time_s, report.pulses_us)
                for send in senders:
                    send(time_s, report.track)


def register(app: typer.Typer) -> None:
    app.command()(run)
