"""Checks of everything that a head needs. None of them moves a servo."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien import bench, daemon
from mien.audio import FRAME_HZ, FRAME_S, devices
from mien.audio.microphone import Microphone
from mien.clock import Clock
from mien.errors import MienError
from mien.face.model import SHIPPED_MODEL, Model
from mien.link.connection import Connection
from mien.link.link import stop_note
from mien.link.messages import FAULTS, STATE_NAMES, STOP_OPEN
from mien.link.ports import SerialPort, find_port
from mien.loop import Loop
from mien.pipeline import Pipeline
from mien.rig.schema import load_rig
from mien.settings import Settings
from mien_firmware import nucleo_f446re
from mien_firmware import protocol as p

_BUDGET = 0.25  # of a frame; paced at 50 Hz the same work costs about four times as much


class Finding(NamedTuple):
    check: str
    level: str  # ok, note or fail
    text: str


class _Note(MienError):
    """Worth knowing, but the head can run."""


def _rig(settings: Settings) -> str:
    rig = load_rig(settings.rig)
    n_timers = len(nucleo_f446re.SERVOS)
    if rig.driver == "timers" and max(servo.channel for servo in rig.servos.values()) >= n_timers:
        raise _Note(f'a NUCLEO-F446RE has timer channels 0 to {n_timers - 1}; for more, set driver = "pca9685"')
    if settings.port and (new := [name for name, servo in rig.servos.items() if not servo.calibrated]):
        raise _Note(f"{rig.name}: {len(new)} of {len(rig.servos)} servos move only a little; run: mien calibrate")
    return f"{rig.name}, {len(rig.servos)} servos"


def _model(settings: Settings) -> str:
    try:
        return str(Model(Path(settings.model or SHIPPED_MODEL)).path)
    except MienError as error:
        raise MienError(f"{error}; remove `model` from robot.toml to use the shipped one") from error


def _device(name: str | None, kind: str) -> dict[str, str]:
    try:
        return devices.find_device(name, kind)
    except MienError as error:
        raise (MienError if name else _Note)(f"{error}; plug one in and run: mien setup") from error


def _microphone(settings: Settings) -> str:
    device = _device(settings.microphone, "input")
    if daemon.running():
        return f"{device['name']}, not opened while mien is running"
    with closing(Microphone(device).source()) as blocks:
        # It gives silence while it opens.
        patience = islice(blocks, round((devices.SILENT_S + 1) * FRAME_HZ))
        peaks = (float(np.abs(block.samples).max(initial=0)) for block in patience)
        peak = max(islice(filter(None, peaks), FRAME_HZ // 2), default=0)
    if not peak:
        raise _Note(f"{device['name']} gives pure silence; unmute it and raise its level with: alsamixer")
    return f"{device['name']}, peaking at {20 * np.log10(peak):.0f} dBFS"


def _speaker(settings: Settings) -> str:
    return _device(settings.speaker, "output")["name"]


def _voice(settings: Settings) -> str:
    if settings.role != "conversing":
        return f"not needed in the role {settings.role}"
    from mien.companion.conversation.downloads import voice_file, whisper_folder

    if not (path := voice_file(settings.voice)).exists():
        raise MienError(f"{path} does not exist; choose a voice with: mien setup --voice")
    return f"{path.stem}, and Whisper in {whisper_folder(settings.whisper)}"


def _port(settings: Settings) -> str:
    if not settings.port:
        raise _Note("none is set, so this is the virtual board; to move a real head, run: mien setup")
    path = Path(find_port(settings.port))
    if not path.exists():
        raise MienError(f"{path} does not exist; plug the board in, or choose another port with: mien setup")
    if not os.access(path, os.R_OK | os.W_OK):
        raise MienError(f"no permission to use {path}; run: sudo usermod -aG {path.group()} $USER, and log in again")
    command_line = Path("/proc/cmdline")
    if command_line.exists() and f"console={path.resolve().name}," in command_line.read_text():
        raise MienError(f"Linux has its console on {path}; turn the serial console off with: sudo raspi-config")
    return str(path)


def _firmware(settings: Settings) -> str:
    if robot := daemon.running():
        condition = robot.call(Loop.condition)
        if condition["reason"]:
            raise MienError(condition["reason"])
        return f"protocol {p.VERSION}, live under the running mien, {condition['frames_lost']} frames lost"
    if not settings.port:
        return f"protocol {p.VERSION}, on the virtual board"
    with closing(SerialPort(settings.port)) as port:
        connection = Connection(port, Clock())
        status, start_s = connection.greet(), time.monotonic()
        answered = sum(connection.exchange(p.HELLO, timeout_s=0.1) is not None for _ in range(20))
        round_trip_ms = 1000 * (time.monotonic() - start_s) / 20
    if load_rig(settings.rig).stop_switch:
        if status.flags & p.STOP_IS_OPEN:
            raise MienError(STOP_OPEN)
        if stop_note().exists():
            raise MienError(FAULTS[p.STOP_SWITCH])
    if status.state == p.STOPPED and status.fault in FAULTS:
        raise MienError(FAULTS[status.fault])
    if answered < 18:
        raise MienError(f"only {answered} of 20 frames were answered; shorten the wires and join the grounds")
    return f"protocol {p.VERSION}, {STATE_NAMES[status.state]}, answering in {round_trip_ms:.1f} ms"


def _speed(settings: Settings) -> str:
    pipeline = Pipeline(load_rig(settings.rig), Model(Path(settings.model or SHIPPED_MODEL)))
    frame_ms = bench.back_to_back(pipeline, n_frames=5 * FRAME_HZ)
    text = f"{frame_ms:.2f} ms of CPU for each {1000 * FRAME_S:.0f} ms frame"
    if frame_ms > 1000 * FRAME_S * _BUDGET:
        raise MienError(
            f"{text}; check the computer's cooling and supply, or use a smaller model, then run: mien bench"
        )
    return text


# With the checks that each depends on, so that one cause is told once.
_CHECKS: dict[str, tuple[Callable[[Settings], str], set[str]]] = {
    "rig": (_rig, set()),
    "model": (_model, set()),
    "microphone": (_microphone, set()),
    "speaker": (_speaker, set()),
    "voice": (_voice, set()),
    "port": (_port, set()),
    "firmware": (_firmware, {"port", "rig"}),
    "speed": (_speed, {"rig", "model"}),
}


def examine(settings: Settings) -> Iterator[Finding]:
    failed: set[str] = set()
    for name, (check, needs) in _CHECKS.items():
        try:
            if needs & failed:
                raise _Note(f"not checked until the {min(needs & failed)} is right")
            yield Finding(name, "ok", check(settings))
        except _Note as note:
            yield Finding(name, "note", str(note))
        except MienError as error:
            failed.add(name)
            yield Finding(name, "fail", str(error))
