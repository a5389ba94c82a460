"""The quality of predicted clusters, as the model itself estimates it."""

from collections.abc import Iterable

from ecr.v1.ranking_pb2 import ExpectedErrors


def expected_conll_f1(of_pools: Iterable[ExpectedErrors]) -> float:
    pools = list(of_pools)
    mentions, clusters = sum(pool.mentions for pool in pools), sum(pool.clusters for pool in pools)
    edits = sum(pool.edits for pool in pools)
    # Each F1 falls short of 1 by its cost over the sizes of both sides, which are taken to be alike.
    shortfalls = (
        edits / max(2 * (mentions - clusters), edits, 1e-9),
        sum(pool.b_cubed for pool in pools) / max(2 * mentions, 1),
        sum(pool.ceaf_e for pool in pools) / max(2 * clusters, 1),
    )
    return max(0.0, 1 - sum(shortfalls) / 3)
