"""Each way in, on short and long sound and on small and large rigs."""

import json
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median

import av
import httpx
import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from mien import Robot
from mien.audio import FRAME_HZ
from mien.audio.file import AudioFile
from mien.audio.resample import Resampler
from mien.face.animator import Animator
from mien.face.model import Model
from mien.machine import peak_rss_mb
from mien.outputs.tables import write_track
from stage import MIEN, frame_by_frame, micropython_board, mien_run, write_rig

CALLS: dict[str, dict[str, object] | None] = {
    "state": None,
    "feel": {"emotion": "happy"},
    "look": {"yaw_rad": 0.2, "pitch_rad": 0},
    "pose": {"weights": {"jawOpen": 0.2}},
    "release": {},
    "interrupt": {},
    "wake": {},
}


def _row(name: str, cells: list[str]) -> None:
    print(f"{name:<52}" + "".join(f"{cell:>22}" for cell in cells), flush=True)


def _write_m4a(sound: Path) -> None:
    """In stereo at 44.1 kHz, as a phone records."""
    with av.open(str(sound.with_suffix(".m4a")), "w") as movie:
        stream = movie.add_stream("aac", 44_100, layout="stereo", options={"aac_coder": "fast"})
        for block in filter(len, map(Resampler(16_000, 44_100).step, AudioFile(sound).blocks())):
            frame = av.AudioFrame.from_ndarray(np.stack((block, block)), "fltp", "stereo")
            frame.sample_rate = 44_100
            movie.mux(stream.encode(frame))
        movie.mux(stream.encode())


def _library_animate(sound: Path) -> str:
    start_s = time.monotonic()
    write_track(sound.with_suffix(".csv"), Animator(Model()).animate(AudioFile(sound).blocks()))
    return f"{AudioFile(sound).seconds / (time.monotonic() - start_s):.0f}×"


def _command_animate(suffix: str, sound: Path) -> str:
    start_s, peak_mb = time.monotonic(), 0.0
    command = ["taskset", "-c", "0", *MIEN, "animate", str(sound.with_suffix(suffix)), "--out", str(sound.parent / "o")]
    with subprocess.Popen(command) as run:
        while run.poll() is None:
            peak_mb = max(peak_mb, peak_rss_mb(run.pid))
            time.sleep(0.01)
    assert not run.returncode
    seconds = time.monotonic() - start_s
    return f"{seconds:.2f} s {AudioFile(sound).seconds / seconds:.0f}× {peak_mb:.0f} MB"


def _streamed(sound: Path) -> str:
    """Frame by frame, and how far that is from what `mien animate` has just saved."""
    found = frame_by_frame(sound)
    saved = np.loadtxt(sound.parent / "o" / f"{sound.stem}.csv", delimiter=",", skiprows=1)
    return f"{found.cpu_ms:.3f} ms {np.abs(found.track - saved[: len(found.track), 1:]).max():.1e}"


def _serial(sound: Path, rig: Path | str = "reference") -> str:
    with micropython_board() as board:
        found = frame_by_frame(sound, rig, board.port)
    return f"{found.cpu_ms:.3f} {found.wall_ms:.3f} ms"


def _pcm(sound: Path) -> Iterator[bytes]:
    return ((block * 32767).astype("<i2").tobytes() for block in AudioFile(sound).blocks())


def _until_moving(robot: Robot, begin: Callable[[Path], object], sound: Path) -> str:
    """Return the time from asking to the first frame, and then interrupt."""

    def ask() -> None:
        with suppress(httpx.TransportError, ConnectionClosed):  # the server may answer before the upload is over
            begin(sound)

    caller, start_s = threading.Thread(target=ask), time.monotonic()
    caller.start()
    while not (is_moving := robot.state()["saying"]) and caller.is_alive():
        time.sleep(0.004)
    waited_ms = 1000 * (time.monotonic() - start_s)
    robot.interrupt()
    caller.join()
    return f"{'' if is_moving else 'refused in '}{waited_ms:.0f} ms"


