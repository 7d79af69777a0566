"""The studio moves motors, so every request passes here first."""

import ipaddress
import secrets
import socket
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES = 64 * 1024**2
MAX_BODY_BYTES = 1024**2
_UPLOADS = ("/api/say", "/api/play", "/api/stream")
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-cache"),
]


def refusal(status: int, cause: str) -> Response:
    return JSONResponse({"error": cause}, status)


class Guard:
    """Lets in what comes from the studio's own page or from no page, under this computer's name, with any token."""

    def __init__(self, app: ASGIApp, name: str, token: str | None) -> None:
        self._app, self._token = app, token
        self._names = {"localhost", name.lower()}
        if token:
            own = socket.gethostname().lower()
            self._names |= {own, own.partition(".")[0] + ".local"}

    def _is_own_name(self, host: str) -> bool:
        """A stranger can point a name of theirs at this computer, and so become its origin. A number they cannot."""
        try:
            name = urlsplit("//" + host).hostname or ""
            return name in self._names or ipaddress.ip_address(name).is_loopback or bool(self._token)
        except ValueError:
            return False

    def _answer_instead(self, request: HTTPConnection) -> Response | None:
        headers, host = request.headers, request.headers.get("host", "")
        if not self._is_own_name(host):
            return refusal(403, "the studio does not answer to this host name; use its address, or name it in --listen")
        is_page = request.scope["path"] == "/"  # a link from elsewhere may lead to the page, and to nothing else
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_page
        if is_foreign or headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return refusal(403, "the studio takes no requests from other sites")
        if not self._token:
            return None
        cookie = f"mien-{request.scope['server'][1]}"  # browsers share cookies between ports
        bearer = headers.get("authorization", "").partition(" ")[2]
        given = request.query_params.get("token") or bearer or request.cookies.get(cookie, "")
        if not secrets.compare_digest(given.encode(), self._token.encode()):
            return refusal(401, "this needs the token; open the address that mien printed")
        if is_page and "token" in request.query_params:
            response = RedirectResponse("/", 303)  # takes the token out of the address bar
            response.set_cookie(cookie, given, httponly=True)
            return response
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        left_bytes = limit_bytes = MAX_UPLOAD_BYTES if scope["path"] in _UPLOADS else MAX_BODY_BYTES
        too_large = f"larger than the limit of {limit_bytes // 1024**2} MiB"
        answer = self._answer_instead(request)
        if not answer and int(request.headers.get("content-length", 0)) > limit_bytes:
            answer = refusal(413, too_large)
        if answer and scope["type"] == "websocket":
            return await send({"type": "websocket.close"})

        async def receive_within_limit() -> Message:
            nonlocal left_bytes
            message = await receive()
            left_bytes -= len(message.get("body", b""))
            if left_bytes < 0:
                raise HTTPException(413, too_large)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        await (answer or self._app)(scope, receive_within_limit, send_with_headers)
