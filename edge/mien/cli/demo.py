"""`mien demo`."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli.options import ModelFile, RigName


def demo(
    out: Annotated[Path, typer.Option(help="Where to save the video.")] = Path("demo.mp4"),
    rig: RigName = None,
    model: ModelFile = None,
) -> None:
    """Speak a clip through the whole chain on the virtual board, and save the face as a video."""
    import numpy as np

    from mien.audio import FRAME_S
    from mien.audio.file import AudioFile
    from mien.audio.sources import paced
    from mien.bench import NOT_SEEN, latency_figures
    from mien.demo import CLIP, TEXT
    from mien.loop import Loop
    from mien.outputs.video import write_video
    from mien.rig.schema import DEFAULT_RIG

    sound = AudioFile(CLIP)
    with Loop.open(None, rig or DEFAULT_RIG, model) as loop:
        print(f'Speaking for {sound.seconds:.0f} s: "{TEXT}"', flush=True)
        loop.pipeline.animator.mood.feel("happy", 0.4)
        reports = list(loop.follow(paced(sound.blocks(), loop.link.clock)))

    # Through a dropped frame the servos hold their last pulses.
    times_s = np.arange(FRAME_S / 2, sound.seconds, FRAME_S)
    latest = np.searchsorted([report.time_s for report in reports], times_s).clip(1) - 1
    poses = loop.pipeline.mapping.poses(np.array([report.pulses_us for report in reports]))
    write_video(out, poses[latest], sound)
    median_ms, p99_ms, _ = latency_figures(reports).values()
    print(f"Latency from sound to pulse: {median_ms:.1f} ms median, {p99_ms:.1f} ms p99. Not included: {NOT_SEEN}.")
    print(f"Saved {out}: the face that the board's pulses give, with sound.")


def register(app: typer.Typer) -> None:
    app.command()(demo)
