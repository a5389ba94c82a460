"""Walks a paged list."""

from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar


class _Paged(Protocol):
    next_page_token: str


Page = TypeVar("Page", bound=_Paged)


def pages(fetch: Callable[[str], Page]) -> Iterator[Page]:
    yield (page := fetch(""))
    while page.next_page_token:
        yield (page := fetch(page.next_page_token))
