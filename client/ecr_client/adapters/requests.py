"""Reads another tool's request."""

from typing import TypeVar

import msgspec
from starlette.requests import Request

from ecr import limits
from ecr.documents import InputError
from ecr_client.web.guards import body_of

Shape = TypeVar("Shape", bound=msgspec.Struct)


async def read_request(request: Request, shape: type[Shape], tool: str) -> Shape:
    try:
        return msgspec.json.decode(await body_of(request, limits.TOOL_REQUEST_BYTES), type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"not a request from {tool}: {error}") from None
