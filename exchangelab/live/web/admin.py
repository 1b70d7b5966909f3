"""The experimenter's routes, all behind oTree's login: the monitor, its controls and the downloads."""

import codecs
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from exchangelab.live.database import OUTAGES, long_job, reason
from exchangelab.live.monitor import overview
from exchangelab.live.web import otree_internals as otree
from exchangelab.live.web.admin_commands import AdminCommand, carry_out
from exchangelab.live.web.payments import settle_all
from exchangelab.live.web.runtime import stored_ledger, the_lab
from games.errors import InputError, unknown

# Another site's page cannot add a header to a request, so it cannot press a button for a logged-in experimenter.
CONTROL_HEADER = "x-lab-control"
DOWNLOADS = ("trace", "participants", "payments", "replies")
_BLOCK_BYTES = 1 << 16


def _monitor(request: Request) -> Response:
    lab, code = the_lab(), request.path_params["code"]
    try:
        with lab.open(code) as session:
            seen = overview(session, lab.clock())
    except OUTAGES as error:
        lab.health.storage_failed(error, lab.clock())
        return JSONResponse({"troubles": lab.health.troubles(code)}, 503)
    return JSONResponse(seen | {"troubles": lab.health.troubles(code)})


async def _own_pages(request: Request) -> Response:
    return JSONResponse(await otree.in_transaction(partial(otree.in_own_apps, request.path_params["code"])))


async def _control(request: Request) -> Response:
    if CONTROL_HEADER not in request.headers:
        return PlainTextResponse("Use the monitor page.", 403)
    await carry_out(request.path_params["code"], AdminCommand.model_validate_json(await request.body()))
    return JSONResponse({})


async def _download(request: Request) -> Response:
    table, query = request.path_params["table"], request.query_params
    if table not in DOWNLOADS:
        raise unknown("table", table, DOWNLOADS)
    with long_job():
        if table == "payments":
            await otree.in_transaction(partial(settle_all, query.get("session")))
        return await run_in_threadpool(_export, table, query.get("session"), query.get("game"), "excel" in query)


def _export(table: str, code: str | None, game: str | None, for_excel: bool) -> Response:
    from exchangelab.live.exports import write_export

    store, folder = the_lab().store, TemporaryDirectory()
    damaged: list[str] = []
    if code:
        stored_ledger(code)  # Refuses an unknown one.
    write_export(store, table, [code] if code else store.codes(game), Path(folder.name, "table.csv"), damaged.append)
    if code and damaged:
        raise InputError(damaged[0])
    name = f"{table}_without_damaged_sessions.csv" if damaged else f"{table}.csv"
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(_read(folder, for_excel), headers=headers, media_type="text/csv")


def _read(folder: "TemporaryDirectory[str]", for_excel: bool) -> Iterator[bytes]:
    with folder, Path(folder.name, "table.csv").open("rb") as file:
        start = file.read(_BLOCK_BYTES)
        yield codecs.BOM_UTF8 + start.removeprefix(codecs.BOM_UTF8) if for_excel else start
        while block := file.read(_BLOCK_BYTES):
            yield block


_ROUTES = Router(
    [
        Route("/session/{code}", _monitor),
        Route("/session/{code}/pages", _own_pages),
        Route("/session/{code}/control", _control, methods=["POST"]),
        Route("/export/{table}.csv", _download),
        Mount("/static", StaticFiles(directory=str(Path(__file__).parent / "admin_static"))),
    ]
)


async def _logged_in_only(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] != "http":
        return await send({"type": "websocket.close"})
    app = _ROUTES if otree.is_admin(HTTPConnection(scope)) else PlainTextResponse("Log in first.", 403)
    try:
        await app(scope, receive, send)
    except OUTAGES as error:
        await PlainTextResponse(f"The database is failing: {reason(error)}", 503)(scope, receive, send)


routes = otree.with_admin_cookie(_logged_in_only)
