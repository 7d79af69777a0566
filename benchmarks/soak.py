"""Endurance. It exits non-zero if anything falls short.

python benchmarks/soak.py fast [HOURS]     8 hours of damaged sound on a simulated clock and the virtual board
python benchmarks/soak.py real [MINUTES]   20 minutes of `mien run` with faults; needs cc, pulseaudio and unshare
"""

import json
import os
import signal
import struct
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count, cycle
from pathlib import Path
from typing import Any

import numpy as np

from mien.audio import FRAME_HZ
from mien.audio.file import AudioFile
from mien.audio.sources import frames_of, paced
from mien.clock import SimulatedClock
from mien.face.channels import opening
from mien.face.model import Model
from mien.link.link import Link
from mien.link.virtual import VirtualBoard
from mien.loop import Loop
from mien.pipeline import Pipeline
from mien.rig.schema import load_rig
from mien_firmware.protocol import LIVE
from stage import Running, micropython_board, mien_run, rss_mb, write_speech
from virtual_card import VirtualCard

RIG = load_rig()
LOW_US, HIGH_US = np.array([(servo.min_us, servo.max_us) for servo in RIG.servos.values()]).T
NORMAL_S, FLAT_MB = 0.08, 2.0
DAMAGES: tuple[Callable[[np.ndarray], np.ndarray], ...] = (
    lambda frame: np.where(frame > 0.01, np.nan, frame),
    lambda frame: np.where(frame > 0, np.inf, -np.inf),
    lambda frame: (1000 * frame).clip(-1, 1),
    lambda frame: frame + 0.9,
    lambda frame: frame * 1e37,
    lambda frame: frame * 1e-38,
)


def _outside(pulses_us: Any) -> int:
    pulses_us = np.asarray(pulses_us)
    return int(((pulses_us != 0) & ((pulses_us < LOW_US) | (pulses_us > HIGH_US))).sum())


def fast(hours: float, folder: Path) -> dict[str, Any]:
    """Every ten minutes: eight of speech, one of damage and a stall, then the same clean minute as each time before."""
    minute, clock = 60 * FRAME_HZ, SimulatedClock()
    speech = np.array(list(frames_of(AudioFile(write_speech(folder / "speech.wav", 3600)).blocks())))[: 60 * minute]
    rounds = round(6 * hours)

    def sound() -> Iterator[np.ndarray]:
        for k, damage in zip(range(rounds), cycle(DAMAGES)):
            first = (1 + 9 * k % 50) * minute
            yield from speech[first : first + 8 * minute]
            yield from (damage(frame).astype(np.float32) for frame in speech[first + 8 * minute :][:minute])
            yield from speech[:minute]

    mouths, memory_mb, outside, start_s = np.full((rounds, minute), np.nan), [], 0, time.monotonic()
    with Loop(Pipeline(RIG, Model(live=True)), Link(VirtualBoard(clock), RIG, clock)) as loop:
        for report in loop.follow(paced(sound(), clock)):
            outside += _outside(report.pulses_us)
            k, frame = divmod(round(report.time_s * FRAME_HZ), 10 * minute)
            if frame >= 9 * minute:
                mouths[k, frame - 9 * minute] = opening(report.track)
            elif frame == 4 * minute:
                memory_mb.append(rss_mb(os.getpid()))
                clock.sleep(2)
    after = mouths[:, FRAME_HZ:]
    agreement = float(np.corrcoef(np.median(after, axis=0), after)[0].min())
    return {
        "hours": len(after) / 6,
        "frames": rounds * 10 * minute,
        "took_s": round(time.monotonic() - start_s),
        "rss_growth_mb_after_the_first_stall": round(memory_mb[-1] - memory_mb[1], 2),
        "pulses_outside_limits": outside,
        "worst_r_of_the_mouth_after_damage": round(agreement, 4),
        "passed": memory_mb[-1] - memory_mb[1] < FLAT_MB and not outside and agreement > 0.98,
    }


class Faults:
    """Each public method makes a fault, and returns as it ends."""

    def __init__(self, run: Running, card: VirtualCard, board: Any, disk: Path, folder: Path) -> None:
        self._run, self._card, self._board, self._disk, self._folder = run, card, board, disk, folder
        self._person = card.speak(folder / "speech.wav")

    def _pause(self, seconds: float) -> None:
        self._run.process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self._run.process.send_signal(signal.SIGCONT)

    def microphone_gone(self) -> None:
        self._card.unplug()
        self._person.wait()
        time.sleep(5)
        self._card.plug()
        self._person = self._card.speak(self._folder / "speech.wav")

    def overruns(self) -> None:
        for _ in range(10):
            time.sleep(0.1)
            self._pause(0.15)  # the capture buffer holds 0.04 s

    def port_pulled(self) -> None:
        self._board.unplug()
        time.sleep(3)
        self._board.plug()

    def board_reset(self) -> None:
        self._board.reset()

    def paused_2_s(self) -> None:
        self._pause(2)

    def disk_full(self) -> None:
        with suppress(OSError), (self._disk / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))
        time.sleep(65)  # the mood is saved every minute
        json.loads((self._disk / "mood.json").read_text())
        (self._disk / "filler").unlink()

    def _set_clock(self, offset_s: int) -> None:
        with (self._folder / "clock").open("r+b") as file:
            file.write(struct.pack("q", offset_s))

    def clock_a_year_on(self) -> None:
        self._set_clock(365 * 86400)

    def clock_a_day_behind(self) -> None:
        self._set_clock(-86400)

    def clock_set_right(self) -> None:
        self._set_clock(0)


