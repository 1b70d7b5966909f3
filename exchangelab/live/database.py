"""The lab's database: its connections, and the one process that owns it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from filelock import FileLock, Timeout
from sqlalchemy.pool import QueuePool, StaticPool

from games.errors import InputError

IN_MEMORY = "sqlite://"
# How long a server waits for a database that says nothing. Play stands still meanwhile.
STALL_SECONDS = 4.0
_LONG_JOB_SECONDS = 120.0
answer_seconds: ContextVar[float] = ContextVar("answer_seconds", default=STALL_SECONDS)


class UnavailableError(Exception):
    """The database cannot be used now."""


# Failures of the database itself, as against a fault in what was asked of it.
OUTAGES = (UnavailableError, sql.exc.OperationalError, sql.exc.InterfaceError, sql.exc.InternalError)


def reason(error: BaseException) -> str:
    """The database's own words, without the statement, whose values may be personal."""
    words = str(getattr(error, "orig", None) or error).strip()
    return words.partition("\n")[0] or type(error).__name__


@contextmanager
def long_job() -> Iterator[None]:
    """For an export or a deletion, in which the database may rightly take long to answer."""
    before = answer_seconds.set(_LONG_JOB_SECONDS)
    try:
        yield
    finally:
        answer_seconds.reset(before)


class Database:
    engine: Any
    schema: str | None = None
    outage = ""  # Why it is known to be out of use

    def claim(self, owner: Path) -> None:
        """Become its one writer, for the study in the folder `owner`, or refuse."""
        raise NotImplementedError

    @contextmanager
    def writing(self) -> Iterator[Any]:
        """A transaction that is on disk when the block ends."""
        with self.engine.begin() as connection:
            yield connection

    def limit_waits(self) -> None:
        """For a server, which must not hang on a connection that stalls."""

    def scrub(self) -> None:
        """Remove older copies of erased records, where that is in our hands."""

    def free_bytes(self) -> int | None:
        """Room left on its disk, if that is on this computer."""
        return None

    def close(self) -> None:
        self.engine.dispose()


def open_database(url: str, owner: Path | None = None) -> Database:
    """Any number of processes may read it. One that will write gives its study folder as `owner`."""
    database: Database
    if url == IN_MEMORY:
        database = Database()
        database.engine = sql.create_engine(url, connect_args={"check_same_thread": False}, poolclass=StaticPool)
    elif url.startswith("sqlite"):
        database = SQLite(url)
    else:
        from exchangelab.live.postgresql import PostgreSQL  # Its driver is optional.

        database = PostgreSQL(url)
    if owner:
        database.claim(owner)
    return database


class SQLite(Database):
    def __init__(self, url: str) -> None:
        self.engine = sql.create_engine(
            url, connect_args={"check_same_thread": False}, poolclass=QueuePool, max_overflow=-1
        )
        # With a write-ahead log an export never blocks play. The next two sync it to the disk at every commit.
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA secure_delete=ON"
        sql.event.listen(self.engine, "connect", lambda connection, _: connection.executescript(pragmas).close())
        self._file = Path(self.engine.url.database).resolve()  # Two study folders may link to one file.
        self._lock = FileLock(f"{self._file}.lock", timeout=0, thread_local=False)

    def claim(self, owner: Path) -> None:
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"Another server is using the database {self._file}. Stop that one first.") from None

    def scrub(self) -> None:
        """Move the log into the file, and empty it."""
        with self.engine.connect() as connection:
            # Play cannot write meanwhile, so a long export is not waited for. Stopping the server scrubs again.
            connection.execute("PRAGMA busy_timeout=100")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").close()
            connection.invalidate()

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._file.parent).free

    def close(self) -> None:
        super().close()
        self._lock.release()
