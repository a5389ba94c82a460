"""How long each person has worked, and with which ranker. Work that was taken back took time too."""

from collections import Counter, defaultdict

from ecr.v1.project_pb2 import LogEntry
from ecr_server.annotation.history import STEPS, Role, action_of

BREAK_SECONDS = 120  # a longer pause is not work


class Activity:
    def __init__(self) -> None:
        self.seconds: dict[Role, float] = defaultdict(float)
        self.latest: dict[Role, LogEntry] = {}
        self.ranker_revisions: Counter[str] = Counter()

    def apply(self, entry: LogEntry) -> None:
        if (action := action_of(entry)) == "offer":
            self.ranker_revisions[entry.offer.ranker_revision] += 1
        elif action == "prediction":
            self.ranker_revisions[entry.prediction.ranker_revision] += 1
        if action in STEPS or action in ("offer", "undo"):
            if earlier := self.latest.get(role := Role.of(entry)):
                gap = entry.time.seconds - earlier.time.seconds + (entry.time.nanos - earlier.time.nanos) / 1e9
                self.seconds[role] += gap if 0 < gap <= BREAK_SECONDS else 0
            self.latest[role] = entry
