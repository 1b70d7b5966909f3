"""oTree's admin pages. For a session of the games each is replaced, or gone, unless it is right as it is."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import otree
from otree import session, settings
from otree.channels import consumers
from otree.room import ROOM_DICT
from otree.templating import ibis_loader, render
from otree.views import admin, cbv, demo, mturk, room
from sqlalchemy.orm.attributes import set_committed_value
from starlette.concurrency import run_in_threadpool
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from exchangelab.designs import games_in
from exchangelab.live import settings_form
from exchangelab.live.web import admin_tabs
from exchangelab.live.web.otree_internals.participants import TEMPLATES
from exchangelab.live.web.otree_internals.patching import MissingTargetError, Original, around, replace, target
from exchangelab.live.web.otree_internals.sessions import own_apps
from exchangelab.live.web.runtime import translation_gaps
from games.catalogue import APPS
from games.errors import InputError

# They advance unused places, change the terms that people were promised, or pay by oTree's sums.
_GONE = {
    admin.SessionEditProperties: "SessionDescription",
    mturk.MTurkCreateHIT: "SessionStartLinks",
    mturk.MTurkExpireHIT: "SessionStartLinks",
    mturk.MTurkSessionPayments: "SessionPayments",
    mturk.PayMTurk: "SessionPayments",
    mturk.RejectMTurk: "SessionPayments",
    admin.AdvanceSession: "SessionMonitor",
}


def install() -> None:
    _override_templates()
    _replace_tab(admin.SessionMonitor, "monitor", admin_tabs.monitor)
    _replace_tab(admin.SessionPayments, "payments", admin_tabs.payments)
    replace(admin.SessionDescription, "get", lambda view, *_, **__: _show(view, "settings", admin_tabs.settings))
    for view, successor in _GONE.items():
        _redirect(view, successor, lambda _: True)
    _redirect(admin.SessionData, "SessionMonitor", lambda stored: not own_apps(stored))
    _redirect(admin.AdminReport, "SessionMonitor", lambda stored: not _has_own_report(stored))
    _limit_to_own_apps()
    _repair_other_pages()

    @around(cbv.AdminView, "get_context_data")
    def with_our_variables(original: Original, view: Any, **_: Any) -> dict[str, Any]:
        variables = original() | {"is_admin": not settings.AUTH_LEVEL or view._is_logged_in()}
        if isinstance(view, cbv.AdminSessionPage):
            variables["tabs"] = _tabs(view.session)
        if isinstance(view, admin.CreateSession | room.RoomWithoutSession):
            configs, gaps = session.SESSION_CONFIGS_DICT, translation_gaps()
            variables["designs"] = [_design(config, gaps.get(name, [])) for name, config in configs.items()]
            variables["room_name"] = view.request.path_params.get("room_name", "")
        return variables


def _override_templates() -> None:
    """Ours come before oTree's own, and after a researcher's."""
    theirs, ours = Path(otree.__file__).parent / "templates", TEMPLATES / "overrides"
    for file in ours.rglob("*.html"):
        if not (theirs / file.relative_to(ours)).is_file():
            raise MissingTargetError(f"exchangelab replaces the template {file.name}, which this oTree lacks.")
    folders = list(target(ibis_loader, "dirs"))
    folders.insert(folders.index(theirs), ours)
    replace(ibis_loader, "dirs", tuple(folders))


def _replace_tab(view_class: type, template: str, variables: Callable[[Any], dict[str, Any]]) -> None:
    @around(view_class, "get")
    def ours(original: Original, view: Any, *_: Any, **__: Any) -> Any:
        return _show(view, template, variables) if games_in(view.session.config) else original()


async def _show(view: Any, template: str, variables: Callable[[Any], dict[str, Any]]) -> Response:
    def page() -> Response:
        shared = cbv.AdminSessionPage.get_context_data(view)
        try:
            return render(f"lab/admin/{template}.html", shared | variables(view.session))
        except InputError as error:
            return render("lab/admin/damaged.html", shared | {"damage": str(error)})

    replace(view, "vars_for_template", dict)  # oTree's own would be worked out for nothing.
    return await run_in_threadpool(page)


def _redirect(view_class: type, successor: str, when: Callable[[Any], bool]) -> None:
    @around(view_class, "intercept_dispatch")
    def elsewhere(original: Original, view: Any, code: str) -> Any:
        stored = admin.db.get_or_404(admin.Session, code=code)
        return view.redirect(successor, code=code) if games_in(stored.config) and when(stored) else original()


def _has_own_report(stored: Any) -> bool:
    return stored.has_admin_report() and bool(set(stored._admin_report_apps()) - set(APPS.values()))


def _limit_to_own_apps() -> None:
    """oTree's Data tab would show a game as one group that plays one round."""
    replace(admin.SessionData, "get_template_name", lambda _: "lab/admin/own_data.html")
    rows_of_app = target(otree.export, "get_rows_for_data_tab_app")
    replace(
        otree.export,
        "get_rows_for_data_tab",
        lambda stored: (table for app in own_apps(stored) for table in rows_of_app(stored, app)),
    )

    @around(admin.SessionData, "vars_for_template")
    def headings(original: Original, view: Any) -> Any:
        config = view.session.config
        set_committed_value(view.session, "config", config | {"app_sequence": own_apps(view.session)})
        try:
            return original()
        finally:
            set_committed_value(view.session, "config", config)

    @around(admin.AdminReport, "get_form")
    def without_the_games(original: Original, view: Any) -> Any:
        if set(view.session._admin_report_apps()) & set(APPS.values()):  # Release 0.1.0 listed them.
            view.session._set_admin_report_app_names()
        return original()


