"""Picks the writer for a format, and says what that format cannot hold."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, TextIO

from ecr.files import replacing
from ecr_eval.corpus import account
from ecr_eval.corpus.brat import dump_brat
from ecr_eval.corpus.conll_writer import dump_conll
from ecr_eval.corpus.files import text_into
from ecr_eval.corpus.jsonl import dump_jsonl
from ecr_eval.corpus.label_studio import dump_label_studio
from ecr_eval.corpus.model import Corpus, CorpusError
from ecr_eval.corpus.spans import fragments
from ecr_eval.corpus.table_writer import dump_csv

_NOT_HELD = {
    "jsonl": (),
    "conll": ("topics", "splits", "documents' fields", "mentions' fields", "gaps in mentions", "ids", "spacing"),
    "conllu": ("clusters' names", "spacing"),
    "csv": ("gaps in mentions", "sentences without mentions"),
    "zip": ("splits", "documents' fields", "mentions' fields", "gaps in mentions", "the documents' order"),
    "brat": ("splits", "documents' fields", "sentence boundaries", "the documents' order"),
    "label-studio": ("splits", "mentions' fields", "gaps in mentions", "sentence boundaries"),
}
_LONG_ENDINGS = {"brat.zip": "brat", "label-studio.json": "label-studio"}

FORMATS = tuple(_NOT_HELD)


def format_of(path: Path) -> str:
    """The format that a file's name asks for."""
    name = path.name.lower()
    return next((kind for ending, kind in _LONG_ENDINGS.items() if name.endswith(ending)), path.suffix.lower()[1:])


def dump_corpus(corpus: Corpus, kind: str, file: BinaryIO, **names: str) -> list[str]:
    """Gives the lines of its account. `names` may give the layer and the feature of a zip for INCEpTION."""
    if kind not in FORMATS:
        endings = ", ".join([*(each for each in FORMATS if each not in _LONG_ENDINGS.values()), *_LONG_ENDINGS])
        raise CorpusError(f"a corpus cannot be written as {kind!r}; a name can end in {endings}")
    with account.accounting() as written:
        if lost := _lost(corpus, kind):
            account.note(f"This format does not hold: {', '.join(lost)}.")
        if kind == "zip":
            from ecr_eval.corpus.xmi_writer import dump_xmi

            mentions = dump_xmi(corpus, file, **{key: name for key, name in names.items() if name})
        elif kind == "brat":
            mentions = dump_brat(corpus, file)
        else:
            with text_into(file) as text:
                mentions = _text_writer(kind)(corpus, text)
    counts = f"{account.counted(len(corpus.entries), 'document')}, {account.counted(mentions, 'mention')}"
    return [counts, *written.lines()]


def write_corpus(corpus: Corpus, path: Path, **names: str) -> list[str]:
    """In the format that the path's ending names. Gives the lines of its account; the first has the counts."""
    with replacing(path) as file:
        counts, *lines = dump_corpus(corpus, format_of(path), file, **names)
    return [f"{path}: {counts}", *lines]


def _text_writer(kind: str) -> Callable[[Corpus, TextIO], int]:
    if kind == "conllu":
        from ecr_eval.corpus.corefud_writer import dump_corefud

        return dump_corefud
    return {"jsonl": dump_jsonl, "conll": dump_conll, "csv": dump_csv, "label-studio": dump_label_studio}[kind]


def _lost(corpus: Corpus, kind: str) -> list[str]:
    """Of what the format does not hold, that which this corpus has."""
    gapped = [(entry.document, mention) for entry in corpus for mention in entry.document.mentions if mention.trigger]
    stretches = [len(fragments(document.text, mention)) for document, mention in gapped] if kind != "jsonl" else []
    has = {
        "topics": any(entry.topic for entry in corpus),
        "splits": bool(corpus.splits),
        "documents' fields": any(entry.fields for entry in corpus),
        "mentions' fields": any(entry.mention_fields for entry in corpus),
        "gaps in mentions": max(stretches, default=0) > 1,
        "sentence boundaries": any(entry.document.sentences for entry in corpus),
    }
    lost = [what for what in _NOT_HELD[kind] if has.get(what, True)]
    lost += ["triggers that are spelled otherwise than the text"] * (0 in stretches)
    return lost + ["each annotator's own clusters (--user NAME reads one person's)"] * bool(corpus.annotators)
