"""A participant's socket. It takes neither oTree's lock nor its database, so no page or export can hold up a round."""

import asyncio
import threading
from contextlib import suppress
from weakref import WeakValueDictionary

from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket
from websockets.exceptions import ConnectionClosed

from exchangelab.live.database import OUTAGES
from exchangelab.live.lab import REFUSED, RESTARTING, UNKNOWN, Lab
from exchangelab.live.web.runtime import the_lab
from games.errors import InputError

MAX_UNSENT = 200
TICK_SECONDS = 0.025
JUMP_SECONDS = 3
RETRY_SECONDS = 2


class _Outbox:
    """Messages and a close code, in order. Any thread may add to it."""

    def __init__(self) -> None:
        self._queue: asyncio.Queue[str | int] = asyncio.Queue()
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()

    def put(self, item: str | int) -> None:
        if threading.get_ident() == self._thread:
            self._queue.put_nowait(item)
        else:
            self._loop.call_soon_threadsafe(self._queue.put_nowait, item)

    async def deliver(self, socket: WebSocket) -> None:
        with suppress(ConnectionClosed, RuntimeError):
            while isinstance(item := await self._queue.get(), str) and self._queue.qsize() < MAX_UNSENT:
                await socket.send_text(item)
            await socket.close(item if isinstance(item, int) else REFUSED)


class PlaySocket:
    def __init__(self) -> None:
        self._commit_due = False
        self._loading: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def serve(self, socket: WebSocket) -> None:
        lab, outbox = the_lab(), _Outbox()
        code, token = socket.path_params["code"], socket.path_params["token"]
        await socket.accept()
        try:
            # One session's crowd, coming back after a restart, must not take all the threads.
            async with self._loading.setdefault(code, asyncio.Lock()):
                if not lab.is_loaded(code):
                    await run_in_threadpool(lab.load, code)
            connection = lab.connect(code, token, outbox.put, outbox.put)
        except InputError:
            return await socket.close(UNKNOWN)
        except OUTAGES:
            return await socket.close(RESTARTING)
        delivery = asyncio.create_task(outbox.deliver(socket))
        try:
            while (message := await socket.receive())["type"] == "websocket.receive":
                lab.receive(connection, message.get("text") or message.get("bytes") or "")
                self._commit_soon(lab)
        finally:
            lab.disconnect(connection)
            delivery.cancel()

    def _commit_soon(self, lab: Lab) -> None:
        """All the messages that arrive in one turn of the event loop share one write to disk."""

        def commit() -> None:
            self._commit_due = False
            lab.commit()

        if not self._commit_due:
            self._commit_due = True
            asyncio.get_running_loop().call_soon(commit)


async def keep_time(lab: Lab) -> None:
    await asyncio.gather(_tick(lab), _take_replies(lab), _recover(lab))


async def _take_replies(lab: Lab) -> None:
    """At once, and not at the next tick."""
    loop, arrived = asyncio.get_running_loop(), asyncio.Event()
    lab.hosts.on_reply = lambda: loop.call_soon_threadsafe(arrived.set)
    while True:
        await arrived.wait()
        arrived.clear()
        lab.take_replies()


async def _tick(lab: Lab) -> None:
    last = lab.clock()
    while True:
        await asyncio.sleep(TICK_SECONDS)
        # The computer slept, it or its database stalled, or its clock was set. That must not cost anyone a deadline.
        if not 0 <= lab.clock() - last < JUMP_SECONDS:
            lab.restart_clocks()
        last = lab.clock()
        lab.tick()


async def _recover(lab: Lab) -> None:
    """After a restart or an outage, games go on whether or not anyone reconnects."""
    with suppress(*OUTAGES):
        await run_in_threadpool(lab.resume)
    while True:
        await asyncio.sleep(RETRY_SECONDS)
        if lab.interrupted:
            await run_in_threadpool(lab.reload_interrupted)
