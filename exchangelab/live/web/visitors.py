"""The pages for those who have no place yet, or cannot be given one."""

from collections.abc import Mapping
from typing import Any

from markupsafe import Markup
from starlette.responses import Response

from exchangelab.designs import games_in
from exchangelab.live.screen import html, join
from exchangelab.live.web import otree_internals as otree
from exchangelab.live.web.completion import FULL, completion
from exchangelab.live.web.forms import error_html
from exchangelab.live.web.pages import page_context
from exchangelab.live.web.runtime import STUDY_HERE, the_lab
from exchangelab.live.wording import USUAL_FILE, completed, load_wording, study_wording
from exchangelab.live.words import Words
from games.catalogue import APPS
from games.errors import InputError
from games.levels import Level

_LABEL_FIELD, _WELCOMED_FIELD = "participant_label", "welcome_page_ok"


class VisitorPages:
    """Pages in the wording of the session `code`, or else of the design `config`, or else of the study."""

    def __init__(self, config: Mapping[str, Any] | None = None, code: str | None = None, label: str = "") -> None:
        self._label = label
        try:
            self._setup = the_lab().load(code).setup if code else None
        except InputError:  # A session of a researcher's own apps alone
            self._setup = None
        if self._setup:
            wording = completed(self._setup.wordings[self._setup.design.wording], self._setup.design.game)
        else:
            wording = _wording_on_file(config or otree.settings.SESSION_CONFIG_DEFAULTS)
        self._words = Words(wording, Level.NONSOCIAL)

    def notice(self, key: str, status: int) -> Response:
        message = button = Markup("")
        if key == "session_full" and self._setup:
            message, button = completion(self._setup.design, self._words, FULL, self._label)
        response = self._page("sorry_title", self._words.prose(key) + message, button)
        response.status_code = status
        return response

    def welcome(self, query: Mapping[str, str], ask_label: bool = False, wrong_label: bool = False) -> Response:
        """Nobody takes a place before they press its button, so a link's preview takes none."""
        words, kept = self._words, {**query, _WELCOMED_FIELD: "1"}
        body = words.prose("door")
        if ask_label:
            box = '<label class="question">{}<input name="{}" value="{}" autocapitalize="none" required></label>'
            body += html(box, words.text("door_label"), _LABEL_FIELD, kept.pop(_LABEL_FIELD, ""))
        if wrong_label:
            body += error_html(words.text("door_wrong_label"))
        body += join(html('<input type="hidden" name="{}" value="{}">', name, value) for name, value in kept.items())
        button = html('<button class="primary" formmethod="get">{}</button>', words.text("door_start"))
        return self._page("door_title", body, button)

    def waiting(self, socket_path: str) -> Response:
        """The page loads again when oTree says on that socket that the room has a session."""
        body = html('<div data-reload-on="{}">{}</div>', socket_path, self._words.prose("door_waiting"))
        return self._page("door_waiting_title", body, Markup(""))

    def _page(self, title: str, body: Markup, buttons: Markup) -> Response:
        return otree.render("lab/page.html", page_context(self._words, title, body, buttons))


def _wording_on_file(config: Mapping[str, Any]) -> dict[str, Any]:
    games = games_in(config) if "app_sequence" in config else []
    game = next(iter(games or APPS))
    try:
        return study_wording(STUDY_HERE.folder, config.get("wording", USUAL_FILE), game)
    except InputError:  # The researcher hears of it when creating a session.
        return load_wording(None, game)
