"""Which documents with proposed mentions a person has confirmed."""

from ecr.v1.project_pb2 import LogEntry
from ecr_server.annotation.coreference.corpus import Corpus


class Confirmations:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._entries: dict[int, str] = {}  # the document that each confirmed, by sequence number
        self._waiting: dict[str, set[str]] = {}
        self._waiting_at: int | None = None  # the corpus's revision

    def add(self, entry: LogEntry) -> None:
        self._entries[entry.sequence] = entry.confirmed
        self._waiting.pop(entry.confirmed, None)

    def remove(self, entry: LogEntry) -> None:
        del self._entries[entry.sequence]
        self._waiting_at = None

    def confirmed(self) -> set[str]:
        """A new text has new proposals, so its confirmation lapses."""
        changed_at = self._corpus.text_changed_at
        return {name for sequence, name in self._entries.items() if sequence > changed_at.get(name, 0)}

    def waiting(self) -> dict[str, set[str]]:
        """The documents that are still to confirm, in the project's order, each with the topics that wait for it."""
        if self._waiting_at != self._corpus.revision:
            documents, confirmed = self._corpus.documents, self.confirmed()
            names = [name for name in documents.proposed if name not in confirmed]
            self._waiting = {name: documents.topics_in(name) for name in sorted(names, key=documents.ranks.__getitem__)}
            self._waiting_at = self._corpus.revision
        return self._waiting

    def waiting_topics(self) -> set[str]:
        return set().union(*self.waiting().values())
