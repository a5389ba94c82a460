"""Results as plain text for a terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields

from ecr_eval.corpus import CorpusStats
from ecr_eval.simulation.estimate import Estimate
from ecr_eval.simulation.report import RECALL_LEVELS, Curve, Report

_MOST_POINTS = 12


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first column flush left, the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )


def _count(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}"


def stats_table(counts: Mapping[str, CorpusStats]) -> str:
    columns = [asdict(stats) for stats in counts.values()]
    names = [field.name for field in fields(CorpusStats)]
    return table([["", *counts], *([name.replace("_", " "), *(_count(c[name]) for c in columns)] for name in names)])


def estimate_table(estimates: Sequence[Estimate]) -> str:
    rows = [[f"{e.recall * 100:g}%", _count(e.questions), _count(e.links), f"{e.hours:,.1f}"] for e in estimates]
    return table([["recall", "questions", "links found", "hours"], *rows])


def simulation_table(report: Report) -> str:
    summary = [["comparisons at recall", *(f"{level:.0%}" for level in RECALL_LEVELS)]]
    for name, curve in report.curves.items():
        summary.append([name, *(_count(curve.comparisons_at(level)) for level in RECALL_LEVELS)])
        if curve.shuffled:
            intervals = [curve.interval_at(level) for level in RECALL_LEVELS]
            cells = [f"{i.mean:,.0f} ± {i.high - i.mean:,.0f}" if i else "-" for i in intervals]
            summary.append([f"  {len(curve.shuffled)} shuffled orders", *cells])
    summary.append(["floor", *(_count(report.floor_at(level)) for level in RECALL_LEVELS)])
    details = [_points_table(name, curve) for name, curve in report.curves.items()] if len(report.curves) <= 5 else []
    heading = f"{report.mentions:,} mentions in {report.topics:,} topics, with {report.links:,} links to find"
    return "\n\n".join([heading, *details, table(summary)])


def _points_table(name: str, curve: Curve) -> str:
    """A long sweep is thinned out; JSON and CSV have every point."""
    points = curve.points
    if len(points) > 2 * _MOST_POINTS:
        points = [*points[:6], *points[6:-1:6], points[-1]]
    header = [name, "comparisons", "recall", "MUC", "B-cubed", "CEAF-e", "LEA", "CoNLL F1"]
    rows = [
        [
            f"  {point.rule.replace('_', ' ')} {point.setting:g}",
            _count(point.comparisons),
            f"{point.recall:.1%}",
            *(f"{100 * f1:.1f}" for f1 in (*(score.f1 for score in point.scores), point.scores.conll_f1)),
        ]
        for point in points
    ]
    return table([header, *rows])