def _repair_other_pages() -> None:
    # It asks PyPI under the global lock, and its advice on upgrading and on SQLite is wrong here.
    replace(admin.ServerCheck, "get", lambda view, _: view.redirect("Sessions"))

    async def refuse_deletion(consumer: Any, _: Any) -> None:
        await consumer.send_json({"error": "Delete a session in its Settings tab."})

    replace(consumers.WSDeleteSessions, "post_receive_json", refuse_deletion)

    @around(admin.Login, "form_valid")
    def open_at_the_sessions(original: Original, view: Any, _: Any) -> Response:
        """oTree would open its Demo page, whose sessions are never exported."""
        original()
        return view.redirect("Sessions")

    def log_out(_: Any, request: Any) -> Response:
        request.session.pop(admin.AUTH_COOKIE_NAME, None)
        return RedirectResponse(request.url_for("Login"), 302)

    replace(admin.Logout, "get", log_out)
    for view_class in (room.RoomWithSession, room.RoomWithoutSession, room.CloseRoom):
        _require_known(view_class, "room", ROOM_DICT)
    _require_known(demo.CreateDemoSession, "design", session.SESSION_CONFIGS_DICT)


def _require_known(view_class: type, kind: str, known: Any) -> None:
    @around(view_class, "intercept_dispatch")
    def or_not_found(original: Original, _: Any, **path: str) -> Any:
        (name,) = path.values()
        return original() if name in known else PlainTextResponse(f"settings.py has no such {kind}.", 404)


def _tabs(stored: Any) -> list[dict[str, str]]:
    names = {"SessionStartLinks": "Links", "SessionMonitor": "Monitor", "SessionPayments": "Payments"}
    if own_apps(stored):
        names["SessionData"] = "Own apps' data"
    if _has_own_report(stored):
        names["AdminReport"] = "Report"
    if not games_in(stored.config):
        names["SessionEditProperties"] = "Edit"
    names["SessionDescription"] = "Settings"
    return [{"view": view, "title": title} for view, title in names.items()]


def _design(config: Any, gaps: list[str]) -> dict[str, Any]:
    return {
        "name": config["name"],
        "title": config["display_name"],
        "doc": config["doc"],
        "multiple": config.get_lcm(),
        "gaps": gaps,
        "boxes": settings_form.boxes(config),
    }
