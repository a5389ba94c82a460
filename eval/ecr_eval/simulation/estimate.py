"""The effort of annotating an unlabelled corpus."""

from collections.abc import Sequence
from typing import NamedTuple

from ecr.v1.ranking_pb2 import Adaptation, Pruning, RankerSettings
from ecr_eval.corpus import Corpus, CorpusError
from ecr_eval.simulation.annotator import ModelAnnotator
from ecr_eval.simulation.through_ranking import Progress, RankingBackend, annotate_through_ranking

_DRAWS = 3


class Estimate(NamedTuple):
    recall: float
    questions: int
    links: int
    hours: float


def estimate(
    backend: RankingBackend,
    corpus: Corpus,
    recalls: Sequence[float],
    seconds: float,
    language: str = "en",
    progress: Progress = lambda *_: None,
) -> list[Estimate]:
    """The mean of a few simulations whose answers are drawn from the learned ranker's own probabilities."""
    if not corpus.mention_count:
        raise CorpusError("the corpus has no mentions")
    levels = sorted(set(recalls))
    prunings = [Pruning(recall=recall) for recall in levels for _ in range(_DRAWS)]
    ranker = RankerSettings(name="learned", language=language)
    # Learning from its own guesses would only make the ranker drift.
    start = Adaptation(recall_only=True)
    outcome = annotate_through_ranking(backend, corpus, ModelAnnotator(_DRAWS), ranker, prunings, start, progress)
    questions, links = (counts.reshape(-1, _DRAWS).mean(axis=1).tolist() for counts in outcome[1:])
    return [
        Estimate(recall, round(asked), round(found), asked * seconds / 3600)
        for recall, asked, found in zip(levels, questions, links, strict=True)
    ]
