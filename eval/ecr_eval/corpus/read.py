"""Picks the reader for a path."""

import gc
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ecr_eval.corpus.cat import read_cat
from ecr_eval.corpus.choices import Choices, Grouping
from ecr_eval.corpus.conll import read_conll
from ecr_eval.corpus.conll2012 import conll_entries
from ecr_eval.corpus.corefi import read_corefi
from ecr_eval.corpus.ecbplus import is_ecbplus, read_ecbplus
from ecr_eval.corpus.files import first_line, parse_json
from ecr_eval.corpus.folders import KINDS, corpus_files, kind_of, unpacked
from ecr_eval.corpus.gvc import gvc_entries, is_gvc
from ecr_eval.corpus.jsonl import read_jsonl
from ecr_eval.corpus.layers import LayeredText, layered_entries
from ecr_eval.corpus.mention_json import read_mention_json
from ecr_eval.corpus.mention_table import read_mention_table
from ecr_eval.corpus.model import Corpus, CorpusError, Entry, split_name
from ecr_eval.corpus.prodigy import read_prodigy
from ecr_eval.corpus.webanno import FIRST_LINE, read_webanno

SAMPLE = Path(__file__).with_name("sample.jsonl")

_FORMATS = f"ecr reads {', '.join('.' + kind for kind in KINDS)}, and folders and zips of them"


def read_corpus(path: str | Path, split: str | None = None, grouping: Grouping = "auto", **more: Any) -> Corpus:
    """Reads a file, folder or zip in any known format. `more` are the fields of Choices. Raises CorpusError."""
    choices = Choices(split and split_name(split), grouping, **more)
    collecting = gc.isenabled()
    gc.disable()  # it would walk the millions of tokens again and again, which doubles the time
    try:
        entries = _entries(Path(path), choices)
        corpus = Corpus.of(replace(own, topic="") if grouping in ("none", "similarity") else own for own in entries)
    except OSError as error:
        raise CorpusError(f"{error.filename or path}: {error.strerror or error}") from None
    finally:
        if collecting:
            gc.enable()
    if not corpus.entries:
        raise CorpusError(f"{path}: no documents; {_FORMATS}")
    if choices.labels and not corpus.mention_count:
        raise CorpusError(f"{path}: no span has the label {' or '.join(choices.labels)}")
    if split:
        corpus = corpus.split(split)
    if grouping == "similarity":
        from ecr_eval.corpus.similarity import grouped_by_similarity

        return grouped_by_similarity(corpus)
    return corpus


def _entries(path: Path, choices: Choices) -> Iterator[Entry]:
    path.stat()  # names a missing path as such
    if is_ecbplus(path):
        yield from read_ecbplus(path, choices.grouping, choices.split)
    elif path.is_dir():
        yield from _of_files(corpus_files(path, choices.split, choices.user), choices)
    elif kind_of(path) == "zip":
        with unpacked(path) as folder:
            yield from list(_entries(folder, choices))
    else:
        yield from _of_files({path: path.stem}, choices)


def _of_files(files: Mapping[Path, str], choices: Choices) -> Iterator[Entry]:
    read = [(file, own) for file, name in files.items() for own in _read(file, name, choices)]
    texts = [own for _, own in read if isinstance(own, LayeredText)]
    from_texts = iter(layered_entries(texts, choices) if texts else ())
    several_folders = len({file.parent for file in files}) > 1
    for file, own in read:
        entry = next(from_texts) if isinstance(own, LayeredText) else own
        # Corpora in CAT XML keep each topic in a folder.
        by_folder = choices.grouping == "folder" or (kind_of(file) == "xml" and several_folders)
        yield replace(entry, topic=file.resolve().parent.name) if by_folder else entry


def _read(file: Path, name: str, choices: Choices) -> Iterable[Entry | LayeredText]:
    match kind_of(file):
        case "jsonl":
            keys = parse_json(f"{file}:1", first_line(file) or "{}", dict[str, object])
            of_prodigy = "mentions" not in keys and not keys.keys().isdisjoint(("spans", "answer", "_input_hash"))
            return read_prodigy(file, choices) if of_prodigy else read_jsonl(file)
        case "json":
            return read_corefi(file) if first_line(file).startswith("{") else read_mention_json(file, choices.grouping)
        case "tsv" if first_line(file).lower().startswith(FIRST_LINE):
            return [read_webanno(file, name)]
        case "csv" | "tsv" | "txt" | "xlsx":
            return read_mention_table(file, choices.columns)
        case "conll":
            blocks = list(read_conll(file, columns=3))
            return gvc_entries(file, blocks) if is_gvc(blocks) else conll_entries(blocks, choices)
        case "xmi":
            from ecr_eval.corpus.xmi import read_xmi

            return [read_xmi(file, name)]
        case "xml":
            return [read_cat(file)]
    raise CorpusError(f"{file}: unknown format; {_FORMATS}")
