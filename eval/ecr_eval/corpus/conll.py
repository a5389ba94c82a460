"""The frame that CoNLL files share: documents, rows of columns, and bracketed chains in the last column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ecr_eval.corpus.files import numbered_lines
from ecr_eval.corpus.model import CorpusError

_KEPT_COLUMNS = 4  # and the last; the others hold syntax
_BEGIN = re.compile(r"#\s*begin document\s*\(?(.*?)\)?\s*(?:;\D*(\d{0,9}).*)?", re.IGNORECASE)
_END = re.compile(r"#\s*end document", re.IGNORECASE)
_BRACKET = re.compile(r"\((?P<opens>[^()|]+)(?P<closes_too>\))?|(?P<closes>[^()|]+)\)|\|")


@dataclass
class ConllDocument:
    """The lists have an item for each row. An object for each row is slower."""

    name: str
    place: str
    part: int
    rows: list[list[str]] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    sentences: list[int] = field(default_factory=list)  # changes at an empty line

    def chains(self) -> list[tuple[str, range]]:
        """The chain id and the row numbers of each mention."""
        mentions: list[tuple[str, range]] = []
        open_rows: dict[str, list[int]] = {}
        for number, columns in enumerate(self.rows):
            if columns[-1] in ("-", "_"):
                continue
            place = self.places[number]
            if _BRACKET.sub("", columns[-1]):
                raise CorpusError(f"{place}: the last column holds {columns[-1]!r}, not -, (id), (id or id)")
            for bracket in _BRACKET.finditer(columns[-1]):
                if bracket["closes_too"]:
                    mentions.append((bracket["opens"], range(number, number + 1)))
                elif bracket["opens"]:
                    open_rows.setdefault(bracket["opens"], []).append(number)
                elif chain := bracket["closes"]:
                    if not open_rows.get(chain):
                        raise CorpusError(f"{place}: chain {chain} is closed, but was not opened")
                    mentions.append((chain, range(open_rows[chain].pop(), number + 1)))
        for chain, numbers in open_rows.items():
            if numbers:
                raise CorpusError(f"{self.places[numbers[0]]}: chain {chain} is opened, but never closed")
        return mentions


def read_conll(path: Path, columns: int) -> Iterator[ConllDocument]:
    """Reads documents whose rows have at least `columns` columns."""
    document = None
    seen_one, sentence = False, 0
    for place, raw_line in numbered_lines(path):
        line = raw_line.strip()
        sentence += not line
        remark = line.startswith("#")
        if remark and (begin := _BEGIN.fullmatch(line)):
            if document:
                raise CorpusError(f"{place}: document {document.name!r} has no #end document")
            document, seen_one = ConllDocument(begin[1], place, int(begin[2] or 0)), True
        elif document and remark and _END.match(line):
            yield document
            document = None
        elif document and line:
            # A token can be a space or hold one, so tabs decide where there are any.
            cells = line.split("\t") if "\t" in line else line.split()
            if len(cells) < columns:
                raise CorpusError(f"{place}: {len(cells)} columns, where {columns} are needed; is the file cut off?")
            del cells[_KEPT_COLUMNS:-1]
            document.rows.append(list(map(str.strip, cells)))
            document.places.append(place)
            document.sentences.append(sentence)
        elif line and seen_one and not remark:
            raise CorpusError(f"{place}: a row outside #begin document and #end document")
    if document:
        raise CorpusError(f"{path}: cut off: document {document.name!r} has no #end document")
