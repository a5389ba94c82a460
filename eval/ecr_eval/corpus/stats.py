"""The counts of the coreference paper's Table 1."""

from collections import Counter
from dataclasses import dataclass
from math import comb

from ecr_eval.corpus.model import Corpus


@dataclass(frozen=True)
class CorpusStats:
    """Pairs and links are counted within topics. The last four are None without gold labels."""

    topics: int
    documents: int
    mentions: int
    pairs: int
    clusters: int | None = None
    singletons: int | None = None
    coreferent_pairs: int | None = None
    links: int | None = None


def corpus_stats(corpus: Corpus) -> CorpusStats:
    topic_sizes = [topic.mention_count for topic in corpus.topics().values()]
    counts = len(topic_sizes), len(corpus.entries), sum(topic_sizes), sum(comb(size, 2) for size in topic_sizes)
    labels = [(entry.topic, cluster) for entry in corpus for cluster in entry.clusters.values()]
    if len(labels) < corpus.mention_count:
        return CorpusStats(*counts)
    sizes = Counter(cluster for _, cluster in labels).values()
    sizes_in_topic = Counter(labels).values()
    return CorpusStats(
        *counts,
        clusters=len(sizes),
        singletons=sum(size == 1 for size in sizes),
        coreferent_pairs=sum(comb(size, 2) for size in sizes_in_topic),
        links=sum(size - 1 for size in sizes_in_topic),
    )


def stats_by_split(corpus: Corpus) -> dict[str, CorpusStats]:
    """Each split, and "all" unless one split is the whole corpus."""
    parts = {name: corpus.split(name) for name in corpus.splits}
    if all(len(part.entries) < len(corpus.entries) for part in parts.values()):
        parts["all"] = corpus
    return {name: corpus_stats(part) for name, part in parts.items()}
