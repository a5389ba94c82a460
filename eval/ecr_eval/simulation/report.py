"""The results of a simulation, and their JSON and CSV forms."""

import csv
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from ecr.files import staged
from ecr_eval.metrics import CoreferenceScores

RECALL_LEVELS = (0.9, 0.95, 0.97, 0.99)
BUDGET = "budget"

_JSON_PREFIXES = {"corpus_": True, "": False}  # whether a key's recall is of all links


class Links(NamedTuple):
    """The targets whose gold cluster already has a member: anywhere in the corpus, and in their own topic."""

    all: int
    within_topics: int

    @property
    def cut_off(self) -> int:
        """Those that no question can find, since mentions are compared only within a topic."""
        return self.all - self.within_topics


class Point(NamedTuple):
    rule: str  # "k", "target_recall", "threshold" or "budget"
    setting: float
    comparisons: int
    recall: float  # of the links within topics, as the paper counts it
    scores: CoreferenceScores
    corpus_recall: float  # of all links
    expected_conll_f1: float | None = None  # with a budget, the model's own estimate

    def as_json(self) -> dict[str, float]:
        return {
            self.rule: self.setting,
            "comparisons": self.comparisons,
            "corpus_recall": self.corpus_recall,
            "recall": self.recall,
            **{f"{name}_f1": score.f1 for name, score in self.scores._asdict().items()},
            "conll_f1": self.scores.conll_f1,
            **({} if self.expected_conll_f1 is None else {"expected_conll_f1": self.expected_conll_f1}),
        }


class Interval(NamedTuple):
    """A mean, with its 95% confidence interval, and the range of the single runs."""

    mean: float
    low: float
    high: float
    least: float
    most: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Interval":
        from scipy.special import stdtrit

        mean, count = statistics.fmean(values), len(values)
        margin = float(stdtrit(count - 1, 0.975)) * statistics.stdev(values) / count**0.5
        return cls(mean, mean - margin, mean + margin, min(values), max(values))


@dataclass(frozen=True)
class Curve:
    points: Sequence[Point]
    shuffled: Sequence["Curve"] = field(default=())

    def by_rule(self) -> dict[str, list[Point]]:
        return {rule: [p for p in self.points if p.rule == rule] for rule in dict.fromkeys(p.rule for p in self.points)}

    def comparisons_at(self, recall: float, of_corpus: bool = False) -> int | None:
        """Linear between the points on either side. None if the curve has no point on one of the sides."""
        rules = [
            [(point.corpus_recall if of_corpus else point.recall, point.comparisons) for point in points]
            for rule, points in self.by_rule().items()
            if rule != BUDGET  # whose recall comes with wrong links
        ]
        costs = (_crossing(points, recall) for points in rules)
        return min((cost for cost in costs if cost is not None), default=None)

    def interval_at(self, recall: float, of_corpus: bool = False) -> Interval | None:
        """Over the shuffled orders. None if one of them does not cross that recall."""
        costs = [cost for curve in self.shuffled if (cost := curve.comparisons_at(recall, of_corpus)) is not None]
        return Interval.of(costs) if len(costs) == len(self.shuffled) > 1 else None

    def as_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {"points": [point.as_json() for point in self.points]}
        for prefix, of_corpus in _JSON_PREFIXES.items():
            result[f"{prefix}comparisons_at"] = {
                str(level): self.comparisons_at(level, of_corpus) for level in RECALL_LEVELS
            }
            if self.shuffled:
                intervals = {str(level): self.interval_at(level, of_corpus) for level in RECALL_LEVELS}
                result[f"{prefix}intervals"] = {level: found and found._asdict() for level, found in intervals.items()}
        if self.shuffled:
            result["shuffled"] = [curve.as_json() for curve in self.shuffled]
        return result


def _crossing(points: Sequence[tuple[float, int]], wanted: float) -> int | None:
    """`points` are recalls with their comparisons, from the fewest questions to the most."""
    first_recall, first_cost = points[0]
    if first_recall >= wanted:
        return first_cost if first_recall == wanted else None
    for (low_recall, low_cost), (high_recall, high_cost) in pairwise(points):
        if high_recall >= wanted:
            return round(low_cost + (wanted - low_recall) / (high_recall - low_recall) * (high_cost - low_cost))
    return None


@dataclass(frozen=True)
class Report:
    mentions: int
    topics: int
    link_counts: Links
    curves: dict[str, Curve]

    @property
    def links(self) -> int:
        """Those within topics, which `Point.recall` is a share of."""
        return self.link_counts.within_topics

    def floor_at(self, recall: float, of_corpus: bool = False) -> int | None:
        """The comparisons of a ranker that asks only questions whose answer is yes. None if even that falls short."""
        needed = recall * (self.link_counts.all if of_corpus else self.links)
        return round(needed) if needed <= self.links else None

    def as_json(self) -> dict[str, Any]:
        return {
            "corpus": {"mentions": self.mentions, "topics": self.topics, "links": self.links},
            "links": self.link_counts._asdict() | {"cut_off": self.link_counts.cut_off},
            **{
                f"{prefix}floor": {str(level): self.floor_at(level, of_corpus) for level in RECALL_LEVELS}
                for prefix, of_corpus in _JSON_PREFIXES.items()
            },
            "curves": {name: curve.as_json() for name, curve in self.curves.items()},
        }


def write_csv(report: Report, path: Path) -> None:
    """A row for each point. Order 0 is the corpus's own; the shuffled ones follow."""
    rows = [
        {"curve": name, "order": order, **point.as_json()}
        for name, curve in report.curves.items()
        for order, run in enumerate([curve, *curve.shuffled])
        for point in run.points
    ]
    rules = [point.rule for curve in report.curves.values() for point in curve.points]
    with staged(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(["curve", "order", *rules, *chain(*rows)])))
        writer.writeheader()
        writer.writerows(rows)
