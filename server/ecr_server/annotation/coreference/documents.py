"""A project's documents as they are now, and the topics that they form."""

import json
import uuid
from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from ecr.documents import plain_name
from ecr.v1.document_pb2 import Document, Mention
from ecr.v1.project_pb2 import ProjectDocument
from ecr_server.errors import InvalidRequestError
from ecr_server.inference.arrays import Ints


class Place(NamedTuple):
    """Where a mention is now."""

    source: ProjectDocument
    text: str  # the document's, decoded once
    mention: Mention
    topic: str
    leader: str  # the first mention of its chain, unless that is itself

    def words(self) -> str:
        return self.text[self.mention.start : self.mention.end]


class _Part(NamedTuple):
    """What one document gives to one topic."""

    document: Document
    ids: list[str]
    slots: Ints
    trigger_characters: int


class Topic:
    """The mentions that are compared with one another, numbered in order. A correction makes a new Topic."""

    def __init__(self, name: str, parts: Sequence[_Part], earlier: "Topic | None") -> None:
        self.name = name
        self.key = uuid.uuid4().hex  # of its pool
        self.first_key: str = earlier.first_key if earlier is not None else self.key
        self.version: int = earlier.version + 1 if earlier is not None else 0
        self.documents = [part.document for part in parts]
        self.search_texts: list[str] = []  # filled by the first search
        self._parts = parts

    def __len__(self) -> int:
        return len(self.slots)

    def trigger_characters(self, without: Container[str]) -> int:
        """Of all documents but those with these ids."""
        return sum(part.trigger_characters for part in self._parts if part.document.id not in without)

    @cached_property
    def slots(self) -> Ints:
        return np.concatenate([part.slots for part in self._parts])

    @cached_property
    def ids(self) -> list[str]:
        return list(chain.from_iterable(part.ids for part in self._parts))

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.ids, range(len(self)), strict=True))


class Documents:
    """Each mention id has a slot: a number that it keeps when it is moved, withdrawn or brought back."""

    def __init__(self, apart_by: str) -> None:
        self.apart_by = apart_by
        self.by_id: dict[str, ProjectDocument] = {}
        self.proposed: set[str] = set()  # the documents whose mentions a model proposed
        self.places: dict[str, Place] = {}
        self.withdrawn: dict[str, str] = {}  # the words of each such mention
        self.slots: dict[str, int] = {}
        self.ids: list[str] = []  # by slot
        self.topics: dict[str, Topic] = {}  # in the order of their first documents
        self.ranks: dict[str, int] = {}  # a withdrawn document keeps its rank, for its return
        self._parts: dict[str, dict[str, _Part]] = {}  # by topic, then document

    def in_order(self) -> list[ProjectDocument]:
        return [self.by_id[name] for name in sorted(self.by_id, key=self.ranks.__getitem__)]

    def place_of(self, mention_id: str) -> Place:
        if mention_id not in self.places:
            gone = "has been withdrawn from" if mention_id in self.withdrawn else "is not in"
            raise InvalidRequestError(f"mention {mention_id!r} {gone} the project")
        return self.places[mention_id]

    def topic_of(self, *mention_ids: str) -> Topic:
        """The one topic that holds all these mentions."""
        first, *others = map(self.place_of, mention_ids)
        if other := next((place for place in others if place.topic != first.topic), None):
            raise InvalidRequestError(
                f"mentions {mention_ids[0]!r} and {other.mention.id!r} are in different topics, "
                f"{first.topic!r} and {other.topic!r}"
            )
        return self.topics[first.topic]

    def topics_in(self, document_id: str) -> set[str]:
        source = self.by_id[document_id]
        return {source.topic, *(self.places[mention.id].topic for mention in source.document.mentions)}

    def topic_name(self, source: ProjectDocument, mention_id: str) -> str:
        if not self.apart_by:
            return source.topic
        kind = field_value(source.mention_fields.get(mention_id, ""), self.apart_by)
        return f"{source.topic} ({kind})" if source.topic else kind

    def put(self, versions: Mapping[str, ProjectDocument | None], order: Sequence[str] = ()) -> None:
        """Sets documents to new versions; None withdraws one."""
        touched = set(self.topics) if order else set()
        for document_id in versions.keys() & self.by_id.keys():
            self.proposed.discard(document_id)
            for mention in self.by_id.pop(document_id).document.mentions:
                place = self.places.pop(mention.id)
                self.withdrawn[mention.id] = place.words()
                self._parts[place.topic].pop(document_id, None)
                touched.add(place.topic)
        for document_id, source in versions.items():
            if source is not None:
                self.ranks.setdefault(document_id, len(self.ranks))
                touched.update(self._add(source))
        ordered = [name for name in order if name in self.ranks]
        self.ranks.update(zip(ordered, sorted(self.ranks[name] for name in ordered), strict=True))
        self._rebuild(touched)

    def _add(self, source: ProjectDocument) -> list[str]:
        document, text = source.document, source.document.text
        self.by_id[document.id] = source
        if source.proposed:
            self.proposed.add(document.id)
        by_topic: dict[str, list[Mention]] = {}
        leaders: dict[tuple[str, str], str] = {}
        for mention in document.mentions:
            mention_id = mention.id
            topic, chain_name = self.topic_name(source, mention_id), source.chains.get(mention_id)
            leader = leaders.setdefault((topic, chain_name), mention_id) if chain_name else mention_id
            self.places[mention_id] = Place(source, text, mention, topic, "" if leader == mention_id else leader)
            self.withdrawn.pop(mention_id, None)
            by_topic.setdefault(topic, []).append(mention)
            if self.slots.setdefault(mention_id, len(self.ids)) == len(self.ids):
                self.ids.append(mention_id)
        for topic, mentions in by_topic.items():
            shown = document
            if len(by_topic) > 1:
                shown = Document(id=document.id, text=text, sentences=document.sentences, mentions=mentions)
            ids = [mention.id for mention in mentions]
            slots = np.array([self.slots[mention_id] for mention_id in ids], np.intp)
            characters = sum(mention.end - mention.start for mention in mentions)
            self._parts.setdefault(topic, {})[document.id] = _Part(shown, ids, slots, characters)
        return list(by_topic)

    def _rebuild(self, names: set[str]) -> None:
        for name in names:
            if parts := self._parts[name]:
                in_order = [parts[key] for key in sorted(parts, key=self.ranks.__getitem__)]
                self.topics[name] = Topic(name, in_order, self.topics.get(name))
            else:
                del self.topics[name], self._parts[name]
        topics = sorted(self.topics.values(), key=lambda topic: (self.ranks[topic.documents[0].id], topic.name))
        self.topics = {topic.name: topic for topic in topics}


def field_value(fields: str, name: str) -> str:
    """Whatever the letter case of the name and of the value. Empty if there is none."""
    values = [value for key, value in json.loads(fields or "{}").items() if plain_name(key) == plain_name(name)]
    return plain_name(str(values[0]).strip()) if values and values[0] is not None else ""
