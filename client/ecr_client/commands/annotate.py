"""`ecr-client annotate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ecr.extras import needs_extra
from ecr.v1.annotation_pb2 import Seat
from ecr.v1.project_pb2 import TEAMWORK_INDEPENDENT, ProjectSettings
from ecr.v1.ranking_pb2 import Pruning, RankerSettings
from ecr_client.client import Client
from ecr_client.commands import shared
from ecr_client.commands.hosting import own_seat, page_options, serve_page
from ecr_client.errors import NotFoundError

if TYPE_CHECKING:
    from ecr_client.web.site import Site
    from ecr_eval.corpus import Corpus, Grouping


@click.command()
@click.argument("path", metavar="[CORPUS]", type=Path, required=False)
@shared.split_option
@shared.grouping_option
@click.option("--project", help="The project to make or resume.  [default: the corpus's name]")
@click.option("--independent", is_flag=True, help="Each annotator does everything, and an adjudicator settles it.")
@click.option("--ranker", metavar="NAME", help="The ranker.  [default: learned]")
@click.option("--recall", type=shared.RECALL, help="The share of links to find.  [default: 0.97]")
@click.option("--k", type=click.FloatRange(0, 1e9), help="Ask about the best K clusters instead.")
@click.option("--language", help="The text's language, as an ISO 639-1 code.  [default: en]")
@page_options
def annotate(
    path: Path | None,
    split: str | None,
    grouping: "Grouping",
    project: str | None,
    annotator: str | None,
    browser: bool,
    open_site: "shared.Opener[Site]",
    **choices: Any,
) -> None:
    """Annotate CORPUS in a browser. Run it again to resume; documents added to the file since then join the project.

    With --project and no CORPUS, it opens that project. With neither, it opens the sample.
    """
    with needs_extra("annotate"):
        from ecr_client.projects import add_corpus
        from ecr_eval.corpus import SAMPLE, read_corpus

    path = path or (None if project else SAMPLE)
    corpus = read_corpus(path, split, grouping) if path else None
    with open_site() as site:
        client, seat = site.client, own_seat(site, project or _name_for(path or SAMPLE, split), annotator)
        make_or_resume(client, seat, _settings(**choices), may_make=corpus is not None)
        if corpus:
            if not project:
                _refuse_another_corpus(client, seat, corpus)
            click.echo(f"{add_corpus(client, seat.project, corpus):,} new documents")
        serve_page(site, seat, browser)


def _name_for(path: Path, split: str | None) -> str:
    return "-".join(filter(None, [path.resolve().stem.strip()[:80], split and split.lower()]))


def _settings(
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


def _refuse_another_corpus(client: Client, seat: Seat, corpus: "Corpus") -> None:
    """Two files of one name are not one project."""
    held = {own.document.id for own in client.export_page(seat).documents}
    if held and held.isdisjoint(entry.document.id for entry in corpus):
        raise click.ClickException(f"the project {seat.project!r} holds another corpus; name one with --project")