def _websocket(url: str, sound: Path) -> None:
    with connect(f"{url.replace('http', 'ws')}api/stream", proxy=None, close_timeout=1) as head:
        for chunk in _pcm(sound):
            head.send(chunk)
        head.send("end")
        head.recv()


def _median_ms(call: Callable[[], object]) -> str:
    times_s = []
    for wait_s in np.random.default_rng(0).uniform(0, 1 / FRAME_HZ, 30):
        time.sleep(wait_s)
        start_s = time.monotonic()
        call()
        times_s.append(time.monotonic() - start_s)
    return f"{1000 * median(times_s):.2f} ms"


def lengths(sounds: list[Path]) -> None:
    _row("", [sound.stem for sound in sounds])
    for sound in sounds:
        _write_m4a(sound)
    measures: dict[str, Callable[[Path], str]] = {
        "library, to a track CSV: times real time": _library_animate,
        "mien animate, stereo M4A": partial(_command_animate, ".m4a"),
        "mien animate, 16 kHz WAV": partial(_command_animate, ".wav"),
        "library, frame by frame: CPU, difference from that": _streamed,
        "serial, frame by frame: CPU, wall time": _serial,
    }
    for name, measure in measures.items():
        _row(name, [measure(sound) for sound in sounds])


def speaking(sounds: list[Path]) -> None:
    """After `lengths`, whose files it uses."""
    _row("from asking to the first frame", [sound.stem for sound in sounds])
    with mien_run("--role", "speaking", "--listen", "127.0.0.1:0") as run, Robot() as own:
        robot, web = run.robot, httpx.Client(base_url=f"{run.url}api", timeout=60, trust_env=False)
        web.get("/state").raise_for_status()

        def upload(route: str, suffix: str, sound: Path) -> None:
            with sound.with_suffix(suffix).open("rb") as file:
                web.post(route, content=file)

        ways: dict[str, tuple[Robot, Callable[[Path], object]]] = {
            "library: say": (own, own.say),
            "library: stream": (own, lambda sound: own.stream(_pcm(sound))),
            "library: play": (own, lambda sound: own.play(sound.with_suffix(".csv"))),
            "mien say": (robot, lambda sound: subprocess.run([*MIEN, "say", str(sound)])),
            "HTTP: say, M4A": (robot, partial(upload, "/say", ".m4a")),
            "HTTP: stream": (robot, lambda sound: web.post("/stream", content=_pcm(sound))),
            "HTTP: play": (robot, partial(upload, "/play", ".csv")),
            "WebSocket: stream": (robot, partial(_websocket, str(run.url))),
        }
        for name, (head, begin) in ways.items():
            _row(name, [_until_moving(head, begin, sound) for sound in sounds])
        _row("a call", ["library", "to the daemon", "HTTP"])
        for name, body in CALLS.items():
            calls = [partial(getattr(head, name), **body or {}) for head in (own, robot)]
            request = partial(web.request, "GET" if body is None else "POST", f"/{name}", json=body or None)
            request().raise_for_status()
            _row(name, [_median_ms(call) for call in (*calls, request)])


def rigs(minute: Path) -> None:
    _row("servos", ["library: CPU", "serial: CPU, wall", "mien bench, port: p99"])
    for n_servos in (1, 8, 25, 32):
        rig = write_rig(minute.with_name(f"{n_servos}.toml"), n_servos)
        with micropython_board() as board:
            command = [*MIEN, "bench", "--json", "--duration", "10", "--rig", str(rig), "--port", board.port]
            p99_ms = json.loads(subprocess.check_output(command))["latency_p99_ms"]
        _row(str(n_servos), [f"{frame_by_frame(minute, rig).cpu_ms:.3f} ms", _serial(minute, rig), f"{p99_ms:.1f} ms"])
