"""The headline figures: CPU beside wav2vec2, the live process, starting, and a stand-in for a Raspberry Pi."""

import json
import os
import signal
import subprocess
import time
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np

from mien.audio import FRAME_HZ, RATE_HZ
from mien.audio.file import AudioFile
from mien.bench import latency_figures
from mien.loop import Report
from mien.machine import peak_rss_mb
from stage import MIEN, Running, cpu_s, frame_by_frame, micropython_board, mien_run
from virtual_card import VirtualCard

ROUNDS = 5


def _spread(values: list[float], digits: int) -> str:
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def cpu(minute: Path) -> None:
    """The two take turns, so that they share whatever else the computer is doing."""
    import torch
    from transformers import Wav2Vec2Model, logging

    from mien_training.teacher.encoder import MODEL

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    torch.set_num_threads(1)
    encoder = Wav2Vec2Model.from_pretrained(MODEL).eval()
    samples = torch.tensor(np.concatenate(list(islice(AudioFile(minute).blocks(), 5))))[None]
    ours_ms, theirs_ms = [], []
    with torch.inference_mode():
        encoder(samples)
        for _ in range(ROUNDS):
            ours_ms.append(frame_by_frame(minute).cpu_ms)
            start_s = time.process_time()
            encoder(samples)
            theirs_ms.append(1000 * (time.process_time() - start_s) * RATE_HZ / samples.numel())
    print(f"CPU a frame, ms: {_spread(ours_ms, 3)}")
    print(f"CPU a second of sound, ms: Mien {FRAME_HZ * median(ours_ms):.1f}, wav2vec2-base {_spread(theirs_ms, 0)}")
    print(f"Mien's share of that: {_spread([FRAME_HZ * a / b for a, b in zip(ours_ms, theirs_ms, strict=True)], 3)}")
    figures = json.loads(subprocess.check_output([*MIEN, "bench", "--json"], stderr=subprocess.DEVNULL))
    print("mien bench:", {name: value for name, value in figures.items() if name != "latency_histogram"})


def _latency(reports: list[Report]) -> str:
    return ", ".join(f"{name.removeprefix('latency_')} {ms:.1f}" for name, ms in latency_figures(reports).items())


def _throttled(run: Running, period_s: float) -> list[Report]:
    """Let the process run for only a fifth of each period."""
    start_s, first_s = time.monotonic(), run.robot.reports(most=1)[-1].time_s
    for k in range(round(9 / period_s)):
        for number, share in ((signal.SIGSTOP, 0.8), (signal.SIGCONT, 1)):
            run.process.send_signal(number)
            time.sleep(max(start_s + (k + share) * period_s - time.monotonic(), 0))
    return run.robot.reports(first_s)


def live(hour: Path) -> None:
    with VirtualCard() as card, micropython_board() as board, card.speak(hour) as person:
        for name, options in (("virtual board", ()), ("serial port", ("--port", board.port))):
            with mien_run(*options, variables=card.variables) as run:
                shares = []
                for _ in range(ROUNDS):
                    start_s, spent_s = time.monotonic(), cpu_s(run.process.pid)
                    time.sleep(10)
                    shares.append(100 * (cpu_s(run.process.pid) - spent_s) / (time.monotonic() - start_s))
                print(f"mien run, microphone, {name}: {_spread(shares, 1)}% of a core, ", end="")
                print(f"{peak_rss_mb(run.process.pid):.1f} MB; {_latency(run.robot.reports())}")
        with mien_run("--port", board.port, variables=card.variables) as run:
            for thread in Path(f"/proc/{run.process.pid}/task").iterdir():
                os.sched_setaffinity(int(thread.name), {max(os.sched_getaffinity(0))})
            for period_s in (0.01, 0.1) * 2:
                late = _latency(_throttled(run, period_s))
                print(f"on one core for {200 * period_s:.0f} ms in each {1000 * period_s:.0f}: {late}")
        person.kill()


def start() -> None:
    help_s, pulse_s = [], []
    for _ in range(ROUNDS):
        start_s = time.monotonic()
        subprocess.run([*MIEN, "--help"], stdout=subprocess.DEVNULL, check=True)
        help_s.append(time.monotonic() - start_s)
        with VirtualCard() as card, micropython_board() as board:
            start_s, command = time.monotonic(), [*MIEN, "run", "--port", board.port]
            with subprocess.Popen(command, env=os.environ | card.variables, stderr=subprocess.DEVNULL) as run:
                while not any(board.history(board.SERVO_PINS[0])) and run.poll() is None:
                    time.sleep(0.005)
                pulse_s.append(time.monotonic() - start_s)
                run.terminate()
    print(f"mien --help, s: {_spread(help_s, 2)}")
    print(f"from starting mien run to the first pulse, with the 0.1 s that the rail gets, s: {_spread(pulse_s, 2)}")
