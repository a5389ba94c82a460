"""No command replaces a file that ecr did not write, or that has changed since, unless its user agrees.

A hash of each output is kept in the user's state folder, under a hash of its path.
"""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click
import platformdirs

from ecr.files import private_file, write_guard

_FORCE = "ecr.force"

force_option = click.option(
    "--force",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=lambda context, _, value: context.meta.update({_FORCE: value}),
    help="Replace files that ecr did not write, or that have changed since.",
)


class OutputFile(click.Path):
    """Refuses a file that may not or cannot be written before the work starts, not after it."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, writable=True, path_type=Path)
        self._suffixes = suffixes

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(str(super().convert(str(value), param, ctx)))
        if self._suffixes and not path.name.lower().endswith(self._suffixes):
            self.fail(f"{path} must end in {' or '.join(self._suffixes)}", param, ctx)
        if not path.parent.is_dir():
            self.fail(f"there is no folder {path.parent}", param, ctx)
        if ctx and not ctx.resilient_parsing:
            ctx.with_resource(_guarding(path))
        return path


def add_force_options(command: click.Command) -> None:
    """To each command under this one that has an OutputFile."""
    for subcommand in getattr(command, "commands", {}).values():
        add_force_options(subcommand)
    has_output = any(isinstance(parameter.type, OutputFile) for parameter in command.params)
    if has_output and not any("--force" in parameter.opts for parameter in command.params):
        force_option(command)


@contextmanager
def guarded() -> Iterator[None]:
    """For a command that fills a folder: guards each file that the block writes through `ecr.files`."""
    token = write_guard.set(_guarding)
    try:
        yield
    finally:
        write_guard.reset(token)


def confirm_replacing(reason: str) -> None:
    """Returns only with --force, or if the user says yes."""
    if click.get_current_context().meta.get(_FORCE):
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise click.ClickException(f"{reason}; choose another name, or replace it with --force")
    click.confirm(f"{reason}. Replace it?", abort=True, err=True)


@contextmanager
def _guarding(path: Path) -> Iterator[None]:
    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    record = platformdirs.user_state_path("ecr") / "outputs" / name
    if (before := _stamp(path)) and path.stat().st_size:
        if not record.is_file():
            confirm_replacing(f"{path} exists, and ecr has no record of writing it")
        elif record.read_bytes() != _digest(path):
            confirm_replacing(f"{path} has changed since ecr wrote it")
    yield
    if _stamp(path) not in (None, before):
        with suppress(OSError):  # without the record, the next run asks
            private_file(record)
            record.write_bytes(_digest(path))


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.is_file() else None


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
