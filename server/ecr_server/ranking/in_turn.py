"""Ranks a run of targets one after another, with each one's scripted answers taken in before the next.

A ranker that adapts cannot rank a target before the last is answered, and a call for each costs more than its ranking.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ecr import limits
from ecr.v1 import ranking_pb2 as pb
from ecr_server.errors import InvalidRequestError
from ecr_server.inference.arrays import Doubles, Ints, Labels
from ecr_server.ranking.pools import Pool
from ecr_server.ranking.pruning import Pruner
from ecr_server.ranking.rankers.base import Learner, Options, Query
from ecr_server.ranking.shortlist import Ranked, shortlist
from ecr_server.rpc.cancellation import stop_if_cancelled
from ecr_server.rpc.checks import check_count


class Script(NamedTuple):
    """ranking.proto describes the fields."""

    same_event: Labels
    slips: NDArray[np.bool_]
    luck: Doubles

    @classmethod
    def of(cls, message: pb.Script, states: int) -> "Script":
        if len(message.same_event) % 4 or len(message.luck) not in (0, 8 * states):
            raise InvalidRequestError(
                "a script needs int32 mention numbers, and a float64 of luck for each state or none"
            )
        slips = np.frombuffer(message.slips, np.uint8) > 0
        return cls(np.frombuffer(message.same_event, np.int32), slips, np.frombuffer(message.luck, np.float64))

    def answers(self, ranked: Ranked, pool: Pool) -> tuple[Ints, NDArray[np.bool_]]:
        """Each state's number of noes, and whether a yes followed them."""
        offered = ranked.mentions >= 0
        if len(self.luck):
            said = ranked.scores.cumsum(axis=1) > self.luck[:, None]
        else:
            is_same = np.zeros(len(pool), bool)
            try:
                is_same[self.same_event] = True
            except IndexError:
                raise InvalidRequestError("a script names a mention that is outside its pool") from None
            said = is_same[ranked.mentions]
        if len(self.slips):
            said[:, : len(self.slips)] ^= self.slips[: said.shape[1]]
        noes = np.add.reduce(np.logical_and.accumulate(offered > said, axis=1), axis=1)
        return noes, np.logical_or.reduce(offered & said, axis=1)


def rank_in_turn(
    learner: Learner, queries: Sequence[Query], scripts: Sequence[Script], pruner: Pruner, options: Options
) -> list[Ranked]:
    """The first query gives the adaptations, and each pool's first the clusters. The last result has the beliefs."""
    clusters = _starting_clusters(queries)
    results, size = [], 0
    for query, script in zip(queries, scripts, strict=True):
        stop_if_cancelled()
        pool, target, labels = query.pool, query.target, clusters[query.pool]
        scored, controller = learner.score(query._replace(clusters=labels))
        results.append(ranked := shortlist(query, scored, controller, pruner, options)._replace(beliefs=()))
        check_count(size := size + 2 * ranked.scores.nbytes, limits.RESPONSE_BYTES, "bytes of results")
        if len(results) == len(queries):
            results[-1] = ranked._replace(beliefs=learner.beliefs())
            break
        noes, accepted = script.answers(ranked, pool)
        learner.learn(noes, accepted)
        states = accepted.nonzero()[0]
        labels[:, target] = len(pool) + target  # a number that no cluster has
        labels[states, target] = labels[states, ranked.mentions[states, noes[states]]]
    return results


def _starting_clusters(queries: Sequence[Query]) -> dict[Pool, Labels]:
    cells = len(queries[0].clusters) * sum(map(len, {query.pool for query in queries}))
    check_count(cells, limits.MESSAGE_BYTES // 4, "mentions times states")  # what a call could hold without scripts
    clusters: dict[Pool, Labels] = {}
    seen = set()
    for number, (pool, target, given, adaptations) in enumerate(queries):
        if (number and adaptations) or (pool in clusters and given.size):
            raise InvalidRequestError(
                "with scripts, only the first target has adaptations, and a pool's first clusters"
            )
        if pool not in clusters:
            clusters[pool] = np.pad(given, ((0, 0), (0, len(pool) - given.shape[1])), constant_values=-1)
        if (pool, target) in seen or clusters[pool][:, target].max() >= 0:
            raise InvalidRequestError(f"the target {pool.mention_ids[target]!r} is already in a cluster")
        seen.add((pool, target))
    return clusters
