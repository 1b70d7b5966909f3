"""What each of the two oTree apps takes in. Importing this sets the lab up on oTree's server."""

from collections.abc import Iterator
from typing import Any

from exchangelab.live.web import front, otree_internals, pages, runtime
from exchangelab.live.web.closing import full_page, last_page

creating_session = runtime.creating_session
page_sequence = pages.PAGE_SEQUENCE


def custom_export(players: list[Any]) -> Iterator[list[Any]]:
    return runtime.export_rows(players, "trace")


def custom_export_participants(players: list[Any]) -> Iterator[list[Any]]:
    return runtime.export_rows(players, "participants")


otree_internals.install(
    otree_internals.Hooks(
        front=front.Front,
        last_page=last_page,
        full_page=full_page,
        settle_payments=runtime.settle_payments,
        delete_sessions=lambda codes: runtime.the_lab().delete(codes),
        listening=runtime.listening,
    )
)
