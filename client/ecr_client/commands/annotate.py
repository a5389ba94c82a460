"""`ecr-client annotate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ecr.v1.annotation_pb2 import Seat
from ecr_client.client import Client
from ecr_client.commands import shared
from ecr_client.commands.corpus_options import Reader
from ecr_client.commands.hosting import own_seat, page_options, serve_page
from ecr_client.commands.loading import add_documents, loading_options, make_or_resume, settings_of

if TYPE_CHECKING:
    from ecr_client.web.site import Site
    from ecr_eval.corpus import Corpus


@click.command()
@click.argument("path", metavar="[CORPUS]", type=Path, required=False)
@click.option("--project", help="The project to make or resume.  [default: the corpus's name]")
@loading_options
@page_options
def annotate(
    path: Path | None,
    read: Reader,
    keep_clusters: bool,
    project: str | None,
    annotator: str | None,
    browser: bool,
    open_site: "shared.Opener[Site]",
    **choices: Any,
) -> None:
    """Annotate CORPUS in a browser. Run it again to resume; documents added to the file since then join the project.

    With --project and no CORPUS, it opens that project. With neither, it opens the sample.
    """
    from ecr_eval.corpus import SAMPLE

    path = path or (None if project else SAMPLE)
    corpus = read(path) if path else None
    with open_site() as site:
        client, seat = (
            site.client,
            own_seat(site, project or _name_for(path or SAMPLE, read.choices["split"]), annotator),
        )
        make_or_resume(client, seat, settings_of(**choices), may_make=corpus is not None)
        if corpus:
            if not project:
                _refuse_another_corpus(client, seat, corpus)
            add_documents(client, seat.project, corpus, keep_clusters)
        serve_page(site, seat, browser)


def _name_for(path: Path, split: str | None) -> str:
    return "-".join(filter(None, [path.resolve().stem.strip()[:80], split and split.lower()]))


def _refuse_another_corpus(client: Client, seat: Seat, corpus: "Corpus") -> None:
    """Two files of one name are not one project."""
    held = {own.document.id for own in client.export_page(seat).documents}
    if held and held.isdisjoint(entry.document.id for entry in corpus):
        raise click.ClickException(f"the project {seat.project!r} holds another corpus; name one with --project")
