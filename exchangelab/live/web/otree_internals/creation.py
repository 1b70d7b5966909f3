"""Making a session from the admin's form or over REST. What is refused is named, and leaves nothing behind."""

import json
import logging
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from otree import database, session
from otree.channels import consumers
from otree.channels import utils as channels
from otree.room import ROOM_DICT
from otree.views import cbv, rest
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from exchangelab.designs import games_in
from exchangelab.live import settings_form
from exchangelab.live.database import OUTAGES, reason
from exchangelab.live.preparation import SessionOptions, try_ahead
from exchangelab.live.web.otree_internals.patching import Original, around, replace
from exchangelab.live.web.runtime import STUDY_HERE, the_lab
from games.errors import InputError, unknown

log = logging.getLogger("exchangelab")

MAX_PLACES = 10_000  # No page is served while a session is made, and a slip of the finger could add a zero.
# Such a request is refused, with its cause, once oTree has it.
_MALFORMED = (InputError, AttributeError, LookupError, TypeError, ValueError)


def install() -> None:
    @around(session, "run_creating_session_functions")
    def discard_if_refused(original: Original, half_made: Any, _: Any) -> None:
        """oTree deletes a session that fails while it is made, but then rolls that back and lists it."""
        code = half_made.code
        try:
            original()
        except Exception:
            database.db.rollback()
            type(half_made).objects_filter(code=code).delete(synchronize_session=False)
            database.db.commit()
            the_lab().delete([code])
            raise

    _repair_the_form()
    _repair_rest()


async def before_rest(scope: Scope, body: bytes) -> None:
    """oTree serves no page while it makes a session, so own models and agents are tried before it starts."""
    if (scope["method"], scope["path"]) == ("POST", "/api/sessions") and not cbv.validate_rest_key(Request(scope)):
        with suppress(*_MALFORMED):
            asked = json.loads(body)
            await _try_ahead(
                {**_config(asked["session_config_name"]), **asked.get("modified_session_config_fields", {})}
            )


async def _try_ahead(config: Mapping[str, Any]) -> None:
    await run_in_threadpool(try_ahead, config, STUDY_HERE.folder, SessionOptions())


def _changes_in(form: Mapping[str, str]) -> dict[str, Any]:
    """A setting's box is named `DESIGN.SETTING`. oTree's own reading passes over a cleared box, and rounds 2.5 to 2."""
    name = form["session_config"]
    texts = {key.removeprefix(f"{name}."): text for key, text in form.items() if key.startswith(f"{name}.")}
    return settings_form.changes(_config(name), texts)


def _repair_the_form() -> None:
    @around(consumers.BaseCreateSession, "on_receive")
    async def before_the_lock(original: Original, consumer: Any, _: Any, form: Mapping[str, str]) -> None:
        if hasattr(consumer, "websocket"):  # Only an admin's consumer gets one.
            with suppress(*_MALFORMED):
                await _try_ahead({**_config(form["session_config"]), **_changes_in(form)})
        await original()

    replace(consumers.WSCreateSession, "post_receive_json", _create_from_form)
    for consumer in (consumers.WSCreateSession, consumers.WSCreateDemoSession):
        # oTree would tell every admin who has the form open, and send them all to the new session.
        replace(consumer, "send_response_to_browser", _reply)
        replace(consumer, "send_progress_message", lambda self, message: self.send_json({"progress": message}))

    @around(session, "create_session_traceback_wrapper")
    def log_faults_in_code(original: Original, **_: Any) -> Any:
        try:
            return original()
        except session.CreateSessionError as error:
            if isinstance(error.__cause__, OUTAGES):  # Its own message is a page of SQL.
                the_lab().health.storage_failed(error.__cause__, the_lab().clock())
                said = f"The database is failing: {reason(error.__cause__)}"
                raise session.CreateSessionError(said) from InputError(said)
            if not isinstance(error.__cause__, InputError | session.CreateSessionInvalidArgs):
                log.error("A session could not be created.", exc_info=error.__cause__)
            raise


async def _reply(consumer: Any, reply: dict[str, Any]) -> None:
    await consumer.send_json({name: value for name, value in reply.items() if name != "traceback"})


async def _create_from_form(consumer: Any, form: Mapping[str, str]) -> None:
    name = form["session_config"]
    room = form.get("room_name") or None
    places = form["num_participants"].strip()
    try:
        config, changes = _config(name), _changes_in(form)
        asked = {
            "session_config_name": name,
            "num_participants": int(places) if places.isdecimal() and len(places) < 10 else places,
            "room_name": room,
            "modified_session_config_fields": changes,
        }
        _check(asked)
    except InputError as error:
        return await consumer.send_json({"error": str(error)})
    if room and ROOM_DICT[room].has_session():
        return await consumer.send_json({"error": "This room has a session already. Reload the page to see it."})
    await consumer.create_session_then_send_start_link({**config, **changes}.get("use_browser_bots", False), **asked)
    if room and ROOM_DICT[room].has_session():
        waiting = channels.room_participants_group_name(room)
        await channels.group_send(group=waiting, data=consumers.SESSION_READY_PAYLOAD)


def _repair_rest() -> None:
    @around(rest, "create_session")
    def checked(original: Original, **asked: Any) -> Any:
        _check(asked)
        return original()

    @around(rest.CreateBrowserBotsSession, "post")
    def no_browser_bots(original: Original, _: Any, **asked: Any) -> Any:
        if games_in(_config(asked.get("session_config_name"))):
            raise InputError("Browser bots would be recorded as people. Use `exchangelab pilot --live`.")
        return original()

    @around(cbv.BaseRESTView, "inner_dispatch")
    def off_the_event_loop(original: Original, *_: Any) -> ASGIApp:
        async def respond(scope: Scope, receive: Receive, send: Send) -> None:
            response = await run_in_threadpool(original)
            await response(scope, receive, send)

        return respond

    @around(cbv.BaseRESTView, "dispatch")
    async def name_the_fault(original: Original, view: Any) -> None:
        """oTree would answer with a bare 500."""
        try:
            await original()
        except (InputError, json.JSONDecodeError) as error:
            database.db.rollback()
            await PlainTextResponse(str(error), 400)(view.scope, view.receive, view.send)


def _config(name: Any) -> Mapping[str, Any]:
    if str(name) not in session.SESSION_CONFIGS_DICT:
        raise unknown("design", str(name), session.SESSION_CONFIGS_DICT)
    return session.SESSION_CONFIGS_DICT[name]


def _check(asked: Mapping[str, Any]) -> None:
    """What oTree would stumble over before the lab has seen the settings."""
    config = _config(asked.get("session_config_name"))
    places, room = asked.get("num_participants"), asked.get("room_name")
    if type(places) is not int or not 1 <= places <= MAX_PLACES:
        raise InputError(f"The number of participants must be a whole number from 1 to {MAX_PLACES:,}; got {places!r}.")
    if room is not None and str(room) not in ROOM_DICT:
        raise unknown("room", str(room), ROOM_DICT)
    changes = asked.get("modified_session_config_fields") or {}
    if not isinstance(changes, dict):
        raise InputError("modified_session_config_fields must map settings to their values.")
    fee = changes.get("participation_fee", config["participation_fee"])
    try:
        usable = math.isfinite(float(fee)) and 0 <= float(fee) <= 1e9
    except (TypeError, ValueError):
        usable = False
    if not usable:
        raise InputError(f"Setting participation_fee={fee!r}: give an amount of money, from 0 up.")
    settings_form.refuse_overruled(config, changes)
