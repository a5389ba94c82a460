"""Reading, counting and writing corpora."""

from ecr_eval.corpus.model import Corpus, CorpusError, Entry, Grouping
from ecr_eval.corpus.read import SAMPLE, read_corpus
from ecr_eval.corpus.stats import CorpusStats, corpus_stats, stats_by_split
from ecr_eval.corpus.writers import WRITERS, write_corpus

__all__ = [
    "SAMPLE",
    "WRITERS",
    "Corpus",
    "CorpusError",
    "CorpusStats",
    "Entry",
    "Grouping",
    "corpus_stats",
    "read_corpus",
    "stats_by_split",
    "write_corpus",
]
