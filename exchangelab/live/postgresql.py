"""The lab's database on a PostgreSQL server, reached directly or through a pooler such as pgbouncer.

A pooler may give each transaction another connection, so nothing here rests on a connection's locks or settings.
The owner holds a lease: one row, which it renews every second and which each of its writes checks.
"""

import atexit
import logging
import secrets
import selectors
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg2
import sqlalchemy as sql
from psycopg2 import extensions

from exchangelab.live.database import OUTAGES, STALL_SECONDS, Database, UnavailableError, answer_seconds, reason
from games.errors import InputError

log = logging.getLogger("exchangelab")

RENEW_SECONDS = 1.0
LEASE_SECONDS = 20.0
# Not a likely user name: a schema named after the user is where oTree would put, and reset, its own tables.
SCHEMA = "exchangelab_games"
_OWNER = f"{SCHEMA}.owner"
# A write holds a lock on `term`, a key. So a new term waits for the writes of the old one, and later ones find it gone.
_CREATE = f"""CREATE TABLE IF NOT EXISTS {_OWNER} (
    only_row boolean PRIMARY KEY DEFAULT true, term text UNIQUE, process text, place text, renewals bigint DEFAULT 0)"""
# For one transaction: sync its commit, and have the server end it if we fall silent while it holds locks.
_SETTINGS = (
    "set_config('synchronous_commit', 'on', true), "
    f"set_config('idle_in_transaction_session_timeout', '{2 * STALL_SECONDS:.0f}s', true)"
)
# The cheapest to set up for one wait. Where `poll` exists, `select` fails on a server with many sockets.
_Selector = selectors.SelectSelector if sys.platform == "win32" else selectors.PollSelector
_TAKEN_OVER = "Another server has taken over the database, so this one stores nothing more. Stop it."


class PostgreSQL(Database):
    schema = SCHEMA

    def __init__(self, url: str) -> None:
        options = {"executemany_mode": "batch", "max_overflow": -1, "connect_args": {"connect_timeout": 5}}
        self.engine = sql.create_engine(url, pool_pre_ping=True, **options)
        # Each round waits for a write, so one exchange with the server begins it, tests the line and checks the lease.
        self._writer = sql.create_engine(url, isolation_level="AUTOCOMMIT", **options)
        self._process = secrets.token_hex(8)
        self._term: str | None = None
        self._closing = threading.Event()
        self._renewer = threading.Thread(target=self._keep_lease, daemon=True)
        with self.engine.begin() as connection:
            if SCHEMA not in sql.inspect(connection).get_schema_names():
                connection.execute(sql.schema.CreateSchema(SCHEMA))

    def claim(self, owner: Path) -> None:
        """The caller holds the folder's own lock, so an earlier owner in this same place has ended."""
        place = f"{owner} on {socket.gethostname()}"
        with self.engine.begin() as connection:
            connection.execute(_CREATE)
            connection.execute(f"INSERT INTO {_OWNER} DEFAULT VALUES ON CONFLICT DO NOTHING")
        lease = self._read_lease()
        if lease.place not in (None, place):
            log.warning("The database was last served from %s. Checking that this has stopped.", lease.place)
            deadline = time.monotonic() + LEASE_SECONDS
            while time.monotonic() < deadline and self._read_lease() == lease:
                time.sleep(RENEW_SECONDS / 4)
        term = secrets.token_hex(8)
        with self.engine.begin() as connection:
            taken = connection.execute(
                f"UPDATE {_OWNER} SET term = %(term)s, process = %(process)s, place = %(place)s, "
                "renewals = renewals + 1 WHERE renewals = %(seen)s OR place IS NULL OR place = %(place)s",
                {"term": term, "process": self._process, "place": place, "seen": lease.renewals},
            ).rowcount
        if not taken:
            raise InputError(
                f"Another server is using this database: the study {self._read_lease().place}. "
                "Stop that one, or give this study a DATABASE_URL of its own."
            )
        self._term = term
        self._renewer.start()
        atexit.register(self.close)

    @contextmanager
    def writing(self) -> Iterator[Any]:
        try:
            with self._begin() as connection:
                try:
                    yield connection
                    connection.execute("COMMIT")
                except BaseException:
                    connection.invalidate()  # Closing it undoes the transaction, even on a line that has stalled.
                    raise
        except OUTAGES as error:
            # The write may yet arrive. Nothing is read back until a new term has settled whether it did.
            self.outage = self.outage or reason(error)
            raise

    def limit_waits(self) -> None:
        """This covers every connection of the process, and so oTree's too."""
        extensions.set_wait_callback(self._wait_for_answer)

    def close(self) -> None:
        self._closing.set()
        if self._renewer.is_alive():
            self._renewer.join()
        self._writer.dispose()
        super().close()

    def _begin(self, again: bool = True) -> Any:
        lease = f" FROM {_OWNER} WHERE term = '{self._term}' FOR KEY SHARE" if self._term else ""
        connection = self._writer.connect()
        try:
            if not connection.execute(f"BEGIN; SELECT {_SETTINGS}{lease}").first():
                raise UnavailableError("this server's lease on the database has ended")
        except (UnavailableError, sql.exc.DBAPIError) as error:
            connection.invalidate()
            connection.close()
            if again and getattr(error, "connection_invalidated", False):  # It was dropped, or stalled, while idle.
                return self._begin(again=False)
            raise
        return connection

    def _read_lease(self) -> Any:
        return self.engine.execute(f"SELECT place, renewals FROM {_OWNER}").first()

    def _keep_lease(self) -> None:
        while not self._closing.wait(RENEW_SECONDS):
            try:
                if not self._renew():
                    self.outage = _TAKEN_OVER
                    log.error(_TAKEN_OVER)
                    return
            except sql.exc.SQLAlchemyError as error:
                self.outage = reason(error)
        with suppress(sql.exc.SQLAlchemyError):  # Then the lease just runs out.
            self._update_lease("term = NULL, process = NULL, place = NULL")

    def _renew(self) -> bool:
        if not self.outage:
            return self._update_lease("renewals = renewals + 1")
        term = secrets.token_hex(8)
        still_ours = self._update_lease(f"renewals = renewals + 1, term = '{term}'")
        if still_ours:
            self._term, self.outage = term, ""
        return still_ours

    def _update_lease(self, changes: str) -> bool:
        with self.engine.begin() as connection:
            connection.execute(f"SELECT {_SETTINGS}")
            return bool(connection.execute(f"UPDATE {_OWNER} SET {changes} WHERE process = %s", self._process).rowcount)

    def _wait_for_answer(self, connection: Any) -> None:
        """In an outage only the lease's thread waits. All else fails at once, so that the server goes on answering."""
        if self.outage and threading.current_thread() is not self._renewer:
            raise psycopg2.OperationalError(self.outage)
        while (state := connection.poll()) != extensions.POLL_OK:
            event = selectors.EVENT_READ if state == extensions.POLL_READ else selectors.EVENT_WRITE
            with _Selector() as selector:
                selector.register(connection.fileno(), event)
                if not selector.select(answer_seconds.get()):
                    raise psycopg2.OperationalError(
                        f"the database gave no answer for {answer_seconds.get():.0f} seconds"
                    )
