"""What the page and the INCEpTION adapter share: a loopback HTTP server that other sites cannot use."""

import socket
from collections.abc import Sequence
from contextlib import suppress

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ecr import limits
from ecr.documents import InputError
from ecr.extras import MissingExtraError
from ecr_client import errors

_STATUS: dict[type[Exception], int] = {
    InputError: 400,
    errors.InvalidRequestError: 400,
    errors.NotFoundError: 404,
    errors.StaleError: 409,
    errors.NotReadyError: 412,
    errors.UnavailableError: 503,
    errors.DeadlineError: 504,
    errors.ExhaustedError: 507,
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _OwnOriginOnly:
    """A page of another site can make a browser post a form or plain text, but not JSON, and not under our origin."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = _refusal(Headers(scope=scope)) if scope.get("method") == "POST" else None
        await (refusal or self._app)(scope, receive, send_with_headers)


def _refusal(headers: Headers) -> Response | None:
    if headers.get("origin", f"//{headers['host']}").partition("//")[2] != headers["host"]:
        return failure(403, "requests from other sites are refused")
    if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        return failure(415, "the body must be application/json")
    return None


def failure(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


async def body_of(request: Request) -> bytes:
    body = bytearray()
    async for block in request.stream():
        body += block
        if len(body) > limits.MESSAGE_BYTES:
            raise InputError(f"the request is over the limit of {limits.MESSAGE_BYTES:,} bytes")
    return bytes(body)


def _on_error(request: Request, error: Exception) -> Response:
    return failure(next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 500), str(error))


def guarded_app(routes: Sequence[BaseRoute]) -> Starlette:
    # The host check stops a site whose own name has been pointed at 127.0.0.1.
    middleware = [Middleware(TrustedHostMiddleware, ["127.0.0.1", "localhost"]), Middleware(_OwnOriginOnly)]
    handlers = {errors.EcrError: _on_error, InputError: _on_error, MissingExtraError: _on_error}
    return Starlette(routes=routes, middleware=middleware, exception_handlers=handlers)


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"cannot listen on port {port}; choose another --port ({error.strerror})") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms for an acknowledgement
    return listener


def run(app: Starlette, listener: socket.socket) -> None:
    config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=2)
    with suppress(KeyboardInterrupt):  # Ctrl-C is the way to stop
        uvicorn.Server(config).run([listener])
