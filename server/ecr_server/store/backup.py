"""Backups. One is itself an SQLite database, so it moves projects between the two kinds, and migrations open it."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ecr_server.errors import AlreadyExistsError, InvalidRequestError
from ecr_server.store.database import Database
from ecr_server.store.log import Logs


def backup(database: str, file: Path, names: Sequence[str] = ()) -> list[str]:
    """Safe while servers run: a log only grows, so what is read of it is a state that the project had."""
    if file.exists():
        raise AlreadyExistsError(f"{file} exists; choose a new name")
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".ecr-") as scratch:
        copied = _copy(database, Path(scratch, "backup"), names)
        Path(scratch, "backup").rename(file)
    return copied


def restore(file: Path, database: str, names: Sequence[str] = ()) -> list[str]:
    """Adds the backup's projects. It replaces none."""
    with tempfile.TemporaryDirectory(prefix="ecr-") as scratch:
        return _copy(shutil.copyfile(file, Path(scratch, "backup")), database, names)  # migrations may change the copy


def _copy(source: str | Path, destination: str | Path, names: Sequence[str]) -> list[str]:
    with closing(Database(source)) as source_database, closing(Database(destination)) as destination_database:
        old, new = Logs(source_database), Logs(destination_database)
        keys = {name: old.key_of(name) for name in names or old.names()}
        if not keys:
            raise InvalidRequestError("there are no projects to copy")
        if taken := sorted(set(keys) & set(new.names())):
            raise AlreadyExistsError(f"the database already has {', '.join(taken)}; choose others with --project")
        for name, key in keys.items():
            new.create(name, old.read(key))
    return list(keys)
