"""What the benchmarks of the whole product stand on: unseen speech, rigs of any size, a board, and the daemon."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile
import tomlkit

from mien import Robot, daemon
from mien.audio import RATE_HZ
from mien.audio.file import AudioFile
from mien.audio.sources import frames_of, paced
from mien.clock import SimulatedClock
from mien.face.model import Model
from mien.link.link import Link
from mien.link.virtual import VirtualBoard
from mien.loop import Loop
from mien.pipeline import Pipeline
from mien.rig.schema import DEFAULT_RIG, load_rig
from programs import find_program

ROOT = Path(__file__).parent.parent
MIEN = [sys.executable, "-m", "mien"]
_VOICES = (
    "en-gb-scotland+m3",
    "fr+f2",
    "es+m7",
    "pl+f5",
    "it+m1",
)  # the model has heard none of these languages or accents


def _read_aloud(folder: Path) -> Iterator[Path]:
    paragraphs = [text for page in sorted(ROOT.glob("docs/*.md")) for text in page.read_text().split("\n\n")]
    for text, voice in zip((text for text in paragraphs if text[:1].isalpha()), cycle(_VOICES)):
        subprocess.run(["espeak-ng", "-v", voice, "-w", folder / "line.wav"], input=text.encode(), check=True)
        yield folder / "line.wav"


def write_speech(path: Path, seconds: float, recordings: Sequence[Path] = ()) -> Path:
    """Join these recordings or, with none, espeak-ng's reading of the manual. They repeat only if they run out."""
    left = round(seconds * RATE_HZ)
    with soundfile.SoundFile(path, "w", RATE_HZ, 1) as sound:
        while left:
            for recording in recordings or _read_aloud(path.parent):
                for block in AudioFile(recording).blocks():
                    sound.write(block[:left].clip(-1, 1))
                    left -= len(block[:left])
                if not left:
                    break
    return path


def write_rig(path: Path, n_servos: int) -> Path:
    """The reference head's first servos, then its first again. Past the timers' 25 they are on PCA9685s."""
    originals = cycle(load_rig().servos.items())
    servos = {
        f"{name}_{k}": servo.model_dump(exclude_none=True) | {"channel": k}
        for k, (name, servo) in zip(range(n_servos), originals, strict=False)
    }
    driver = "timers" if n_servos <= 25 else "pca9685"
    path.write_text(tomlkit.dumps({"version": 1, "name": path.stem, "driver": driver, "servos": servos}))
    return path


@contextmanager
def micropython_board() -> Iterator[Any]:
    """Yield the tests' `Board`: the firmware under a real MicroPython, behind a pty, on fake pins."""
    sys.path.append(str(ROOT / "tests"))
    from support import Board

    interpreter = find_program("micropython") or "micropython"
    with tempfile.TemporaryDirectory() as folder, closing(Board(interpreter, Path(folder))) as board:
        yield board


class Frames(NamedTuple):
    cpu_ms: float
    wall_ms: float
    track: np.ndarray


def frame_by_frame(sound: Path, rig: Path | str = DEFAULT_RIG, port: str | None = None) -> Frames:
    """Run a file through the whole chain one frame at a time, with no waiting but for a port's answers."""
    clock, pipeline = SimulatedClock(), Pipeline(load_rig(rig), Model(live=True))
    link = Link.open(port, pipeline.rig) if port else Link(VirtualBoard(clock), pipeline.rig, clock)
    frames = list(frames_of(AudioFile(sound).blocks()))
    with Loop(pipeline, link) as loop:
        start_s, spent_s = time.monotonic(), time.process_time()
        track = [report.track for report in map(loop.step, paced(frames, clock)) if report]
        seconds = time.process_time() - spent_s, time.monotonic() - start_s
    return Frames(1000 * seconds[0] / len(frames), 1000 * seconds[1] / len(frames), np.array(track))


class Running(NamedTuple):
    process: subprocess.Popen[str]
    robot: Robot
    url: str | None  # the studio's


@contextmanager
def mien_run(*arguments: object, variables: Mapping[str, str] = {}) -> Iterator[Running]:
    """Yield once the head is live."""
    command, url = [*MIEN, "run", *map(str, arguments)], None
    with subprocess.Popen(command, env={**os.environ, **variables}, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            while not (line := process.stderr.readline()).startswith("Live"):
                if not line or line.startswith("mien:"):
                    raise SystemExit(line or "mien run has ended")
                url = found[0] if (found := re.search(r"http://\S+", line)) else url
            robot = daemon.running()
            assert robot
            yield Running(process, robot, url)
        finally:
            process.terminate()


def cpu_s(pid: int) -> float:
    """Return the CPU time of all of a process's threads, from the clock that Linux keeps for it."""
    return time.clock_gettime(~pid << 3 | 2)


def rss_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
