"""What a user can tell a reader, where a file allows more than one reading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

from ecr.documents import plain_name

Grouping = Literal["auto", "topic", "subtopic", "folder", "similarity", "none"]


@dataclass(frozen=True)
class Choices:
    split: str | None = None
    grouping: Grouping = "auto"
    columns: Mapping[str, str] = field(default_factory=dict)  # a table's own headings, by role
    layer: str = ""  # that holds the events
    feature: str = ""  # that names their clusters
    labels: Sequence[str] = ()  # keep only spans with one of these; * stands for anything
    user: str = ""  # whose annotations, where a file has several people's; * keeps everyone's
    entities: bool = False  # of a corpus that has both, read the mentions of entities in place of those of events
    texts: bool = False  # take .txt files as plain texts, if they are no corpus
    unlisted: bool = False  # of ECB+, also read the sentences whose triggers are marked but whose links are not checked

    def keeps(self, *values: str) -> bool:
        if not self.labels:
            return True
        return any(fnmatchcase(plain_name(value), plain_name(label)) for value in values for label in self.labels)
