"""Who is given which place.

A place stays with the browser that took it. A label alone, such as PC1, opens nobody's place. A platform's id or a
signed link does, on any device, and a recruiting id has one place in the whole study.
"""

import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from exchangelab.live.lab import NoSuchSessionError
from exchangelab.live.recruiting import Arrival
from exchangelab.live.register import Place
from exchangelab.live.web import otree_internals as otree
from exchangelab.live.web.otree_internals import places
from exchangelab.live.web.runtime import the_lab, the_register
from exchangelab.live.web.visitors import VisitorPages
from games.errors import unknown

# It is unsigned and the same for every study, so neither a new secret key nor another study on the host can spoil it.
_BROWSER_COOKIE = "lab_browser"
_BROWSER_COOKIE_SECONDS = 14 * 24 * 3600


def install() -> None:
    for name in _rooms_requiring_id():
        if name not in places.rooms:
            sys.exit(f"ROOMS_REQUIRING_ID in settings.py: {unknown('room', name, places.rooms)}")
    places.install(_enter_room, _enter_session, lambda: VisitorPages().notice("session_full", 404))


async def bad_link(path: str, status: int) -> Response:
    """For one of the participants' links, in the wording of the session that it was meant for."""
    return await otree.in_transaction(lambda: _pages_for(places.session_behind(path)).notice("bad_link", status))


def _pages_for(session: Any, label: str = "") -> VisitorPages:
    return VisitorPages(session.config, session.code, label) if session else VisitorPages(label=label)


def _rooms_requiring_id() -> list[str]:
    names = getattr(otree.settings, "ROOMS_REQUIRING_ID", [])
    return [names] if isinstance(names, str) else names


def _enter_room(request: Request, room: Any, own_welcome: Callable[[], Response]) -> Response:
    visit, session = _Visit(request, room), room.get_session()
    pages, query = _pages_for(session, visit.arrival.label), request.query_params
    if visit.needs_id and not visit.arrival.label and not room.has_participant_labels:
        return pages.notice("id_required", 400)
    if not query.get("welcome_page_ok"):
        asks = room.has_participant_labels and not visit.arrival.label
        return visit.remembered(own_welcome() if room.welcome_page else pages.welcome(query, ask_label=asks))
    if places.room_refuses(room, request):
        if room.use_secure_urls:
            return pages.notice("bad_link", 404)
        return pages.welcome(query, ask_label=True, wrong_label=True)
    if session:
        return visit.remembered(visit.enter(session))
    # Their session may still be running after the room has been closed.
    return visit.remembered(visit.resume_open_game() or pages.waiting(places.waiting_socket(room, visit.arrival.label)))


def _enter_session(request: Request, session: Any, named_place: Any) -> Response:
    visit = _Visit(request)
    return visit.remembered(visit.enter(session, named_place))


class _Visit:
    def __init__(self, request: Request, room: Any = None) -> None:
        self.arrival = Arrival.from_query(request.query_params)
        self.needs_id = bool(room) and room.name in _rooms_requiring_id()
        self._recruited = self.arrival.from_platform or self.needs_id
        self._signed = bool(room) and room.use_secure_urls
        self._browser = request.cookies.get(_BROWSER_COOKIE) or secrets.token_urlsafe(18)
        self._encrypted = request.url.scheme == "https"

    def remembered(self, response: Response) -> Response:
        response.set_cookie(
            _BROWSER_COOKIE, self._browser, _BROWSER_COOKIE_SECONDS, httponly=True, secure=self._encrypted
        )
        return response

    def enter(self, session: Any, named_place: Any = None) -> Response:
        register, label = the_register(), self.arrival.label
        once_in_study = self._recruited and not _allows_repeats(session.code)
        withdrawn_from = register.withdrawn_from(label or self._browser)
        if session.code in withdrawn_from or (once_in_study and withdrawn_from):
            return self._refuse(session, "already_took_part", 403)

        if not label:
            place = register.place_of_browser(session.code, self._browser)
            return self._resume(place, session) if place else self._take(session, places.free_place(session))
        held = register.places_of_label(label)
        if here := [place for place in held if place.session == session.code]:
            return self._resume(here[0], session)
        if held and once_in_study:
            return self._resume(held[-1], session)
        # A researcher's own app may label places in advance, or ask for the label itself.
        labelled = places.place_labelled(session, label)
        if labelled and labelled.visited:
            return self._refuse(session, "seat_taken", 403)
        return self._take(session, labelled or named_place or places.free_place(session))

    def resume_open_game(self) -> Response | None:
        held = the_register().places_of_label(self.arrival.label) if self._recruited and self.arrival.label else []
        for place in held:
            with suppress(NoSuchSessionError):
                person = the_lab().load(place.session).people.get(place.number)
                if person and not person.finished and (response := self._open(place)):
                    return response
        return None

    def _take(self, session: Any, visitor: Any) -> Response:
        if not visitor:
            return self._refuse(session, "session_full", 404)
        the_register().seat(session.code, visitor.id_in_session, self.arrival, self._browser)
        return RedirectResponse(places.occupy(visitor, self.arrival.label), 302)

    def _resume(self, place: Place, session: Any) -> Response:
        reason = "seat_taken" if place.session == session.code else "already_took_part"
        return self._open(place) or self._refuse(session, reason, 403)

    def _open(self, place: Place) -> Response | None:
        visitor = places.place_at(place.session, place.number)
        if not visitor or not (self._signed or place.opens_to(self.arrival, self._browser, the_lab().clock())):
            return None
        the_register().move(place, self._browser)
        return RedirectResponse(places.occupy(visitor, self.arrival.label), 302)

    def _refuse(self, session: Any, reason: str, status: int) -> Response:
        return _pages_for(session, self.arrival.label).notice(reason, status)


def _allows_repeats(code: str) -> bool:
    try:
        return the_lab().load(code).design.repeats
    except NoSuchSessionError:  # A session of a researcher's own apps alone, such as a follow-up survey
        return True
