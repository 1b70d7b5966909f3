"""How the server listens: its address under oTree's own commands, and room for many sockets under any."""

import asyncio
import logging
import os
import sys
from collections.abc import Callable

import uvicorn
from otree.cli import prodserver1of2
from websockets.exceptions import ConnectionClosed

from exchangelab.live.web.otree_internals.patching import replace, target

_OPEN_FILES = 10_240  # The most that every macOS grants


def _is_a_hang_up(record: logging.LogRecord) -> bool:
    """A browser that leaves while its socket opens or closes is no fault, but the library would print a traceback."""
    error = record.exc_info[1] if record.exc_info else None
    return record.msg == "closing handshake failed" or isinstance(error, ConnectionClosed | ConnectionError)


def install(listening: Callable[[str, int], None]) -> None:
    replace(uvicorn.Config, "setup_event_loop", lambda _: _make_room_for_sockets())
    logging.getLogger("websockets.server").addFilter(lambda record: not _is_a_hang_up(record))
    read_address = target(prodserver1of2, "get_addr_port")

    def loopback_unless_asked(text: str | None, is_devserver: bool = False) -> tuple[str, int]:
        # A hosting service names the port in PORT, and its router comes from another machine.
        hosted = not text and not is_devserver and bool(os.environ.get("PORT"))
        host, port = read_address(text, is_devserver=not hosted)
        listening(host, int(port))
        return host, port

    replace(prodserver1of2, "get_addr_port", loopback_unless_asked)


def _make_room_for_sockets() -> None:
    """On Windows uvicorn would choose `select`, which takes 512 sockets. macOS starts a process with 256 open files."""
    asyncio.set_event_loop(asyncio.new_event_loop())
    if sys.platform != "win32":
        import resource

        allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if ceiling == resource.RLIM_INFINITY else min(_OPEN_FILES, ceiling)
        if allowed != resource.RLIM_INFINITY and allowed < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
