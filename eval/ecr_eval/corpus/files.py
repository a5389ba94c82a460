"""Reading text, JSON and small tables, with errors that name the place."""

import csv
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, TypeVar

import msgspec

from ecr import limits
from ecr_eval.corpus.model import CorpusError

Record = TypeVar("Record")

_SPREADSHEET_ZEROS = re.compile(r"^(\d+)\.0+$")


def check_size(place: object, size: int) -> None:
    if size > limits.CORPUS_FILE_BYTES:
        raise CorpusError(f"{place}: {size:,} bytes are over the limit of {limits.CORPUS_FILE_BYTES:,}")


def read_text(path: Path) -> str:
    check_size(path, path.stat().st_size)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise CorpusError(f"{path}: byte {error.start} is not UTF-8; save the file as UTF-8") from None


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Writes a file that takes the path's place only when it is whole."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def numbered_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line with its place. Unlike splitlines, this keeps a U+2028 inside its line."""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        yield f"{path}:{number}", line


def parse_json(place: object, text: str, shape: type[Record]) -> Record:
    try:
        return msgspec.convert(_with_plain_keys(msgspec.json.decode(text)), shape, strict=False)
    except msgspec.ValidationError as error:
        raise CorpusError(f"{place}: {error}") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise CorpusError(f"{place}: not valid JSON, or cut off: {error}") from None


def _with_plain_keys(value: object) -> object:
    # "Topic" must not pass as an unknown key: the corpus would silently lose its topics.
    if isinstance(value, dict):
        return {key.strip().lower(): _with_plain_keys(item) for key, item in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [_with_plain_keys(item) for item in value]
    return value


def read_table(path: Path, *columns: str) -> Iterator[tuple[str, list[str]]]:
    """The named columns of each row below the header, with the row's place."""
    lines = numbered_lines(path)
    for _, line in lines:
        for separator in ",;\t|":
            header = [cell.lower().replace("_", " ").replace("-", " ") for cell in _cells(line, separator)]
            if set(columns) <= set(header):
                yield from _rows(lines, separator, [header.index(column) for column in columns])
                return
    raise CorpusError(f"{path}: no header row with the columns {', '.join(columns)}")


def _rows(lines: Iterator[tuple[str, str]], separator: str, wanted: list[int]) -> Iterator[tuple[str, list[str]]]:
    for place, line in lines:
        cells = _cells(line, separator)
        if not any(cells):
            continue
        if max(wanted) >= len(cells) or not all(cells[index] for index in wanted):
            raise CorpusError(f"{place}: the row lacks a value")
        yield place, [cells[index] for index in wanted]


def _cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True), [])
    return [_SPREADSHEET_ZEROS.sub(r"\1", unicodedata.normalize("NFKC", cell).strip()) for cell in row]
