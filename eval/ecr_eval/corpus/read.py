"""Reads a corpus from a file, a folder or a zip, checks it, and accounts for it."""

import gc
from dataclasses import replace
from pathlib import Path
from typing import Any

from ecr_eval.corpus import account
from ecr_eval.corpus.check import checked, report_groups
from ecr_eval.corpus.choices import Choices, Grouping
from ecr_eval.corpus.collection import read_collection
from ecr_eval.corpus.files import OtherFileError, folder_name
from ecr_eval.corpus.folders import Unzipper, folder_files, is_zip
from ecr_eval.corpus.formats import KNOWN, read_file
from ecr_eval.corpus.layers import layered_entries
from ecr_eval.corpus.model import Corpus, CorpusError, Entry, split_name
from ecr_eval.corpus.texts import PLAIN_TEXT, files_at, is_text, read_texts

SAMPLE = Path(__file__).with_name("sample.jsonl")


def read_corpus(path: str | Path, split: str | None = None, grouping: Grouping = "auto", **more: Any) -> Corpus:
    """Reads a file, folder or zip in any known format. `more` are the fields of Choices. Raises CorpusError."""
    choices = Choices(split and split_name(split), grouping, **more)
    collecting = gc.isenabled()
    gc.disable()  # it would walk the millions of tokens again and again, which doubles the time
    try:
        with account.accounting() as read:
            format_name, entries = _entries(Path(path), choices)
            corpus = _chosen_part(path, entries, choices)
    except OSError as error:
        raise CorpusError(f"{error.filename or path}: {error.strerror or error}") from None
    finally:
        if collecting:
            gc.enable()
    counts = f"{account.counted(len(corpus.entries), 'document')}, {account.counted(corpus.mention_count, 'mention')}"
    return replace(corpus, account=(f"{path}: read as {format_name}; {counts}.", *read.lines()))


def _entries(path: Path, choices: Choices) -> tuple[str, list[Entry]]:
    path.stat()  # names a missing path as such
    try:
        with account.accounting() as read:
            format_name, entries = _marked_entries(path, choices)
    except OtherFileError as error:
        if not any(map(is_text, files := files_at(path))):
            raise
        if not choices.texts:
            raise OtherFileError(
                f"{error}. If it is plain text, `ecr-client corpus mark` proposes its triggers"
            ) from None
        return PLAIN_TEXT, read_texts(files, choices)
    account.include(read)
    return format_name, entries


def is_plain_text(corpus: Corpus) -> bool:
    """Whether it was read from .txt files with no marks."""
    return not corpus.mention_count and all(entry.source.lower().endswith(".txt") for entry in corpus)


def _marked_entries(path: Path, choices: Choices) -> tuple[str, list[Entry]]:
    if path.is_dir() or is_zip(path):
        unzipper = Unzipper()
        return read_collection(path, folder_files(path) if path.is_dir() else unzipper.files(path), choices, unzipper)
    format_name, entries, text = read_file(path, choices)
    entries = layered_entries([text], choices) if text else entries
    by_folder = choices.grouping == "folder"
    return format_name, [replace(entry, topic=folder_name(path)) if by_folder else entry for entry in entries]


def _chosen_part(path: str | Path, entries: list[Entry], choices: Choices) -> Corpus:
    if not entries:
        raise CorpusError(f"{path}: no documents; {KNOWN}")
    ungrouped = choices.grouping in ("none", "similarity")
    name = Path(path).resolve().name
    entries = [entry if entry.file else replace(entry, file=name) for entry in entries]
    corpus = checked([replace(entry, topic="") for entry in entries] if ungrouped else entries)
    if choices.labels and not corpus.mention_count:
        raise CorpusError(f"{path}: no span has the label {' or '.join(choices.labels)}")
    if choices.split:
        corpus = corpus.split(choices.split)
        account.note(f"Split: {choices.split}.")
    if choices.grouping == "similarity":
        from ecr_eval.corpus.similarity import grouped_by_similarity

        corpus = grouped_by_similarity(corpus)
    report_groups(corpus)
    return corpus
