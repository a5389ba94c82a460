"""Carries out a plan."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from ecr.documents import InputError
from ecr.v1.ranking_pb2 import Adaptation, Pruning, RankerInfo, RankerSettings
from ecr_eval.corpus import Corpus, CorpusError, corpus_stats
from ecr_eval.corpus.language import detected_language
from ecr_eval.metrics import coreference_scores
from ecr_eval.simulation.annotator import Annotator, GoldAnnotator, Outcome
from ecr_eval.simulation.budget import Stage, spend_through_ranking
from ecr_eval.simulation.plan import Plan
from ecr_eval.simulation.report import BUDGET, RECALL_LEVELS, Curve, Links, Point, Report
from ecr_eval.simulation.through_ranking import Progress, RankingBackend, annotate_through_ranking

Backend = TypeVar("Backend", bound=RankingBackend)
Through = Callable[
    [Backend, Corpus, Annotator, RankerSettings, Sequence[Pruning], Adaptation | None, Progress], Outcome
]
Spend = Callable[[Backend, Corpus, GoldAnnotator, RankerSettings, Sequence[int], Progress], list[Stage]]

_RULES = {"top_k": "k", "min_score": "threshold", "recall": "target_recall"}


def simulate(
    backend: Backend,
    corpus: Corpus,
    plan: Plan | None = None,
    progress: Progress = lambda *_: None,
    through: Through[Backend] = annotate_through_ranking,
    spend: Spend[Backend] = spend_through_ranking,
) -> Report:
    """Annotates a labelled corpus with each ranker of the plan. `backend` is an ecr_client.Client."""
    plan = plan or Plan()
    plan = replace(plan, language=plan.language or detected_language(corpus))
    gold = corpus.gold()  # refuses a corpus without labels before any work
    stats = corpus_stats(corpus)
    links = Links(len(gold) - len(set(gold)), stats.links or 0)
    if not links.within_topics:
        raise CorpusError("the corpus has no links to find: no two mentions of one topic share a cluster")
    if plan.repeats == 1:
        raise InputError("an interval needs at least 2 repeats")

    def points(ordered: Corpus, ranker: RankerSettings, prunings: Sequence[Pruning], adapt: bool) -> list[Point]:
        annotator = GoldAnnotator(ordered, plan.error_rate, plan.seed)
        outcome = through(backend, ordered, annotator, ranker, prunings, Adaptation() if adapt else None, progress)
        results = []
        for pruning, clusters, questions, found in zip(prunings, *outcome, strict=True):
            [(rule, setting)] = pruning.ListFields()
            scores = coreference_scores(annotator.gold, clusters)
            recall, corpus_recall = int(found) / links.within_topics, int(found) / links.all
            results.append(Point(_RULES[rule.name], setting, int(questions.sum()), recall, scores, corpus_recall))
        return results

    def budget_points(ordered: Corpus, ranker: RankerSettings) -> list[Point]:
        annotator, budgets = GoldAnnotator(ordered, plan.error_rate, plan.seed), plan.budget_steps()
        results = []
        for budget, stage in zip(budgets, spend(backend, ordered, annotator, ranker, budgets, progress), strict=True):
            scores = coreference_scores(annotator.gold, stage.clusters)
            found = len(gold) - len(set(zip(annotator.gold.tolist(), stage.clusters.tolist(), strict=True)))
            recalls = found / links.within_topics, found / links.all
            results.append(
                Point(BUDGET, budget, stage.questions, recalls[0], scores, recalls[1], stage.expected_conll_f1)
            )
        return results

    def curve(ordered: Corpus, described: RankerInfo, ranker: RankerSettings) -> Curve:
        adapt = plan.adapt and described.calibrated
        swept = points(ordered, ranker, prunings, adapt) if (prunings := plan.prunings(described)) else []
        if plan.is_sweep and swept[0].recall > RECALL_LEVELS[0]:
            swept[:0] = points(ordered, ranker, plan.below_sweep(described), adapt)
        return Curve(swept + (budget_points(ordered, ranker) if plan.budgets and described.calibrated else []))

    orders = [corpus, *(corpus.shuffled(plan.seed * 1000 + repeat) for repeat in range(plan.repeats))]
    curves = {}
    for name, (described, ranker) in plan.curves(backend.info()).items():
        as_given, *shuffled = (curve(ordered, described, ranker) for ordered in orders)
        curves[name] = replace(as_given, shuffled=shuffled)
    return Report(stats.mentions, stats.topics, links, curves)
