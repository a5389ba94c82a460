"""The adjudicated set of an independent project: its rulings, and what they make of the annotators' clusters."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ecr.v1 import annotation_pb2 as pb
from ecr.v1.project_pb2 import VERDICT_NO, VERDICT_YES, LogEntry, MentionIds, Ruling
from ecr_server.annotation.coreference.adjudication import Adjudication, NumberedRuling, adjudicate
from ecr_server.annotation.coreference.annotation_set import AnnotationSet, Provenance, codes, replies_in
from ecr_server.annotation.coreference.clustering import Clustering
from ecr_server.annotation.coreference.documents import Documents, Topic
from ecr_server.annotation.coreference.topic_clusters import TopicClusters


class _Result(NamedTuple):
    sources: list[TopicClusters]
    adjudication: Adjudication
    view: TopicClusters


class AdjudicatedSet(AnnotationSet):
    def __init__(self, documents: Documents, annotators: Callable[[], Sequence[Clustering]]) -> None:
        super().__init__(documents)
        self._annotators = annotators
        self._rulings: dict[str, dict[int, Ruling]] = {}  # by each mention that they name, then sequence number
        self._skips: dict[str, list[LogEntry]] = {}  # by target
        self._ruled_at: dict[str, int] = {}
        self._results: dict[str, _Result] = {}

    def in_topic(self, topic: Topic) -> TopicClusters:
        return self._result(topic).view

    def provenance(self, topic: Topic) -> Provenance:
        result = self._result(topic).adjudication
        theirs = (annotator.provenance(topic) for annotator in self._annotators())
        origins, supports = map(np.array, zip(*theirs, strict=True))
        people = np.count_nonzero(supports == pb.SUPPORT_ONE_PERSON, axis=0)
        placers = np.count_nonzero(origins, axis=0)
        origin, support = origins.max(axis=0), codes(len(topic), pb.SUPPORT_OPEN)
        support[(supports == pb.SUPPORT_UNCHECKED).any(axis=0) & (origin != pb.ORIGIN_SKIPPED)] = pb.SUPPORT_UNCHECKED
        support[people == 1] = pb.SUPPORT_ONE_PERSON
        support[people > 1] = pb.SUPPORT_AGREED
        ruled = result.named | (result.disputed & (placers > 1) & ~result.open)
        origin[ruled], support[ruled] = pb.ORIGIN_RULED, pb.SUPPORT_RULED
        support[result.open] = pb.SUPPORT_OPEN
        return Provenance(origin, support)

    def changed_at(self, mention_id: str) -> int:
        return max(self._ruled_at.get(mention_id, 0), *(each.changed_at(mention_id) for each in self._annotators()))

    def ruling_of(self, entry: LogEntry) -> Ruling | None:
        """What an answer or an edit decides, given the clusters that the adjudicator sees now."""
        answer, merge, move = entry.answer, entry.merge, entry.move
        if entry.HasField("answer") and not (answer.candidate_id and answer.verdict in (VERDICT_YES, VERDICT_NO)):
            return None
        named = [
            answer.target_id,
            answer.candidate_id,
            merge.first_id,
            merge.second_id,
            *move.mention_ids,
            move.into_id,
        ]
        topic = self.documents.topic_of(*filter(None, named))
        mentions = [topic.numbers[mention_id] for mention_id in named if mention_id]
        _, result, view = self._result(topic)
        if answer.verdict == VERDICT_NO:
            ruling = NumberedRuling(apart=[_treated_alike(result, view, mention) for mention in mentions])
        elif entry.HasField("move"):
            moved, into = mentions[: len(move.mention_ids)], mentions[len(move.mention_ids) :]
            ruling = self._without_side_effects(topic, _moving(result, view, moved, into), moved, into)
        else:
            ruling = NumberedRuling([_joining(result, view, [], mentions)])
        together, apart = ([MentionIds(ids=[topic.ids[n] for n in group]) for group in groups] for groups in ruling)
        return Ruling(together=together, apart=apart)

    def apply(self, entry: LogEntry) -> None:
        if entry.HasField("ruling"):
            for mention_id in _named_in(entry):
                self._rulings.setdefault(mention_id, {})[entry.sequence] = entry.ruling
        else:
            self._skips.setdefault(entry.answer.target_id, []).append(entry)
        self._renew(entry, entry.sequence)

    def remove(self, entries: Collection[LogEntry], sequence: int) -> None:
        for entry in entries:
            if entry.HasField("ruling"):
                for mention_id in _named_in(entry):
                    del self._rulings[mention_id][entry.sequence]
            else:
                self._skips[entry.answer.target_id].remove(entry)
            self._renew(entry, sequence)

    def _without_side_effects(
        self, topic: Topic, ruling: NumberedRuling, moved: list[int], into: list[int]
    ) -> NumberedRuling:
        """Out of their cluster, moved mentions could follow an annotator's link to a third. That is ruled out too."""
        sources, _, view = self._result(topic)
        wanted = [*moved, *(member for mention in into for member in view.members(mention).tolist())]
        of_annotators, earlier = [source.labels for source in sources], list(self._rulings_in(topic))
        while True:
            labels = adjudicate(of_annotators, [*earlier, ruling]).labels
            if not (drawn_in := np.setdiff1d(np.flatnonzero(labels == labels[moved[0]]), wanted).tolist()):
                return ruling
            ruling = ruling._replace(apart=[moved, [*(ruling.apart[1] if ruling.apart else ()), *drawn_in]])

    def _renew(self, entry: LogEntry, sequence: int) -> None:
        self._ruled_at.update(dict.fromkeys(_named_in(entry), sequence))
        for mention_id in _named_in(entry) or [entry.answer.target_id]:
            if place := self.documents.places.get(mention_id):
                self._results.pop(place.topic, None)

    def _result(self, topic: Topic) -> _Result:
        sources = [annotator.in_topic(topic) for annotator in self._annotators()]
        result = self._results.get(topic.name)
        if result is None or result.sources != sources:
            done = adjudicate([source.labels for source in sources], self._rulings_in(topic))
            skips = partial(replies_in, topic, self._skips)
            view = TopicClusters(topic, done.labels, done.labels < 0, skips, done.disagreements, done.ruled_apart)
            result = self._results[topic.name] = _Result(sources, done, view)
        return result

    def _rulings_in(self, topic: Topic) -> list[NumberedRuling]:
        def numbered(groups: Iterable[MentionIds]) -> list[list[int]]:
            return [[topic.numbers[name] for name in group.ids if name in topic.numbers] for group in groups]

        rulings: dict[int, Ruling] = {}
        for mention_id in filter(self._rulings.__contains__, topic.ids):
            rulings |= self._rulings[mention_id]
        found = []
        for _, ruling in sorted(rulings.items()):
            together, apart = numbered(ruling.together), numbered(ruling.apart)
            # What is left of a ruling whose other mentions have gone decides nothing.
            kept = [
                now for now, group in zip(together, ruling.together, strict=True) if len(now) > 1 or len(group.ids) == 1
            ]
            found.append(NumberedRuling(kept, apart if all(apart) else ()))
        return found


