"""Recall against comparisons, as in the coreference paper's Figure 2; or with a budget, CoNLL F1."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ecr.files import staged
from ecr_eval.simulation.report import BUDGET, Point, Report

_LEVEL = 0.97


def plot_curves(report: Report, path: Path) -> None:
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    has_budget = any(BUDGET in curve.by_rule() for curve in report.curves.values())
    (draw_quality if has_budget else draw_curves)(report, axes)
    links = report.link_counts
    cut_off = f", of which the topics cut off {links.cut_off:,}" if links.cut_off else ""
    axes.set_title(f"{report.mentions:,} mentions, {report.topics:,} topics, {links.all:,} links{cut_off}")
    axes.legend(loc="lower right", fontsize="small")
    with staged(path) as partial:
        figure.savefig(partial, dpi=150)


def draw_quality(report: Report, axes: Axes) -> None:
    _draw_lines(report, axes, lambda point: point.scores.conll_f1)
    for name, curve in report.curves.items():
        if points := curve.by_rule().get(BUDGET):
            expected = [point.expected_conll_f1 or 0 for point in points]
            axes.plot([p.comparisons for p in points], expected, ":", color="grey", label=f"{name}'s own estimate")
    axes.set(xlabel="Questions", ylabel="CoNLL F1", xlim=(0, None), ylim=(None, 1.005))


def _draw_lines(report: Report, axes: Axes, height: Callable[[Point], float]) -> None:
    count = len(report.curves)
    for index, (name, curve) in enumerate(report.curves.items()):
        colour = colormaps["tab10"](index) if count <= 6 else colormaps["viridis"](index / (count - 1))
        for run in [curve, *curve.shuffled]:
            for rule, points in run.by_rule().items():
                label = name if len(run.by_rule()) == 1 else f"{name}, by {rule}"
                [line] = axes.plot([p.comparisons for p in points], list(map(height, points)), color=colour)
                if run is curve:
                    line.set(label=label, marker="o", markersize=3)
                else:
                    line.set(alpha=0.25, linewidth=0.7)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)


def draw_curves(report: Report, axes: Axes) -> None:
    _draw_lines(report, axes, lambda point: point.corpus_recall)
    lowest = min(point.corpus_recall for curve in report.curves.values() for point in curve.points)
    links = report.link_counts
    bottom = max(0, min(lowest, 0.9) - 0.02)
    floor = np.linspace(bottom, links.within_topics / links.all)  # many points, since a caller may rescale the axes
    axes.plot(floor * links.all, floor, color="grey", linestyle="--", label="floor")
    axes.axhline(_LEVEL, color="grey", linewidth=0.6, linestyle=":")
    axes.set(xlabel="Comparisons", ylabel="Recall", xlim=(0, None), ylim=(bottom, 1.005))
