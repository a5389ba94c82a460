"""Training pairs. Their negatives are the ones that a cheap ranker would put on the shortlist."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ecr_eval.corpus import Corpus
from ecr_server.errors import InvalidRequestError
from ecr_server.ranking.pools import Pool
from ecr_server.ranking.rankers.base import Options, Pairs, Ranker
from ecr_server.ranking.rankers.cdlm.pairs import Context, contexts_of

_HARD_CLUSTERS = 8
_MOST_COMPARED = 400  # mentions around each one in its topic
_RANDOM_SHARE = 0.15  # of the negatives are any mention, so that exhaustive scoring has seen easy ones too
_SECOND_NEGATIVE_SHARE = 0.3
_BEST_POSITIVE_SHARE = 0.35
_MISRANKED_WEIGHT = 2.5  # there is most to learn where the cheap ranker is wrong
_ANCHORS_PER_ROUND = 2000


class Example(NamedTuple):
    first: Context
    second: Context
    coreferent: bool


class Anchor(NamedTuple):
    """A mention, with the numbers of the mentions to pair it with."""

    contexts: Sequence[Context]
    gold: Sequence[int]
    number: int
    positives: list[int]  # the best-scoring first
    hard_negatives: list[int]  # likewise
    weight: float


def anchors_of(corpora: Sequence[Corpus], miner: Ranker, context: str, options: Options) -> list[Anchor]:
    """A corpus with more events counts for more, but not by their number."""
    anchors = []
    for corpus in corpora:
        topics = [topic for topic in corpus.topics().values() if topic.mention_count > 1]
        pools = [Pool("", [entry.document for entry in topic]) for topic in topics]
        miner.encode(pools, options)
        of_corpus: list[Anchor] = []
        for topic in topics:
            of_corpus += _topic_anchors(topic, miner, context, options)
        scale = len(set(corpus.gold())) ** 0.5 / max(1, sum(anchor.weight for anchor in of_corpus))
        anchors += [anchor._replace(weight=anchor.weight * scale) for anchor in of_corpus]
    if not any(anchor.positives for anchor in anchors):
        raise InvalidRequestError("there are no links to learn from")
    return anchors


def _topic_anchors(topic: Corpus, miner: Ranker, context: str, options: Options) -> Iterator[Anchor]:
    pool, gold = Pool("", [entry.document for entry in topic]), topic.gold_numbers()
    miner.prepare([pool], options)
    contexts = contexts_of(pool, context, options.language)
    for number in range(len(pool)):
        start = max(0, min(number - _MOST_COMPARED // 2, len(pool) - _MOST_COMPARED))
        others = np.setdiff1d(np.arange(start, min(len(pool), start + _MOST_COMPARED)), number)
        [scores] = miner.score_pairs([Pairs(pool, number, others)], options)
        order = others[np.argsort(-scores, kind="stable")].tolist()
        best_of_cluster: dict[int, int] = {}
        for other in order:
            if gold[other] != gold[number] and len(best_of_cluster) < _HARD_CLUSTERS:
                best_of_cluster.setdefault(gold[other], other)
        positives = [other for other in order if gold[other] == gold[number]]
        weight = _MISRANKED_WEIGHT if positives and positives[0] != order[0] else 1
        yield Anchor(contexts, gold, number, positives, list(best_of_cluster.values()), weight)


def examples_of(anchors: Sequence[Anchor], seed: int) -> Iterator[Example]:
    """Without end, and the same for the same seed."""
    generator, weights = random.Random(seed), [anchor.weight for anchor in anchors]
    while True:
        examples = [
            Example(first, second, anchor.gold[other] == anchor.gold[anchor.number])
            for anchor in generator.choices(anchors, weights, k=_ANCHORS_PER_ROUND)
            for other in _partners(anchor, generator)
            for first, second in [generator.sample([anchor.contexts[other], anchor.contexts[anchor.number]], 2)]
        ]
        yield from generator.sample(examples, len(examples))


def _partners(anchor: Anchor, generator: random.Random) -> Iterator[int]:
    if anchor.positives:
        yield anchor.positives[0] if generator.random() < _BEST_POSITIVE_SHARE else generator.choice(anchor.positives)
    if hard := anchor.hard_negatives:
        count = 1 + (generator.random() < _SECOND_NEGATIVE_SHARE)
        for other in generator.choices(hard, [1 / rank for rank in range(1, len(hard) + 1)], k=count):
            is_random = generator.random() < _RANDOM_SHARE
            yield (anchor.number + generator.randrange(1, len(anchor.gold))) % len(anchor.gold) if is_random else other
