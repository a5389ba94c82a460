"""Tables as people save them: CSV with any usual separator, TSV or xlsx, perhaps with a title and empty rows."""

import csv
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from ecr_eval.corpus.files import check_size, read_text
from ecr_eval.corpus.model import CorpusError

Grid = Iterator[tuple[str, list[str]]]  # each row's place and cells

_ROWS_ABOVE_HEADER = 50


def plain_cell(value: object) -> str:
    """A spreadsheet writes the number 3 as 3.0, or 3,0."""
    text = "" if value is None else unicodedata.normalize("NFKC", str(value)).strip()
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text)


def read_rows(
    path: Path, columns: Mapping[str, Sequence[str]], required: Collection[str]
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place, and its cells by role. `columns` gives the headings that a role may have, the best first."""
    for grid in _grids(path):
        for place, cells in islice(grid, _ROWS_ABOVE_HEADER):
            header = list(map(_heading, cells))
            found = {
                role: next((_heading(name) for name in names if _heading(name) in header), "")
                for role, names in columns.items()
            }
            if all(found[role] for role in required):
                if twice := [name for name in found.values() if name and header.count(name) > 1]:
                    raise CorpusError(f"{place}: there are two columns {twice[0]!r}")
                yield from _rows(grid, {role: header.index(name) for role, name in found.items() if name}, len(header))
                return
    wanted = ", ".join(names[0] for role, names in columns.items() if role in required)
    raise CorpusError(f"{path}: no header row with the columns {wanted}")


def read_table(path: Path, *columns: str) -> Iterator[tuple[str, list[str]]]:
    """For a table that needs all these columns, and a value in each."""
    for place, cells in read_rows(path, {name: [name] for name in columns}, required=columns):
        if not all(cells.values()):
            raise CorpusError(f"{place}: the row lacks a value")
        yield place, list(cells.values())


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _rows(grid: Grid, wanted: Mapping[str, int], width: int) -> Iterator[tuple[str, dict[str, str]]]:
    for place, cells in grid:
        if any(cells[width:]):
            raise CorpusError(f"{place}: the row has more cells than the header; quote a cell that holds the separator")
        if any(cells):
            yield place, {role: cells[index] if index < len(cells) else "" for role, index in wanted.items()}


def _grids(path: Path) -> Iterator[Grid]:
    """The ways to read the file: each sheet, or each separator."""
    if path.suffix.lower() == ".xlsx":
        yield from _sheets(path)
    else:
        text = read_text(path)
        yield from (_separated(path, text, separator) for separator in ",;\t|")


def _separated(path: Path, text: str, separator: str) -> Grid:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield f"{path}:{reader.line_num}", list(map(plain_cell, cells))
    except csv.Error as error:
        raise CorpusError(f"{path}:{reader.line_num}: {error}") from None


def _sheets(path: Path) -> Iterator[Grid]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(f"{path}, unpacked", sum(member.file_size for member in archive.infolist()))
        sheets = openpyxl.load_workbook(path, data_only=True).worksheets
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError) as error:
        raise CorpusError(f"{path}: not an xlsx workbook, or cut off: {error}") from None
    for sheet in sheets:
        rows = enumerate(sheet.iter_rows(values_only=True), start=1)
        yield ((f"{path}, sheet {sheet.title!r}, row {number}", list(map(plain_cell, row))) for number, row in rows)
