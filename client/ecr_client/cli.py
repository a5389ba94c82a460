"""The `ecr-client` command. Its subcommands import the evaluators only when they run."""

from typing import Any

import click

from ecr.documents import InputError
from ecr.extras import MissingExtraError, needs_extra
from ecr_client.commands.annotate import annotate
from ecr_client.commands.corpus import corpus
from ecr_client.commands.discourse import discourse
from ecr_client.commands.estimate import estimate
from ecr_client.commands.hosting import inception, page
from ecr_client.commands.project import project
from ecr_client.commands.simulate import simulate
from ecr_client.errors import EcrError


class _Group(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            with needs_extra("eval"):
                return super().invoke(context)
        except BrokenPipeError:
            raise  # click ends quietly
        except (EcrError, InputError, MissingExtraError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Group, commands=[annotate, corpus, discourse, estimate, inception, page, project, simulate])
@click.version_option(package_name="ecr")
def main() -> None:
    """Links event mentions across documents with few questions: simulate it, estimate it, and do it."""
