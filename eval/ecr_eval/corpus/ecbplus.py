"""ECB+ as distributed: CAT XML files in a folder or zip, and the list of sentences that were fully annotated."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

from ecr_eval.corpus.cat import cat_entry
from ecr_eval.corpus.choices import Grouping
from ecr_eval.corpus.files import check_size, parse_xml
from ecr_eval.corpus.model import CorpusError, Entry, natural_key
from ecr_eval.table_files import read_table

SENTENCE_LIST = "ECBplus_coreference_sentences.csv"

_FILE_NAME = re.compile(r"(\d+)_\d+(ecb|ecbplus)\.xml")
_DEV_TOPICS = {2, 5, 12, 18, 21, 23, 34, 35}
_FIRST_TEST_TOPIC = 36

_Files = dict[str, tuple[str, Callable[[], bytes]]]  # by file name: its place, and how to read it


def is_ecbplus(path: Path) -> bool:
    if path.is_file():
        return path.suffix.lower() == ".zip" and _holds_ecbplus(path)
    return any(any(path.glob(pattern)) for pattern in (SENTENCE_LIST, "ECB+.zip", "*/*ecb*.xml", "ECB+/*/*ecb*.xml"))


def _holds_ecbplus(archive_path: Path) -> bool:
    with suppress(zipfile.BadZipFile, NotImplementedError, UnicodeError), zipfile.ZipFile(archive_path) as archive:
        return any(_FILE_NAME.fullmatch(PurePosixPath(member).name) for member in archive.namelist())
    return False


def read_ecbplus(path: Path, grouping: Grouping, split: str | None) -> Iterator[Entry]:
    """Reads the documents. With `split`, the other splits' files are not parsed."""
    with ExitStack() as stack:
        files = _xml_files(path, stack)
        listed = _listed_sentences(path)
        if lacking := sorted(set(listed) - set(files), key=natural_key):
            _refuse_partial_topics(path, lacking, files)
        wanted = [name for name in files if _split_of(name) == split] or list(files)
        for name in sorted(wanted, key=natural_key):
            place, read = files[name]
            try:
                root = parse_xml(place, read())
            except (zipfile.BadZipFile, zlib.error) as error:
                raise CorpusError(f"{place}: not valid XML, or cut off: {error}") from None
            entry = cat_entry(place, name.removesuffix(".xml"), root, listed.get(name, set()))
            yield replace(entry, topic=_topic_of(name, grouping), split=_split_of(name))


def _xml_files(path: Path, stack: ExitStack) -> _Files:
    files: _Files = {}
    if path.is_dir():
        files = {file.name: (str(file), file.read_bytes) for file in path.rglob("*.xml")}
        files = {name: file for name, file in files.items() if _FILE_NAME.fullmatch(name)}
    if not files:
        archive_path = path / "ECB+.zip" if path.is_dir() else path
        try:
            archive = stack.enter_context(zipfile.ZipFile(archive_path))
        except zipfile.BadZipFile:
            raise CorpusError(f"{archive_path}: not a zip archive, or cut off") from None
        check_size(f"{archive_path}, unpacked", sum(member.file_size for member in archive.infolist()))
        for member in archive.namelist():
            if _FILE_NAME.fullmatch(name := PurePosixPath(member).name):
                files[name] = (f"{archive_path}/{member}", partial(archive.read, member))
    if not files:
        raise CorpusError(f"{path}: no ECB+ files such as 1_1ecb.xml")
    return files


def _listed_sentences(path: Path) -> dict[str, set[str]]:
    folders = [folder for folder in (path, path.resolve().parent) if (folder / SENTENCE_LIST).exists()]
    if not folders:
        raise CorpusError(f"{path}: {SENTENCE_LIST} must lie beside it; `ecr-client corpus fetch ecbplus` gets both")
    listed: dict[str, set[str]] = {}
    for place, (topic, file, sentence) in read_table(folders[0] / SENTENCE_LIST, "topic", "file", "sentence number"):
        name = f"{topic}_{file.lower()}.xml"
        if not _FILE_NAME.fullmatch(name) or not sentence.isdecimal():
            raise CorpusError(f"{place}: expected a row such as 1,10ecbplus,3")
        listed.setdefault(name, set()).add(str(int(sentence)))
    return listed


def _refuse_partial_topics(path: Path, lacking: list[str], files: _Files) -> None:
    # Leaving out whole topics is a choice; a hole in a topic is a broken copy, and would change its figures.
    topics = {name.split("_")[0] for name in files}
    for name in lacking:
        if name.split("_")[0] in topics:
            raise CorpusError(f"{path}: {name} is in the sentence list, but the file is missing")


def _split_of(name: str) -> str:
    topic = int(name.split("_")[0])
    return "test" if topic >= _FIRST_TEST_TOPIC else "dev" if topic in _DEV_TOPICS else "train"


def _topic_of(name: str, grouping: Grouping) -> str:
    half = "ecbplus" if name.endswith("plus.xml") else "ecb"
    return name.split("_")[0] + ("" if grouping in ("topic", "folder") else half)
