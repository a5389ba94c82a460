"""The `ecr-server` command."""

import asyncio
import dataclasses
import functools
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from ecr.extras import MissingExtraError, needs_extra
from ecr_server.errors import RequestError
from ecr_server.settings import Settings

Command = Callable[..., None]


class _Group(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            with needs_extra("server"):
                return super().invoke(context)
        except (RequestError, MissingExtraError, OSError) as error:
            raise click.ClickException(str(error)) from None


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Gives a command the flags of these settings, or of all, and passes it `settings`."""
    fields = [field for field in dataclasses.fields(Settings) if not names or field.name in names]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            settings = Settings(**{field.name: values.pop(field.name) for field in fields})
            command(settings=settings, **values)

        for field in reversed(fields):
            kind = (get_args(field.type) or [field.type])[0]
            click.option(
                f"--{field.name.replace('_', '-')}",
                type=click.IntRange(*field.metadata["range"]) if kind is int else kind,
                default=field.default,
                envvar=f"ECR_{field.name.upper()}",
                help=field.metadata["help"],
                show_default=True,
                show_envvar=True,
            )(run)
        return run

    return decorate


@click.group(cls=_Group)
@click.version_option(package_name="ecr")
def main() -> None:
    """Serves and trains the rankers of ecr."""
    logging.basicConfig(format="ecr-server: %(message)s", level=logging.WARNING)


@main.command()
@click.option("--child", is_flag=True, hidden=True, help="Stop when standard input closes.")
@with_settings()
def serve(settings: Settings, child: bool) -> None:
    """Serve gRPC. Prints the address when it is ready."""
    from ecr_server.serve import serve

    asyncio.run(serve(settings, lambda at: click.echo(f"listening on {at}"), sys.stdin.fileno() if child else None))


@main.command()
@click.argument("corpora", nargs=-1, required=True, type=Path)
@click.option("--out", required=True, type=Path, help="The table to write.")
@with_settings("bert_encoder", "bert_layer", "model_dir")
def idf(settings: Settings, corpora: tuple[Path, ...], out: Path) -> None:
    """Make an IDF table for `bert` from the sentences of CORPORA, less their test splits."""
    with needs_extra("eval,server"):
        from ecr_server.training.idf import build_idf_table

    click.echo(f"counted {build_idf_table(corpora, out, settings):,} sentences into {out}")
