"""A call as data: how to build its request and read its response. Both clients send these."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")


@dataclass
class Call(Generic[Result]):
    method: str
    request: Callable[[bool], Any]  # given True, with the pools' documents even if they were sent before
    result: Callable[[Any], Result]
    timeout: float | None
    names_pools: bool = True

    @classmethod
    def of(cls, method: str, request: Any, result: Callable[[Any], Result], timeout: float | None) -> "Call[Result]":
        return cls(method, lambda resend: request, result, timeout, names_pools=False)
