"""The project's own format: JSON Lines, one document a line, in annotation order."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TextIO

import msgspec

from ecr.v1.document_pb2 import Document, Mention, Span
from ecr_eval.corpus.files import numbered_lines, parse_json
from ecr_eval.corpus.model import Corpus, Entry, split_name

Offset = Annotated[int, msgspec.Meta(gt=-(2**31), lt=2**31)]
Name = str | int


class _Mention(msgspec.Struct, omit_defaults=True):
    id: Name
    start: Offset
    end: Offset
    trigger: str | None = None
    cluster: Name | None = None


class _Line(msgspec.Struct, omit_defaults=True, kw_only=True):
    id: Name
    topic: Name | None = None
    split: str | None = None
    text: str
    sentences: list[tuple[Offset, Offset]] | None = None
    mentions: list[_Mention]


def read_jsonl(path: Path) -> Iterator[Entry]:
    for place, text in numbered_lines(path):
        if not text.strip():
            continue
        line = parse_json(place, text, _Line)
        document = Document(
            id=_name(line.id),
            text=line.text,
            sentences=[Span(start=start, end=end) for start, end in line.sentences or ()],
            mentions=[
                Mention(id=_name(m.id), start=m.start, end=m.end, trigger=m.trigger or "") for m in line.mentions
            ],
        )
        clusters = {_name(m.id): _name(m.cluster) for m in line.mentions if _name(m.cluster)}
        yield Entry(document, _name(line.topic), split_name(line.split or ""), clusters, place)


def dump_jsonl(corpus: Corpus, file: TextIO) -> None:
    for entry in corpus:
        document = entry.document
        line = _Line(
            id=document.id,
            topic=entry.topic or None,
            split=entry.split or None,
            text=document.text,
            sentences=[(span.start, span.end) for span in document.sentences] or None,
            mentions=[
                _Mention(m.id, m.start, m.end, m.trigger or None, entry.clusters.get(m.id)) for m in document.mentions
            ],
        )
        file.write(json.dumps(msgspec.to_builtins(line), ensure_ascii=False) + "\n")


def _name(value: Name | None) -> str:
    return "" if value is None else str(value).strip()
