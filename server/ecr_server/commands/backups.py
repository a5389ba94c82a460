"""`ecr-server backup` and `ecr-server restore`."""

from pathlib import Path

import click

from ecr_server.commands.flags import with_settings
from ecr_server.settings import Settings

_project_option = click.option("--project", "names", multiple=True, help="Only this project.  [default: all]")


@click.command()
@click.argument("file", type=Path)
@_project_option
@with_settings("database")
def backup(settings: Settings, file: Path, names: tuple[str, ...]) -> None:
    """Copy the projects into a new FILE. Servers may keep running."""
    from ecr_server.store.backup import backup

    click.echo(f"saved to {file}: {', '.join(backup(settings.database, file, names))}")


@click.command()
@click.argument("file", type=Path)
@_project_option
@with_settings("database")
def restore(settings: Settings, file: Path, names: tuple[str, ...]) -> None:
    """Add the projects of a backup FILE to the database. None is replaced."""
    from ecr_server.store.backup import restore

    click.echo(f"restored: {', '.join(restore(file, settings.database, names))}")
