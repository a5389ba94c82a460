"""Which candidates the cross-encoder is asked about, and how its answers change their logits.

Training and serving both use this code.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ecr_server.inference.arrays import Floats, Ints
from ecr_server.ranking.pools import Pool
from ecr_server.ranking.rankers.learned.adaptation import chances_of
from ecr_server.ranking.rankers.learned.cluster_features import Candidates

Opinions = Callable[[Pool, Ints], Floats]  # the cross-encoder's logits for pairs of mentions, given as [pair, 2]


class Doubt(NamedTuple):
    """The chances between which a candidate is in doubt, and how many of a target's candidates can be."""

    least: float
    most: float
    candidates: int


DOUBT = Doubt(0.006, 0.98, 4)
# For work ahead of an annotator: whatever they answer meanwhile, few other candidates will come into doubt.
POSSIBLE_DOUBT = Doubt(0.002, 0.995, 6)


def in_doubt(candidates: Candidates, logits: Floats, doubt: Doubt = DOUBT) -> NDArray[np.bool_]:
    """For each row of the candidates. It follows from the clusters alone, and not from what has been learned."""
    chances = chances_of(candidates.by_state(logits, -np.inf))
    ranks = (-chances).argsort(axis=1, kind="stable").argsort(axis=1)
    is_open = np.maximum.reduce(chances, axis=1, keepdims=True, initial=0) < doubt.most
    doubted: NDArray[np.bool_] = (is_open & (chances > doubt.least) & (ranks < doubt.candidates))[
        candidates.state, candidates.place
    ]
    return doubted


def ask(opinions: Opinions, pool: Pool, target: int, candidates: Candidates, asked: NDArray[np.bool_]) -> Floats:
    """For each row, the logit of the target with the cluster's best mention, or 0 if it is not asked about."""
    logits = np.zeros(len(asked), np.float32)
    if asked.any():
        mentions, places = np.unique(candidates.mentions[candidates.column[asked]], return_inverse=True)
        logits[asked] = opinions(pool, np.column_stack([np.full(len(mentions), target), mentions]))[places]
    return logits


def terms(logits: Floats, asked: NDArray[np.bool_], opinions: Floats) -> Floats:
    """[row, term]. A row's logit changes by their weighted sum."""
    return np.asarray((np.array([np.ones_like(logits), logits, opinions.clip(-8, 6)]) * asked).T, np.float32)
