"""The loop that moves the robot: a block of sound in, a frame to the board, its answer back."""

import logging
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.audio import FRAME_SAMPLES, RATE_HZ
from mien.audio.sources import Block, Source, silence
from mien.errors import MienError
from mien.face.model import SHIPPED_MODEL, Model
from mien.link.link import Link
from mien.pipeline import Pipeline
from mien.rig.schema import DEFAULT_RIG, Rig, load_rig
from mien_firmware import protocol


class Report(NamedTuple):
    """One frame, as the board has set it."""

    time_s: float  # the moment that it depicts, in seconds of sound since the loop began
    source_s: float  # the same moment, since the present source began
    track: np.ndarray  # the pose asked for, with speech and heard emotion: a row of `TRACK`
    pulses_us: Sequence[int]  # in the rig's order; 0 is no pulse
    latency_s: float  # from the capture of that moment to the board's answer
    peak: float  # the largest sample in the block that completed the frame
    board_state: int  # one of the protocol's states


class Loop:
    """As a context manager it wakes the head, and parks it however the block ends."""

    def __init__(self, pipeline: Pipeline, link: Link) -> None:
        self.pipeline, self.link = pipeline, link
        self.is_awake = False
        self._heard_samples = self._source_start_samples = 0

    @classmethod
    def open(
        cls, port: str | None = None, rig: str | Path = DEFAULT_RIG, model: str | Path | None = None, seed: int = 0
    ) -> "Loop":
        pipeline = Pipeline(load_rig(rig), Model(Path(model or SHIPPED_MODEL), live=True), seed)
        return cls(pipeline, Link.open(port, pipeline.rig))

    def __enter__(self) -> "Loop":
        try:
            self.wake()
        except BaseException:
            self.link.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.link.close()

    def wake(self) -> None:
        if not self.is_awake:
            self.pipeline.limiter.reset(self.link.arm().pulses_us)
            self.is_awake = True

    def stop(self) -> None:
        """Park and switch the servos off until `wake`. Sound is still heard."""
        self.is_awake = False
        self.link.park()

    def use_rig(self, rig: Rig) -> None:
        """Change to another rig. The board takes new limits only when off, so the head parks on the way."""
        was_awake = self.is_awake
        self.stop()
        self.pipeline.use_rig(rig)
        self.link.rig = rig
        if was_awake:
            self.wake()

    def jog(self, pulses_us: Mapping[str, int]) -> None:
        """Hold these servos, and no others, at these pulses, within their limits."""
        servos = self.pipeline.rig.servos
        if unknown := pulses_us.keys() - servos.keys():
            raise MienError(f"the rig has no servo called {min(unknown)!r}")
        self.pipeline.jogs_us = {
            slot: min(max(int(pulses_us[name]), servo.min_us), servo.max_us)
            for slot, (name, servo) in enumerate(servos.items())
            if name in pulses_us
        }

    def step(self, block: Block) -> Report | None:
        """Move to the newest frame that `block` completes. Return nothing if there is none, or no answer came."""
        self._heard_samples += len(block.samples)
        track, pulses_us = self.pipeline.step(block.samples, newest_only=True)
        if not len(track) or (status := self.link.send(pulses_us[0].tolist())) is None:
            return None
        answered_s = self.link.clock.now_s()
        if self.is_awake and status.state == protocol.STOPPED:
            self.is_awake = False  # only a person may undo an emergency stop
            logging.getLogger("mien").warning("%s", self.link.refusal(status))
        elif self.is_awake and status.state != protocol.LIVE:
            self.pipeline.limiter.reset(self.link.resume(status).pulses_us)
            return None
        behind_samples = self._heard_samples % FRAME_SAMPLES + self.pipeline.animator.lookahead_samples
        depicted = self._heard_samples - behind_samples
        return Report(
            time_s=depicted / RATE_HZ,
            source_s=(depicted - self._source_start_samples) / RATE_HZ,
            track=track[0],
            pulses_us=status.pulses_us or [0] * pulses_us.shape[1],
            latency_s=answered_s - block.ended_s + behind_samples / RATE_HZ,
            peak=float(np.abs(block.samples).max()),
            board_state=status.state,
        )

    def follow(self, source: Source) -> Generator[Report, None, None]:
        """Move to a source until it ends, then through the silence that its last frames look ahead to."""
        self._source_start_samples = self._heard_samples
        tail = islice(silence(self.link.clock), self.pipeline.animator.model.lookahead_frames)
        with closing(source):
            for blocks in (source, tail):
                yield from (report for report in map(self.step, blocks) if report)
