"""oTree's own exports, and what its REST API tells of a session."""

import asyncio
import json
from types import SimpleNamespace
from typing import Any

from otree import export
from otree.channels import consumers
from otree.models import Session
from otree.views import export as views
from otree.views import rest
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse, PlainTextResponse, Response

from exchangelab.designs import games_in
from exchangelab.live.database import long_job
from exchangelab.live.web import admin_tabs
from exchangelab.live.web.otree_internals.patching import Original, around, replace, target
from exchangelab.live.web.otree_internals.sessions import stored_session
from exchangelab.live.web.payments import settle, settle_all
from games.catalogue import APPS
from games.errors import InputError, unknown
from games.tables import guard


def install() -> None:
    _repair_the_files()
    _repair_the_routes()
    replace(views.ExportIndex, "get_template_name", lambda _: "lab/admin/export.html")

    @around(views.ExportIndex, "get")
    async def off_the_event_loop(original: Original, *_: Any) -> Any:
        return await run_in_threadpool(original)

    @around(views.ExportIndex, "vars_for_template")
    def own_apps_apart(original: Original, _: Any) -> dict[str, Any]:
        variables = original()
        games = [game for game, app in APPS.items() if any(row["app_name"] == app for row in variables["app_table"])]
        for table in ("app_table", "custom_export_table"):
            variables[table] = [row for row in variables[table] if row["app_name"] not in APPS.values()]
        return variables | {"games": games if len(games) > 1 else [], "damaged": admin_tabs.damaged_sessions()}

    around(rest.RESTGetSessionInfo, "post")(_with_the_lab_s_pay)
    around(rest.RESTGetSessionInfoLegacy, "get")(_with_the_lab_s_pay)


def _repair_the_files() -> None:
    write_csv = target(export, "_export_csv")

    def write_guarded(file: Any, rows: Any) -> None:
        write_csv(file, ([guard(cell) if isinstance(cell, str) else cell for cell in row] for row in rows))

    replace(export, "_export_csv", write_guarded)

    @around(export, "_get_best_app_order")
    def without_the_games(original: Original, _: Any) -> list[str]:
        """In the wide table, their columns would put everyone in one group for one round."""
        return [app for app in original() if app not in APPS.values()]


def _repair_the_routes() -> None:
    replace(views.LoginProtectedExport, "get", lambda view, request: run_in_threadpool(view.process_export, request))

    @around(views.ExportMixin, "process_export")
    def checked_and_settled(original: Original, view: Any, request: Any) -> Response:
        query = request.query_params
        try:
            if code := query.get("session_code"):
                stored_session(code)
            if isinstance(view, views.ExportApp | views.ExportAppCustom):
                _check_app(query.get("app", ""), query.get("function_name"), isinstance(view, views.ExportAppCustom))
            with long_job():
                settle_all(code)
                return original()
        except InputError as error:
            return PlainTextResponse(str(error), 400)

    send_export = target(consumers.WSExportData, "post_receive_json")

    async def export_in_thread(consumer: Any, request: Any) -> None:
        """oTree's handler uses nothing of its consumer but `send_json`."""
        replies = []

        async def keep(reply: Any) -> None:
            replies.append(reply)

        def run() -> None:
            with long_job():
                settle_all()
                asyncio.run(send_export(SimpleNamespace(send_json=keep), request))

        try:
            await run_in_threadpool(run)
        finally:
            for reply in replies:
                await consumer.send_json(reply)

    replace(consumers.WSExportData, "post_receive_json", export_in_thread)


def _check_app(app: str, function: str | None, custom: bool) -> None:
    if app not in export.settings.OTREE_APPS:
        raise unknown("app", app, export.settings.OTREE_APPS)
    if not custom and app in APPS.values():
        raise InputError(f"oTree's table of {app} holds no rounds. Its trace is /api/export_app_custom?app={app}.")
    if custom and (function := function or "custom_export") not in export.get_custom_export_functions(app):
        raise unknown("export function", function, export.get_custom_export_functions(app))


def _with_the_lab_s_pay(original: Original, view: Any, **_: Any) -> Response:
    """oTree's sums are in today's currency, and say nothing of who is owed the fee."""
    response = original()
    stored = Session.objects_get(code=view.request.path_params["code"])
    if response.status_code != 200 or not games_in(stored.config):
        return response
    ledger, answer = settle(stored), json.loads(response.body)
    answer["REAL_WORLD_CURRENCY_CODE"] = ledger.setup.currency.code
    answer["config"]["participation_fee"] = ledger.design.participation_fee
    for participant in answer["participants"]:
        person = ledger.people.get(participant["id_in_session"])
        payment = ledger.payment(person) if person else None
        participant["payoff_in_real_world_currency"] = float(payment.bonus) if payment else 0.0
        participant["total_pay"] = float(payment.total) if payment else 0.0
    return JSONResponse(answer)
