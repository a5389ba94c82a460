"""From a corpus file to a project, for `annotate` and `project add`."""

from typing import TYPE_CHECKING

import click

from ecr.v1.annotation_pb2 import Seat
from ecr.v1.project_pb2 import TEAMWORK_INDEPENDENT, ProjectSettings
from ecr.v1.ranking_pb2 import Pruning, RankerSettings
from ecr_client.client import Client
from ecr_client.commands import shared
from ecr_client.commands.connection import Command
from ecr_client.commands.corpus_options import reading_options
from ecr_client.errors import NotFoundError

if TYPE_CHECKING:
    from ecr_eval.corpus import Corpus


def loading_options(command: Command) -> Command:
    for option in (
        click.option("--language", help="The text's language, as an ISO 639-1 code.  [default: en]"),
        click.option("--k", type=click.FloatRange(0, 1e9), help="Ask about the best K clusters instead."),
        click.option("--recall", type=shared.RECALL, help="The share of links to find.  [default: 0.97]"),
        click.option("--ranker", metavar="NAME", help="The ranker.  [default: learned]"),
        click.option("--independent", is_flag=True, help="Each annotator does all, and an adjudicator settles it."),
        click.option("--keep-clusters", is_flag=True, help="Start from the clusters that the file has."),
        reading_options,
    ):
        command = option(command)
    return command


def settings_of(
    independent: bool, ranker: str | None, recall: float | None, k: float | None, language: str | None
) -> ProjectSettings:
    settings = ProjectSettings()
    if ranker or language:
        settings.ranker.MergeFrom(RankerSettings(name=(ranker or "").lower(), language=(language or "").lower()))
    if recall or k is not None:
        settings.pruning.MergeFrom(Pruning(recall=recall, top_k=k))
    if independent:
        settings.teamwork = TEAMWORK_INDEPENDENT
    return settings


def make_or_resume(client: Client, seat: Seat, wanted: ProjectSettings, may_make: bool) -> None:
    try:
        settings = client.progress(seat).settings
    except NotFoundError:
        if not may_make:
            raise
        client.create_project(seat.project, wanted)
        return
    changed = ProjectSettings.FromString(settings.SerializeToString())
    if wanted.discourse.taxonomy:
        changed.discourse.Clear()  # a merge would append
    changed.MergeFrom(wanted)
    if changed != settings:
        raise click.ClickException(f"the project {seat.project!r} has other settings; drop them, or name a new one")


def add_documents(client: Client, project: str, corpus: "Corpus", keep_clusters: bool) -> None:
    from ecr_client.projects import add_corpus

    click.echo(f"{add_corpus(client, project, corpus, keep_clusters):,} new documents")
    if not keep_clusters and any(entry.clusters for entry in corpus):
        click.echo("The file's own clusters are not used; --keep-clusters starts a new project from them.")
