"""Agreement between two annotators' clusters."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from math import comb
from typing import NamedTuple

import numpy as np

from ecr_eval.metrics import coreference_scores


class Agreement(NamedTuple):
    """A figure is None where it is not defined, as when neither has linked anything."""

    mentions: int  # that both have placed
    kappa: float | None  # Cohen's, over the pairs of mentions within a topic
    link_f1: float | None  # MUC
    conll_f1: float | None


def agreement_of(first: Mapping[str, str], second: Mapping[str, str], topic_of: Mapping[str, str]) -> Agreement:
    """Each of the two gives the cluster of a mention id."""
    shared = [mention for mention in first if mention in second]
    pairs = _pairs(topic_of[mention] for mention in shared)
    linked_by_first, linked_by_second = (_pairs(own[mention] for mention in shared) for own in (first, second))
    if not linked_by_first + linked_by_second:
        return Agreement(len(shared), None, None, None)
    differing = linked_by_first + linked_by_second - 2 * _pairs((first[mention], second[mention]) for mention in shared)
    by_chance = linked_by_first * (pairs - linked_by_second) + linked_by_second * (pairs - linked_by_first)
    scores = coreference_scores(
        *(np.unique([own[m] for m in shared], return_inverse=True)[1] for own in (first, second))
    )
    kappa = 1 - differing * pairs / by_chance if by_chance else None
    return Agreement(len(shared), kappa, scores.muc.f1, scores.conll_f1)


def _pairs(groups: Iterable[Hashable]) -> int:
    return sum(comb(size, 2) for size in Counter(groups).values())
