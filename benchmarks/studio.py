"""What open pages cost the loop, and what the studio's API and the outputs cost. Run: python benchmarks/studio.py"""

import asyncio
import os
import re
import resource
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import soundfile
from pythonosc.osc_message_builder import build_msg
from websockets.asyncio.client import connect

from mien import Robot, daemon
from mien.audio.file import AudioFile
from mien.demo import CLIP
from mien.face.channels import BLENDSHAPES, pose_of
from mien.outputs import livelink, vmc
from mien.outputs.drawing import draw_face
from mien.tracks import read_track

MIEN = [sys.executable, "-m", "mien"]
ROUNDS, ROUND_S = 4, 8  # the cases take turns, so that they share whatever else the computer is doing


async def _page(port: int) -> None:
    """Ask for all that an open page does, and draw nothing."""

    async def read(path: str) -> None:
        async with connect(f"ws://127.0.0.1:{port}/api/{path}", proxy=None) as channel:
            while True:
                if path == "face":
                    await channel.send("")
                await channel.recv()

    await asyncio.gather(read("watch"), read("face"))


def _stalled_page(port: int) -> socket.socket:
    stalled = socket.socket()
    stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    stalled.connect(("127.0.0.1", port))
    stalled.sendall(
        b"GET /api/watch HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    )
    return stalled


async def _latencies_ms(robot: Robot, port: int, n_pages: int, stalls: bool) -> list[float]:
    pages = [asyncio.create_task(_page(port)) for _ in range(n_pages)]
    with ExitStack() as stack:
        if stalls:
            stack.enter_context(_stalled_page(port))
        await asyncio.sleep(0.5)
        start_s = robot.reports()[-1].time_s
        await asyncio.sleep(ROUND_S)
        reports = robot.reports(start_s)
    for page in pages:
        if page.done():
            page.result()
        page.cancel()
    return [report.latency_s * 1000 for report in reports]


def pages(sound: Path) -> None:
    command = [*MIEN, "run", "--input", str(sound), "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        try:
            assert run.stderr
            port = int(re.findall(r":(\d+)/", run.stderr.readline())[0])
            next(line for line in run.stderr if line.startswith("Live"))
            robot, opener = daemon.running(), urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert robot
            calls_ms = []
            for _ in range(50):
                start_s = time.perf_counter()
                opener.open(f"http://127.0.0.1:{port}/api/state").read()
                calls_ms.append((time.perf_counter() - start_s) * 1000)
            print(f"GET /api/state: {np.median(calls_ms):.1f} ms median")
            cases = {"no page": (0, False), "ten pages": (10, False), "one stalled page": (0, True)}
            latencies_ms: dict[str, list[float]] = {name: [] for name in cases}
            for _ in range(ROUNDS):
                for name, case in cases.items():
                    latencies_ms[name] += asyncio.run(_latencies_ms(robot, port, *case))
            for name, figures in latencies_ms.items():
                median_ms, p99_ms = np.percentile(figures, (50, 99))
                print(f"{name}: {median_ms:.1f} ms median, {p99_ms:.1f} ms p99, of {len(figures)} frames")
        finally:
            run.terminate()


def _cpu_ms(work: Callable[[], object], repeats: int) -> float:
    start_s = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start_s) * 1000 / repeats


def _command_cpu_s(*arguments: object) -> float:
    before_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([*MIEN, *map(str, arguments)], check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s


def outputs(folder: Path, long_sound: Path) -> None:
    pose, packets = pose_of({"jawOpen": 0.3, "mouthSmile": 0.5}), vmc.Packets()
    frame: dict[str, Callable[[], object]] = {
        "drawing the face": lambda: draw_face(pose),
        "Live Link": lambda: livelink.packets(1, pose),
        "VMC": lambda: packets(1, pose),
        "VMC's shapes built afresh by python-osc": lambda: [
            build_msg("/VMC/Ext/Blend/Val", [name, 0.5]) for name in BLENDSHAPES
        ],
    }
    for name, work in frame.items():
        print(f"{name}: {_cpu_ms(work, 300):.3f} ms of CPU a frame")
    for sound, options in ((CLIP, "--video"), (long_sound, "--format=track"), (long_sound, "--format=livelink")):
        cpu_s = _command_cpu_s("animate", sound, "--out", folder, options)
        print(f"animate {options}: {cpu_s:.1f} s of CPU for {AudioFile(sound).seconds:.0f} s of sound")
    print(f"reading that take: {_cpu_ms(lambda: read_track(folder / 'long.csv'), 1):.0f} ms of CPU")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MIEN_HOME"] = scratch  # never a real robot's
        samples, rate_hz = soundfile.read(CLIP)
        soundfile.write(long := Path(scratch, "long.wav"), np.tile(samples, 15), rate_hz)
        if "pages" in (chosen := sys.argv[1:] or ["pages", "outputs"]):
            pages(long)
        if "outputs" in chosen:
            outputs(Path(scratch), long)
