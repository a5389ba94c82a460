"""The append-only logs. A sequence number can be taken once, and that is all the locking that replicas need."""

import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from sqlalchemy import Integer, LargeBinary, bindparam, case, delete, exc, func, insert, select, update

from ecr.v1.project_pb2 import LogEntry
from ecr.v1.ranking_pb2 import Belief
from ecr_server.errors import AlreadyExistsError, NotFoundError, RequestError
from ecr_server.store.backup_register import backups_holding
from ecr_server.store.database import Database
from ecr_server.store.records import Learned, OvertakenError, Position, RolledBackError, serialized
from ecr_server.store.schema import beliefs, entries, projects

_PAGE = 2000
_LARGE_BYTES = 1 << 20

# Built once: these run for every answer.
_KEY = select(projects.c.key).where(projects.c.name == bindparam("name"))
_HEAD = func.substr(entries.c.body, 1, bindparam("head_length", type_=Integer), type_=LargeBinary)
_ENTRIES_FROM = (
    select(entries.c.sequence, case((entries.c.sequence == bindparam("after"), _HEAD), else_=entries.c.body))
    .where(entries.c.project == bindparam("key"), entries.c.sequence >= bindparam("after"))
    .order_by(entries.c.sequence)
    .limit(_PAGE)
)
_ADD_NEXT_ENTRY = (
    insert(entries)
    .from_select(
        ["project", "sequence", "body"],
        select(entries.c.project, entries.c.sequence + 1, bindparam("next_body", type_=LargeBinary))
        .where(
            entries.c.project == bindparam("key"), entries.c.sequence == bindparam("after"), bindparam("head") == _HEAD
        )
        .with_for_update(read=True, key_share=True),
    )
    .execution_options(preserve_rowcount=True)
)
_SET_BODY = update(entries).where(entries.c.project == bindparam("key"), entries.c.sequence == bindparam("number"))
_SOME_BELIEFS = (
    beliefs.c.project == bindparam("key"),
    beliefs.c.sequence.in_(bindparam("sequences", expanding=True)),
)
_BELIEFS = select(beliefs.c.sequence, beliefs.c.body).where(
    *_SOME_BELIEFS, beliefs.c.revision.in_(bindparam("models", expanding=True))
)
_FORGET_BELIEFS = delete(beliefs).where(*_SOME_BELIEFS)
_ADD_ENTRIES, _ADD_BELIEF = insert(entries), insert(beliefs)


class Logs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def names(self, after: str = "", limit: int | None = None) -> list[str]:
        query = select(projects.c.name).where(projects.c.name > after).order_by(projects.c.name).limit(limit)
        with self._database.reading() as connection:
            return list(connection.scalars(query))

    def key_of(self, name: str) -> str:
        with self._database.reading() as connection:
            key: str | None = connection.scalar(_KEY, {"name": name})
        if key is None:
            raise NotFoundError(f"there is no project {name!r}")
        return key

    def create(self, name: str, log: Iterable[LogEntry]) -> None:
        key, waiting = uuid.uuid4().hex, iter(log)
        try:
            with self._database.writing() as connection:
                connection.execute(insert(projects), {"key": key, "name": name})
                while page := list(islice(waiting, _PAGE)):
                    connection.execute(_ADD_ENTRIES, _rows(key, page))
        except exc.IntegrityError:
            raise AlreadyExistsError(f"the project {name!r} already exists") from None

    def delete(self, name: str) -> list[str]:
        """Leaves none of the project's text in the database's files. Returns the backups that still hold it."""
        with self._database.writing() as connection:
            connection.execute(delete(projects).where(projects.c.name == name))
        holders = backups_holding(self._database, name)
        try:
            self._database.erase_deleted_rows()
        except RequestError:
            holders.append("the database's own files, which were too busy or too large to rewrite just now")
        return holders

    def read(self, key: str, after: int = 0) -> Iterator[LogEntry]:
        """The entries after a sequence number, whichever entry has it now."""
        return self.read_after(key, Position(after, b""))

    def read_after(self, key: str, known: Position) -> Iterator[LogEntry]:
        """Raises RolledBackError if the known entry is no longer in the log."""
        while True:
            with self._database.reading() as connection:
                page = connection.execute(_ENTRIES_FROM, _parameters(key, known)).all()
            if known.head and (not page or tuple(page[0]) != known):
                raise RolledBackError
            yield from (LogEntry.FromString(body) for sequence, body in page if sequence > known.sequence)
            if len(page) < _PAGE:
                return
            known = Position.of(LogEntry.FromString(page[-1][1]))

    def append(self, key: str, last: Position, new: Sequence[LogEntry], learned: Learned | None = None) -> None:
        """All or nothing, and only directly after `last`. `learned` belongs to the first entry."""
        assert [entry.sequence - last.sequence for entry in new] == list(range(1, len(new) + 1))
        body = serialized(new[0])
        # SQLite copies a value several times on its way through INSERT ... SELECT, so a large one follows by itself.
        is_large = len(body) > _LARGE_BYTES
        first = _parameters(key, last) | {"head": last.head, "next_body": b"" if is_large else body}
        try:
            with self._database.writing() as connection:
                if not connection.execute(_ADD_NEXT_ENTRY, first).rowcount:
                    raise RolledBackError
                if is_large:
                    connection.execute(_SET_BODY, {"key": key, "number": new[0].sequence, "body": body})
                if new[1:]:
                    connection.execute(_ADD_ENTRIES, _rows(key, new[1:]))
                if learned:
                    row = {"project": key, "sequence": new[0].sequence, "revision": learned.revision}
                    connection.execute(_ADD_BELIEF, row | {"body": learned.belief.SerializeToString()})
                    if learned.outdated:
                        connection.execute(_FORGET_BELIEFS, {"key": key, "sequences": learned.outdated})
        except exc.IntegrityError:
            raise OvertakenError from None

    def beliefs(self, key: str, sequences: Collection[int], revisions: Collection[str]) -> dict[int, Belief]:
        with self._database.reading() as connection:
            rows = connection.execute(_BELIEFS, {"key": key, "sequences": list(sequences), "models": list(revisions)})
            return {sequence: Belief.FromString(body) for sequence, body in rows}


def _parameters(key: str, position: Position) -> dict[str, object]:
    return {"key": key, "after": position.sequence, "head_length": len(position.head)}


def _rows(key: str, log: Sequence[LogEntry]) -> list[dict[str, object]]:
    return [{"project": key, "sequence": entry.sequence, "body": serialized(entry)} for entry in log]
