"""The questions that the rankers need on real corpora: every table of docs/effort.md, and the README's figure.

python benchmarks/effort.py WORK_DIR [PART...]

The part `unseen` trains models into WORK_DIR, or reuses those that are there.
"""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

from common import DATA, header, row
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from shapes import SHAPES

from ecr_client import Client, LocalServer
from ecr_eval.corpus import corpus_stats, read_corpus
from ecr_eval.simulation import Plan, estimate, simulate
from ecr_eval.simulation.plot import draw_curves

NAMES = {"ecbplus": "ECB+", "gvc": "GVC", "wec": "WEC"}
LEVELS = (0.9, 0.95, 0.97)
ORDERS = 4
WIDE_KS = [round(1.2**power, 1) for power in range(36)]
QUICK = {"second_opinion": "false"}
# Comparisons at 97% recall, read off Figure 2 of Ahmed et al. (2023).
PAPER = {"ecbplus": {"Lemma": 10_100, "BERT": 7800, "CDLM": 3900}, "gvc": {"Lemma": 1990, "BERT": 1650, "CDLM": 1680}}


@contextmanager
def serving(model=None):
    with LocalServer(*(["--learned-model", str(model)] if model else [])) as server, Client(server.address) as client:
        yield client


def trained(name, corpora, *options):
    folder = WORK / name
    if not (folder / "MODEL_CARD.md").exists():
        arguments = [
            *(DATA / corpus for corpus in corpora),
            "--out",
            folder,
            "--work-dir",
            WORK / "work",
            "--no-compare",
            *options,
        ]
        subprocess.run([sys.executable, "-m", "ecr_server", "train", *arguments], stdout=sys.stderr, check=True)
    return folder


def curve(client, corpus, ranker="learned", **plan):
    return simulate(client, corpus, Plan([ranker], **plan)).curves[ranker]


def at(found, level=0.97, of_corpus=False):
    return "-" if (cost := found.comparisons_at(level, of_corpus)) is None else f"{cost:,}"


def headline():
    """Also draws the paper's Figure 2, with its four rankers and ours."""
    figure, defaults = Figure(figsize=(10, 4), layout="constrained"), []
    header("comparisons at recall", "90%", "95%", "97%", "99%")
    with serving() as client:
        for axes, name in zip(figure.subplots(1, 2), PAPER, strict=True):
            corpus, label = read_corpus(DATA / name, "test"), f"{NAMES[name]} test"
            report = simulate(client, corpus, Plan(["learned", "cdlm", "bert", "lemma", "random"]))
            for ranker, found in report.curves.items():
                row(f"{label}, `{ranker}`", *(at(found, level) for level in (*LEVELS, 0.99)))
            row(f"{label}, floor", *(report.floor_at(level) for level in (*LEVELS, 0.99)))
            points = [point for point in report.curves["learned"].points if point.setting in LEVELS]
            defaults.append([label, *(f"{point.comparisons:,} for {point.recall:.1%}" for point in points)])
            draw_curves(report, axes)
            for (ranker, cost), marker in zip(PAPER[name].items(), "s^*", strict=True):
                axes.plot(cost, 0.97, marker, color="black", fillstyle="none", markersize=8, label=f"paper's {ranker}")
            axes.set(title=label, ylim=(0.5, 1.002), xlim=(400, None), xscale="log")  # so that `random` fits in
            axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
            axes.xaxis.set_major_formatter("{x:,.0f}")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs" / "effort.png", dpi=110)
    header("questions, and the recall delivered", *(f"`--recall {level}`" for level in LEVELS))
    for cells in defaults:
        row(*cells)


def delivery_header():
    columns = ("delivered", "questions over the curve's", "`estimate`")
    header("asked 90%, 95% and 97%", "links", "97% on the curve", *columns)


def delivery(client, label, corpus):
    """How well the stopping rule and `estimate` do."""
    found = curve(client, corpus, recalls=(0.8, 0.85, *LEVELS, 0.98, 0.99, 0.997))
    points = [point for point in found.points if point.setting in LEVELS]
    needed = [found.comparisons_at(level) for level in LEVELS]
    excess = [f"{p.comparisons / least - 1:+.0%}" if least else "-" for p, least in zip(points, needed, strict=True)]
    guesses = zip(points, estimate(client, corpus, LEVELS, seconds=10), strict=True)
    held = sum(guess.low <= point.comparisons <= guess.high for point, guess in guesses)
    delivered = ", ".join(f"{100 * point.recall:.1f}" for point in points)
    row(label, f"{corpus_stats(corpus).links:,}", at(found), delivered, ", ".join(excess), f"{held} of {len(LEVELS)}")


