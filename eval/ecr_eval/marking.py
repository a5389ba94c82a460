"""Has a server propose the triggers of a corpus's texts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from ecr.v1.document_pb2 import Document, Mention
from ecr.v1.ranking_pb2 import MarkedDocument
from ecr_eval.corpus import Corpus, Entry

# A document's field that says who stands behind its mentions.
TRIGGERS_FIELD, MODEL_LABELLED, CONFIRMED = "triggers", "model_labelled", "confirmed"
PROBABILITY_FIELD = "trigger_probability"

_CHARACTERS_PER_CALL = 60_000


class MarkingBackend(Protocol):
    """What ecr_client.Client offers."""

    def mark_triggers(self, documents: Sequence[Document], *, language: str) -> list[MarkedDocument]: ...


def mark_corpus(
    backend: MarkingBackend,
    corpus: Corpus,
    language: str = "",
    progress: Callable[[str, int], None] = lambda *_: None,
    known: Mapping[str, Entry] | None = None,
) -> Corpus:
    """The corpus with proposed mentions in place of any that it has. `progress` counts documents.

    A document whose id and text are those of one in `known` gets that one's mentions.
    """
    held = {
        name: earlier
        for entry in corpus
        if (earlier := (known or {}).get(name := entry.document.id)) and earlier.document.text == entry.document.text
    }
    progress("marking triggers", len(held))
    for part in _parts([entry for entry in corpus if entry.document.id not in held]):
        marked = backend.mark_triggers([entry.document for entry in part], language=language)
        held |= {entry.document.id: _marked(entry, proposals) for entry, proposals in zip(part, marked, strict=True)}
        progress("marking triggers", len(part))
    entries = (replace(held[entry.document.id], topic=entry.topic, split=entry.split) for entry in corpus)
    return replace(corpus, entries=tuple(entries))


def _parts(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    part: list[Entry] = []
    size = 0
    for entry in entries:
        part.append(entry)
        if (size := size + len(entry.document.text)) >= _CHARACTERS_PER_CALL:
            yield part
            part, size = [], 0
    if part:
        yield part


def _marked(entry: Entry, proposals: MarkedDocument) -> Entry:
    source = entry.document
    document, fields = Document(id=source.id, text=source.text, sentences=source.sentences), {}
    for number, trigger in enumerate(proposals.triggers, start=1):
        document.mentions.append(Mention(id=f"{source.id}:{number}", start=trigger.span.start, end=trigger.span.end))
        fields[f"{source.id}:{number}"] = {PROBABILITY_FIELD: round(trigger.probability, 3)}
    document_fields = entry.fields | {TRIGGERS_FIELD: MODEL_LABELLED}
    return Entry(document, source=entry.source, fields=document_fields, mention_fields=fields, has_mention_ids=False)
