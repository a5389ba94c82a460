"""ECB+ as distributed: CAT XML files, and the list of sentences that were fully annotated."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ecr_eval.corpus import account
from ecr_eval.corpus.cat import cat_entry
from ecr_eval.corpus.cat_tokens import parse_cat
from ecr_eval.corpus.choices import Choices, Grouping
from ecr_eval.corpus.files import File
from ecr_eval.corpus.model import CorpusError, Entry, natural_key
from ecr_eval.table_files import read_table

SENTENCE_LIST = "ECBplus_coreference_sentences.csv"

_NAME = re.compile(r"(\d{1,9})_\d+(ecb|ecbplus)(\.xml)?")
_DEV_TOPICS = {2, 5, 12, 18, 21, 23, 34, 35}
_FIRST_TEST_TOPIC = 36


def is_ecbplus_file(file: File) -> bool:
    return file.suffix == ".xml" and bool(_NAME.fullmatch(file.name))


def sentence_list(path: Path, files: Sequence[File]) -> File | None:
    """None for CAT files that are only named like those of ECB+."""
    beside = (folder / SENTENCE_LIST for folder in (path, path.resolve().parent))
    found = next((file for file in (*files, *beside) if file.name == SENTENCE_LIST and file.exists()), None)
    if found is None and any("ECB+" in file.parts or "ECB+.zip" in file.parts for file in files):
        raise CorpusError(f"{path}: {SENTENCE_LIST} must lie beside it; `ecr-client corpus fetch ecbplus` gets both")
    if found is None:
        account.note(f"The files are named like ECB+, but there is no {SENTENCE_LIST}: all sentences count.")
    return found


def read_ecbplus(files: Sequence[File], list_file: File, choices: Choices) -> Iterator[Entry]:
    """With a split chosen, the other splits' files are not parsed."""
    listed, by_name = _listed_sentences(list_file), dict[str, File]()
    for file in files:
        if (other := by_name.setdefault(file.stem, file)) is not file:
            raise CorpusError(f"{file}: {other} has the same name; give the folder of one copy of ECB+")
    # Leaving out whole topics is a choice; a hole in a topic is a broken copy, and would change its figures.
    topics = {name.split("_")[0] for name in by_name}
    for name in sorted(set(listed) - set(by_name), key=natural_key):
        if name.split("_")[0] in topics:
            raise CorpusError(f"{list_file}: {name}.xml is in the sentence list, but the file is missing")
    for name in sorted([name for name in by_name if _split_of(name) == choices.split] or by_name, key=natural_key):
        sentences = None if choices.unlisted else listed.get(name, set())
        entry = cat_entry(by_name[name], name, parse_cat(by_name[name]), choices, sentences)
        yield replace(entry, topic=ecbplus_topic(name, choices.grouping), split=_split_of(name))


def _listed_sentences(file: File) -> dict[str, set[str]]:
    listed: dict[str, set[str]] = {}
    for place, (topic, name, sentence) in read_table(file, "topic", "file", "sentence number"):
        if not _NAME.fullmatch(name := f"{topic}_{name.lower()}") or not sentence.isdecimal():
            raise CorpusError(f"{place}: expected a row such as 1,10ecbplus,3")
        listed.setdefault(name, set()).add(sentence.lstrip("0") or "0")
    return listed


def _split_of(name: str) -> str:
    topic = int(name.split("_")[0])
    return "test" if topic >= _FIRST_TEST_TOPIC else "dev" if topic in _DEV_TOPICS else "train"


def ecbplus_topic(name: str, grouping: Grouping) -> str:
    """Empty, if the document is not named like one of ECB+."""
    found = _NAME.fullmatch(name)
    return "" if not found else found[1] + ("" if grouping in ("topic", "folder") else found[2])
