"""Pages of a list. A token is the number of items before the page."""

from collections.abc import Iterable
from itertools import islice
from typing import TypeVar

from ecr_server.errors import InvalidRequestError

Item = TypeVar("Item")

CLUSTERS_PER_PAGE, DOCUMENTS_PER_PAGE, ROWS_PER_PAGE = 40, 50, 2000


def offset(token: str) -> int:
    if token and not (token.isascii() and token.isdigit() and len(token) < 10):
        raise InvalidRequestError("the page_token is not from an earlier page")
    return int(token or 0)


def page(items: Iterable[Item], token: str, size: int) -> tuple[list[Item], str]:
    start = offset(token)
    taken = list(islice(items, start, start + size + 1))
    return taken[:size], str(start + size) if len(taken) > size else ""
