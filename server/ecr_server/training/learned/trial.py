"""Counts the questions that a model needs on topics that it has not seen, as `ecr-client simulate` would."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ecr.v1.ranking_pb2 import Adaptation, Pruning
from ecr_server.inference.arrays import Ints
from ecr_server.ranking.in_turn import Script, rank_in_turn
from ecr_server.ranking.pruning import Pruner
from ecr_server.ranking.rankers.base import Learner, Options, Query
from ecr_server.training.learned.examples import EncodedTopic

RECALL = 0.95  # at which models are compared; a higher one rests on too few misses in a small corpus

_WANTED_RECALLS = 0.5, 0.8, 0.9, 0.93, 0.95, 0.97, 0.99, 0.999, 1
_MOST_MENTIONS = 2500
_CLEAR_GAIN = 0.03  # less is within what another order of the documents would change


class Effort(NamedTuple):
    """For each of the wanted recalls."""

    questions: Ints
    found: Ints
    links: int

    @classmethod
    def total(cls, parts: Sequence["Effort"]) -> "Effort":
        questions, found, links = zip(*parts, strict=True)
        return cls(np.sum(questions, axis=0), np.sum(found, axis=0), sum(links))

    def needed(self) -> int:
        return round(np.interp(RECALL * self.links, np.maximum.accumulate(self.found), self.questions))


class Comparison(NamedTuple):
    trained: Effort
    rival: Effort
    rival_name: str

    def verdict(self) -> str:
        new, old = self.trained.needed(), self.rival.needed()
        advice = "Use the new model." if new < (1 - _CLEAR_GAIN) * old else f"Keep {self.rival_name}."
        return (
            f"To find {RECALL:.0%} of the {self.rival.links:,} links in held-out topics, a model trained this way on "
            f"the other topics needs {new:,} questions, and {self.rival_name} {old:,} ({new / old - 1:+.0%}). {advice}"
        )


def spread_sample(topics: Sequence[EncodedTopic]) -> Sequence[EncodedTopic]:
    return topics[:: 1 + sum(len(topic.pool) for topic in topics) // _MOST_MENTIONS]


def effort_of(
    learner_for: Callable[[Sequence[Query]], Learner], topics: Sequence[EncodedTopic], options: Options
) -> Effort:
    pruner = Pruner([Pruning(recall=recall) for recall in _WANTED_RECALLS])
    no_clusters, no_slips, no_luck = np.zeros((pruner.states, 0), np.int32), np.zeros(0, bool), np.zeros(0)
    queries: list[Query] = []
    scripts = []
    for pool, _, gold, _ in topics:
        for target in range(len(pool)):
            queries.append(Query(pool, target, no_clusters, () if queries else [Adaptation()] * pruner.states))
            scripts.append(Script(np.flatnonzero(gold[:target] == gold[target]).astype(np.int32), no_slips, no_luck))
    results = rank_in_turn(learner_for(queries), queries, scripts, pruner, options)
    answers = (
        script.answers(ranked, query.pool) for query, script, ranked in zip(queries, scripts, results, strict=True)
    )
    noes, accepted = np.sum(list(answers), axis=0)
    return Effort(noes + accepted, accepted, sum(len(script.same_event) > 0 for script in scripts))
