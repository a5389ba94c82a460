"""The effort of annotating an unlabelled corpus."""

import math
from collections.abc import Collection, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ecr.language import ENGLISH
from ecr.v1.ranking_pb2 import Adaptation, Pruning, RankerSettings
from ecr_eval.corpus import Corpus, CorpusError
from ecr_eval.corpus.language import detected_language
from ecr_eval.simulation.annotator import ModelAnnotator
from ecr_eval.simulation.through_ranking import Progress, RankingBackend, annotate_through_ranking

_DRAWS = 3
_ENOUGH_MENTIONS = 5000
_ENOUGH_TOPICS = 20  # as large as the largest, so that none can sway a sample

# The truth over what the simulation gives. For English it was measured on held-out topics, in several shapes.
_WITH_SECOND_OPINION = 0.92  # the simulation does without it, which is many times as quick
_IN_ANOTHER_LANGUAGE = 1.2  # an assumption: the model learned from English, and is surer of itself than it should be
_SPREAD = math.sqrt(1.98)  # to either side
_SPREAD_AMONG_TOPICS = 1.3  # what remains of it, however much of a project is done
_PRIOR_MENTIONS = 120  # a project's first answers count half after so many


class Estimate(NamedTuple):
    """`low` and `high` bound the range in which the truth should lie nine times in ten."""

    recall: float
    questions: int
    links: int
    hours: float
    low: int
    high: int
    hours_low: float
    hours_high: float


class WorkDone(NamedTuple):
    """In a project."""

    asked_about: Collection[str]  # the mentions that the ranker has had, be it with no candidate
    imported: Collection[str]  # those that were placed from the start
    answers: int


def estimate(
    backend: RankingBackend,
    corpus: Corpus,
    recalls: Sequence[float],
    seconds: float,
    language: str = "",
    progress: Progress = lambda *_: None,
    ranker: RankerSettings | None = None,
    done: WorkDone | None = None,
) -> list[Estimate]:
    """From a few simulations whose answers are drawn from a calibrated ranker's own probabilities.

    With `done`, the answers that are given count in the result, and correct the estimate of the rest.
    """
    if not corpus.mention_count:
        raise CorpusError("the corpus has no mentions")
    ranker, done, levels = deepcopy(ranker or RankerSettings()), done or WorkDone((), (), 0), sorted(set(recalls))
    ranker.name, ranker.language = ranker.name or "learned", ranker.language or language or detected_language(corpus)
    factor = 1.0 if ranker.language == ENGLISH else _IN_ANOTHER_LANGUAGE
    if ranker.name.lower() == "learned" and ranker.language == ENGLISH and "second_opinion" not in ranker.options:
        ranker.options["second_opinion"], factor = "false", _WITH_SECOND_OPINION
    ids, weights, questions, links = _simulated(backend, corpus, levels, ranker, done, progress)
    is_done = np.array([name in done.asked_about for name in ids])
    is_left = ~is_done & np.array([name not in done.imported for name in ids])
    trust = len(done.asked_about) / (len(done.asked_about) + _PRIOR_MENTIONS)
    spread = _SPREAD ** (1 - trust) * _SPREAD_AMONG_TOPICS**trust
    estimates = []
    for recall, of_mentions, found in zip(levels, questions, links @ weights, strict=True):
        so_far = (done.answers + 5) / (of_mentions[is_done].sum() + 5)
        left = (of_mentions * weights)[is_left].sum() * factor ** (1 - trust) * so_far**trust
        likely, low, high = (done.answers + left * multiple for multiple in (1, 1 / spread, spread))
        hours, hours_low, hours_high = (float(count * seconds / 3600) for count in (likely, low, high))
        estimates.append(
            Estimate(
                recall,
                round(likely),
                round(found),
                hours,
                math.ceil(low),
                max(math.ceil(low), round(likely), math.floor(high)),
                hours_low,
                hours_high,
            )
        )
    return estimates


def _simulated(
    backend: RankingBackend,
    corpus: Corpus,
    levels: Sequence[float],
    ranker: RankerSettings,
    done: WorkDone,
    progress: Progress,
) -> tuple[list[str], NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """The mentions that were simulated, how many each stands for, and their questions and links as [level, mention]."""
    topics = corpus.topics()
    begun = {name for name, topic in topics.items() if any(map(done.asked_about.__contains__, topic.mention_numbers()))}
    sizes = {name: topic.mention_count for name, topic in topics.items() if name not in begun}
    sampled = _sample(sizes)
    chosen = Corpus(tuple(entry for entry in corpus if entry.topic in begun or entry.topic in sampled))
    scale = sum(sizes.values()) / max(1, sum(sizes[name] for name in sampled))
    progress(f"{ranker.name}: sampling", corpus.mention_count - chosen.mention_count)
    prunings = [Pruning(recall=recall) for recall in levels for _ in range(_DRAWS)]
    # Learning from its own guesses would only make the ranker drift.
    start = Adaptation(recall_only=True)
    outcome = annotate_through_ranking(backend, chosen, ModelAnnotator(_DRAWS), ranker, prunings, start, progress)
    is_link = outcome.clusters != np.arange(chosen.mention_count)
    questions, links = (counts.reshape(len(levels), _DRAWS, -1).mean(axis=1) for counts in (outcome.questions, is_link))
    weights = [1 if entry.topic in begun else scale for entry in chosen for _ in entry.document.mentions]
    return list(chosen.mention_numbers()), np.array(weights, np.float64), questions, links


def _sample(sizes: dict[str, int]) -> set[str]:
    """Every n-th topic by size, or all of a corpus that is too small for that."""
    step = max(1, sum(sizes.values()) // max(_ENOUGH_MENTIONS, _ENOUGH_TOPICS * max(sizes.values(), default=0)))
    return set(sorted(sizes, key=sizes.__getitem__)[step // 2 :: step])
