"""Opens a database, brings it to today's schema, and turns its failures into the service's errors."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy
from filelock import FileLock
from sqlalchemy import URL, Connection, exc

from ecr_server.errors import ExhaustedError, NotReadyError, UnavailableError

log = logging.getLogger(__name__)

_MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = 0x656372  # "ecr"
_DISK_FULL = {"SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "53100"}


class Database:
    def __init__(self, location: str | Path) -> None:
        """`location` is an SQLite file or a postgresql:// URL."""
        url = _url_of(location)
        self._lock: AbstractContextManager[object] = nullcontext()
        if url.get_backend_name() == "sqlite":
            self._lock = _locked(Path(url.database or ""))
            self._engine = sqlalchemy.create_engine(url, connect_args={"timeout": 30}, pool_size=8, max_overflow=32)
            sqlalchemy.event.listen(self._engine, "connect", _configure_sqlite)
        else:
            arguments = {"connect_timeout": 5, "tcp_user_timeout": 15_000}
            self._engine = sqlalchemy.create_engine(url, connect_args=arguments, pool_size=8, max_overflow=8)
        # A single statement needs no transaction, and that saves two round trips to PostgreSQL.
        self._reader = self._engine.execution_options(isolation_level="AUTOCOMMIT")
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with _translated_errors(), self._reader.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction, which is on disk when the block ends."""
        with _translated_errors(), self._engine.begin() as connection:
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        # Replicas that start together take turns, and a migration is applied whole or not at all.
        with self._lock, self.writing() as connection:
            sqlite = connection.dialect.name == "sqlite"
            connection.exec_driver_sql("BEGIN" if sqlite else f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            if not _is_current(connection):
                _upgrade(connection)


def _is_current(connection: Connection) -> bool:
    """Saves importing Alembic, a sixth of the time that a command takes. A migration's name begins with its number."""
    if not sqlalchemy.inspect(connection).has_table("ecr_version"):
        return False
    latest = max(_MIGRATIONS.glob("versions/[0-9]*.py")).name.partition("_")[0]
    return bool(connection.exec_driver_sql("SELECT version_num FROM ecr_version").scalar() == latest)


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise NotReadyError(f"the database is from a later release of ecr; upgrade ecr ({error})") from None


@contextmanager
def _locked(file: Path) -> Iterator[None]:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(file.with_name(f".{file.name}.lock")):
            yield
    except OSError as error:
        raise NotReadyError(f"cannot open the database {file}: {error.strerror}") from None


def _url_of(location: str | Path) -> URL:
    if "://" not in str(location):
        return URL.create("sqlite", database=str(Path(location).expanduser().resolve()))
    try:
        url = sqlalchemy.make_url(str(location))
    except (exc.ArgumentError, ValueError):
        raise NotReadyError("the database URL cannot be read") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return _url_of(url.database)
    raise NotReadyError("the database must be an SQLite file or a postgresql:// URL")


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except exc.IntegrityError:
        raise
    except exc.TimeoutError:
        raise UnavailableError("the database is busy") from None
    except exc.DBAPIError as error:
        # The driver's own message: SQLAlchemy's would quote the statement's values, and so the documents.
        cause = str(error.orig).strip().partition("\n")[0]
        log.warning("the database failed: %s", cause)
        if (getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "sqlstate", None)) in _DISK_FULL:
            raise ExhaustedError(f"the database's disk is full, so this step was not saved: {cause}") from None
        if isinstance(error, exc.OperationalError) or error.connection_invalidated:
            raise UnavailableError(f"the database cannot be used just now: {cause}") from None
        raise NotReadyError(f"the database cannot be used: {cause}") from None
