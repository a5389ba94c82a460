"""Annotates a corpus through the ranking service, in every state at once."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np

from ecr.pool import PackedTarget, Pool
from ecr.v1.ranking_pb2 import BatchResult, InfoResponse, Pruning, RankerSettings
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
    progress: Progress,
) -> Outcome:
    numbers = {m.id: number for number, m in enumerate(m for entry in corpus for m in entry.document.mentions)}
    topics = [_Topic(topic, numbers, len(prunings)) for topic in corpus.topics().values() if topic.mention_count]
    outcome = Outcome(np.empty((len(prunings), len(numbers)), np.intp), *np.zeros((2, len(prunings)), np.intp))
    for group in _groups(topics):
        progress(f"{ranker.name}: encoding", 0)
        backend.prepare([topic.pool for topic in group], ranker=ranker)
        for target in range(max(map(len, group))):
            wave = [topic for topic in group if target < len(topic)]
            asked = [PackedTarget(topic.pool, target, topic.clusters[:, :target].tobytes()) for topic in wave]
            for topic, result in zip(wave, backend.rank_batch(asked, prunings, ranker=ranker), strict=True):
                _answer(topic, target, result, annotator, outcome)
            progress(f"{ranker.name}: ranking", len(wave))
    for topic in topics:
        outcome.clusters[:, topic.in_corpus] = topic.in_corpus[topic.clusters]
    return outcome


def _groups(topics: Sequence[_Topic]) -> Iterator[list[_Topic]]:
    """Topics do not affect one another, so one call carries a target from each topic of a group."""
    group: list[_Topic] = []
    for topic in sorted(topics, key=len):
        if group and sum(map(len, group)) + len(topic) > _MENTIONS_PER_GROUP:
            yield group
            group = []
        group.append(topic)
    yield group


def _answer(topic: _Topic, target: int, result: BatchResult, annotator: Annotator, outcome: Outcome) -> None:
    """Asks about the candidates in turn, up to the first yes."""
    if not result.mentions:
        return
    shown = np.frombuffer(result.mentions, np.int32).reshape(len(topic.clusters), -1)
    offered = shown >= 0
    yes = annotator.answers(int(topic.in_corpus[target]), topic.in_corpus[shown]) & offered
    first_yes, accepted = yes.argmax(axis=1), yes.any(axis=1)
    outcome.comparisons[:] += np.where(accepted, first_yes + 1, offered.sum(axis=1))
    states = np.flatnonzero(accepted)
    partners = shown[states, first_yes[states]]
    topic.clusters[states, target] = topic.clusters[states, partners]
    outcome.links_found[states] += annotator.gold[topic.in_corpus[partners]] == annotator.gold[topic.in_corpus[target]]
