"""Between corpora and projects: loading, exporting and agreement. Needs the extra `eval`."""

import json
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import TextIO

from google.protobuf.json_format import MessageToDict

from ecr.documents import InputError
from ecr.extras import needs_extra
from ecr.v1.annotation_pb2 import Seat
from ecr.v1.project_pb2 import TEAMWORK_INDEPENDENT, LogEntry, ProjectDocument
from ecr_client.client import Client
from ecr_client.discourse import study_of
from ecr_client.paging import pages
from ecr_eval.agreement import Agreement, agreement_of
from ecr_eval.corpus import WRITERS, Corpus, Entry
from ecr_eval.discourse import analyze
from ecr_eval.discourse.reading import dump_study
from ecr_eval.discourse.report import report_html

_BYTES_PER_CALL = 4 << 20


def project_names(client: Client) -> list[str]:
    return [name for page in pages(client.list_projects) for name in page.projects]


def add_corpus(client: Client, project: str, corpus: Corpus) -> int:
    """Adds the documents that the project lacks, without their labels, and returns their number."""
    added, size, waiting = 0, 0, []
    for entry in corpus:
        waiting.append(ProjectDocument(document=entry.document, topic=entry.topic, split=entry.split))
        if (size := size + entry.document.ByteSize()) > _BYTES_PER_CALL or entry is corpus.entries[-1]:
            added += client.add_documents(project, waiting)
            size, waiting = 0, []
    return added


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


def export(client: Client, seat: Seat, export_format: str, file: TextIO) -> None:
    writers: dict[str, Callable[[], object]] = {"log": lambda: _dump_log(client, seat.project, file)}
    if client.progress(seat).settings.HasField("discourse"):
        writers["csv"] = lambda: dump_study(study_of(client, seat.project), file)
        writers["html"] = lambda: file.write(report_html(analyze(study_of(client, seat.project))))
    else:
        writers |= dict.fromkeys(WRITERS, lambda: WRITERS[export_format](export_corpus(client, seat), file))
    if export_format not in writers:
        raise InputError(f"this project cannot be exported as {export_format}; choose from {', '.join(writers)}")
    with needs_extra("discourse"):
        writers[export_format]()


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
    topic_of = {m.id: entry.topic for entry in export_corpus(client, seat) for m in entry.document.mentions}
    clusters = {
        name: dict(client.export_page(Seat(project=project, annotator=name)).clusters)
        for name in sorted(overview.annotators)
    }
    return {(a, b): agreement_of(clusters[a], clusters[b], topic_of) for a, b in combinations(clusters, 2)}
