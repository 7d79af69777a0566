"""The routes that docs/api.md describes."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from anyio import from_thread
from fastapi import APIRouter, Query, Request, WebSocket, WebSocketDisconnect
from starlette.concurrency import run_in_threadpool

from mien.audio import RATE_HZ
from mien.config import Table
from mien.errors import MienError
from mien.studio.feed import describe
from mien.studio.parts import Head, rig_as_json
from mien.tracks import read_track

router = APIRouter()
Label = Annotated[str, Query(max_length=200)]


class Feeling(Table):
    emotion: str
    strength: float = 1.0


class Look(Table):
    yaw_rad: float = 0
    pitch_rad: float = 0
    seconds: float | None = None


class Pose(Table):
    weights: dict[str, float]
    seconds: float | None = None


@router.get("/state")
def state(robot: Head) -> dict[str, Any]:
    return robot.state() | {"frame": next(map(describe, robot.reports(wait_s=0.1, most=1)), None)}


@router.get("/rig")
def rig(robot: Head) -> dict[str, Any]:
    return rig_as_json(robot.rig())


@router.post("/feel")
def feel(robot: Head, body: Feeling) -> None:
    robot.feel(body.emotion, body.strength)


@router.post("/look")
def look(robot: Head, body: Look) -> None:
    robot.look(body.yaw_rad, body.pitch_rad, body.seconds)


@router.post("/pose")
def pose(robot: Head, body: Pose) -> None:
    robot.pose(body.weights, body.seconds)


@router.post("/release")
def release(robot: Head) -> None:
    robot.release()


@router.post("/interrupt")
def interrupt(robot: Head) -> None:
    robot.interrupt()


@router.post("/stop")
async def stop(robot: Head) -> None:
    await asyncio.to_thread(robot.stop)  # not on the routes' threads, which uploads and streams can use up


@router.post("/wake")
def wake(robot: Head) -> None:
    robot.wake()


async def _perform(request: Request, label: str, perform: Callable[[Path], bool]) -> dict[str, bool]:
    """Keep the request's body as a file for as long as the robot needs it."""
    with tempfile.NamedTemporaryFile(prefix="mien-") as file:
        async for chunk in request.stream():
            file.write(chunk)
        file.flush()
        try:
            return {"finished": await run_in_threadpool(perform, Path(file.name))}
        except MienError as error:
            raise MienError(str(error).replace(file.name, label or "the upload")) from error


@router.post("/say")
async def say(
    robot: Head,
    request: Request,
    aloud: bool = True,
    label: Label = "",
    delay_s: Annotated[float, Query(ge=0, le=5)] = 0,
) -> dict[str, bool]:
    return await _perform(request, label, lambda path: robot.say(path, aloud, label, delay_s))


@router.post("/play")
async def play(robot: Head, request: Request, label: Label = "") -> dict[str, bool]:
    return await _perform(request, label, lambda path: robot.play(read_track(path), label))


def _waited_for(chunks: AsyncIterator[bytes]) -> Iterator[bytes]:
    """Let a worker thread read what arrives on the event loop."""

    async def take() -> bytes | None:
        return await anext(chunks, None)

    return iter(lambda: from_thread.run(take), None)


@router.post("/stream")
def stream_body(
    robot: Head, request: Request, rate_hz: int = RATE_HZ, live: bool = False, label: Label = ""
) -> dict[str, bool]:
    return {"finished": robot.stream(_waited_for(request.stream()), rate_hz, live, label)}


@router.websocket("/stream")
async def stream(robot: Head, socket: WebSocket, rate_hz: int = RATE_HZ, live: bool = False, label: Label = "") -> None:
    async def chunks() -> AsyncIterator[bytes]:
        while (chunk := (await socket.receive()).get("bytes")) is not None:  # any text, or closing, ends the sound
            yield chunk

    await socket.accept()
    answer: dict[str, Any]
    try:
        answer = {"finished": await run_in_threadpool(robot.stream, _waited_for(chunks()), rate_hz, live, label)}
    except MienError as error:
        answer = {"error": str(error)}
    with suppress(WebSocketDisconnect, RuntimeError):  # the sender need not wait for the answer
        await socket.send_json(answer)
        await socket.close()


@router.websocket("/watch")
async def watch(socket: WebSocket) -> None:
    await socket.accept()
    with socket.app.state.feed.watching() as messages, suppress(WebSocketDisconnect, RuntimeError):
        while True:
            await socket.send_text(await messages.get())


@router.websocket("/face")
async def face(socket: WebSocket) -> None:
    """A picture for each message. Since the page asks, a slow or hidden one is never sent a backlog."""
    await socket.accept()
    picture = None
    with socket.app.state.feed.watching(), suppress(WebSocketDisconnect, RuntimeError):
        while (await socket.receive())["type"] == "websocket.receive":
            picture = await socket.app.state.feed.picture(picture)
            await socket.send_bytes(picture)