def _recovery_s(run: Running, patience_s: float = 8) -> tuple[float, float]:
    """Return how long until the delay is normal for half a second, and until the head moves to the voice again."""
    start_s, time_s = time.monotonic(), run.robot.reports(most=1)[-1].time_s
    normal_s = moving_s = np.inf
    n_normal = 0
    while (now_s := time.monotonic() - start_s) < patience_s and (n_normal < FRAME_HZ // 2 or moving_s == np.inf):
        for report in run.robot.reports(time_s, 0.1):
            time_s, now_s = report.time_s, time.monotonic() - start_s
            if n_normal < FRAME_HZ // 2:
                n_normal = n_normal + 1 if report.latency_s < NORMAL_S and report.board_state == LIVE else 0
                normal_s = min(normal_s, now_s) if n_normal else np.inf
            if report.board_state == LIVE and report.peak:
                moving_s = min(moving_s, now_s)
    return normal_s, moving_s


def real(minutes: float, folder: Path) -> dict[str, Any]:
    disk = folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "none", disk], check=True)
    os.environ["MIEN_HOME"] = str(disk)
    (folder / "clock").write_bytes(bytes(8))
    library = folder / "wall_clock.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("wall_clock.c")], check=True)
    clock = {"LD_PRELOAD": str(library), "WALL_CLOCK_OFFSET": str(folder / "clock")}
    write_speech(folder / "speech.wav", 60 * minutes + 200)
    recoveries, memory_mb = defaultdict(list), []
    with VirtualCard() as card, micropython_board() as board:
        with mien_run("--port", board.port, "--log", disk / "log.csv", variables=card.variables | clock) as run:
            faults, end_s = Faults(run, card, board, disk, folder), time.monotonic() + 60 * minutes
            names = [name for name in vars(Faults) if not name.startswith("_")]
            for k, name in zip(count(), cycle(names)):
                time.sleep(10)
                if k % len(names) == 0:
                    memory_mb.append(rss_mb(run.process.pid))
                if time.monotonic() > end_s and k >= len(names):
                    break
                getattr(faults, name)()
                recoveries[name].append(_recovery_s(run))
                print(name, np.round(recoveries[name][-1], 2), round(rss_mb(run.process.pid), 1), file=sys.stderr)
            memory_mb.append(rss_mb(run.process.pid))
        slots = {pin: slot for slot, pin in enumerate(board.SERVO_PINS)}
        pulses = [(slots[pin], value) for _, pin, value in board.events() if pin in slots and value]
        is_parked = board.is_off()
    rows = np.loadtxt(disk / "log.csv", delimiter=",", skiprows=1)  # it refuses a row that is not whole
    json.loads((disk / "mood.json").read_text())
    strays = sorted({path.name for path in disk.iterdir()} - {"log.csv", "mood.json", "run"})
    outside = sum(not LOW_US[slot] <= value <= HIGH_US[slot] for slot, value in pulses) + _outside(rows[:, 1:])
    worst_s = {name: np.max(times_s, axis=0).round(2).tolist() for name, times_s in recoveries.items()}
    is_sound = not (outside or strays or run.process.returncode) and is_parked and (np.diff(rows[:, 0]) > 0).all()
    return {
        "faults": {name: len(times_s) for name, times_s in recoveries.items()},
        "worst_s_until_normal_delay_and_until_moving": worst_s,
        "rss_mb_after_each_round": np.round(memory_mb, 1).tolist(),
        "pulses_set": len(pulses),
        "pulses_outside_limits": outside,
        "log_rows": len(rows),
        "stray_files": strays,
        "passed": bool(is_sound and np.ptp(memory_mb[1:]) < FLAT_MB and np.max([*worst_s.values()]) <= 1),
    }


if __name__ == "__main__":
    kind, *length = sys.argv[1:] or sys.exit(__doc__)
    if kind == "real" and "SOAK_HAS_OWN_MOUNTS" not in os.environ:  # for a small disk that nothing else sees
        os.execvpe("unshare", ["unshare", "-rm", sys.executable, *sys.argv], os.environ | {"SOAK_HAS_OWN_MOUNTS": "1"})
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        soak, default = {"fast": (fast, 8), "real": (real, 20)}[kind]
        found = soak(float(length[0]) if length else default, Path(scratch))
    print(json.dumps(found, indent=1))
    sys.exit(not found["passed"])
