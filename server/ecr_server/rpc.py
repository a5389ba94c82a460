"""Turns a plain blocking method into a grpc.aio handler."""

import asyncio
import contextvars
import logging
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Any, TypeVar

import grpc

from ecr.extras import MissingExtraError, needs_extra
from ecr_server import errors
from ecr_server.abandonment import caller_gone, stop_if_abandoned

log = logging.getLogger(__name__)
Service = TypeVar("Service")
Request = TypeVar("Request")
Response = TypeVar("Response")

_STATUS: dict[type[Exception], grpc.StatusCode] = {
    errors.InvalidRequestError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.NotReadyError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.AlreadyExistsError: grpc.StatusCode.ALREADY_EXISTS,
    errors.StaleError: grpc.StatusCode.ABORTED,
    errors.ExhaustedError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
    MissingExtraError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.AbandonedError: grpc.StatusCode.CANCELLED,
}
_LONGEST_MESSAGE = 600  # a status travels in a header, and gRPC drops a header of over 8 KiB
_workers = ThreadPoolExecutor(32, "rpc")  # most of them wait for a batch, so there are more than cores


def rpc(
    method: Callable[[Service, Request], Response],
) -> Callable[[Service, Request, Any], Coroutine[Any, Any, Response]]:
    """Runs the method off the event loop, and maps its errors to status codes."""

    def work(service: Service, request: Request) -> Response:
        stop_if_abandoned()
        with needs_extra("server"):
            return method(service, request)

    async def handler(service: Service, request: Request, context: grpc.aio.ServicerContext[Any, Any]) -> Response:
        caller_gone.set(gone := Event())
        try:
            run = contextvars.copy_context().run
            return await asyncio.get_running_loop().run_in_executor(_workers, run, work, service, request)
        except asyncio.CancelledError:
            gone.set()
            raise
        except Exception as error:
            status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), None)
            if status is None:
                log.exception("%s failed", method.__name__)
                await context.abort(grpc.StatusCode.INTERNAL, "internal error; the server's log has the cause")
            await context.abort(status, _shortened(str(error)))

    return handler


def _shortened(message: str) -> str:
    half = _LONGEST_MESSAGE // 2
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:half]} ... {message[-half:]}"
