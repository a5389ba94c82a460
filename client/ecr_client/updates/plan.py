"""Works out the changes that make a project follow a file. It calls no server."""

import json
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count

from ecr.documents import keep_imported_clusters
from ecr.v1.document_pb2 import Mention
from ecr.v1.project_pb2 import Change, DocumentOrder, ProjectDocument
from ecr_client.snapshot import EXPORTED_FIELDS, NOTES_FIELD, Snapshot
from ecr_client.updates.imported_clusters import ImportAs, import_clusters
from ecr_client.updates.matching import match_documents, match_mentions
from ecr_client.updates.tables import completed_from
from ecr_client.updates.text_map import TextMap
from ecr_eval.corpus import Corpus, Entry
from ecr_eval.corpus.model import Fields
from ecr_eval.marking import MODEL_LABELLED, TRIGGERS_FIELD


@dataclass
class UpdatePlan:
    """Each of the file's documents as the project is to hold it, beside the one that it replaces."""

    snapshot: Snapshot
    pairs: list[tuple[ProjectDocument | None, ProjectDocument]] = field(default_factory=list)
    missing: list[ProjectDocument] = field(default_factory=list)  # in the project, but not in the file
    remarks: list[str] = field(default_factory=list)

    def changes(self, whole: bool) -> list[Change]:
        """With `whole`, also those that take out what the file lacks, and put the rest in its order."""
        gone = [source.document.id for source in self.missing] if whole else []
        changes = []
        for old, new in self.pairs:
            if old and old.document.id == new.document.id:
                changes += [Change(replace_document=new)] if old != new else []
            else:
                gone += [old.document.id] if old else []
                changes.append(Change(add_document=new))
        if whole and self.reorders():
            changes.append(Change(set_order=DocumentOrder(document_ids=[new.document.id for _, new in self.pairs])))
        return [*(Change(withdraw_document=name) for name in gone), *changes]

    def reorders(self) -> bool:
        """Whether the file's order is another than new documents at the end would give."""
        ranks = {source.document.id: rank for rank, source in enumerate(self.snapshot.documents)}
        order = [ranks.get(new.document.id, len(ranks)) for _, new in self.pairs]
        return order != sorted(order)


def plan_for(snapshot: Snapshot, corpus: Corpus, whole: bool, import_as: ImportAs | None) -> UpdatePlan:
    matched = match_documents(snapshot.documents, corpus, whole)
    in_file = {source.document.id for source in matched if source}
    plan = UpdatePlan(snapshot, missing=[held for held in snapshot.documents if held.document.id not in in_file])
    document_ids = _FreshIds({source.document.id for source in snapshot.documents}, {})
    mention_ids = _FreshIds(set(snapshot.mention_ids), snapshot.withdrawn)
    ids: dict[str, str] = {}  # the project's for each of the file's mention ids
    for entry, old in zip(corpus, matched, strict=True):
        if old and entry.from_table:
            entry = completed_from(old, entry)
        new = ProjectDocument(document=entry.document, topic=entry.topic, split=entry.split)
        new.proposed = entry.fields.get(TRIGGERS_FIELD) == MODEL_LABELLED
        if not entry.has_document_id:
            new.document.id = old.document.id if old else document_ids.like(entry.document.id)
        text_map = TextMap(old.document.text, entry.document.text) if old else None
        known = match_mentions(_spans_known(old), entry, text_map) if old and text_map else {}
        text = entry.document.text
        for mention in new.document.mentions:
            if (given := mention.id) in known:
                mention.id = known[given]
            elif not entry.has_mention_ids:
                mention.id = mention_ids.like(given, text[mention.start : mention.end])
            ids[given] = mention.id
        _set_fields(new, entry, ids, old or ProjectDocument(), whole)
        if old and text_map:
            _keep_corrections(old, new, text_map)
            keep_imported_clusters(old, new)
            _drop_fields_of_withdrawn(old, new)
        plan.pairs.append((old, new))
    named = (mention.id for entry in corpus if entry.has_mention_ids for mention in entry.document.mentions)
    if renamed := [given for given in named if ids[given] != given]:
        first = renamed[0]
        plan.remarks.append(
            f"{len(renamed):,} mentions keep the ids that they have in the project, and so their answers: "
            f"the file's {first!r} is {ids[first]!r}"
        )
    plan.remarks += import_clusters(plan.pairs, corpus, ids, snapshot, import_as)
    return plan


