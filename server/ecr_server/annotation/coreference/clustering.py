"""The clusters of one annotator, or of a team that shares them: a replay of their entries."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ecr.v1 import annotation_pb2 as pb
from ecr.v1.project_pb2 import QUESTION_KIND_PLACEMENT, VERDICT_SKIP, VERDICT_YES, LogEntry
from ecr_server.annotation.coreference.annotation_set import AnnotationSet, Provenance, codes, replies_in
from ecr_server.annotation.coreference.documents import Documents, Topic
from ecr_server.annotation.coreference.journal import Journal
from ecr_server.annotation.coreference.topic_clusters import TopicClusters, labelled_by_first
from ecr_server.annotation.history import action_of


class _Column:
    """A value for each slot. It grows with the project, and tells which slots are written."""

    def __init__(self, documents: Documents, blank: int, dtype: DTypeLike, written: set[int]) -> None:
        self._documents, self._blank, self._written = documents, blank, written
        self._values = np.zeros(0, dtype)

    @property
    def values(self) -> np.ndarray:
        if missing := len(self._documents.ids) - len(self._values):
            self._values = np.pad(self._values, (0, missing), constant_values=self._blank)
        return self._values

    def __getitem__(self, slots: Any) -> Any:
        return self.values[slots]

    def __setitem__(self, slots: int | list[int], value: Any) -> None:
        self.values[slots] = value
        self._written.update([slots] if isinstance(slots, int) else slots)


class Clustering(AnnotationSet):
    """Clusters run across the whole project, withdrawn mentions included, and each topic sees its share of them.

    So a correction of the corpus needs no replay, and takes no answer away.
    """

    def __init__(self, documents: Documents) -> None:
        super().__init__(documents)
        self.offers: dict[tuple[str, str], LogEntry] = {}  # the latest, by annotator and target
        self.at_hand: dict[str, str] = {}  # the target that each annotator was last given
        self._answers: dict[str, tuple[LogEntry, ...]] = {}  # by target
        self._written: set[int] = set()  # since the views were last brought up to date
        self._clusters = _Column(documents, -1, np.int32, self._written)
        self._origins = _Column(documents, pb.ORIGIN_UNSPECIFIED, np.int8, self._written)
        self._reopened = _Column(documents, False, np.bool_, self._written)
        self._changed_at = _Column(documents, 0, np.int64, set())
        self._counts = {"predicted clusters": 0}
        self._imported_as_work: set[str] = set()
        self._journal = Journal()
        self._views: dict[str, TopicClusters] = {}

    def in_topic(self, topic: Topic) -> TopicClusters:
        while self._written:
            if place := self.documents.places.get(self.documents.ids[self._written.pop()]):
                self._views.pop(place.topic, None)
        view = self._views.get(topic.name)
        if view is None or view.topic is not topic:
            labels = labelled_by_first(self._clusters[topic.slots])
            waiting = (labels < 0) | self._reopened[topic.slots]
            view = TopicClusters(topic, labels, waiting, partial(replies_in, topic, self._answers))
            self._views[topic.name] = view
        return view

    def provenance(self, topic: Topic) -> Provenance:
        view, origins = self.in_topic(topic), self._origins[topic.slots]
        still_skipped = np.zeros(len(topic), bool)
        still_skipped[[reply.target for replies in view.skips.values() for reply in replies]] = True
        origins[(origins == pb.ORIGIN_SKIPPED) & ~still_skipped] = pb.ORIGIN_ANSWERED
        judged = (origins >= pb.ORIGIN_ANSWERED) & (origins != pb.ORIGIN_MODEL_LABELLED)
        if self._imported_as_work:
            judged |= [mention_id in self._imported_as_work for mention_id in topic.ids]
        supports = codes(len(topic), pb.SUPPORT_UNCHECKED)
        supports[judged] = pb.SUPPORT_ONE_PERSON
        supports[view.waiting | (origins == pb.ORIGIN_SKIPPED)] = pb.SUPPORT_OPEN
        return Provenance(origins, supports)

    def changed_at(self, mention_id: str) -> int:
        return int(self._changed_at[self.documents.slots[mention_id]])

    def is_placed(self, mention_id: str) -> bool:
        return bool(self._clusters[self.documents.slots[mention_id]] >= 0) and not self.is_reopened(mention_id)

    def is_reopened(self, mention_id: str) -> bool:
        return bool(self._reopened[self.documents.slots[mention_id]])

    def verdict(self, target_id: str, candidate_id: str) -> int | None:
        answers = (entry.answer for entry in reversed(self._answers.get(target_id, ())))
        return next((answer.verdict for answer in answers if answer.candidate_id == candidate_id), None)

    def seed(self, common: Mapping[str, str], of_annotator: Mapping[str, str], sequence: int) -> None:
        """Sets the imported clusters, as names by mention id. They are there before every entry."""

        def set_clusters() -> None:
            everything = list(range(len(self.documents.ids)))
            self._clusters[everything], self._origins[everything] = -1, pb.ORIGIN_UNSPECIFIED
            for names in (common, of_annotator):
                slots, firsts = self._slots(names), dict[str, int]()
                pairs = zip(names.values(), slots, strict=True)
                self._clusters[slots] = [_started_by(firsts.setdefault(name, slot)) for name, slot in pairs]
                self._origins[slots] = pb.ORIGIN_IMPORTED

        self._imported_as_work = set(of_annotator)
        self._replay(partial(self._journal.run_before_all, set_clusters), sequence)

    def apply(self, entry: LogEntry) -> None:
        match action_of(entry):
            case "offer":
                step = partial(self._offer, entry)
            case "started":
                step = partial(self._start, entry.started, self.documents.places[entry.started].leader, entry.sequence)
            case "answer":
                step = partial(self._answer, entry)
            case "prediction":
                step = partial(self._predict, entry)
            case "merge":
                step = partial(self._merge, entry)
            case _:
                step = partial(self._move, entry)
        self._journal.run(entry.sequence, step)

    def remove(self, entries: Collection[LogEntry], sequence: int) -> None:
        """A mention whose answer is taken back is asked about again, even if colleagues have built on it."""
        self._replay(partial(self._journal.remove, {entry.sequence for entry in entries}), sequence)
        for entry in entries:
            if entry.answer.kind == QUESTION_KIND_PLACEMENT:
                self._journal.run(sequence, partial(self._ask_again, entry.answer.target_id, entry.annotator))

    def reopen(self, mention_ids: Sequence[str], sequence: int) -> None:
        """Has the first of these mentions in each cluster asked about again."""

        def step() -> None:
            firsts = {int(self._clusters[slot]): slot for slot in reversed(self._slots(mention_ids))}
            self._journal.set(self._reopened, [slot for cluster, slot in firsts.items() if cluster >= 0], True)

        self._journal.run(sequence, step)

    def cancel_reopening(self, reopened_at: int, sequence: int) -> None:
        self._replay(partial(self._journal.remove, {reopened_at}), sequence)

    def _replay(self, change: Callable[[], None], sequence: int) -> None:
        before, changed_at = self._clusters.values.copy(), self._changed_at.values.copy()
        change()
        self._changed_at.values[:] = np.where(self._clusters.values == before, changed_at, sequence)

    def _offer(self, entry: LogEntry) -> None:
        self._journal.set(self.offers, (entry.annotator, entry.offer.target_id), entry)
        self._journal.set(self.at_hand, entry.annotator, entry.offer.target_id)

    def _ask_again(self, target_id: str, annotator: str) -> None:
        self._journal.set(self._reopened, self.documents.slots[target_id], True)
        self._journal.set(self.at_hand, annotator, target_id)

    def _start(self, mention_id: str, leader: str, sequence: int) -> None:
        if self._clusters[slot := self.documents.slots[mention_id]] >= 0:
            self._journal.set(self._reopened, slot, False)
        elif leader:
            self._join(mention_id, leader, pb.ORIGIN_IMPORTED, sequence)
        else:
            verdicts = {entry.answer.verdict for entry in self._answers.get(mention_id, ())}
            origin = pb.ORIGIN_SKIPPED if VERDICT_SKIP in verdicts else pb.ORIGIN_ANSWERED
            self._place(slot, _started_by(slot), origin if verdicts else pb.ORIGIN_UNASKED, sequence)

    def _answer(self, entry: LogEntry) -> None:
        answer = entry.answer
        self._journal.set(self._answers, answer.target_id, (*self._answers.get(answer.target_id, ()), entry))
        if answer.verdict == VERDICT_YES:
            self._join(answer.target_id, answer.candidate_id, pb.ORIGIN_ANSWERED, entry.sequence)
        else:  # writes nothing new, but renews the topic's view, also when this step is rolled back
            self._journal.set(self._origins, slot := self.documents.slots[answer.target_id], self._origins[slot])

    def _merge(self, entry: LogEntry) -> None:
        self._join(entry.merge.first_id, entry.merge.second_id, pb.ORIGIN_EDITED, entry.sequence)
        self._journal.set(self._origins, self.documents.slots[entry.merge.second_id], pb.ORIGIN_EDITED)

    def _move(self, entry: LogEntry) -> None:
        move = entry.move
        self._place(self._slots(move.mention_ids), _split_off_by(entry), pb.ORIGIN_EDITED, entry.sequence)
        if move.into_id:
            self._join(move.mention_ids[0], move.into_id, pb.ORIGIN_EDITED, entry.sequence)

    def _predict(self, entry: LogEntry) -> None:
        model_labelled = self._slots(entry.prediction.model_labelled)
        for cluster in entry.prediction.clusters:
            self._journal.set(self._counts, "predicted clusters", count := self._counts["predicted clusters"] + 1)
            self._journal.set(self._clusters, slots := self._slots(cluster.ids), _predicted(count))
            self._changed_at.values[slots] = entry.sequence
            for slot in slots:
                if self._origins[slot] in (pb.ORIGIN_UNSPECIFIED, pb.ORIGIN_MODEL_LABELLED):
                    is_imported = self._origins[slot] == pb.ORIGIN_UNSPECIFIED  # as part of a chain
                    self._journal.set(self._origins, slot, pb.ORIGIN_IMPORTED if is_imported else pb.ORIGIN_ANSWERED)
        self._journal.set(self._origins, model_labelled, pb.ORIGIN_MODEL_LABELLED)

    def _join(self, mention_id: str, other_id: str, origin: int, sequence: int) -> None:
        """Puts the mention, with its cluster if it has one, into the other's."""
        slot, other = self._slots([mention_id, other_id])
        if self._clusters[other] < 0:
            self._place(other, _started_by(other), origin, sequence)
        clusters, joined = self._clusters.values, self._clusters[other]
        if clusters[slot] not in (-1, joined):
            self._journal.set(self._clusters, np.flatnonzero(clusters == clusters[slot]).tolist(), joined)
            self._changed_at.values[clusters == joined] = sequence
        self._place(slot, joined, origin, sequence)

    def _place(self, slots: int | list[int], cluster: int, origin: int, sequence: int) -> None:
        self._journal.set(self._clusters, slots, cluster)
        self._journal.set(self._origins, slots, origin)
        self._journal.set(self._reopened, slots, False)
        self._changed_at.values[slots] = sequence

    def _slots(self, mention_ids: Iterable[str]) -> list[int]:
        return [self.documents.slots[mention_id] for mention_id in mention_ids]


# A cluster's number says where it came from, so that a step which runs again gives the same one.
def _started_by(slot: int) -> int:
    return 3 * slot


def _split_off_by(entry: LogEntry) -> int:
    return 3 * entry.sequence + 1


def _predicted(count: int) -> int:
    return 3 * count + 2
