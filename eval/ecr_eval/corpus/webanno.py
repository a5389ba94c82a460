"""WebAnno TSV 3, as INCEpTION exports it. No kept library reads its chains and relations."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ecr import limits
from ecr_eval.corpus.files import numbered_lines
from ecr_eval.corpus.layers import LayeredText, Marked, is_coreference, may_hold_events
from ecr_eval.corpus.model import CorpusError

FIRST_LINE = "#format=webanno tsv 3"

_HEADER = re.compile(r"#T_(SP|CH|RL)=(.+)", re.IGNORECASE)
_ROW = re.compile(r"(\d+)-\d+(\.\d+)?\t(\d{1,9})-(\d{1,9})\t")
_STACKED = re.compile(r"(?:\\.|[^|\\])+")
_VALUE = re.compile(r"((?:\\.|[^\\])*?)(?:\[(\d+)\])?")
_LINK = re.compile(r".*->(\d+)-(\d+)")
_SOURCE = re.compile(r"([\d.-]+)(?:\[(\d+)_(\d+)\])?")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}


class _Layer(NamedTuple):
    kind: str
    name: str
    features: list[str]


class _Token(NamedTuple):
    place: str
    address: str
    start: int
    end: int
    cells: list[str]


def read_webanno(path: Path, name: str) -> LayeredText:
    lines = [(place, line.lstrip(" ")) for place, line in numbered_lines(path) if line.strip()]
    headers = [found for _, line in lines if line[0] == "#" and (found := _HEADER.fullmatch(line.strip()))]
    layers = [_Layer(own[1].upper(), parts[0], parts[1:] or [""]) for own in headers for parts in [own[2].split("|")]]
    text = LayeredText(name, str(path))
    rows = [(place, line) for place, line in lines if line[0] != "#"]
    tokens = list(_tokens(rows, text, sum(len(layer.features) for layer in layers)))
    spans: dict[tuple[str, str], Marked] = {}  # by layer, and by number or else address
    column = 0
    for layer in layers:
        columns = slice(column, column := column + len(layer.features))
        used = [own._replace(cells=cells) for own in tokens if set(cells := own.cells[columns]) != {"_"}]
        if may_hold_events(layer.name):
            {"SP": _add_spans, "CH": _add_chains, "RL": _add_relations}[layer.kind](layer, used, spans, text)
    text.spans = list(spans.values())
    return text


def _tokens(rows: Sequence[tuple[str, str]], text: LayeredText, width: int) -> Iterator[_Token]:
    """Builds the text, and yields the tokens that are annotated.

    The file's offsets count UTF-16 units, so only the gaps between tokens are taken from them.
    """
    pieces: list[str] = []
    starts: list[int] = []
    ends: list[int] = []
    length, sentence, word, file_start, file_end = 0, "", "", 0, 0
    blank, most = ["_"] * width, 2 * limits.DOCUMENT_CHARACTERS
    for place, line in rows:
        row, columns = _ROW.match(line), line.rstrip().split("\t")
        if " " in line:
            columns = [cell.strip(" ") for cell in columns]
        if not row or len(columns) != 3 + width or "" in (cells := columns[3:]):
            raise CorpusError(f"{place}: expected a row of number, offsets, token and {width} more; is it cut off?")
        start, end = int(row[3]), int(row[4])
        if row[2]:  # a part of the token above
            units = word.encode("utf-16-le")
            first, last = (len(units[: 2 * (own - file_start)].decode("utf-16-le", "ignore")) for own in (start, end))
            yield _Token(place, columns[0], length - len(word) + first, length - len(word) + last, cells)
            continue
        if not file_end <= start <= end <= most:
            raise CorpusError(f"{place}: the offsets {start}-{end} overlap the token above, or are over the limit")
        word = columns[2] if len(columns[2]) == end - start else _unescaped(columns[2])
        gap = " " * (start - file_end)
        if row[1] != sentence:
            sentence, gap = row[1], gap.replace(" ", "\n", 1) if pieces else gap
            ends.append(length)
            starts.append(length + len(gap))
        pieces += gap, word
        length, file_start, file_end = length + len(gap) + len(word), start, end
        if cells != blank:
            yield _Token(place, columns[0], length - len(word), length, cells)
    text.text = "".join(pieces)
    text.sentences = list(zip(starts, [*ends, length][1:], strict=True))


def _add_spans(layer: _Layer, tokens: Sequence[_Token], spans: dict[tuple[str, str], Marked], _: LayeredText) -> None:
    # A slot takes two columns, its role and its target, and says nothing of the span itself.
    slots = {n + own for n, feature in enumerate(layer.features) if feature.startswith("ROLE_") for own in (0, 1)}
    for token in tokens:
        for column, (feature, cell) in enumerate(zip(layer.features, token.cells, strict=True)):
            for value, number in _values(cell) if column not in slots else ():
                span = spans.setdefault((layer.name, number or token.address), Marked(layer.name, *token[2:4]))
                span.end = max(span.end, token.end)
                if value:
                    span.features[feature] = value


def _add_chains(
    layer: _Layer, tokens: Sequence[_Token], spans: dict[tuple[str, str], Marked], text: LayeredText
) -> None:
    firsts: dict[str, Marked] = {}
    for token in tokens:
        cells = dict(zip(layer.features, token.cells, strict=True))
        types = _values(cells.get("referenceType", "_"))
        for index, link in enumerate(_STACKED.findall(cells.get("referenceRelation", "_"))):
            if not (found := _LINK.fullmatch(link)):
                raise CorpusError(f"{token.place}: {link!r} is not a link of a chain, such as *->1-2")
            span = spans.setdefault((layer.name, f"{found[1]}-{found[2]}"), Marked(layer.name, *token[2:4]))
            span.end = max(span.end, token.end)
            if index < len(types) and types[index][0]:
                span.features["referenceType"] = types[index][0]
            text.links.append((firsts.setdefault(found[1], span), span))


def _add_relations(
    layer: _Layer, tokens: Sequence[_Token], spans: dict[tuple[str, str], Marked], text: LayeredText
) -> None:
    base = layer.features[-1].removeprefix("BT_")
    for token in tokens:
        types = [value for value, _ in _values(token.cells[0])]
        for index, source in enumerate(token.cells[-1].split("|")):
            if is_coreference(" ".join([layer.name, *types[index : index + 1]]), *types[index : index + 1]):
                found = _SOURCE.fullmatch(source)
                ends = zip(found.group(2, 3), (found[1], token.address), strict=True) if found else ()
                pair = [spans.get((base, address if number in (None, "0") else number)) for number, address in ends]
                if not (pair and pair[0] and pair[1]):
                    raise CorpusError(f"{token.place}: the relation {source!r} leads to no span; is the file cut off?")
                text.links.append((pair[0], pair[1]))


def _values(cell: str) -> list[tuple[str, str]]:
    """Each stacked value, with the number of its span if it has one."""
    found = filter(None, map(_VALUE.fullmatch, _STACKED.findall(cell))) if cell != "_" else ()
    return [("" if own[1] == "*" else _unescaped(own[1]).strip(), own[2] or "") for own in found]


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text) if "\\" in text else text
