"""Which files of a folder or an archive make up a corpus."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from ecr import limits
from ecr_eval.corpus.files import check_size
from ecr_eval.corpus.gvc import GOLD_FILE
from ecr_eval.corpus.mention_json import MENTION_FILE
from ecr_eval.corpus.model import CorpusError, natural_key, split_name

KINDS = ("jsonl", "json", "csv", "tsv", "xlsx", "conll", "xmi", "xml")

_CURATOR, _UNTOUCHED = "CURATION_USER", "INITIAL_CAS"


def kind_of(file: Path) -> str:
    ending = file.suffix.lower()[1:]
    return "conll" if ending.endswith("_conll") else "jsonl" if ending == "ndjson" else ending


def corpus_files(folder: Path, split: str | None, user: str) -> dict[Path, str]:
    """Each file, with the name of its document, for the formats that have one document a file."""
    for name in (GOLD_FILE, MENTION_FILE):
        if (folder / name).exists():
            return {folder / name: ""}
    if parts := sorted(folder.glob(f"*/{MENTION_FILE}")):
        return dict.fromkeys([part for part in parts if split_name(part.parent.name) == split] or parts, "")
    files = [
        file
        for file in sorted(folder.rglob("*"), key=lambda file: list(map(natural_key, file.parts)))
        if kind_of(file) in KINDS and file.name != "TypeSystem.xml" and file.is_file()
        if not any(part.startswith((".", "~$", "__MACOSX")) for part in file.relative_to(folder).parts)
    ]
    if (folder / "exportedproject.json").exists() or any(file.stem in (_CURATOR, _UNTOUCHED) for file in files):
        return _of_one_user(folder, [file for file in files if kind_of(file) in ("tsv", "xmi")], user)
    if len(kinds := sorted(set(map(kind_of, files)))) > 1:
        raise CorpusError(f"{folder} has files of several kinds ({', '.join(kinds)}); give one file, or sort them")
    return {file: unquote(file.stem) for file in files}


def _of_one_user(folder: Path, files: list[Path], user: str) -> dict[Path, str]:
    """INCEpTION's backup of a project has annotation/DOCUMENT/USER and curation/DOCUMENT/CURATION_USER."""
    versions: dict[str, dict[str, Path]] = {}
    for file in files:
        parts = file.relative_to(folder).parts
        if len(parts) > 2 and parts[0] in ("annotation", "curation") and file.stem != _UNTOUCHED:
            versions.setdefault(parts[1], {})[file.stem] = file
    chosen = {}
    for name, own in sorted(versions.items(), key=lambda item: natural_key(item[0])):
        if user and user not in own:
            raise CorpusError(f"{folder}: {user!r} has not annotated {name}; choose from {', '.join(own)}")
        if not user and _CURATOR not in own and len(own) > 1:
            raise CorpusError(f"{folder}: {name} is not curated; whose annotations? Give --user: {', '.join(own)}")
        chosen[own.get(user or _CURATOR) or next(iter(own.values()))] = name
    return chosen


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """Also the archives inside it, in which INCEpTION keeps XMI. All count towards one limit."""
    with tempfile.TemporaryDirectory(prefix="ecr-") as scratch:
        folder, size, members = Path(scratch, path.stem), 0, 0

        def unpack(archive_path: Path, into: Path) -> None:
            nonlocal size, members
            try:
                with zipfile.ZipFile(archive_path) as archive:
                    check_size(f"{path}, unpacked", size := size + sum(own.file_size for own in archive.infolist()))
                    if (members := members + len(archive.infolist())) > limits.ARCHIVE_FILES:
                        raise CorpusError(f"{path}: its files are over the limit of {limits.ARCHIVE_FILES:,}")
                    into.mkdir()
                    archive.extractall(into)
            except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
                raise CorpusError(f"{archive_path}: not a zip archive, or cut off: {error}") from None

        try:
            unpack(path, folder)
            for inner in list(folder.rglob("[!.]*.zip")):
                unpack(inner, inner.with_suffix(""))
            yield folder
        except CorpusError as error:
            raise CorpusError(str(error).replace(str(folder), str(path))) from None
