"""A participant's way through oTree's pages."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from otree import database, tasks
from otree.api import Page
from otree.templating import ibis_loader
from otree.views import participant
from starlette.datastructures import FormData
from starlette.responses import Response

from exchangelab.live.database import OUTAGES, STALL_SECONDS
from exchangelab.live.web.otree_internals.patching import Original, around, replace, target

TEMPLATES = Path(__file__).parents[1] / "templates"


def install(last_page: Callable[[Any], Response | None]) -> None:
    """`last_page` is given a participant who has passed every app."""
    target(Page, "_increment_index_in_pages")  # FormPage overrides it.
    replace(ibis_loader, "dirs", (*ibis_loader.dirs, TEMPLATES))

    @around(tasks.Worker, "listen")
    def outlast_outages(original: Original, _: Any) -> None:
        while True:
            with suppress(*OUTAGES):
                original()
            time.sleep(STALL_SECONDS)

    @around(participant.OutOfRangeNotification, "get")
    def after_the_apps(original: Original, view: Any, request: Any) -> Any:
        visitor = database.db.get_or_404(participant.Participant, code=request.path_params["code"])
        if visitor._index_in_pages <= visitor._max_page_index:
            return participant.RedirectResponse(page_url(visitor), status_code=302)
        return last_page(visitor) or original()


class FormPage(Page):
    """A page that reads its own form. Nothing gets past `accept`: no bare POST, nor a timeout."""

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
            replace(self.participant, "_index_in_pages", self.participant._max_page_index + 1)


def page_url(visitor: Any) -> str:
    return visitor._url_i_should_be_on()


def run_timeout_worker(address: str) -> None:
    with database.session_scope():
        worker = tasks.Worker(0)
    replace(worker, "base_url", address)
    worker.listen()