class _FreshIds:
    """A withdrawn mention's id brings its answers back, so it goes only to the same words in the same place."""

    def __init__(self, taken: set[str], withdrawn: Mapping[str, str]) -> None:
        self._taken, self._withdrawn = taken, withdrawn

    def like(self, wanted: str, words: str = "") -> str:
        names = (f"{wanted}+{number}" if number else wanted for number in count())
        free = (name for name in names if name not in self._taken and self._withdrawn.get(name, words) == words)
        self._taken.add(name := next(free))
        return name


def _spans_known(source: ProjectDocument) -> list[Mention]:
    return [*source.as_loaded.mentions, *source.document.mentions]


def _set_fields(new: ProjectDocument, entry: Entry, ids: Mapping[str, str], old: ProjectDocument, whole: bool) -> None:
    """An addition leaves the fields alone that its file has none for."""

    def text_of(fields: Fields, held: str) -> str:
        before = json.loads(held or "{}")
        notes = (before if old.HasField("document") else fields).get(NOTES_FIELD)  # those of another project are data
        fields = {name: value for name, value in fields.items() if name not in EXPORTED_FIELDS}
        fields |= {NOTES_FIELD: notes} if notes else {}
        if (held and _filled(fields) == _filled(before)) or not (fields or whole):
            return held
        return json.dumps(fields, ensure_ascii=False) if fields else ""

    new.fields = text_of(entry.fields, old.fields)
    new.mention_fields.update(old.mention_fields)
    if not (entry.mention_fields or old.mention_fields):
        return
    for given in (mention.id for mention in entry.document.mentions):
        if text := text_of(entry.mention_fields.get(given, {}), old.mention_fields.get(ids[given], "")):
            new.mention_fields[ids[given]] = text
        else:
            new.mention_fields.pop(ids[given], None)


def _filled(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value != ""}


def _keep_corrections(old: ProjectDocument, new: ProjectDocument, text_map: TextMap) -> None:
    """Where the file says of a mention what it said before, what the annotators have made of it stands."""
    if not old.HasField("as_loaded"):
        return

    def carried(mention: Mention | None) -> Mention | None:
        if mention is None or not (span := text_map.span(mention.start, mention.end)):
            return None
        return Mention(id=mention.id, start=span[0], end=span[1], trigger=mention.trigger)

    in_file = {mention.id: deepcopy(mention) for mention in new.document.mentions}
    loaded, current = (
        {mention.id: mention for mention in side} for side in (old.as_loaded.mentions, old.document.mentions)
    )
    result = dict[str, Mention | None](in_file)
    for name in loaded.keys() | current.keys():
        if loaded.get(name) != current.get(name) and carried(loaded.get(name)) == in_file.get(name):
            result[name] = carried(current.get(name))
    order = {name: number for number, name in enumerate(current)}
    kept = sorted(filter(None, result.values()), key=lambda m: (m.start, m.end, order.get(m.id, len(order)), m.id))
    if kept != list(in_file.values()):
        new.as_loaded.SetInParent()
        new.as_loaded.mentions.extend(in_file.values())
        del new.document.mentions[:]
        new.document.mentions.extend(kept)


def _drop_fields_of_withdrawn(old: ProjectDocument, new: ProjectDocument) -> None:
    for name in {mention.id for mention in _spans_known(old)} - {mention.id for mention in _spans_known(new)}:
        new.mention_fields.pop(name, None)
