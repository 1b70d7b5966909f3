"""What each of the two oTree apps takes in. Importing this sets the lab up on oTree's server."""

from collections.abc import Iterator
from typing import Any

from exchangelab.live.web import entrance, middleware, pages, runtime
from exchangelab.live.web.closing import last_page
from exchangelab.live.web.otree_internals import (
    admin_pages,
    creation,
    exporting,
    listening,
    login,
    participants,
    sessions,
    storage,
)
from exchangelab.live.web.outage import outage_page

creating_session = runtime.creating_session
page_sequence = pages.PAGE_SEQUENCE


def custom_export(players: list[Any]) -> Iterator[list[Any]]:
    return runtime.export_rows(players, "trace")


def custom_export_participants(players: list[Any]) -> Iterator[list[Any]]:
    return runtime.export_rows(players, "participants")


storage.install(outage_page)
login.install(middleware.LabMiddleware)
entrance.install()
listening.install(runtime.listening)
sessions.install()
participants.install(last_page)
creation.install()
admin_pages.install()
exporting.install()
