"""Options and helpers that several commands use."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from ecr_client.client import Client
from ecr_client.local import LocalServer

RECALL = click.FloatRange(0, 1, min_open=True)

split_option = click.option("--split", metavar="train|dev|test", help="Use only this split.")
grouping_option = click.option(
    "--group-by",
    "grouping",
    type=click.Choice(["auto", "topic", "subtopic", "none"], case_sensitive=False),
    default="auto",
    help="What to compare mentions within. auto: subtopics, if the corpus has true ones, else topics.",
)
server_option = click.option(
    "--server", metavar="ADDRESS", envvar="ECR_SERVER", show_envvar=True, help="Use this server; start none."
)
language_option = click.option(
    "--language", default="en", show_default=True, help="The text's language, as an ISO 639-1 code."
)
database_option = click.option(
    "--database", help="SQLite file or postgresql:// URL.  [default: ECR_DATABASE, or your own]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


class OutputFile(click.Path):
    """Refuses a file that cannot be written before the work starts, not after it."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, writable=True, path_type=Path)
        self._suffixes = suffixes

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(str(super().convert(str(value), param, ctx)))
        if self._suffixes and path.suffix.lower() not in self._suffixes:
            self.fail(f"{path} must end in {' or '.join(self._suffixes)}", param, ctx)
        if not path.parent.is_dir():
            self.fail(f"there is no folder {path.parent}", param, ctx)
        return path


def print_json(value: object) -> None:
    click.echo(json.dumps(value, allow_nan=False))


@contextmanager
def server_address(server: str | None, database: str | None = None) -> Iterator[Callable[[], str]]:
    """Gives a function that waits for the address, so that a child server starts while the corpus is read."""
    if server and database:
        raise click.UsageError("a --server has its own database; give only one of the two")
    if server:
        yield lambda: server
    else:
        with LocalServer(*(["--database", database] if database else [])) as child:
            yield lambda: child.address


@contextmanager
def connected(server: str | None, database: str | None = None) -> Iterator[Client]:
    with server_address(server, database) as address, Client(address()) as client:
        yield client


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[str, int], None]]:
    """Gives a function that takes the current activity and the number of steps just done."""
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("starting", total=total)
        yield lambda activity, steps: progress.update(task, description=activity, advance=steps)
