"""Picks the reader for a path."""

from collections.abc import Iterator
from pathlib import Path

from ecr_eval.corpus.ecbplus import is_ecbplus, read_ecbplus
from ecr_eval.corpus.gvc import GOLD_FILE, read_gvc
from ecr_eval.corpus.jsonl import read_jsonl
from ecr_eval.corpus.mention_json import MENTION_FILE, read_mention_json
from ecr_eval.corpus.model import Corpus, CorpusError, Entry, Grouping, split_name

SAMPLE = Path(__file__).with_name("sample.jsonl")

_FORMATS = f"JSON Lines (.jsonl), ECB+ (folder or .zip), GVC's {GOLD_FILE}, {MENTION_FILE}"


def read_corpus(path: str | Path, split: str | None = None, grouping: Grouping = "auto") -> Corpus:
    """Reads a file or folder in any known format. Raises CorpusError."""
    try:
        corpus = Corpus.of(_entries(Path(path), grouping, split and split_name(split)))
    except OSError as error:
        raise CorpusError(f"{error.filename or path}: {error.strerror or error}") from None
    if not corpus.entries:
        raise CorpusError(f"{path}: no documents; the known formats are {_FORMATS}")
    if split:
        corpus = corpus.split(split)
    return corpus.without_topics() if grouping == "none" else corpus


def _entries(path: Path, grouping: Grouping, split: str | None) -> Iterator[Entry]:
    path.stat()  # names a missing path as such
    suffix = path.suffix.lower()
    if is_ecbplus(path):
        yield from read_ecbplus(path, grouping, split)
    elif path.is_dir():
        for file in _corpus_files(path, split):
            yield from _entries(file, grouping, split)
    elif suffix in (".jsonl", ".ndjson"):
        yield from read_jsonl(path)
    elif suffix == ".json":
        yield from read_mention_json(path, grouping)
    elif suffix == ".conll":
        yield from read_gvc(path)
    else:
        raise CorpusError(f"{path}: unknown format; the known formats are {_FORMATS}")


def _corpus_files(folder: Path, split: str | None) -> list[Path]:
    for name in (GOLD_FILE, MENTION_FILE):
        if (folder / name).exists():
            return [folder / name]
    parts = sorted(folder.glob(f"*/{MENTION_FILE}"))
    return sorted(folder.glob("*.jsonl")) + ([p for p in parts if split_name(p.parent.name) == split] or parts)
