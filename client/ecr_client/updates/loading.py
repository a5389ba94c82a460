"""Compares a corpus with a project on a server, and applies the difference."""

from collections.abc import Iterable
from copy import deepcopy
from typing import NamedTuple

from ecr.documents import InputError
from ecr.language import ENGLISH, MIXED, language_of_texts
from ecr.v1.annotation_pb2 import UpdateProjectResponse
from ecr.v1.project_pb2 import TEAMWORK_INDEPENDENT, ProjectDocument, ProjectSettings
from ecr_client.client import Client
from ecr_client.errors import InvalidRequestError, NotFoundError, StaleError
from ecr_client.snapshot import Snapshot, final_seat, snapshot_of
from ecr_client.updates.imported_clusters import ImportAs
from ecr_client.updates.matching import is_similar
from ecr_client.updates.plan import UpdatePlan, plan_for
from ecr_eval.corpus import Corpus
from ecr_eval.corpus.language import language_remark

_ATTEMPTS = 10  # colleagues may be adding documents at the same moment


class Loaded(NamedTuple):
    added: int
    remarks: list[str]


def plan_update(client: Client, project: str, corpus: Corpus, import_as: ImportAs | None = None) -> UpdatePlan:
    """What would make the project hold just this corpus. It changes nothing."""
    return plan_for(snapshot_of(client, final_seat(client, project)), corpus, True, import_as)


def apply_update(client: Client, project: str, plan: UpdatePlan) -> UpdateProjectResponse:
    """Whole or not at all. Raises StaleError if the project's documents have changed since the plan was made."""
    return client.update_project(project, plan.changes(whole=True), corpus_revision=plan.snapshot.corpus_revision)


def load_corpus(
    client: Client,
    project: str,
    corpus: Corpus,
    import_as: ImportAs | None = None,
    *,
    make_with: ProjectSettings | None = None,
    members: Iterable[str] = (),
    same_corpus_only: bool = False,
) -> Loaded:
    """Adds the documents that the project lacks, all or none. With `make_with`, a missing project is made."""
    if import_as and not any(entry.clusters or entry.annotator_clusters for entry in corpus):
        raise InputError("the corpus has no clusters to keep")
    if make_with is not None and any(entry.annotator_clusters for entry in corpus):
        (make_with := deepcopy(make_with)).teamwork = TEAMWORK_INDEPENDENT
    members = list(members)
    for attempts_left in reversed(range(_ATTEMPTS)):
        plan = plan_for(_snapshot(client, project, may_be_missing=make_with is not None), corpus, False, import_as)
        if same_corpus_only:
            _refuse_another_corpus(project, plan)
        _refuse_changed_documents(plan)
        settings = make_with and _with_language(client, project, make_with, plan)
        try:
            done = client.update_project(
                project,
                plan.changes(whole=False),
                members=members,
                make_with=settings,
                corpus_revision=plan.snapshot.corpus_revision,
            )
            break
        except StaleError:
            if not attempts_left:
                raise
    return Loaded(done.added, [*plan.remarks, *_remarks(plan), *done.warnings])


def _snapshot(client: Client, project: str, may_be_missing: bool) -> Snapshot:
    try:
        return snapshot_of(client, final_seat(client, project))
    except NotFoundError:
        if may_be_missing:
            return Snapshot()
        raise


def _with_language(client: Client, project: str, settings: ProjectSettings, plan: UpdatePlan) -> ProjectSettings:
    """Unless one is given, a new project gets the language of its texts, and an English one takes no others."""
    texts = [new.document.text for old, new in plan.pairs if not old]
    if settings.ranker.language or not texts or (language := language_of_texts(texts)) == ENGLISH:
        return settings
    try:
        held = client.progress(final_seat(client, project)).settings.ranker.language
    except NotFoundError:
        (settings := deepcopy(settings)).ranker.language = language
        plan.remarks.append(language_remark(language))
        return settings
    if held == ENGLISH:
        raise InputError(
            f"the project {project!r} is for English, but the new documents are in {language!r}. Make a project for "
            f"all of them with --language {MIXED}, or add them all the same with --language {ENGLISH}"
        )
    return settings


def _refuse_another_corpus(project: str, plan: UpdatePlan) -> None:
    """Two files of one name are not one project."""
    shared = sum(bool(old and is_similar(old.document.text, new.document.text)) for old, new in plan.pairs)
    if plan.snapshot.documents and 2 * shared <= min(len(plan.snapshot.documents), len(plan.pairs)):
        raise InputError(f"the project {project!r} holds another corpus; name one with --project")


def _refuse_changed_documents(plan: UpdatePlan) -> None:
    for old, new in plan.pairs:
        if old and (difference := _difference(old, new)):
            raise InvalidRequestError(
                f"document {old.document.id!r} is already in the project, with {difference}. "
                "`ecr-client project update` makes the project follow the file, and keeps the answers"
            )


def _difference(old: ProjectDocument, new: ProjectDocument) -> str:
    if (old.document, old.split) != (new.document, new.split):
        return "other content"
    if old.topic != new.topic:
        return f"the topic {old.topic!r}"
    return "other clusters to start from, or none" if (old.clusters, old.chains) != (new.clusters, new.chains) else ""


def _remarks(plan: UpdatePlan) -> list[str]:
    remarks = []
    if changed := sum(bool(old and old != new) for old, new in plan.pairs):
        remarks.append(f"{changed:,} known documents got the file's fields, or more annotators' clusters.")
    if plan.missing:
        remarks.append(
            f"{len(plan.missing):,} of the project's documents, such as {plan.missing[0].document.id!r}, are not in "
            "this file. They stay, and are exported; `ecr-client project update` withdraws them."
        )
    return remarks
