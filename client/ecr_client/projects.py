"""Between corpora and projects: loading, exporting and agreement. Needs the extra `eval`."""

import json
from collections.abc import Iterator
from itertools import combinations
from typing import BinaryIO, TextIO

from google.protobuf.json_format import MessageToDict

from ecr.documents import InputError
from ecr.extras import needs_extra
from ecr.v1.annotation_pb2 import Seat
from ecr.v1.project_pb2 import TEAMWORK_INDEPENDENT, LogEntry, ProjectDocument
from ecr_client.client import Client
from ecr_client.paging import pages
from ecr_eval.agreement import Agreement, agreement_of
from ecr_eval.corpus import Corpus, Entry, dump_corpus
from ecr_eval.corpus.files import text_into

_BYTES_PER_CALL = 4 << 20


def project_names(client: Client) -> list[str]:
    return [name for page in pages(client.list_projects) for name in page.projects]


def add_corpus(client: Client, project: str, corpus: Corpus, keep_clusters: bool = False) -> int:
    """Adds the documents that the project lacks, and returns their number. Their labels go along only if asked."""
    if keep_clusters and not any(entry.clusters for entry in corpus):
        raise InputError("the corpus has no clusters to keep")
    chains = keep_clusters and _only_within_documents(corpus)
    added, size, waiting = 0, 0, []
    for entry in corpus:
        own = ProjectDocument(document=entry.document, topic=entry.topic, split=entry.split)
        (own.chains if chains else own.clusters).update(entry.clusters if keep_clusters else {})
        waiting.append(own)
        if (size := size + own.ByteSize()) > _BYTES_PER_CALL or entry is corpus.entries[-1]:
            added += client.add_documents(project, waiting)
            size, waiting = 0, []
    return added


def _only_within_documents(corpus: Corpus) -> bool:
    """Then the links across documents are still to be made, so the clusters must not count as finished."""
    documents = [set(entry.clusters.values()) for entry in corpus if entry.clusters]
    return len(documents) > 1 and sum(map(len, documents)) == len(set().union(*documents))


def reading_seat(client: Client, project: str) -> Seat:
    return Seat(project=project, annotator=client.info().caller.name or "export")


def final_seat(client: Client, project: str) -> Seat:
    """The seat whose clusters are the project's result: in an independent project, the adjudicator's."""
    seat = reading_seat(client, project)
    seat.adjudicating = client.progress(seat).settings.teamwork == TEAMWORK_INDEPENDENT
    return seat


def export_corpus(client: Client, seat: Seat) -> Corpus:
    """The documents, with the seat's clusters. A mention that is not placed yet has none."""
    exported = list(pages(lambda token: client.export_page(seat, token)))
    clusters = dict(exported[0].clusters)
    return Corpus(
        tuple(
            Entry(
                own.document,
                own.topic,
                own.split,
                {m.id: clusters[m.id] for m in own.document.mentions if m.id in clusters},
            )
            for page in exported
            for own in page.documents
        )
    )


def read_log(client: Client, project: str) -> Iterator[LogEntry]:
    for page in pages(lambda token: client.log_page(project, token)):
        yield from page.entries


def export(client: Client, seat: Seat, export_format: str, file: BinaryIO, **names: str) -> None:
    """`names` may give the layer and the feature of a zip for INCEpTION."""
    if export_format != "log" and not client.progress(seat).settings.HasField("discourse"):
        dump_corpus(export_corpus(client, seat), export_format, file, **names)
        return
    with text_into(file) as text:
        if export_format == "log":
            _dump_log(client, seat.project, text)
        else:
            with needs_extra("discourse"):
                from ecr_client.discourse import export_labels

                export_labels(client, seat.project, export_format, text)


def _dump_log(client: Client, project: str, file: TextIO) -> None:
    for entry in read_log(client, project):
        record = MessageToDict(entry, preserving_proto_field_name=True) | {"sequence": entry.sequence}
        if entry.undo:
            record["undo"] = entry.undo  # protobuf's JSON writes a 64-bit number as a string
        file.write(json.dumps(record, ensure_ascii=False) + "\n")


def agreement(client: Client, project: str) -> dict[tuple[str, str], Agreement]:
    """For each two annotators of an independent project, on the mentions that both have placed."""
    seat = reading_seat(client, project)
    overview = client.progress(seat)
    if overview.settings.teamwork != TEAMWORK_INDEPENDENT:
        return {}
    seats = {name: Seat(project=project, annotator=name) for name in sorted(overview.annotators)}
    exported = {name: client.export_page(own, clusters_only=True) for name, own in seats.items()}
    clusters = {name: dict(own.clusters) for name, own in exported.items()}
    topics = {cluster: topic for own in exported.values() for cluster, topic in own.topics.items()}
    topic_of = {mention: topics[cluster] for own in clusters.values() for mention, cluster in own.items()}
    return {(a, b): agreement_of(clusters[a], clusters[b], topic_of) for a, b in combinations(clusters, 2)}
