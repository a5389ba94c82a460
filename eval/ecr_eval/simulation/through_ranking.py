"""Annotates a corpus through the ranking service, in every state at once."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ecr.pool import PackedTarget, Pool
from ecr.v1.ranking_pb2 import Adaptation, BatchResult, Belief, Feedback, InfoResponse, Pruning, RankerSettings
from ecr_eval.corpus import Corpus
from ecr_eval.simulation.annotator import Annotator, Outcome

Progress = Callable[[str, int], None]  # the current activity, and the number of targets just done

_MENTIONS_PER_GROUP = 1000  # whose embeddings fit the server's memory cache together


class RankingBackend(Protocol):
    """What ecr_client.Client offers."""

    def info(self) -> InfoResponse: ...

    def prepare(self, pools: Sequence[Pool], *, ranker: RankerSettings) -> None: ...

    def rank_batch(
        self, targets: Sequence[PackedTarget], prunings: Sequence[Pruning], *, ranker: RankerSettings
    ) -> list[BatchResult]: ...


class _Topic:
    def __init__(self, corpus: Corpus, numbers: dict[str, int], states: int) -> None:
        self.pool = Pool(entry.document for entry in corpus)
        self.in_corpus = np.array([numbers[mention_id] for mention_id in self.pool.mention_ids()], np.intp)
        self.clusters = np.tile(np.arange(len(self), dtype=np.int32), (states, 1))  # named by their first mentions

    def __len__(self) -> int:
        return len(self.in_corpus)


def annotate_through_ranking(
    backend: RankingBackend,
    corpus: Corpus,
    annotator: Annotator,
    ranker: RankerSettings,
    prunings: Sequence[Pruning],
    start: Adaptation | None,
    progress: Progress,
) -> Outcome:
    """`start` is what each state's adaptation begins as. With None, the ranker does not adapt."""
    numbers = corpus.mention_numbers()
    topics = [_Topic(topic, numbers, len(prunings)) for topic in corpus.topics().values() if topic.mention_count]
    outcome = Outcome.empty(len(prunings), len(numbers))
    adaptations, adapt = [start] * len(prunings) if start else [], start is not None
    for group in _groups(topics, adapt):
        progress(f"{ranker.name}: encoding", 0)
        backend.prepare([topic.pool for topic in group], ranker=ranker)
        for wave in _waves(group, adapt):
            asked = [PackedTarget(topic.pool, n, topic.clusters[:, :n].tobytes(), adaptations) for topic, n in wave]
            for (topic, target), result in zip(wave, backend.rank_batch(asked, prunings, ranker=ranker), strict=True):
                noes, accepted = _answer(topic, target, result, annotator, outcome)
                if adapt:
                    adaptations = list(
                        map(_with_answers, adaptations, result.beliefs, noes.tolist(), accepted.tolist())
                    )
            progress(f"{ranker.name}: ranking", len(wave))
    for topic in topics:
        outcome.clusters[:, topic.in_corpus] = topic.in_corpus[topic.clusters]
    return outcome


def _groups(topics: Sequence[_Topic], adapt: bool) -> Iterator[list[_Topic]]:
    """Topics to encode together. With adaptation, a group does not end amid a topic that is under way."""
    group: list[_Topic] = []
    size = last = 0
    for topic in topics if adapt else sorted(topics, key=len):
        if group and size + len(topic) > _MENTIONS_PER_GROUP and not (adapt and topic.in_corpus[0] < last):
            yield group
            group, size = [], 0
        group.append(topic)
        size, last = size + len(topic), max(last, topic.in_corpus[-1])
    yield group


def _waves(group: Sequence[_Topic], adapt: bool) -> list[list[tuple[_Topic, int]]]:
    """The targets of each call. Without adaptation, topics do not affect one another, so a call has one of each."""
    if adapt:
        targets = [(topic, target) for topic in group for target in range(len(topic))]
        return [[own] for own in sorted(targets, key=lambda own: own[0].in_corpus[own[1]])]
    return [[(topic, target) for topic in group if target < len(topic)] for target in range(max(map(len, group)))]


def _answer(
    topic: _Topic, target: int, result: BatchResult, annotator: Annotator, outcome: Outcome
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Asks about the candidates in turn, up to the first yes. Returns each state's noes, and whether a yes came."""
    shape = len(topic.clusters), len(result.mentions) // (4 * len(topic.clusters))
    shown = np.frombuffer(result.mentions, np.int32).reshape(shape)
    scores = np.frombuffer(result.scores, np.float32).reshape(shape)
    said, true = annotator.answers(int(topic.in_corpus[target]), topic.in_corpus[shown], scores)
    offered = shown >= 0
    noes = np.logical_and.accumulate(offered & ~said, axis=1).sum(axis=1)
    accepted = noes < offered.sum(axis=1)
    outcome.comparisons[:] += noes + accepted
    states = np.flatnonzero(accepted)
    topic.clusters[states, target] = topic.clusters[states, shown[states, noes[states]]]
    outcome.links_found[states] += true[states, noes[states]]
    return noes, accepted


def _with_answers(last: Adaptation, belief: Belief, noes: int, accepted: bool) -> Adaptation:
    feedback = Feedback(evidence=belief.evidence, rejected=range(noes), accepted=noes if accepted else None)
    return Adaptation(state=belief.state, feedback=[feedback], recall_only=last.recall_only)
