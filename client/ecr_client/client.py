"""The sync and async clients."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import grpc

from ecr import limits
from ecr.pool import PackedTarget, Pool
from ecr.v1 import ranking_pb2 as pb
from ecr.v1.ranking_pb2_grpc import RankingServiceStub
from ecr_client import calls
from ecr_client.calls import Call, Ranker, Result
from ecr_client.errors import NotFoundError, from_rpc_error

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_TIMEOUT = 300.0  # a ranker's first call may wait for its model to download
PREPARE_TIMEOUT = 6 * 3600.0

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


class _Base:
    def __init__(self, address: str, timeout: float, channel: Any) -> None:
        self.address = address
        self.timeout = timeout
        self._channel = channel
        self._stub = RankingServiceStub(channel)

    def _start(self, call: Call[Result], resend: bool, timeout: float | None) -> Any:
        method = getattr(self._stub, call.method)
        return method(call.request(resend), timeout=self.timeout if timeout is None else timeout)

    def _raise_unless_resending_helps(self, error: grpc.RpcError, resent: bool) -> None:
        failure = from_rpc_error(error, self.address)
        if resent or not isinstance(failure, NotFoundError):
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

    def info(self, *, timeout: float | None = None) -> pb.InfoResponse:
        """The server's rankers, device and limits."""
        return self._send(calls.info(), timeout)

    def prepare(self, pools: Sequence[Pool], *, ranker: Ranker = "", timeout: float = PREPARE_TIMEOUT) -> None:
        """Loads the ranker and encodes the pools, so that later calls are quick. Optional."""
        self._send(calls.prepare(pools, ranker), timeout)

    def score_pairs(
        self, pool: Pool, pairs: Iterable[tuple[str, str]], *, ranker: Ranker = "", timeout: float | None = None
    ) -> list[float]:
        """A score for each pair of mention ids."""
        return self._send(calls.score_pairs(pool, pairs, ranker), timeout)

    def rank(
        self,
        pool: Pool,
        target: str,
        clusters: Mapping[str, Iterable[str]],
        *,
        ranker: Ranker = "",
        k: float | None = None,
        min_score: float | None = None,
        timeout: float | None = None,
    ) -> list[pb.Candidate]:
        """The clusters to ask about for the mention `target`, best first. `clusters` maps ids to mention ids."""
        return self._send(calls.rank(pool, target, clusters, ranker, pb.Pruning(top_k=k, min_score=min_score)), timeout)

    def rank_batch(
        self,
        targets: Sequence[PackedTarget],
        prunings: Sequence[pb.Pruning],
        *,
        ranker: Ranker = "",
        timeout: float | None = None,
    ) -> list[pb.BatchResult]:
        """Ranks many targets, each in one state for each pruning, in the packed form of RankBatch."""
        return self._send(calls.rank_batch(targets, prunings, ranker), timeout)

    def _send(self, call: Call[Result], timeout: float | None, resend: bool = False) -> Result:
        try:
            return call.result(self._start(call, resend, timeout))
        except grpc.RpcError as error:
            self._raise_unless_resending_helps(error, resend)
        return self._send(call, timeout, resend=True)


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

    async def info(self, *, timeout: float | None = None) -> pb.InfoResponse:
        return await self._send(calls.info(), timeout)

    async def prepare(self, pools: Sequence[Pool], *, ranker: Ranker = "", timeout: float = PREPARE_TIMEOUT) -> None:
        await self._send(calls.prepare(pools, ranker), timeout)

    async def score_pairs(
        self, pool: Pool, pairs: Iterable[tuple[str, str]], *, ranker: Ranker = "", timeout: float | None = None
    ) -> list[float]:
        return await self._send(calls.score_pairs(pool, pairs, ranker), timeout)

    async def rank(
        self,
        pool: Pool,
        target: str,
        clusters: Mapping[str, Iterable[str]],
        *,
        ranker: Ranker = "",
        k: float | None = None,
        min_score: float | None = None,
        timeout: float | None = None,
    ) -> list[pb.Candidate]:
        pruning = pb.Pruning(top_k=k, min_score=min_score)
        return await self._send(calls.rank(pool, target, clusters, ranker, pruning), timeout)

    async def rank_batch(
        self,
        targets: Sequence[PackedTarget],
        prunings: Sequence[pb.Pruning],
        *,
        ranker: Ranker = "",
        timeout: float | None = None,
    ) -> list[pb.BatchResult]:
        return await self._send(calls.rank_batch(targets, prunings, ranker), timeout)

    async def _send(self, call: Call[Result], timeout: float | None, resend: bool = False) -> Result:
        try:
            return call.result(await self._start(call, resend, timeout))
        except grpc.RpcError as error:
            self._raise_unless_resending_helps(error, resend)
        return await self._send(call, timeout, resend=True)
