"""One poll of the daemon, shared by every page."""

import asyncio
import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from mien.errors import MienError
from mien.face.channels import EMOTIONS, HEARD, SPEECH
from mien.loop import Report
from mien.outputs.drawing import draw_face
from mien.rig.mapping import Mapping
from mien.robot import Robot

_STATE_EVERY_S = 0.1
_RETRY_S = 0.5
_BACKLOG_MESSAGES = 25  # a watcher that falls further behind loses the oldest
_PICTURE_UNITS = 4096


def describe(report: Report) -> dict[str, Any]:
    return {
        "time_s": round(report.time_s, 3),
        "pulses_us": list(report.pulses_us),
        "peak": round(float(np.nan_to_num(report.peak)), 3),
        "speech": round(float(report.track[SPEECH]), 3),
        "heard": {name: round(share, 3) for name, share in zip(EMOTIONS, report.track[HEARD].tolist(), strict=True)},
        "latency_ms": round(report.latency_s * 1000, 1),
    }


def _packed(pose: np.ndarray) -> bytes:
    """Return int16s: for each polygon its number of points, red, green, blue, then each x and y."""
    parts: list[Any] = []
    for points, colour in draw_face(pose):
        parts += [(len(points), *bytes.fromhex(colour[1:])), points.ravel() * _PICTURE_UNITS]
    return np.concatenate(parts).astype("<i2").tobytes()


class Feed:
    """Polls on a thread while anyone watches. Everything else runs on the server's event loop."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._watchers: set[asyncio.Queue[str]] = set()
        self._wanted = threading.Event()
        self._newest: tuple[Mapping, Report] | None = None
        self._picture: bytes | None = None
        self._changed = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        threading.Thread(target=self._poll_for_ever, daemon=True).start()

    @contextmanager
    def watching(self) -> Iterator["asyncio.Queue[str]"]:
        messages: asyncio.Queue[str] = asyncio.Queue(_BACKLOG_MESSAGES)
        self._watchers.add(messages)
        self._wanted.set()
        try:
            yield messages
        finally:
            self._watchers.remove(messages)
            if not self._watchers:
                self._wanted.clear()

    async def picture(self, other_than: bytes | None) -> bytes:
        """Return the newest face, waiting for a frame if the caller has it. It is drawn once, however many ask."""
        while not self._newest or (self._picture and self._picture is other_than):
            await self._changed.wait()
        if not self._picture:
            mapping, report = self._newest
            self._picture = _packed(mapping.poses(np.array(report.pulses_us)))
        return self._picture

    def _publish(self, message: str, newest: tuple[Mapping, Report] | None) -> None:
        for messages in self._watchers:
            if messages.full():
                messages.get_nowait()
            messages.put_nowait(message)
        if newest:
            self._newest, self._picture = newest, None
            self._changed.set()
            self._changed.clear()

    def _send(self, message: dict[str, Any], newest: tuple[Mapping, Report] | None = None) -> None:
        with suppress(RuntimeError):  # the server has ended
            self._loop.call_soon_threadsafe(self._publish, json.dumps(message), newest)

    def _poll_for_ever(self) -> None:
        while self._wanted.wait():
            try:
                self._poll()
            except MienError as error:
                self._send({"error": str(error)})
                time.sleep(_RETRY_S)

    def _poll(self) -> None:
        robot = self._robot
        after_s = max((report.time_s for report in robot.reports(most=1)), default=-1)
        revision, state_due_s = None, 0.0
        while self._wanted.is_set():
            # The call returns just after a frame, when the daemon has its longest rest ahead.
            reports, message = robot.reports(after_s, _STATE_EVERY_S), {}
            after_s = reports[-1].time_s if reports else after_s
            if time.monotonic() >= state_due_s:
                state_due_s = time.monotonic() + _STATE_EVERY_S
                message["state"] = state = robot.state()
                if state["rig_revision"] != revision:
                    revision, rig = state["rig_revision"], robot.rig()
                    mapping = Mapping(rig)
            reports = [report for report in reports if len(report.pulses_us) == len(rig.servos)]
            self._send({**message, "frames": list(map(describe, reports))}, (mapping, reports[-1]) if reports else None)
