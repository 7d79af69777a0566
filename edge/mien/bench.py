"""What this device achieves: latency on audio paced in real time, CPU for each stage, and memory."""

import platform
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from mien import demo, machine
from mien.audio import FRAME_HZ, RATE_HZ
from mien.audio.file import AudioFile
from mien.audio.sources import frames_of, paced
from mien.clock import SimulatedClock
from mien.errors import MienError
from mien.face.model import Model
from mien.link.link import Link
from mien.link.virtual import VirtualBoard
from mien.loop import Loop, Report
from mien.pipeline import Pipeline
from mien_firmware import protocol

NOT_SEEN = "the sound card's own buffer, up to 20 ms until the next PWM period, and the servo's travel"
_CPU_FRAMES = 3000


class Timing(NamedTuple):
    time_s: float
    latency_s: float


def latencies_ms(reports: Sequence[Report | Timing]) -> np.ndarray:
    """Return one for every frame. A frame that was dropped waits for the next that was not."""
    time_s, latency_s = np.array([(report.time_s, report.latency_s) for report in reports]).T
    frames = np.rint(time_s * FRAME_HZ)
    every = np.arange(frames[0], frames[-1] + 1)
    shown = np.searchsorted(frames, every)
    return 1000 * (latency_s[shown] + (frames[shown] - every) / FRAME_HZ)


def latency_figures(reports: Sequence[Report | Timing]) -> dict[str, float]:
    p50, p99, most = np.percentile(latencies_ms(reports), (50, 99, 100))
    return {"latency_p50_ms": p50, "latency_p99_ms": p99, "latency_max_ms": most}


def _speech(n_frames: int) -> Iterator[np.ndarray]:
    return islice(cycle(frames_of(AudioFile(demo.CLIP).blocks())), n_frames)


def back_to_back(
    like: Pipeline, watch: Callable[[Loop], None] = lambda loop: None, n_frames: int = _CPU_FRAMES
) -> float:
    """Return the CPU milliseconds of a frame, from samples to the virtual board's answer, with no waiting."""
    clock = SimulatedClock()
    pipeline = Pipeline(like.rig, Model(like.animator.model.path, live=True))
    blocks = list(_speech(n_frames))
    with Loop(pipeline, Link(VirtualBoard(clock), like.rig, clock)) as loop:
        watch(loop)
        start_s = time.process_time()
        n_frames = sum(1 for _ in loop.follow(paced(blocks, clock)))
        return 1000 * (time.process_time() - start_s) / n_frames


def _stage_costs(like: Pipeline) -> dict[str, float]:
    """Time each stage inside the running pipeline. This is a run of its own, since the timers cost a little."""
    spent_s: dict[str, float] = defaultdict(float)

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start_s = time.perf_counter()
            result = function(*arguments)
            spent_s[name] += time.perf_counter() - start_s
            return result

        return call

    def watch(loop: Loop) -> None:
        pipeline, animator = loop.pipeline, loop.pipeline.animator
        for name, stage, method in (
            ("features", animator.features, "step"),
            ("model", animator.model, "step"),
            ("mood", animator.mood, "step"),
            ("life", animator.life, "step"),
            ("rig", pipeline.mapping, "pulses_us"),
            ("rig", pipeline.limiter, "step"),
            ("link_and_virtual_board", loop.link, "send"),
        ):
            setattr(stage, method, timed(name, getattr(stage, method)))

    back_to_back(like, watch)
    return {name: 1000 * seconds / _CPU_FRAMES for name, seconds in spent_s.items()}


def _histogram(late_ms: np.ndarray) -> list[dict[str, int]]:
    """Count frames in steps that grow, from the millisecond before the fastest."""
    edges_ms = [int(late_ms.min())]
    while edges_ms[-1] <= late_ms.max():
        edges_ms.append(edges_ms[-1] + max((edges_ms[-1] - edges_ms[0]) // 2, 1))
    counts = np.histogram(late_ms, edges_ms)[0].tolist()
    return [{"from_ms": a, "to_ms": b, "frames": n} for (a, b), n in zip(pairwise(edges_ms), counts, strict=True)]


def measure(loop: Loop, seconds: float) -> dict[str, Any]:
    """Run `loop`, which must not be awake yet, on the demo's speech."""
    n_frames, link, reports = round(seconds * FRAME_HZ), loop.link, []
    sound = _speech(n_frames)
    with loop:
        start_s = time.process_time()
        for report in loop.follow(paced(sound, link.clock)):
            if report.board_state != protocol.LIVE:  # its answer would not mean that it has set the pulses
                raise MienError(f"{link.port.name}: nothing was measured, as {link.reason()}")
            reports.append(Timing(report.time_s, report.latency_s))
        paced_ms = 1000 * (time.process_time() - start_s) / n_frames
    if not reports:
        raise MienError(f"{link.port.name}: nothing was measured, as every answer from the board came too late")
    animator, late_ms, rss_mb = loop.pipeline.animator, latencies_ms(reports), machine.peak_rss_mb()
    figures = {
        **latency_figures(reports),
        "frames_dropped": len(late_ms) - len(reports),
        "lookahead_ms": 1000 * animator.lookahead_samples / RATE_HZ,
        "frame_cpu_ms": back_to_back(loop.pipeline),
        "paced_frame_cpu_ms": paced_ms,
        "rss_mb": rss_mb,
        "model_mb": animator.model.path.stat().st_size / 1e6,
    }
    return {
        **{name: round(value, 3) for name, value in figures.items()},
        "stage_cpu_ms": {name: round(value, 4) for name, value in _stage_costs(loop.pipeline).items()},
        "board": link.port.name,
        "pins": "real" if link.is_real else "simulated",
        "servos": len(link.rig.servos),
        "seconds": seconds,
        "machine": f"{platform.machine()}, Python {platform.python_version()}",
        "device": machine.describe(),
        "not_included": NOT_SEEN,
        "latency_histogram": _histogram(late_ms),
    }
