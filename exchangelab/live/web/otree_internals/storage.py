"""oTree's own database, which it reaches through one shared connection."""

from collections.abc import Callable
from typing import Any

from otree import common2, database, middleware, patch
from otree.channels import consumers
from otree.models import Session
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from exchangelab.live import otree_tables
from exchangelab.live.database import OUTAGES
from exchangelab.live.study import Study, rehearsing
from exchangelab.live.web.otree_internals.patching import Original, around, replace


def install(outage_page: Callable[[Request, Exception], Response]) -> None:
    # These views use the connection from threads. Without the lock, they roll back others' writes.
    replace(middleware, "PATHS_WITHOUT_LOCK", set())
    replace(consumers.BaseCreateSession, "lock", middleware.lock2)
    database.sqlite_disk_conn.execute("PRAGMA secure_delete=ON")  # A withdrawn label must not stay in a free page.
    replace(common2, "BUFFER_SIZE", 0)  # Page times held in memory would be lost at a stop, and escape a withdrawal.
    if rehearsing() and has_real_database():
        # `devserver` and `otree test` would say to delete it, or else write over it.
        replace(database, "load_in_memory_db", lambda: None)
        replace(database, "_dumped", True)
    if database.engine.name != "sqlite":  # A database server, or a firewall, may have dropped an idle connection.
        replace(database.engine.pool, "_pre_ping", True)
    if not rehearsing():
        _answer_outages(outage_page)


def _answer_outages(outage_page: Callable[[Request, Exception], Response]) -> None:
    @around(patch.ExceptionMiddleware, "__init__")
    def in_a_view(original: Original, layer: Any, *_: Any, **__: Any) -> None:
        original()
        for kind in OUTAGES:
            layer.add_exception_handler(kind, outage_page)

    @around(middleware.CommitTransactionMiddleware, "dispatch")
    async def at_the_commit(original: Original, _: Any, request: Request, __: Any) -> Response:
        try:
            return await original()
        except OUTAGES as error:
            return outage_page(request, error)


def has_real_database() -> bool:
    """`devserver` stamps its own copy with oTree's version."""
    disk = database.sqlite_disk_conn
    unstamped = not disk.execute("PRAGMA user_version").fetchone()[0] and bool(database.get_schema(disk))
    return unstamped or Study().database_file.exists()


async def in_transaction(job: Callable[[], Any]) -> Any:
    """Run a job on oTree's tables: under its lock, and off the event loop."""

    def run() -> Any:
        with database.session_scope():
            return job()

    async with middleware.lock2:
        return await run_in_threadpool(run)


def erase_participant(code: str, number: int) -> None:
    otree_tables.erase_participant(_connection(), code, number)


def delete_session(code: str) -> None:
    otree_tables.erase_page_times(_connection(), code)
    Session.objects_filter(code=code).delete(synchronize_session=False)


def _connection() -> Any:
    """That of the current transaction."""
    database.db._db.flush()
    return database.db._db.connection()
