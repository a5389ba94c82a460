"""The clusters of a large pool."""

from array import array
from collections.abc import Sequence

from ecr.pool import PackedTarget, Pool
from ecr.v1 import ranking_pb2 as pb
from ecr_client.errors import InvalidRequestError


class PackedClusters:
    """Takes the place of the mapping in `rank`. It is kept in the form that is sent, so a call's cost hardly grows."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._mention_ids = pool.mention_ids()
        self._mention_numbers = {mention_id: number for number, mention_id in enumerate(self._mention_ids)}
        self._labels = array("i", [-1]) * len(self._mention_ids)
        self._cluster_numbers: dict[str, int] = {}
        self._cluster_ids: dict[int, str] = {}

    def add(self, cluster_id: str, mention_id: str) -> None:
        """Puts a mention that is in no cluster yet into a known or a new one."""
        mention = self._number(mention_id)
        if self._labels[mention] >= 0:
            raise InvalidRequestError(f"mention {mention_id!r} is already in a cluster")
        self._labels[mention] = number = self._cluster_numbers.setdefault(cluster_id, mention)
        self._cluster_ids[number] = cluster_id

    def target(self, pool: Pool, mention_id: str, adaptations: Sequence[pb.Adaptation]) -> PackedTarget:
        if pool is not self._pool:
            raise InvalidRequestError("these clusters belong to another pool")
        return PackedTarget(pool, self._number(mention_id), self._labels.tobytes(), adaptations)

    def candidates(self, result: pb.BatchResult) -> list[pb.Candidate]:
        return [
            pb.Candidate(
                cluster_id=self._cluster_ids[self._labels[mention]],
                score=score,
                best_mention_id=self._mention_ids[mention],
            )
            for mention, score in zip(array("i", result.mentions), array("f", result.scores), strict=True)
        ]

    def _number(self, mention_id: str) -> int:
        if mention_id not in self._mention_numbers:
            raise InvalidRequestError(f"mention {mention_id!r} is in none of the pool's documents")
        return self._mention_numbers[mention_id]
