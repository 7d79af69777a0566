"""The loop that moves the robot: a block of sound in, a frame to the board, its answer back."""

import logging
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mien.audio import FRAME_SAMPLES, RATE_HZ
from mien.audio.sources import Block, Source, silence
from mien.face.model import SHIPPED_MODEL, Model
from mien.link.link import Link
from mien.link.messages import STATE_NAMES
from mien.pipeline import Pipeline
from mien.rig import calibration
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
    board_state: int  # one of the protocol's states; off while the link is down


class Loop:
    """As a context manager it wakes the head, and parks it however the block ends.

    Nothing else waits for the board: `wake`, `stop` and `use_rig` return at once, and take effect over the next frames.
    """

    def __init__(self, pipeline: Pipeline, link: Link) -> None:
        self.pipeline, self.link = pipeline, link
        self._heard_samples = self._source_start_samples = 0

    @classmethod
    def open(
        cls, port: str | None = None, rig: str | Path = DEFAULT_RIG, model: str | Path | None = None, seed: int = 0
    ) -> "Loop":
        pipeline = Pipeline(load_rig(rig), Model(Path(model or SHIPPED_MODEL), live=True), seed)
        return cls(pipeline, Link.open(port, pipeline.rig))

    def __enter__(self) -> "Loop":
        try:
            self.link.arm()
        except BaseException:
            self.link.close()
            raise
        self.pipeline.use_limits(self.link.limits)
        if self.link.is_real and (new := [name for name, s in self.link.rig.servos.items() if not s.calibrated]):
            logging.getLogger("mien").warning(
                "Servos kept close to rest: %d. To find their ends, run: mien calibrate", len(new)
            )
        return self

    def __exit__(self, *_: object) -> None:
        self.link.close()

    @property
    def is_awake(self) -> bool:
        return self.link.is_awake

    def wake(self) -> None:
        """Start the servos. This is the one way to end an emergency stop, so call it only on a person's word."""
        self.link.wake()

    def stop(self) -> None:
        """Park and switch the servos off until `wake`. Sound is still heard."""
        self.link.stop()

    def use_rig(self, rig: Rig) -> None:
        """Change to another rig, which ends a calibration. The head parks on the way."""
        self.pipeline.overlays.pop(calibration.OVERLAY, None)
        self.link.use_rig(rig)
        self.pipeline.use_rig(rig, self.link.limits)

    def jog(self, pulses_us: Mapping[str, int]) -> None:
        """Hold these servos, and no others, at these pulses, within their limits."""
        limits, jogs_us = self.link.limits, {}
        for name, pulse_us in pulses_us.items():
            servo = limits.servo(name)
            jogs_us[list(limits.servos).index(name)] = min(max(int(pulse_us), servo.min_us), servo.max_us)
        self.pipeline.jogs_us = jogs_us

    def pulses_us(self) -> Sequence[int]:
        """Return the pulses that the board last reported, in the rig's order; 0 is no pulse."""
        status, count = self.link.connection.status, len(self.link.rig.servos)
        return status.pulses_us if status and len(status.pulses_us) == count else [0] * count

    def condition(self) -> dict[str, Any]:
        """Return how the link and the board are, as plain JSON values. What is not known is None."""
        link, status, under_way = self.link, self.link.connection.status, calibration.under_way(self)
        return {
            "board_state": STATE_NAMES[status.state] if status else "disconnected",
            "reason": link.reason(),  # why nothing moves
            "link_up": status is not None,
            "frames_lost": status.frames_lost if status else None,
            "loop_us": status.loop_us if status and link.is_real else None,
            "voltage_v": status.rail_mv / 1000 if status and link.is_real and link.rig.voltage_divider else None,
            "narrowed": [name for name, servo in link.rig.servos.items() if link.is_real and not servo.calibrated],
            "calibrating": under_way.name if under_way else None,
        }

    def step(self, block: Block) -> Report | None:
        """Move to the newest frame that `block` completes. Return nothing if there is none, or its answer is late."""
        link = self.link
        self._heard_samples += len(block.samples)
        track, pulses_us = self.pipeline.step(block.samples, newest_only=True)
        if not len(track):
            return None
        was_live = link.is_live
        status = link.send(pulses_us[0].tolist())
        answered_s = link.clock.now_s()
        if link.is_live and not was_live:
            self.pipeline.use_limits(link.limits)
            self.pipeline.ease_from(self.pulses_us())
        if not status and link.connection.status:
            return None
        behind_samples = self._heard_samples % FRAME_SAMPLES + self.pipeline.animator.lookahead_samples
        depicted = self._heard_samples - behind_samples
        return Report(
            time_s=depicted / RATE_HZ,
            source_s=(depicted - self._source_start_samples) / RATE_HZ,
            track=track[0],
            pulses_us=self.pulses_us(),
            latency_s=answered_s - block.ended_s + behind_samples / RATE_HZ,
            peak=float(np.abs(block.samples).max()),
            board_state=status.state if status else protocol.OFF,
        )

    def follow(self, source: Source) -> Generator[Report, None, None]:
        """Move to a source until it ends, then through the silence that its last frames look ahead to."""
        self._source_start_samples = self._heard_samples
        tail = islice(silence(self.link.clock), self.pipeline.animator.model.lookahead_frames)
        with closing(source):
            for blocks in (source, tail):
                yield from (report for report in map(self.step, blocks) if report)
