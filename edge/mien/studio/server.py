"""The web application: the page, the API and the panels, behind the guard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import cast

import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles

from mien.daemon import Remote
from mien.errors import MienError
from mien.robot import Robot
from mien.studio import api, panels
from mien.studio.door import Door
from mien.studio.feed import Feed
from mien.studio.guard import MAX_BODY_BYTES, Guard, refusal

_STATIC = Path(__file__).with_name("static")


def _one_line(error: RequestValidationError | ValidationError) -> str:
    # A misspelt key also shows as a missing one, and the misspelling is the cause.
    first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    if first["type"] == "json_invalid" or isinstance(first.get("input"), bytes):
        return "the body must be JSON, sent with Content-Type: application/json"
    place = ".".join(map(str, first["loc"][1:] or first["loc"]))
    return ": ".join(filter(None, (place, first["msg"].removeprefix("Value error, "))))


def make_app(robot: Robot, name: str = "localhost", token: str | None = None) -> FastAPI:
    """Return the studio of a robot. `name` is a host name to answer to."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.feed = Feed(robot)
        yield

    # FastAPI's own pages for the API would load their scripts from the internet.
    app = FastAPI(title="Mien", lifespan=lifespan, openapi_url="/api/openapi.json", docs_url=None, redoc_url=None)
    app.state.robot = robot
    app.add_middleware(Guard, name=name, token=token)
    app.exception_handler(MienError)(lambda _, error: refusal(400, str(error)))
    app.exception_handler(OSError)(lambda _, error: refusal(500, f"{error.filename or 'mien'}: {error.strerror}"))
    for invalid in (RequestValidationError, ValidationError):
        app.exception_handler(invalid)(lambda _, error: refusal(400, _one_line(error)))
    app.exception_handler(HTTPException)(lambda _, error: refusal(error.status_code, error.detail))
    app.exception_handler(ClientDisconnect)(lambda *_: refusal(400, "the request was cut off"))

    app.include_router(api.router, prefix="/api")
    found = panels.found()
    for key, panel in found.items():
        if hasattr(panel, "router"):
            app.include_router(panel.router, prefix=f"/api/{key}")
        app.mount(f"/panels/{key}", StaticFiles(directory=Path(panel.__path__[0], "static")))
    app.get("/api/panels")(lambda: {key: panel.TITLE for key, panel in found.items()})
    app.get("/", include_in_schema=False)(lambda: FileResponse(_STATIC / "index.html"))
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app


def serve(door: Door) -> None:
    """Serve the daemon's robot until a signal ends it. While there is no daemon, the page says so."""
    config = uvicorn.Config(
        make_app(cast(Robot, Remote()), door.name, door.token),
        ssl_certfile=door.tls,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        ws_max_size=MAX_BODY_BYTES,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=1,
    )
    uvicorn.Server(config).run([door.listener])
