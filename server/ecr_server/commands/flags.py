"""Settings as flags and ECR_* variables."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, get_args

import click

from ecr_server.settings import Settings

Command = Callable[..., None]


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Gives a command the flags of these settings, or of all, and passes it `settings`."""
    fields = [field for field in dataclasses.fields(Settings) if not names or field.name in names]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            settings = Settings(**{field.name: values.pop(field.name) for field in fields})
            command(settings=settings, **values)

        for field in reversed(fields):
            kind: Any = (get_args(field.type) or [field.type])[0]
            if "range" in field.metadata:
                kind = click.IntRange(*field.metadata["range"])
            elif "choices" in field.metadata:
                kind = click.Choice(field.metadata["choices"], case_sensitive=False)
            click.option(
                f"--{field.name.replace('_', '-')}",
                type=kind,
                is_flag=kind is bool,
                default=field.default,
                envvar=f"ECR_{field.name.upper()}",
                help=field.metadata["help"],
                show_default=True,
                show_envvar=True,
            )(run)
        return run

    return decorate