def _named_in(entry: LogEntry) -> set[str]:
    return {mention_id for group in (*entry.ruling.together, *entry.ruling.apart) for mention_id in group.ids}


def _treated_alike(result: Adjudication, view: TopicClusters, mention: int) -> list[int]:
    """A no holds for all of the cluster that no annotator tells from the mention that was shown."""
    members = view.members(mention)
    return [int(member) for member in members[result.alike[members] == result.alike[mention]]]


def _joining(result: Adjudication, view: TopicClusters, moved: list[int], wholes: list[int]) -> list[int]:
    """The group that joins single mentions and whole clusters. It names all whom an earlier ruling might keep out."""
    ruled_before = [member for mention in wholes for member in view.members(mention).tolist() if result.named[member]]
    return list(dict.fromkeys([*moved, *wholes, *ruled_before]))


def _moving(result: Adjudication, view: TopicClusters, moved: list[int], into: list[int]) -> NumberedRuling:
    together, left = [_joining(result, view, moved, into)], []
    for label in sorted(set(view.labels[moved].tolist()) - {-1, *view.labels[into].tolist()}):
        rest = np.setdiff1d(view.members(label), moved)
        left += rest.tolist()
        # The rest stays together, also where an earlier ruling had joined it through a mention that now leaves.
        pieces = rest[np.unique(result.agreed[rest], return_index=True)[1]]
        if len(held := np.union1d(pieces, rest[result.named[rest]])) > 1:
            together.append(held.tolist())
    return NumberedRuling(together, [moved, left] if left else ())
