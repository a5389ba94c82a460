"""The `ecr-server` command."""

import asyncio
import logging
import sys
from typing import Any

import click

from ecr.documents import InputError
from ecr.extras import MissingExtraError, needs_extra
from ecr_server.commands.backups import backup, restore
from ecr_server.commands.cdlm import cdlm
from ecr_server.commands.flags import with_settings
from ecr_server.commands.training import idf, train
from ecr_server.errors import RequestError
from ecr_server.settings import Settings


class _Group(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            with needs_extra("server"):
                return super().invoke(context)
        except (RequestError, InputError, MissingExtraError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Group, commands=[backup, cdlm, idf, restore, train])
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
