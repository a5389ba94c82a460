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

from ecr.documents import InputError
from ecr.extras import MissingExtraError, needs_extra
from ecr_server.errors import RequestError
from ecr_server.settings import Settings
from ecr_server.training.recipe import Recipe, Tuning

Command = Callable[..., None]


class _Group(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            with needs_extra("server"):
                return super().invoke(context)
        except (RequestError, InputError, MissingExtraError, OSError) as error:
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


@main.command()
@click.argument("corpora", nargs=-1, required=True, type=Path)
@click.option("--out", required=True, type=Path, help="A new folder for the model and its card.")
@click.option("--split", "splits", multiple=True, help="Train on this split only.  [default: all but test]")
@click.option("--encoder", default=Tuning.encoder, show_default=True, help="Hub name or folder of the encoder to tune.")
@click.option("--frozen-encoder", default=Recipe.frozen_encoder, show_default=True, help="The encoder used as it is.")
@click.option("--language", default="en", show_default=True, help="The text's language, as an ISO 639-1 code.")
@click.option("--passes", type=click.FloatRange(0), default=Tuning.passes, show_default=True, help="Passes of tuning.")
@click.option("--without", metavar="PATTERN", help="Leave out the features whose names match.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)
@click.option("--work-dir", type=Path, help="Keep the tuned adapters here, so that a repeated run reuses them.")
@with_settings("model_dir", "threads")
def train(
    settings: Settings,
    corpora: tuple[Path, ...],
    out: Path,
    work_dir: Path | None,
    encoder: str,
    passes: float,
    seed: int,
    **choices: Any,
) -> None:
    """Train and calibrate the ranker `learned` on labelled CORPORA, less their test splits."""
    with needs_extra("all"):
        from ecr_server.training.learned import train

    recipe = Recipe(Tuning(encoder, passes=passes, seed=seed), **choices)
    train(corpora, out, recipe, settings, work_dir, functools.partial(click.echo, err=True))
    click.echo(f"wrote {out}; serve it with ECR_LEARNED_MODEL={out}")


_project_option = click.option("--project", "names", multiple=True, help="Only this project.  [default: all]")


@main.command()
@click.argument("file", type=Path)
@_project_option
@with_settings("database")
def backup(settings: Settings, file: Path, names: tuple[str, ...]) -> None:
    """Copy the projects into a new FILE. Servers may keep running."""
    from ecr_server.store.backup import backup

    click.echo(f"saved to {file}: {', '.join(backup(settings.database, file, names))}")


@main.command()
@click.argument("file", type=Path)
@_project_option
@with_settings("database")
def restore(settings: Settings, file: Path, names: tuple[str, ...]) -> None:
    """Add the projects of a backup FILE to the database. None is replaced."""
    from ecr_server.store.backup import restore

    click.echo(f"restored: {', '.join(restore(file, settings.database, names))}")
