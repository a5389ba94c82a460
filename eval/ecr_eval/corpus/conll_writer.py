"""A corpus as CoNLL-2012."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import TextIO

from ecr_eval.corpus.model import Corpus, Entry

_TOKEN = re.compile(r"\w+|[^\w\s]")


def dump_conll(corpus: Corpus, file: TextIO) -> None:
    """One CoNLL document for the whole corpus, since the scorer keeps chains within a document."""
    chains: dict[str, int] = {}
    file.write("#begin document (corpus); part 000\n")
    for entry in corpus:
        name = re.sub(r"[\s#]", "_", entry.document.id)
        for sentence in _sentences(entry, chains):
            for number, (word, brackets) in enumerate(sentence):
                file.write(
                    "\t".join([name, "0", str(number), word, "-", "-", "-", "-", "-", "-", "*", brackets]) + "\n"
                )
            file.write("\n")
    file.write("#end document\n")


def _sentences(entry: Entry, chains: dict[str, int]) -> Iterator[list[tuple[str, str]]]:
    """Words with their coreference column. Tokens end at mentions' edges, and sentences never end inside a mention."""
    document, text = entry.document, entry.document.text
    edges = sorted({0, len(text)}.union(*((mention.start, mention.end) for mention in document.mentions)))
    tokens = [token for start, end in pairwise(edges) for token in _TOKEN.finditer(text, start, end)]
    starts = [token.start() for token in tokens]
    openings = [span.start for span in document.sentences] or [line.end() for line in re.finditer("\n", text)]
    breaks = {bisect_left(starts, start) for start in openings}
    columns: list[list[str]] = [[] for _ in tokens]
    written = set()
    for mention in sorted(document.mentions, key=lambda mention: (mention.start, -mention.end)):
        first, last = bisect_left(starts, mention.start), bisect_right(starts, mention.end - 1) - 1
        if mention.id not in entry.clusters or (first, last) in written:
            continue  # the format has no room for a second mention of the same words
        written.add((first, last))
        breaks -= set(range(first + 1, last + 1))
        chain = chains.setdefault(entry.clusters[mention.id], len(chains))
        if first == last:
            columns[first].append(f"({chain})")
        else:
            columns[first].append(f"({chain}")
            columns[last].append(f"{chain})")
    for start, end in pairwise(sorted(breaks | {0, len(tokens)})):
        yield [(tokens[n][0], "|".join(sorted(columns[n])) or "-") for n in range(start, end)]
