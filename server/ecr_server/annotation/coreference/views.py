"""Mentions, clusters and questions as people read them."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from ecr.v1.annotation_pb2 import ClusterView, MentionView, Question
from ecr.v1.project_pb2 import QUESTION_KIND_AUDIT, QUESTION_KIND_LINK, QUESTION_KIND_LINK_AUDIT, Queue
from ecr_server.annotation.coreference.documents import Documents, Place, Topic
from ecr_server.annotation.coreference.folded_texts import FoldedTexts
from ecr_server.annotation.coreference.queues import Ask
from ecr_server.annotation.coreference.topic_clusters import TopicClusters

_DOCUMENT_REACH = 20_000  # characters on each side of the trigger
_SNIPPET_REACH = 130
_LONGEST_WORD = 30
_MENTIONS_SHOWN = 30
_MENTIONS_SHOWN_IN_AUDIT = 3


def in_document(place: Place) -> MentionView:
    view = _view(place, *_around(place, _DOCUMENT_REACH))
    view.fields, view.document_fields = place.source.mention_fields.get(view.id, ""), place.source.fields
    return view


def in_sentence(place: Place) -> MentionView:
    return _view(place, *_snippet(place))


def cluster(
    documents: Documents, view: TopicClusters, leading: Sequence[int], most: int | None = _MENTIONS_SHOWN
) -> ClusterView:
    """The cluster of the leading mentions, which come first."""
    members, ids = view.members(leading[0]).tolist(), view.topic.ids
    shown = list(dict.fromkeys([*leading, *members]))[:most]
    mentions = [in_sentence(documents.places[ids[number]]) for number in shown]
    return ClusterView(id=ids[members[0]], topic=view.topic.name, size=len(members), mentions=mentions)


def question(documents: Documents, step: Ask, queue: int) -> Question:
    topic = step.view.topic
    most = _MENTIONS_SHOWN_IN_AUDIT if step.kind == QUESTION_KIND_AUDIT else _MENTIONS_SHOWN
    if step.kind in (QUESTION_KIND_LINK, QUESTION_KIND_LINK_AUDIT):  # the model's cluster would sway the answer
        shown = in_sentence(documents.places[topic.ids[step.candidates[0]]])
        candidates = [ClusterView(id=shown.id, topic=topic.name, size=1, mentions=[shown])]
    else:
        candidates = [cluster(documents, step.view, [candidate], most) for candidate in step.candidates]
    return Question(
        queue=cast(Queue.ValueType, queue),
        kind=step.kind,
        topic=topic.name,
        target=in_document(documents.places[topic.ids[step.target]]),
        candidates=candidates,
        shown=in_document(documents.places[topic.ids[step.candidates[0]]]),
        remaining=step.remaining,
    )


def matches(documents: Documents, view: TopicClusters, words: Sequence[str]) -> Iterator[list[int]]:
    """The matching mentions of each cluster that has any: clusters whose trigger matches first, then the larger."""
    topic = view.topic
    if words and not topic.search_texts and not _may_match(documents, topic, words):
        return
    found = np.flatnonzero(view.labels >= 0).tolist()
    if words and found:
        texts = topic.search_texts
        texts.extend(_search_text(documents.places[mention_id]) for mention_id in topic.ids[len(texts) :])
        for word in words:
            found = [number for number in found if word in texts[number]]
    by_trigger = {n for n in found if any(word in topic.search_texts[n].partition("\n")[0] for word in words)}
    groups: dict[int, list[int]] = {}
    for number in sorted(found, key=lambda number: number not in by_trigger):
        groups.setdefault(int(view.labels[number]), []).append(number)
    sizes = np.bincount(view.labels + 1)[1:].tolist()
    for label in sorted(groups, key=lambda label: (groups[label][0] not in by_trigger, -sizes[label], label)):
        yield groups[label]


def _may_match(documents: Documents, topic: Topic, words: Sequence[str]) -> bool:
    """Spares cutting out the sentences of a topic that lacks a word altogether."""
    folded = FoldedTexts(documents)
    texts = [*(folded[document.id] for document in topic.documents), "\n".join(topic.ids).casefold()]
    return all(any(word in text for text in texts) for word in words)


def _search_text(place: Place) -> str:
    before, trigger, after = _snippet(place)
    return f"{trigger}\n{before}{trigger}{after}\n{place.mention.id}\n{place.source.document.id}".casefold()


def _view(place: Place, before: str, trigger: str, after: str) -> MentionView:
    document_id = place.source.document.id
    return MentionView(id=place.mention.id, document_id=document_id, before=before, trigger=trigger, after=after)


def _around(place: Place, reach: int) -> tuple[str, str, str]:
    text, start, end = place.text, place.mention.start, place.mention.end
    before, after = text[max(start - reach, 0) : start], text[end : end + reach]
    # The cut moves to a space only if one is near, since Chinese, Japanese and Thai have few.
    if start > reach:
        before = "…" + before[before.find(" ", 0, _LONGEST_WORD) + 1 :]
    if len(text) - end > reach:
        space = after.rfind(" ", -_LONGEST_WORD)
        after = (after if space < 0 else after[:space]) + "…"
    return before, text[start:end], after


def _snippet(place: Place) -> tuple[str, str, str]:
    before, trigger, after = _around(place, _SNIPPET_REACH)
    return before.rpartition("\n")[2], trigger, after.partition("\n")[0]
