"""The games, on the page's keys and circles or on the board's buttons."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from pydantic import Field
from starlette.responses import FileResponse

from mien.companion.games.plans import Pace, make_plan
from mien.config import Table
from mien.errors import MienError
from mien.studio.panels.play.host import Host
from mien.studio.parts import Head

TITLE = "Play"
ORDER = 60
router = APIRouter()


async def _host(request: Request) -> Host:
    if not hasattr(request.app.state, "games"):
        request.app.state.games = Host()
    return request.app.state.games


Games = Annotated[Host, Depends(_host)]


class Start(Table):
    kind: str
    players: list[str] = []
    buttons: bool = False
    trials: int = Pace.trials
    feedback_s: float = Pace.feedback_s
    pause_s: float = Pace.pause_s
    rest_s: float = Pace.rest_s


class Key(Table):
    seat: int = Field(ge=0, le=1)
    down: bool
    trial: int
    after_cue_ms: float | None = Field(None, ge=0, le=1e9)  # on the page's clock; none if it has drawn no cue


@router.post("/start")
def start(robot: Head, games: Games, body: Start) -> None:
    pace = Pace(body.trials, body.feedback_s, body.pause_s, body.rest_s)
    games.start(robot, make_plan(body.kind, body.players, pace), body.buttons)


@router.post("/stop")
def stop(games: Games) -> None:
    games.stop()


@router.post("/key")
async def key(games: Games, body: Key) -> None:
    games.keys.note(body.seat, body.down, body.trial, body.after_cue_ms)


@router.get("/view")
def view(games: Games, after: int = -1, seat: Annotated[int | None, Query(ge=0, le=1)] = None) -> dict[str, Any]:
    """Wait up to half a second for a view other than number `after`. With no `seat`, it has both players'."""
    return games.view(after, seat)


@router.get("/log")
def log(games: Games) -> FileResponse:
    if games.log_path is None or games.is_playing:
        raise MienError("no game has ended yet")
    return FileResponse(games.log_path, filename=games.log_path.name)
