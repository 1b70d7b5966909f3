"""Every use of oTree's private API, and every repair to oTree 6.0.15. tests/live/test_otree.py checks each.

(`boot.py` also calls `otree.main.setup`, which must run before this module can be imported.)
"""

import asyncio
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from otree import common, database, export, middleware, session, settings, tasks
from otree.api import Currency, Page
from otree.channels import consumers
from otree.cli import prodserver1of2
from otree.currency import RealWorldCurrency
from otree.templating import ibis_loader, render
from otree.views import admin, participant, rest
from otree.views import export as export_views
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from exchangelab.live.play.design import APPS
from exchangelab.live.study import Study, rehearsing
from games.errors import InputError
from games.tables import guard

__all__ = ["render", "settings"]


@dataclass
class Hooks:
    front: Callable[[ASGIApp], ASGIApp]  # Goes round all of oTree, outside its global lock
    last_page: Callable[[Any], Response | None]  # Given a participant who has passed every app
    full_page: Callable[[], Response]
    settle_payments: Callable[[Any], None]  # Given a session whose pay is about to be shown, or was edited
    delete_sessions: Callable[[list[str]], None]
    listening: Callable[[str, int], None]


def install(hooks: Hooks) -> None:
    _require_login()
    _keep_writes()
    _discard_refused_sessions()
    _keep_the_event_loop_free()
    _protect_real_data()
    _add_hooks(hooks)
    packages = ["exchangelab.live.web", *APPS.values()]
    ibis_loader.dirs = (*ibis_loader.dirs, *(Path(str(files(package)), "templates") for package in packages))
    database.sqlite_disk_conn.execute("PRAGMA secure_delete=ON")  # A withdrawn label must not stay in a free page.
    export_views.ExportIndex.get_template_name = lambda self: "lab/export.html"
    write_csv = export._export_csv
    export._export_csv = lambda file, rows: write_csv(
        file, ([guard(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    )


def _require_login() -> None:
    if not rehearsing() and (settings.AUTH_LEVEL != "STUDY" or not settings.ADMIN_PASSWORD or settings.DEBUG):
        sys.exit('Real data needs AUTH_LEVEL = "STUDY", an ADMIN_PASSWORD and DEBUG = False in settings.py.')


def _keep_writes() -> None:
    """These views share oTree's one connection from threads. Without its lock, they roll back others' writes."""
    middleware.PATHS_WITHOUT_LOCK = set()
    consumers.BaseCreateSession.lock = middleware.lock2


def _discard_refused_sessions() -> None:
    """oTree deletes a session that fails while it is made, but then rolls that back and lists it."""

    @_around(session, "run_creating_session_functions")
    def run(original: Callable[[], Any], half_made: Any, _: Any) -> None:
        try:
            original()
        except Exception:
            database.db.rollback()
            type(half_made).objects_filter(id=half_made.id).delete(synchronize_session=False)
            database.db.commit()
            raise


def _keep_the_event_loop_free() -> None:
    """Play runs on the event loop, where oTree would also ask PyPI, build exports, and make and delete sessions."""
    admin.get_json_from_pypi = lambda: {"releases": []}
    export_views.LoginProtectedExport.get = lambda self, request: run_in_threadpool(self.process_export, request)
    for consumer in (consumers.WSExportData, consumers.WSDeleteSessions):
        consumer.post_receive_json = _in_thread(consumer.post_receive_json)

    @_around(rest.RESTSessions, "inner_dispatch")
    def create(original: Callable[[], Any], *_: Any) -> ASGIApp:
        async def respond(scope: Scope, receive: Receive, send: Send) -> None:
            try:
                response = await run_in_threadpool(original)
            except InputError as error:  # oTree would answer a refused setting with a bare 500.
                database.db.rollback()
                response = PlainTextResponse(str(error), 400)
            await response(scope, receive, send)

        return respond


def _in_thread(handle: Callable[..., Any]) -> Callable[..., Any]:
    """For a socket's handler that uses nothing of its consumer but `send_json`."""

    async def handle_in_thread(consumer: Any, content: Any) -> None:
        replies = []

        async def keep(reply: Any) -> None:
            replies.append(reply)

        try:
            await run_in_threadpool(asyncio.run, handle(SimpleNamespace(send_json=keep), content))
        finally:
            for reply in replies:
                await consumer.send_json(reply)

    return handle_in_thread


def _protect_real_data() -> None:
    """Beside a real database, `devserver` and `otree test` would say to delete it, or else write over it."""
    if rehearsing() and has_real_database():
        database.load_in_memory_db = lambda: None
        database._dumped = True


def has_real_database() -> bool:
    """`devserver` stamps its own copy with oTree's version."""
    disk = database.sqlite_disk_conn
    unstamped = not disk.execute("PRAGMA user_version").fetchone()[0] and bool(database.get_schema(disk))
    return unstamped or Study().database_file.exists()


def _add_hooks(hooks: Hooks) -> None:
    transaction = middleware.CommitTransactionMiddleware
    middleware.CommitTransactionMiddleware = lambda app: hooks.front(transaction(app))
    participant.no_participants_left_http_response = hooks.full_page

    @_around(participant.OutOfRangeNotification, "get")
    def last_page(original: Callable[[], Any], view: Any, request: Any) -> Any:
        visitor = database.db.get_or_404(participant.Participant, code=request.path_params["code"])
        if visitor._index_in_pages <= visitor._max_page_index:
            return participant.RedirectResponse(visitor._url_i_should_be_on(), status_code=302)
        return hooks.last_page(visitor) or original()

    @_around(admin.SessionPayments, "get")
    async def payments(original: Callable[[], Any], view: Any, *_: Any, **__: Any) -> Any:
        await run_in_threadpool(hooks.settle_payments, view.session)
        return await run_in_threadpool(original)

    @_around(admin.SessionEditProperties, "form_valid")
    async def edited(original: Callable[[], Any], view: Any, _: Any) -> Any:
        response = original()
        await run_in_threadpool(hooks.settle_payments, view.session)
        return response

    @_around(consumers.WSDeleteSessions, "post_receive_json")
    async def deleted(original: Callable[[], Any], _: Any, codes: list[str]) -> None:
        await run_in_threadpool(hooks.delete_sessions, codes)
        await original()

    read_address = prodserver1of2.get_addr_port

    def loopback_unless_asked(text: str | None, is_devserver: bool = False) -> tuple[str, int]:
        host, port = read_address(text, is_devserver=True)
        hooks.listening(host, int(port))
        return host, port

    prodserver1of2.get_addr_port = loopback_unless_asked


def _around(owner: object, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replace a method. The new one is given the old call, ready to make, before its own arguments."""

    def replace(new: Callable[..., Any]) -> None:
        old = getattr(owner, name)
        setattr(owner, name, wraps(old)(lambda *args, **kw: new(lambda: old(*args, **kw), *args, **kw)))

    return replace


class FormPage(Page):
    """A page that reads its own form. Nothing gets past `accept`: no bare POST, nor the admin's Advance button."""

    def accept(self, form: Mapping[str, Any]) -> bool:
        return True

    def skips_the_rest(self) -> bool:
        return False

    def post(self) -> Response:
        if self._is_displayed() and not self.accept(self._form_data):
            # Not the page itself, or the Back button would later offer to send the form again.
            return self._redirect_to_page_the_user_should_be_on()
        self._form_data: FormData = FormData()
        return super().post()

    def _increment_index_in_pages(self) -> None:
        if not self.skips_the_rest():
            super()._increment_index_in_pages()
        if self.skips_the_rest():  # Looking at the next page may be what turns someone away.
            self.participant._index_in_pages = self.participant._max_page_index + 1


def with_admin_cookie(app: ASGIApp) -> ASGIApp:
    return SessionMiddleware(app, secret_key=common._SECRET)


def is_admin(connection: HTTPConnection) -> bool:
    return not settings.AUTH_LEVEL or connection.session.get(common.AUTH_COOKIE_NAME) == common.AUTH_COOKIE_VALUE


async def in_transaction(job: Callable[[], Any]) -> Any:
    """Run a job on oTree's tables: under its lock, and off the event loop."""

    def run() -> Any:
        with database.session_scope():
            return job()

    async with middleware.lock2:
        return await run_in_threadpool(run)


def session_configs() -> Mapping[str, Mapping[str, Any]]:
    return session.SESSION_CONFIGS_DICT


def create_session(config: Mapping[str, Any], people: int, page: int, demo: bool) -> Any:
    """A session from settings that are not in SESSION_CONFIGS, with everyone already on page number `page`."""
    name = "_unlisted"
    session.SESSION_CONFIGS_DICT[name] = session.SessionConfig(config, num_demo_participants=people)
    try:
        created = session.create_session(name, num_participants=people, is_demo=demo)
    finally:
        del session.SESSION_CONFIGS_DICT[name]
    for visitor in created.get_participants():
        visitor.initialize(None)
        visitor._index_in_pages = page
    return created


def page_url(visitor: Any) -> str:
    return visitor._url_i_should_be_on()


def erase_participant(code: str, number: int) -> None:
    """Blank the label and fields that oTree holds, and the answers given in a researcher's own apps."""
    visitor = participant.Participant.objects_get(_session_code=code, id_in_session=number)
    visitor.label = visitor.mturk_worker_id = visitor.mturk_assignment_id = None
    visitor.vars.clear()
    for player in visitor.get_players():
        for column in player.__table__.columns:
            if isinstance(column, database.OTreeColumn):
                setattr(player, column.name, None)


def money_text(amount: Any) -> str:
    return str(RealWorldCurrency(amount))


def set_game_bonus(player: Any, bonus: Any) -> None:
    """Make oTree's own Payments page show `bonus`, a sum of money. Unlike `player.payoff`, this does not commit."""
    rate = player.session.config["real_world_currency_per_point"] if settings.USE_POINTS else 1
    points = Currency(float(bonus) / rate if rate else 0)
    player.participant.payoff += points - player._payoff
    player._payoff = points


def own_apps_money(player: Any) -> float:
    return float((player.participant.payoff - player.payoff).to_real_world_currency(player.session))


def players_of(otree_session: Any, app: str) -> list[Any]:
    return list(common.get_models_module(app).Player.objects_filter(session=otree_session))


def run_timeout_worker(address: str) -> None:
    with database.session_scope():
        worker = tasks.Worker(0)
    worker.base_url = address
    worker.listen()
