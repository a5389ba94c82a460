"""The results of a simulation, and their JSON and CSV forms."""

import csv
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from ecr_eval.metrics import CoreferenceScores

RECALL_LEVELS = (0.9, 0.95, 0.97, 0.99)


class Point(NamedTuple):
    rule: str  # "k", "target_recall" or "threshold"
    setting: float
    comparisons: int
    recall: float
    scores: CoreferenceScores

    def as_json(self) -> dict[str, float]:
        return {
            self.rule: self.setting,
            "comparisons": self.comparisons,
            "recall": self.recall,
            **{f"{name}_f1": score.f1 for name, score in self.scores._asdict().items()},
            "conll_f1": self.scores.conll_f1,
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

    def comparisons_at(self, recall: float) -> int | None:
        """Linear between the points on either side. None if the curve does not get there."""
        costs = [cost for points in self.by_rule().values() if (cost := _crossing(points, recall)) is not None]
        return min(costs, default=None)

    def interval_at(self, recall: float) -> Interval | None:
        """Over the shuffled orders. None if one of them does not get there."""
        costs = [cost for curve in self.shuffled if (cost := curve.comparisons_at(recall)) is not None]
        return Interval.of(costs) if len(costs) == len(self.shuffled) > 1 else None

    def as_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {
            "points": [point.as_json() for point in self.points],
            "comparisons_at": {str(level): self.comparisons_at(level) for level in RECALL_LEVELS},
        }
        if self.shuffled:
            intervals = {str(level): self.interval_at(level) for level in RECALL_LEVELS}
            result["intervals"] = {level: interval and interval._asdict() for level, interval in intervals.items()}
            result["shuffled"] = [curve.as_json() for curve in self.shuffled]
        return result


def _crossing(points: Sequence[Point], recall: float) -> int | None:
    if points[0].recall >= recall:
        return points[0].comparisons
    for below, above in pairwise(points):
        if above.recall >= recall:
            share = (recall - below.recall) / (above.recall - below.recall)
            return round(below.comparisons + share * (above.comparisons - below.comparisons))
    return None


@dataclass(frozen=True)
class Report:
    mentions: int
    topics: int
    links: int
    curves: dict[str, Curve]

    def floor_at(self, recall: float) -> int:
        """The comparisons of a ranker that asks only questions whose answer is yes."""
        return round(recall * self.links)

    def as_json(self) -> dict[str, Any]:
        return {
            "corpus": {"mentions": self.mentions, "topics": self.topics, "links": self.links},
            "floor": {str(level): self.floor_at(level) for level in RECALL_LEVELS},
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
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(["curve", "order", *rules, *rows[0]])))
        writer.writeheader()
        writer.writerows(rows)
