"""The annotations of a study, checked."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ecr.documents import InputError
from ecr.relations import KINDS, RELATIONS
from ecr_eval.corpus.files import numbered_lines

_OTHER_SPELLINGS = {
    "acknowledgment": "acknowledgement",
    "qap": "questionanswerpair",
    "clarificationq": "clarificationquestion",
    "withinturn": "singleturn",
    "withinspeakeracrossturns": "withinspeaker",
    "acrossspeaker": "acrossspeakers",
}
_LABEL_SEPARATORS = re.compile(r"[|;,+\n]")


class Annotation(NamedTuple):
    item: str
    annotator: str
    relations: tuple[str, ...]
    confidence: int | None = None
    kind: str | None = None


class Row(NamedTuple):
    """An annotation as a file has it."""

    place: str
    item: str
    annotator: str
    relations: Sequence[str]
    confidence: str = ""
    kind: str = ""


@dataclass(frozen=True)
class Study:
    """Either every annotation has a confidence, or none has. The same holds for kinds."""

    annotations: Sequence[Annotation]
    taxonomy: Sequence[str] = RELATIONS
    synthetic: bool = False

    @classmethod
    def of(cls, source: object, rows: Iterable[Row], taxonomy: Sequence[str] = RELATIONS) -> "Study":
        all_rows = list(rows)
        if not all_rows:
            raise InputError(f"{source}: no annotations")
        rated, has_kinds = any(row.confidence for row in all_rows), any(row.kind for row in all_rows)
        labels, kinds = _Spellings("label", taxonomy), _Spellings("context kind", KINDS)
        places: dict[tuple[str, str], str] = {}
        kind_of: dict[str, str | None] = {}
        annotations = []
        for row in all_rows:
            if not row.item or not row.annotator:
                raise InputError(f"{row.place}: the row lacks its {'annotator' if row.item else 'item'}")
            if (first := places.setdefault((row.item, row.annotator), row.place)) != row.place:
                raise InputError(f"{row.place}: duplicate of {first}: {row.annotator!r} on the item {row.item!r}")
            kind = kinds.name(row.place, row.kind) if has_kinds else None
            if kind_of.setdefault(row.item, kind) != kind:
                raise InputError(f"{row.place}: the item {row.item!r} is {kind} here, but {kind_of[row.item]} above")
            chosen = {labels.name(row.place, part) for cell in row.relations for part in labels.parts(cell)}
            if not chosen:
                raise InputError(f"{row.place}: the row has no label")
            if rated and row.confidence not in tuple("12345"):
                raise InputError(
                    f"{row.place}: the confidence must be a whole number from 1 to 5, not {row.confidence!r}"
                )
            relations = tuple(label for label in taxonomy if label in chosen)
            annotations.append(
                Annotation(row.item, row.annotator, relations, int(row.confidence) if rated else None, kind)
            )
        return cls(annotations, tuple(taxonomy))

    @property
    def rated(self) -> bool:
        return self.annotations[0].confidence is not None

    @property
    def kinds(self) -> list[str]:
        used = {annotation.kind for annotation in self.annotations}
        return [kind for kind in KINDS if kind in used]

    def by_item(self) -> dict[str, list[Annotation]]:
        items: dict[str, list[Annotation]] = {}
        for annotation in self.annotations:
            items.setdefault(annotation.item, []).append(annotation)
        return items


class _Spellings:
    def __init__(self, noun: str, names: Sequence[str]) -> None:
        self._noun = noun
        self._names = {_key(name): name for name in names}

    def parts(self, cell: str) -> list[str]:
        """A label of the user's own may hold a comma."""
        return [cell] if _key(cell) in self._names else [part for part in _LABEL_SEPARATORS.split(cell) if _key(part)]

    def name(self, place: str, spelling: str) -> str:
        if _key(spelling) not in self._names:
            choices = ", ".join(self._names.values())
            raise InputError(f"{place}: unknown {self._noun} {spelling.strip()!r}; choose from {choices}")
        return self._names[_key(spelling)]


def _key(spelling: str) -> str:
    plain = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", spelling).casefold())
    return _OTHER_SPELLINGS.get(plain, plain)


def read_taxonomy(path: Path) -> list[str]:
    """One label a line."""
    labels: dict[str, str] = {}
    for place, line in numbered_lines(path):
        if _key(line) in labels:
            raise InputError(f"{place}: {line.strip()!r} is the same label as {labels[_key(line)]!r}")
        if _key(line):
            labels[_key(line)] = line.strip()
    if len(labels) < 2:
        raise InputError(f"{path}: a taxonomy needs at least two labels, one on each line")
    return list(labels.values())
