"""The sync and async clients."""

import functools
import json
from collections.abc import Callable, Coroutine
from typing import Any, Generic, ParamSpec, Self, overload

import grpc

from ecr import limits
from ecr.v1.annotation_pb2_grpc import AnnotationServiceStub
from ecr.v1.ranking_pb2_grpc import RankingServiceStub
from ecr_client import annotation_calls, ranking_calls
from ecr_client.call import Call, Result
from ecr_client.errors import NotFoundError, from_rpc_error

Parameters = ParamSpec("Parameters")

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_TIMEOUT = 300.0  # a ranker's first call may wait for its model to download

_RETRY_POLICY = {
    "maxAttempts": 5,
    "initialBackoff": "0.2s",
    "maxBackoff": "2s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
_CHANNEL_OPTIONS = (
    *limits.GRPC_OPTIONS,
    ("grpc.service_config", json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": _RETRY_POLICY}]})),
    ("grpc.per_rpc_retry_buffer_size", limits.MESSAGE_BYTES),  # gRPC does not retry a larger request
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),  # so that a retry finds a server that has come back
)


class _Method(Generic[Parameters, Result]):
    """Makes a call a method: a plain one of Client, and a coroutine of AsyncClient."""

    def __init__(self, describe: Callable[Parameters, Call[Result]]) -> None:
        self._describe = describe
        self.__doc__ = describe.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...
    @overload
    def __get__(self, client: "Client", owner: type) -> Callable[Parameters, Result]: ...
    @overload
    def __get__(self, client: "AsyncClient", owner: type) -> Callable[Parameters, Coroutine[Any, Any, Result]]: ...
    def __get__(self, client: "Client | AsyncClient | None", owner: type) -> Any:
        if client is None:
            return self

        @functools.wraps(self._describe)
        def method(*given: Parameters.args, **named: Parameters.kwargs) -> Any:
            return client.send(self._describe(*given, **named))

        vars(client)[self._name] = method
        return method


class _Base:
    info = _Method(ranking_calls.info)
    prepare = _Method(ranking_calls.prepare)
    score_pairs = _Method(ranking_calls.score_pairs)
    rank = _Method(ranking_calls.rank)
    rank_batch = _Method(ranking_calls.rank_batch)

    create_project = _Method(annotation_calls.create_project)
    list_projects = _Method(annotation_calls.list_projects)
    delete_project = _Method(annotation_calls.delete_project)
    add_documents = _Method(annotation_calls.add_documents)
    next_question = _Method(annotation_calls.next_question)
    answer = _Method(annotation_calls.answer)
    undo = _Method(annotation_calls.undo)
    move = _Method(annotation_calls.move)
    split = _Method(annotation_calls.split)
    merge = _Method(annotation_calls.merge)
    search_clusters = _Method(annotation_calls.search_clusters)
    cluster_of = _Method(annotation_calls.cluster_of)
    progress = _Method(annotation_calls.progress)
    start_review = _Method(annotation_calls.start_review)
    start_audit = _Method(annotation_calls.start_audit)
    export_page = _Method(annotation_calls.export_page)
    log_page = _Method(annotation_calls.log_page)
    add_conversations = _Method(annotation_calls.add_conversations)
    next_item = _Method(annotation_calls.next_item)
    label = _Method(annotation_calls.label)
    labels_page = _Method(annotation_calls.labels_page)

    def __init__(self, address: str, timeout: float, channel: Any) -> None:
        self.address = address
        self.timeout = timeout
        self._channel = channel
        self._methods = vars(RankingServiceStub(channel)) | vars(AnnotationServiceStub(channel))

    def _start(self, call: Call[Result], resend: bool) -> Any:
        timeout = self.timeout if call.timeout is None else call.timeout
        return self._methods[call.method](call.request(resend), timeout=timeout)

    def _raise_unless_resending_helps(self, error: grpc.RpcError, call: Call[Result], resent: bool) -> None:
        failure = from_rpc_error(error, self.address)
        if resent or not call.names_pools or not isinstance(failure, NotFoundError):
            raise failure from None


class Client(_Base):
    """A connection to an ecr server. Threads may share it. Time-outs are in seconds."""

    def __init__(self, address: str = DEFAULT_ADDRESS, *, timeout: float = DEFAULT_TIMEOUT) -> None:
        super().__init__(address, timeout, grpc.insecure_channel(address, _CHANNEL_OPTIONS))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def send(self, call: Call[Result], resend: bool = False) -> Result:
        try:
            return call.result(self._start(call, resend))
        except grpc.RpcError as error:
            self._raise_unless_resending_helps(error, call, resend)
        return self.send(call, resend=True)


class AsyncClient(_Base):
    """Client's methods as coroutines. Make it inside the event loop that uses it."""

    def __init__(self, address: str = DEFAULT_ADDRESS, *, timeout: float = DEFAULT_TIMEOUT) -> None:
        super().__init__(address, timeout, grpc.aio.insecure_channel(address, _CHANNEL_OPTIONS))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._channel.close()

    async def send(self, call: Call[Result], resend: bool = False) -> Result:
        try:
            return call.result(await self._start(call, resend))
        except grpc.RpcError as error:
            self._raise_unless_resending_helps(error, call, resend)
        return await self.send(call, resend=True)
