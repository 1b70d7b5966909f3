"""The outermost layer of the server: the lab's own routes, and checks on what goes on to oTree."""

import asyncio
import errno
import gc
import sys
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

from pydantic import ValidationError
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route, Router, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from exchangelab.live.recruiting import LABEL_KEY, Arrival, is_safe_label
from exchangelab.live.web import admin, entrance, ordering, presence
from exchangelab.live.web.otree_internals import creation
from exchangelab.live.web.runtime import the_lab, the_register, under_devserver
from exchangelab.live.web.sockets import PlaySocket, keep_time
from games.errors import InputError

MAX_BODY_BYTES = 2_000_000
_PARTICIPANTS_LINKS = ("/p/", "/InitializeParticipant/", "/OutOfRangeNotification/", "/join/", "/room/")


class LabMiddleware:
    def __init__(self, otree_app: ASGIApp) -> None:
        self._otree = otree_app
        self._own = Router(
            [
                WebSocketRoute("/lab/socket/{code}/{token}", PlaySocket().serve),
                Mount("/lab/static", StaticFiles(directory=str(Path(__file__).parent / "static"))),
                Mount("/lab/admin", admin.routes),
                Route("/lab/try/{key}/{game}", ordering.try_game),
                Route("/lab/here/{code}/{number:int}/{key}", presence.still_here, methods=["POST"]),
                Route("/lab/pilot/{code}", ordering.pilot_trace),
                Route("/lab/pilot", ordering.open_pilot, methods=["POST"]),
            ]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] == "lifespan":
                await self._run_lab(scope, receive, send)
            else:
                await self._route(scope, receive, send)
        except OSError as error:
            # The socket library raises this when a browser hangs up first, which is no fault.
            if scope["type"] != "websocket" or error.errno != errno.ENOTCONN:
                raise

    async def _run_lab(self, scope: Scope, receive: Receive, send: Send) -> None:
        the_register()
        gc.freeze()  # Or each full collection would walk every loaded library, and delay a round by 100 ms.
        # Each collection walks every socket's pending calls. This makes young ones rare, and full ones hardly rarer.
        gc.set_threshold(10_000, 2, 2)
        # While a thread works, the event loop waits this long after each read or write. Python's default is 5 ms.
        sys.setswitchinterval(0.0005)
        clock = asyncio.create_task(keep_time(the_lab()))

        async def next_event() -> Message:
            event = await receive()
            if event["type"] == "lifespan.shutdown":
                clock.cancel()
                the_lab().close()
                the_lab().store.scrub()  # Or the latest rounds would be only in the log beside lab.sqlite3.
            return event

        await self._otree(scope, next_event, send)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].startswith("/lab/"):
            try:
                return await self._own(scope, receive, send)
            except HTTPException as error:
                return await PlainTextResponse(error.detail, error.status_code)(scope, receive, send)
            except (InputError, ValidationError) as error:
                return await PlainTextResponse(str(error), 400)(scope, receive, send)
        if not _read_label(scope) or (scope["path"] == "/SaveDB" and not under_devserver()):
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close"})
            return await _refuse_link(400, scope, receive, send)
        if scope["type"] == "websocket":
            return await self._otree(scope, receive, send)
        await self._pass_request(scope, receive, send)

    async def _pass_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        # oTree reads a form while it holds its global lock, where one stalled upload would stop every page.
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] != "http.request":
                return
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > MAX_BODY_BYTES:
                return await PlainTextResponse("That is too much to send at once.", 413)(scope, receive, send)
        await creation.before_rest(scope, bytes(body))
        unread = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        bad_link = False

        async def answer(message: Message) -> None:
            nonlocal bad_link
            if message["type"] == "http.response.start" and not scope["path"].startswith("/static/"):
                # The Back button must ask the server again. A page's address is a secret, so it is no referrer.
                headers = MutableHeaders(scope=message)
                headers.update({"cache-control": "no-store", "referrer-policy": "same-origin"})
                # oTree answers a mistyped link with a line meant for programmers.
                bare = message["status"] == 404 and "html" not in headers.get("content-type", "")
                bad_link = bare and scope["path"].startswith(_PARTICIPANTS_LINKS)
            if not bad_link:
                await send(message)

        await self._otree(scope, replay, answer)
        if bad_link:
            await _refuse_link(404, scope, receive, send)


async def _refuse_link(status: int, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["path"].startswith(_PARTICIPANTS_LINKS):
        response = await entrance.bad_link(scope["path"], status)
    else:
        response = PlainTextResponse("This address is not valid.", status)
    await response(scope, receive, send)


def _read_label(scope: Scope) -> bool:
    """Give oTree a platform's id as the participant's label, and say whether the label is safe."""
    query = parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)
    label = Arrival.from_query(dict(query)).label
    if label or LABEL_KEY in dict(query):
        others = [(name, value) for name, value in query if name != LABEL_KEY]
        scope["query_string"] = urlencode([*others, (LABEL_KEY, label)]).encode()
    return not label or is_safe_label(label)
