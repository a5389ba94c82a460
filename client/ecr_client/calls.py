"""Each call of the SDK as data: how to build its request and read its response. Both clients send these."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ecr.pool import PackedTarget, Pool
from ecr.v1 import ranking_pb2 as pb
from ecr_client.errors import InvalidRequestError

Result = TypeVar("Result")
Ranker = str | pb.RankerSettings


@dataclass
class Call(Generic[Result]):
    method: str
    request: Callable[[bool], Any]  # given True, with the pools' documents even if they were sent before
    result: Callable[[Any], Result]


def info() -> Call[pb.InfoResponse]:
    return Call("Info", lambda resend: pb.InfoRequest(), lambda response: response)


def prepare(pools: Sequence[Pool], ranker: Ranker) -> Call[None]:
    def request(resend: bool) -> pb.PrepareRequest:
        return pb.PrepareRequest(pools=[pool.reference(resend) for pool in pools], ranker=_settings(ranker))

    def result(response: pb.PrepareResponse) -> None:
        for pool, pool_id in zip(pools, response.pool_ids, strict=True):
            pool.id = pool_id

    return Call("Prepare", request, result)


def score_pairs(pool: Pool, pairs: Iterable[tuple[str, str]], ranker: Ranker) -> Call[list[float]]:
    message = pb.ScorePairsRequest(ranker=_settings(ranker))
    for first, second in pairs:
        message.pairs.add(first_id=first, second_id=second)

    def result(response: pb.ScorePairsResponse) -> list[float]:
        pool.id = response.pool_id
        return response.scores[:]

    return Call("ScorePairs", _with_pool(message, pool), result)


def rank(
    pool: Pool, target: str, clusters: Mapping[str, Iterable[str]], ranker: Ranker, pruning: pb.Pruning
) -> Call[list[pb.Candidate]]:
    message = pb.RankRequest(ranker=_settings(ranker), target_id=target, pruning=pruning)
    add_cluster = message.clusters.add
    for cluster_id, mention_ids in clusters.items():
        if isinstance(mention_ids, str):
            raise InvalidRequestError(f"cluster {cluster_id!r} must be a list of mention ids, not one string")
        add_cluster(id=cluster_id, mention_ids=mention_ids)

    def result(response: pb.RankResponse) -> list[pb.Candidate]:
        pool.id = response.pool_id
        return response.candidates[:]

    return Call("Rank", _with_pool(message, pool), result)


def rank_batch(
    targets: Sequence[PackedTarget], prunings: Sequence[pb.Pruning], ranker: Ranker
) -> Call[list[pb.BatchResult]]:
    def request(resend: bool) -> pb.RankBatchRequest:
        message = pb.RankBatchRequest(ranker=_settings(ranker), prunings=prunings)
        sent: dict[Pool, int] = {}
        for pool, target, clusters in targets:
            if pool not in sent:
                sent[pool] = len(sent)
                message.pools.append(pool.reference(resend))
            message.targets.add(pool=sent[pool], target=target, clusters=clusters)
        return message

    def result(response: pb.RankBatchResponse) -> list[pb.BatchResult]:
        for pool, pool_id in zip(dict.fromkeys(target.pool for target in targets), response.pool_ids, strict=True):
            pool.id = pool_id
        return response.results[:]

    return Call("RankBatch", request, result)


def _settings(ranker: Ranker) -> pb.RankerSettings:
    return pb.RankerSettings(name=ranker) if isinstance(ranker, str) else ranker


def _with_pool(message: pb.RankRequest | pb.ScorePairsRequest, pool: Pool) -> Callable[[bool], Any]:
    def request(resend: bool) -> Any:
        message.pool.CopyFrom(pool.reference(resend))
        return message

    return request