def shapes():
    delivery_header()
    with serving() as client:
        for name in PAPER:
            for shape, reshaped in SHAPES.items():
                delivery(client, f"{NAMES[name]} test, {shape}", reshaped(read_corpus(DATA / name, "test")))


def entities():
    """No model has been trained on any."""
    corpus = read_corpus(DATA / "ecbplus", "test", entities=True)
    with serving() as client:
        delivery_header()
        delivery(client, "ECB+ test, entities", corpus)
        header("comparisons at 97%", "`lemma`")
        row("ECB+ test, entities", at(curve(client, corpus, "lemma", top_ks=WIDE_KS)))


def unseen():
    """The cross-encoder has seen every corpus, so these models do without it."""
    delivery_header()
    for name in NAMES:
        others = [other for other in NAMES if other != name]
        with serving(trained(f"without-{name}", others, "--no-second-opinion")) as client:
            delivery(client, f"{NAMES[name]} dev, left out", read_corpus(DATA / name, "dev"))


def orders():
    header(f"`learned`, {ORDERS} shuffled orders", "97% on the curve", "least", "most", "`--recall 0.97`", "delivered")
    with serving() as client:
        for name in PAPER:
            found = curve(
                client, read_corpus(DATA / name, "test"), repeats=ORDERS, recalls=(0.93, *LEVELS[1:], 0.98, 0.99)
            )
            mean, _, _, least, most = (f"{value:,.0f}" for value in found.interval_at(0.97))
            points = [point for run in found.shuffled for point in run.points if point.setting == 0.97]
            asked, delivered = fmean(point.comparisons for point in points), fmean(point.recall for point in points)
            row(f"{NAMES[name]} test", mean, least, most, f"{asked:,.0f}", f"{delivered:.1%}")


def ablations():
    corpora = [read_corpus(DATA / name, "test") for name in PAPER]
    header("comparisons at 97%", *(f"{NAMES[name]} test" for name in PAPER))
    with serving() as client:
        for label, plan in {
            "no second opinion": {"options": QUICK},
            "fixed k instead of pruning by recall": {"top_ks": [half / 2 for half in range(2, 13)]},
            "no adaptation": {"adapt": False},
        }.items():
            row(label, *(at(curve(client, corpus, **plan)) for corpus in corpora))


def multilingual():
    """On English text, of which it has seen as much as the English model."""
    header("comparisons at 97%", *(f"{NAMES[name]} test" for name in PAPER))
    with serving() as client:
        found = (curve(client, read_corpus(DATA / name, "test"), language="mul") for name in PAPER)
        row("the multilingual model", *map(at, found))


def grouping():
    header("topics", "their number", "links lost", "pairs", "`lemma`", "`learned`", "`learned`, of all links")
    with serving() as client:
        for name, split in (("ecbplus", "dev"), ("ecbplus", "test"), ("gvc", "test"), ("wec", "dev")):
            links = corpus_stats(read_corpus(DATA / name, split, "none")).links
            for label, choice in {"none": "none", "by similarity": "similarity", "as given": "auto"}.items():
                stats = corpus_stats(corpus := read_corpus(DATA / name, split, choice))
                lemma = curve(client, corpus, "lemma", top_ks=WIDE_KS)
                learned = curve(client, corpus, options=QUICK)
                costs = at(lemma), at(learned), at(learned, of_corpus=True)
                lost = f"{links - stats.links} of {links:,}"
                row(f"{NAMES[name]} {split}, {label}", stats.topics, lost, f"{stats.pairs:,}", *costs)


if __name__ == "__main__":
    WORK = Path(sys.argv[1])
    parts = {
        part.__name__: part for part in (headline, orders, shapes, entities, unseen, ablations, multilingual, grouping)
    }
    for chosen in sys.argv[2:] or parts:
        parts[chosen]()
