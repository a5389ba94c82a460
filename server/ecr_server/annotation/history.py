"""Who did what: the log entries that still count, for each person."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ecr.v1.project_pb2 import LogEntry

_ANSWERS = ("answer", "labelling")
DECISIONS = (*_ANSWERS, "move", "merge")
STEPS = (*DECISIONS, "correction", "confirmed", "note", "round")  # what Undo takes back
_AUTOMATIC = ("offer", "started")  # what the server does for a person between their steps


class Role(NamedTuple):
    """A person, as an annotator or as the adjudicator."""

    annotator: str
    adjudicating: bool = False

    @classmethod
    def of(cls, entry: LogEntry) -> "Role":
        return cls(entry.annotator, entry.adjudicating)


def action_of(entry: LogEntry) -> str:
    return entry.WhichOneof("action") or ""


class History:
    def __init__(self) -> None:
        self.standing: dict[int, LogEntry] = {}  # all that can be taken back, by sequence number
        self._of_role: dict[Role, list[LogEntry]] = defaultdict(list)
        self._counts: Counter[tuple[Role, str]] = Counter()

    def of(self, role: Role) -> Sequence[LogEntry]:
        return self._of_role.get(role, ())

    def count(self, role: Role, *actions: str) -> int:
        return sum(self._counts[role, action] for action in actions)

    def answers(self, role: Role) -> int:
        return self.count(role, *_ANSWERS)

    def has_decided(self, role: Role) -> bool:
        """One who has only looked at a question is no annotator."""
        return self.count(role, *DECISIONS) > 0

    def last_step(self, role: Role) -> LogEntry | None:
        return next((entry for entry in reversed(self.of(role)) if action_of(entry) in STEPS), None)

    def roles(self) -> list[Role]:
        return [role for role in self._of_role if self.has_decided(role)]

    def add(self, entry: LogEntry) -> None:
        if (action := action_of(entry)) not in _AUTOMATIC:
            self.standing[entry.sequence] = entry
        if action in STEPS or action in _AUTOMATIC:
            self._of_role[role := Role.of(entry)].append(entry)
            self._counts[role, action] += 1

    def remove(self, sequence: int, with_what_followed: bool) -> list[LogEntry]:
        """Returns the entry, and if asked the offers and starts that the server made for that person after it."""
        entry = self.standing.pop(sequence)
        if action_of(entry) not in STEPS:
            return [entry]
        entries = self._of_role[role := Role.of(entry)]
        place = next(place for place in reversed(range(len(entries))) if entries[place].sequence == sequence)
        removed, kept = [entry], list[LogEntry]()
        for later in entries[place + 1 :]:
            (removed if with_what_followed and action_of(later) in _AUTOMATIC else kept).append(later)
        entries[place:] = kept
        self._counts.subtract((role, action_of(gone)) for gone in removed)
        return removed
