"""CoNLL-2012, and its short form of number, word and chains."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from ecr_eval.corpus.choices import Choices
from ecr_eval.corpus.conll import ConllDocument, Row
from ecr_eval.corpus.model import CorpusError, Entry
from ecr_eval.corpus.tokens import TokenText

_FULL_WIDTH = 5


def conll_entries(blocks: Iterable[ConllDocument], choices: Choices) -> Iterator[Entry]:
    """A chain's number counts within one #begin document, which may hold several documents, as ecr's export does."""
    for block in blocks:
        part = f"#{block.part}" if block.part else ""
        starts: dict[int, list[tuple[str, range]]] = {}
        for chain, rows in block.chains():
            if choices.keeps(chain.partition("-")[0]):  # GUM writes the type first: event-2
                starts.setdefault(rows[0], []).append((chain, rows))
        names = [_document_of(row, block.name) + part for row in block.rows]
        for name, numbered in groupby(range(len(names)), names.__getitem__):
            text, found, numbers = TokenText(), [], list(numbered)
            for number in numbers:
                text.add(number, _word(block.rows[number]), block.rows[number].sentence)
                found += starts.get(number, [])
            mentions, clusters = [], {}
            for index, (chain, rows) in enumerate(found):
                mentions.append(text.mention(block.rows[rows[0]].place, f"{name}:{index}", rows))
                clusters[mentions[-1].id] = f"{block.name}{part}:{chain}"
            document = text.document(name, mentions)
            if len(document.sentences) == 1:
                document.ClearField("sentences")  # the file does not mark them
            yield Entry(document, clusters=clusters, source=block.rows[numbers[0]].place)


def _document_of(row: Row, default: str) -> str:
    return row.columns[0] if len(row.columns) >= _FULL_WIDTH else default


def _word(row: Row) -> str:
    place, columns, _ = row
    if len(columns) >= _FULL_WIDTH and columns[1].isdecimal() and columns[2].isdecimal():
        return columns[3]
    if len(columns) == 3 and columns[0].isdecimal():
        return columns[1]
    raise CorpusError(f"{place}: expected the columns document, part, number, word ... chains; or number, word, chains")
