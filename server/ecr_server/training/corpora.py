"""Corpora as training reads them: without their test data, and with a list of what was read and what was left out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ecr_eval.corpus import Corpus, Entry, corpus_stats, read_corpus
from ecr_eval.corpus.model import split_name
from ecr_server.errors import InvalidRequestError
from ecr_server.training.projects import without_unsettled
from ecr_server.training.splits import TEST, splits_of

_FILES_NAMED = 3


class Part(NamedTuple):
    """The documents of a corpus that are of one split."""

    split: str
    files: Sequence[str]
    documents: int
    mentions: int
    used: bool

    def __str__(self) -> str:
        files = ", ".join(self.files[:_FILES_NAMED])
        if len(self.files) > _FILES_NAMED:
            files += f" and {len(self.files) - _FILES_NAMED:,} more"
        return f"{files} ({self.split or 'no split'}): {self.documents:,} documents, {self.mentions:,} mentions"


class TrainingCorpus(NamedTuple):
    name: str
    corpus: Corpus  # what is used
    parts: Sequence[Part]

    def account(self) -> list[str]:
        return [*self.corpus.account, *(f"{'read' if part.used else 'left out'} {part}" for part in self.parts)]


def read_for_training(
    paths: Sequence[Path], splits: Sequence[str] = (), report: Callable[[str], None] = lambda _: None
) -> Iterator[Corpus]:
    return (chosen.corpus for chosen in training_corpora(paths, splits, report))


def training_corpora(
    paths: Sequence[Path],
    splits: Sequence[str],
    report: Callable[[str], None],
    projects: Mapping[str, Corpus] | None = None,
    **reading: Any,
) -> list[TrainingCorpus]:
    """With no `splits`, all but the test split, which is for reporting only."""
    wanted = set(map(split_name, splits))
    if TEST in wanted:
        raise InvalidRequestError("a test split is never trained on")
    corpora = [_read(path, wanted, **reading) for path in paths]
    corpora += [_chosen(name, whole, _splits_in_project(whole), wanted) for name, whole in (projects or {}).items()]
    for chosen in corpora:
        for line in chosen.account():
            report(line)
    return corpora


def data_table(corpora: Sequence[TrainingCorpus]) -> list[str]:
    """What is used, as lines of Markdown."""
    lines = ["| corpus | splits | topics | documents | mentions | links |", "| --- | --- | --: | --: | --: | --: |"]
    for name, corpus, _ in corpora:
        corpus.gold()  # refuses a corpus without labels
        stats = corpus_stats(corpus)
        splits = [*corpus.splits, *(["unnamed"] if any(not entry.split for entry in corpus) else [])]
        counts = " | ".join(f"{count:,}" for count in (stats.topics, stats.documents, stats.mentions, stats.links))
        lines.append(f"| {name} | {', '.join(splits) if corpus.splits else 'all'} | {counts} |")
    return lines


def _read(path: Path, wanted: set[str], **reading: Any) -> TrainingCorpus:
    whole = without_unsettled(read_corpus(path, **reading))
    return _chosen(path.resolve().name, whole, splits_of(whole, path.absolute().parent.name), wanted)


def _splits_in_project(corpus: Corpus) -> list[str]:
    """A project's name says nothing of them."""
    return splits_of(Corpus(tuple(replace(entry, file="project") for entry in corpus)), "")


def _chosen(name: str, whole: Corpus, splits: Sequence[str], wanted: set[str]) -> TrainingCorpus:
    groups: dict[str, list[Entry]] = {}
    used = []
    for entry, split in zip(whole, splits, strict=True):
        groups.setdefault(split, []).append(entry)
        if _is_used(split, wanted):
            used.append(replace(entry, split=split))
    parts = [
        Part(
            split,
            list(dict.fromkeys(entry.file for entry in entries)),
            len(entries),
            sum(len(entry.document.mentions) for entry in entries),
            _is_used(split, wanted),
        )
        for split, entries in groups.items()
    ]
    if absent := wanted.difference(part.split for part in parts):
        raise InvalidRequestError(f"{name} has no split {min(absent)!r}; it has {'; '.join(map(str, parts))}")
    if not used:
        raise InvalidRequestError(f"a test split is never trained on, and that is all of {'; '.join(map(str, parts))}")
    return TrainingCorpus(name, Corpus(tuple(used), whole.account), parts)


def _is_used(split: str, wanted: set[str]) -> bool:
    return split in wanted if wanted else split != TEST
