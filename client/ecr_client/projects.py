"""Between corpora and projects: loading, exporting and agreement. Needs the extra `eval`."""

import json
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any, BinaryIO

from google.protobuf.json_format import MessageToDict

from ecr.documents import InputError
from ecr.extras import needs_extra
from ecr.v1.annotation_pb2 import Origin, Placement, Seat, Support
from ecr.v1.document_pb2 import Document
from ecr.v1.project_pb2 import TEAMWORK_INDEPENDENT, LogEntry, ProjectDocument
from ecr_client.agreement import agreement_in
from ecr_client.client import Client
from ecr_client.errors import NotFoundError
from ecr_client.paging import pages
from ecr_client.snapshot import NOTES_FIELD, ORIGIN_FIELD, STATUS_FIELD, Snapshot, final_seat, snapshot_of
from ecr_client.updates import load_corpus
from ecr_eval.agreement import Agreement
from ecr_eval.corpus import Corpus, Entry, dump_corpus
from ecr_eval.corpus.files import text_into
from ecr_eval.corpus.model import Fields
from ecr_eval.marking import CONFIRMED, MODEL_LABELLED, TRIGGERS_FIELD

__all__ = ["add_corpus", "agreement", "export", "export_corpus", "final_seat", "project_names", "read_log"]

_ORIGINS = {number: name.removeprefix("ORIGIN_").lower() for name, number in Origin.items() if number}
_STATUSES = {number: name.removeprefix("SUPPORT_").lower() for name, number in Support.items()}


def project_names(client: Client) -> list[str]:
    return [name for page in pages(client.list_projects) for name in page.projects]


def add_corpus(client: Client, project: str, corpus: Corpus, keep_clusters: bool = False) -> int:
    """Adds the documents that the project lacks, and returns their number. Their labels go along only if asked."""
    return load_corpus(client, project, corpus, "auto" if keep_clusters else None).added


def export_corpus(client: Client, seat: Seat) -> Corpus:
    """The documents, with the seat's clusters. A mention that is not placed yet has none."""
    snapshot = snapshot_of(client, seat, placements=True)
    return Corpus(tuple(_entry(source, snapshot) for source in snapshot.documents))


def _entry(source: ProjectDocument, snapshot: Snapshot) -> Entry:
    ids = [mention.id for mention in source.document.mentions]
    fields = {
        name: _described(json.loads(source.mention_fields.get(name) or "{}"), snapshot.placements.get(name))
        for name in ids
    }
    clusters = {name: snapshot.clusters[name] for name in ids if name in snapshot.clusters}
    document_fields = json.loads(source.fields or "{}")
    if source.proposed:
        document_fields[TRIGGERS_FIELD] = CONFIRMED if source.document.id in snapshot.confirmed else MODEL_LABELLED
    return Entry(source.document, source.topic, source.split, clusters, fields=document_fields, mention_fields=fields)


def proposals_in(client: Client, project: str) -> dict[str, Entry]:
    """By document id: the mentions as a model proposed them, before any correction. Empty for a missing project."""
    try:
        sources = snapshot_of(client, final_seat(client, project)).documents
    except NotFoundError:
        return {}
    proposals = {}
    for source in filter(attrgetter("proposed"), sources):
        document = source.document
        mentions = (source.as_loaded if source.HasField("as_loaded") else document).mentions
        loaded = Document(id=document.id, text=document.text, sentences=document.sentences, mentions=mentions)
        fields = {m.id: json.loads(source.mention_fields.get(m.id) or "{}") for m in mentions}
        proposals[document.id] = Entry(loaded, fields=json.loads(source.fields or "{}"), mention_fields=fields)
    return proposals


def _described(fields: Fields, placement: Placement | None) -> Fields:
    """A document that was added during the export has no placements."""
    if placement is None:
        return fields | {STATUS_FIELD: "open"}
    fields |= {ORIGIN_FIELD: _ORIGINS.get(placement.origin, "unplaced"), STATUS_FIELD: _STATUSES[placement.support]}
    if placement.notes:
        notes = [fields.get(NOTES_FIELD), *(f"{name}: {text}" for name, text in sorted(placement.notes.items()))]
        fields[NOTES_FIELD] = "\n".join(map(str, filter(None, notes)))
    return fields


def read_log(client: Client, project: str) -> Iterator[LogEntry]:
    for page in pages(lambda token: client.log_page(project, token)):
        yield from page.entries


def export(
    client: Client, project: str, export_format: str, file: BinaryIO, annotator: str | None = None, **names: str
) -> Sequence[str]:
    """Writes the project's result, or one annotator's work. Returns the writer's account of it.

    `names` may give the layer and the feature of a zip for INCEpTION.
    """
    if export_format == "log":
        with text_into(file) as text:
            entries = (entry for entry in read_log(client, project) if annotator in (None, entry.annotator))
            text.writelines(json.dumps(_log_record(entry), ensure_ascii=False) + "\n" for entry in entries)
        return []
    seat = Seat(project=project, annotator=annotator) if annotator else final_seat(client, project)
    settings = client.progress(seat).settings
    if settings.HasField("discourse"):
        with text_into(file) as text, needs_extra("discourse"):
            from ecr_client.discourse import export_labels

            export_labels(client, project, export_format, text, annotator)
        return []
    if annotator and settings.teamwork != TEAMWORK_INDEPENDENT:
        raise InputError("a shared project has one set of clusters; --log with --annotator gives one person's answers")
    return dump_corpus(export_corpus(client, seat), export_format, file, **names)


def _log_record(entry: LogEntry) -> dict[str, Any]:
    # protobuf's JSON writes a 64-bit number as a string.
    numbers = {name: number for name in ("sequence", "undo", "taken_back") if (number := getattr(entry, name))}
    return MessageToDict(entry, preserving_proto_field_name=True) | numbers


def agreement(client: Client, project: str) -> dict[tuple[str, str], Agreement]:
    """For each two annotators of an independent project, on the mentions that both have placed."""
    return agreement_in(client.team(project))
