"""`ecr-client project`."""

from pathlib import Path

import click

from ecr.files import replacing
from ecr.v1.annotation_pb2 import Seat
from ecr_client.commands import shared
from ecr_client.commands.connection import Connection, project_options
from ecr_client.commands.corpus_options import corpus_out, feature_option, layer_option
from ecr_client.commands.project_changes import add, history, members, set_pruning, undo, update


@click.group(commands=[add, history, members, set_pruning, undo, update])
def project() -> None:
    """Fill, correct, inspect, export and delete annotation projects."""


@project.command("list")
@project_options
def list_projects(connection: Connection) -> None:
    """Print the projects' names."""
    from ecr_client.projects import project_names

    with connection.client() as client:
        for name in project_names(client):
            click.echo(name)


@project.command()
@click.argument("name")
@project_options
@shared.json_option
def status(name: str, connection: Connection, as_json: bool) -> None:
    """Show a project's progress, agreement and audit."""
    from ecr_client.status import status_of, status_text

    with connection.client() as client:
        state = status_of(client, name)
    if as_json:
        shared.print_json(state)
    else:
        click.echo(status_text(state))


@project.command()
@click.argument("name")
@corpus_out
@layer_option
@feature_option
@click.option("--annotator", help="Only this person's clusters, labels or log entries.")
@click.option("--log", "as_log", is_flag=True, help="Write the log of answers, as JSON Lines.")
@project_options
def export(name: str, out: Path, annotator: str | None, as_log: bool, connection: Connection, **names: str) -> None:
    """Write a project's clusters to OUT, in the format that its ending names; discourse labels as .csv."""
    from ecr_client import projects
    from ecr_client.status import counted
    from ecr_eval.corpus import format_of

    if as_log and out.suffix.lower() != ".jsonl":
        raise click.UsageError("the log is JSON Lines, so OUT must end in .jsonl")
    with connection.client() as client:
        seat = Seat(project=name, annotator=annotator) if annotator else projects.final_seat(client, name)
        annotators = client.progress(seat).annotators
        if annotator and annotator not in annotators and not as_log:
            raise click.ClickException(f"{annotator!r} has not annotated; choose from {', '.join(annotators)}")
        with replacing(out) as file:
            account = projects.export(client, name, "log" if as_log else format_of(out), file, annotator, **names)
        overview = client.progress(seat)  # with a budget, the export may have placed mentions
    if as_log:
        click.echo(f"{out}: the log{f' entries of {annotator}' if annotator else ''}")
    elif overview.settings.HasField("discourse"):
        click.echo(f"{out}: the labels of {annotator or counted(len(overview.annotators), 'annotator')}")
    else:
        done = overview.progress
        placed = f"{done.placed:,} of {done.mentions:,} mentions are placed, in {done.clusters:,} clusters"
        click.echo("\n".join([f"{out}: {account[0]}", *account[1:], placed]))
        for number, noun in ((overview.disagreements, "disagreement"), (overview.skipped, "skipped pair")):
            if number:
                click.echo(f"Not settled: {counted(number, noun)}. Those clusters are exported apart.")


@project.command()
@click.argument("name")
@click.argument("out", type=shared.OutputFile(".html"))
@project_options
def report(name: str, out: Path, connection: Connection) -> None:
    """Write a datasheet to OUT: one HTML page on how the corpus was made, to publish with it."""
    from ecr_client.datasheet import datasheet_html

    with connection.client() as client:
        page = datasheet_html(client, name)
    with replacing(out) as file:
        file.write(page.encode())
    click.echo(f"{out}: the datasheet of {name}")


@project.command()
@click.argument("name")
@click.argument("path", metavar="[FILE]", type=Path, required=False)
@project_options
def guidelines(name: str, path: Path | None, connection: Connection) -> None:
    """Print the guidelines that the page shows to annotators, or replace them with the text in FILE."""
    from ecr_client.snapshot import reading_seat
    from ecr_eval.corpus.files import read_text

    with connection.client() as client:
        if path:
            client.set_guidelines(name, read_text(path))
        else:
            click.echo(client.guidelines(reading_seat(client, name)))


@project.command()
@click.argument("name")
@click.confirmation_option(prompt="Delete the project with all its answers?")
@project_options
def delete(name: str, connection: Connection) -> None:
    """Delete a project with all its answers."""
    with connection.client() as client:
        client.log_page(name)  # names a project that does not exist
        if backups := client.delete_project(name):
            click.echo("\n  ".join(["Deleted. These backups still hold the project's text:", *backups]))
