"""Plain texts, in which no mention is marked yet: a .txt file, or a folder or zip of them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ecr.v1.document_pb2 import Document
from ecr_eval.corpus import account
from ecr_eval.corpus.choices import Choices
from ecr_eval.corpus.files import File, folder_name, read_text
from ecr_eval.corpus.folders import Unzipper, folder_files, is_zip
from ecr_eval.corpus.model import Entry

PLAIN_TEXT = "plain text"


def is_text(file: File) -> bool:
    return file.suffix.lower() == ".txt"


def files_at(path: Path) -> Sequence[File]:
    return folder_files(path) if path.is_dir() else Unzipper().files(path) if is_zip(path) else [path]


def read_texts(files: Sequence[File], choices: Choices) -> list[Entry]:
    """A document's id is its file's stem. Where folders have files of one name, it begins with the folder's."""
    texts = list(filter(is_text, files))
    if others := [file.name for file in files if not is_text(file)]:
        account.note(
            f"Passed over {account.counted(len(others), 'file')} not ending in .txt: {account.listed(others)}."
        )
    entries, stems = [], Counter(file.stem for file in texts)
    for file in texts:
        if not (text := read_text(file)).strip():
            account.left_out("empty files", file)
            continue
        name = file.stem if stems[file.stem] == 1 else f"{folder_name(file)}/{file.stem}"
        topic = folder_name(file) if choices.grouping == "folder" else ""
        entries.append(Entry(Document(id=name, text=text), topic, source=str(file), has_mention_ids=False))
    return entries
