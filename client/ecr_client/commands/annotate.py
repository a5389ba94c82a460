"""`ecr-client annotate` and `ecr-client inception`."""

import getpass
import socket
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ecr.extras import needs_extra
from ecr.v1.annotation_pb2 import Seat
from ecr.v1.project_pb2 import TEAMWORK_INDEPENDENT, ProjectSettings
from ecr.v1.ranking_pb2 import Pruning, RankerSettings
from ecr_client.client import Client
from ecr_client.commands import shared
from ecr_client.errors import NotFoundError

if TYPE_CHECKING:
    from ecr_eval.corpus import Corpus, Grouping


def page_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        shared.database_option,
        shared.server_option,
        click.option("--browser/--no-browser", default=True, help="Open the page.  [default: yes]"),
        click.option("--port", type=click.IntRange(0, 65535), default=8750, show_default=True, help="The page's port."),
        click.option("--annotator", default=getpass.getuser, help="Your name.  [default: your login]"),
    ):
        command = option(command)
    return command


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
    annotator: str,
    port: int,
    browser: bool,
    server: str | None,
    database: str | None,
    **choices: Any,
) -> None:
    """Annotate CORPUS in a browser. Run it again to resume; documents added to the file since then join the project.

    With --project and no CORPUS, it opens that project. With neither, it opens the sample.
    """
    with needs_extra("annotate"):
        from ecr_client.projects import add_corpus
        from ecr_client.web import listen
        from ecr_eval.corpus import SAMPLE, read_corpus

    path = path or (None if project else SAMPLE)
    corpus = read_corpus(path, split, grouping) if path else None
    seat = Seat(project=project or _name_for(path or SAMPLE, split), annotator=annotator)
    with listen(port) as listener, shared.connected(server, database) as client:
        make_or_resume(client, seat, _settings(**choices), may_make=corpus is not None)
        if corpus:
            if not project:
                _refuse_another_corpus(client, seat, corpus)
            click.echo(f"{add_corpus(client, seat.project, corpus):,} new documents")
        serve_page(client, seat, listener, browser)


def serve_page(client: Client, seat: Seat, listener: socket.socket, browser: bool) -> None:
    from ecr_client.page.app import page_app
    from ecr_client.web import run

    done, url = client.progress(seat).progress, f"http://127.0.0.1:{listener.getsockname()[1]}/"
    click.echo(f"project {seat.project!r}: {done.placed:,} of {done.mentions:,} done")
    click.echo(f"Every answer is saved at once. Ctrl-C stops. The page is at {url}")
    if browser:
        webbrowser.open(url)
    run(page_app(client, seat), listener)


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


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8751, show_default=True, help="The port to listen on.")
@click.option("--ranker", metavar="NAME", default="", help="The ranker.  [default: learned]")
@click.option("--suggestions", type=click.IntRange(1, 20), default=3, show_default=True, help="For each mention.")
@shared.language_option
@shared.server_option
def inception(port: int, ranker: str, suggestions: int, language: str, server: str | None) -> None:
    """Serve cluster suggestions to INCEpTION, as an external recommender."""
    with needs_extra("annotate"):
        from ecr_client.adapters.inception import inception_app
        from ecr_client.web import listen, run

    settings = RankerSettings(name=ranker, language=language)
    with listen(port) as listener, shared.connected(server) as client:
        client.prepare([], ranker=settings)  # INCEpTION waits only 30 s, so the model loads now
        click.echo(f"INCEpTION's remote URL is http://127.0.0.1:{listener.getsockname()[1]}/")
        run(inception_app(client, settings, suggestions), listener)
