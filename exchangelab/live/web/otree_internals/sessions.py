"""oTree's record of a session."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from otree import common, common2, database, lookup, session, settings
from otree.api import WaitPage
from otree.models import Participant, Session
from otree.models_concrete import RoomToSession
from otree.room import ROOM_DICT
from otree.templating import ibis_loader

from exchangelab.live.web.otree_internals.patching import Original, around, replace, target
from games.catalogue import APPS
from games.errors import InputError


def install() -> None:
    """Let stored sessions outlive the removal of their design, or of their room, from `settings.py`."""
    # oTree is going through this list now, loading each app, so it also loads those added here.
    loaded = target(settings, "OTREE_APPS")
    for app in _apps_of_stored_sessions():
        if app not in loaded and find_spec(app):
            loaded.append(app)
            replace(ibis_loader, "dirs", (*ibis_loader.dirs, Path(app, "templates")))
            static = target(common2, "static_files_app")
            static.all_directories.extend(static.get_directories(None, [app]))

    @around(Session, "get_room")
    def room_if_listed(original: Original, stored: Any) -> Any:
        held = RoomToSession.objects_first(session=stored)
        return original() if held and held.room_name in ROOM_DICT else None


def _apps_of_stored_sessions() -> list[str]:
    """Archiving its sessions lets a researcher's own app be retired."""
    table = Session.__table__
    if not table.exists(database.engine):
        return []
    rows = database.engine.execute(sql.select([table.c.config, table.c.archived])).fetchall()
    return [app for config, archived in rows for app in config["app_sequence"] if app in APPS.values() or not archived]


def session_configs() -> Mapping[str, Mapping[str, Any]]:
    return session.SESSION_CONFIGS_DICT


def create_session(config: Mapping[str, Any], people: int, page: int, demo: bool) -> Any:
    """A session from settings that are not in SESSION_CONFIGS, with everyone already on page number `page`."""
    name = "_unlisted"
    session.SESSION_CONFIGS_DICT[name] = session.SessionConfig(config, num_demo_participants=people)
    try:
        created = session.create_session(name, num_participants=people, is_demo=demo)
    finally:
        del session.SESSION_CONFIGS_DICT[name]
    for visitor in created.get_participants():
        visitor.initialize(None)
        replace(visitor, "_index_in_pages", page)
    return created


def players_of(otree_session: Any, app: str) -> list[Any]:
    return list(common.get_models_module(app).Player.objects_filter(session=otree_session))


def stored_sessions(code: str | None = None) -> list[Any]:
    return list(Session.objects_filter(code=code) if code else Session.objects_filter())


def stored_session(code: str) -> Any:
    if found := Session.objects_first(code=code):
        return found
    raise InputError(f"There is no session {code!r}.")


def own_apps(otree_session: Any) -> list[str]:
    """Those that the researcher wrote."""
    return [app for app in otree_session.config["app_sequence"] if app not in APPS.values()]


def describe(code: str, label: str, comment: str) -> None:
    stored = stored_session(code)
    stored.label, stored.comment = label, comment


def in_own_apps(code: str) -> list[dict[str, Any]]:
    """The people who are on a page of the researcher's own."""
    people = []
    for visitor in Participant.objects_filter(_session_code=code, visited=True).order_by("id_in_session"):
        if page := _own_page(visitor):
            name = f"{page.app_name}, round {page.round_number}: {page.page_class.__name__}"
            people.append(
                {
                    "number": visitor.id_in_session,
                    "label": visitor.label or "",
                    "name": name,
                    "page": visitor._index_in_pages,
                    "waiting": issubclass(page.page_class, WaitPage),
                }
            )
    return people


def advance(code: str, number: int, page: int) -> None:
    """Time out one person's page of a researcher's own app, if they are still on it."""
    visitor = Participant.objects_first(_session_code=code, id_in_session=number, _index_in_pages=page, visited=True)
    if not visitor or not _own_page(visitor):
        raise InputError("This participant is no longer on that page.")
    visitor.session.advance_selected_participants([visitor])


def _own_page(visitor: Any) -> Any:
    if not 1 <= visitor._index_in_pages <= visitor._max_page_index:
        return None
    page = lookup.get_page_lookup(visitor._session_code, visitor._index_in_pages)
    return None if page.app_name in APPS.values() else page
