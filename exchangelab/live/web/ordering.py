"""Sessions that the lab makes itself, whose players go straight to the game: a demo against bots, and a pilot."""

import secrets
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response

from exchangelab.live.database import long_job
from exchangelab.live.play.records import DEMO, PILOT, Person
from exchangelab.live.play.session import Session
from exchangelab.live.preparation import SessionOptions, try_ahead
from exchangelab.live.study import PILOT_KEY_HEADER
from exchangelab.live.web import otree_internals as otree
from exchangelab.live.web.pages import PAGE_SEQUENCE, Task, socket_path
from exchangelab.live.web.runtime import ORDERED, STUDY_HERE, the_lab
from games.catalogue import APPS, family_of
from games.design import Design
from games.errors import InputError
from games.trace import HUMAN
from model_bots.population import Population
from model_bots.typical import default_bot

DEMO_ROUNDS = 20
_NOT_THE_KEY = "This is not the study's pilot key."


class _PilotOrder(BaseModel):
    game: str
    settings: dict[str, Any]
    groups: Annotated[int, Field(ge=1)]  # In each arm
    bots: list[list[str]]  # By arm and seat
    population: Population | None


class _Created(NamedTuple):
    code: str
    pages: list[str]
    sockets: list[str]


async def try_game(request: Request) -> Response:
    """With `?from=start`, the participant's whole path."""
    if not _has_key(request.path_params["key"], "demo_key"):
        return PlainTextResponse("Use the link that `exchangelab serve` printed.", 403)
    game, query = request.path_params["game"], request.query_params
    settings: dict[str, Any] = {"rounds": DEMO_ROUNDS, "length": "fixed", "dropout": "wait", "pacing": 0}
    settings["level"] = query.get("level", Design.defaults()["level"])
    settings["real_world_currency_per_point"] = family_of(game).rate
    arms = Design.read(game, settings).arms
    bot = query.get("bots") or default_bot(arms)
    settings["seats"] = [HUMAN] + [bot] * (len(arms[0].game.seats) - 1)
    admit = None if query.get("from") == "start" else _admit_one
    created = await _created(SessionOptions(DEMO, agents_allowed=False), game, settings, 1, admit)
    return RedirectResponse(created.pages[0], 302)


def _admit_one(session: Session, now: float) -> None:
    session.people[1] = Person(1)
    session.admit(session.people[1], now)


async def open_pilot(request: Request) -> Response:
    if not _has_key(request.headers.get(PILOT_KEY_HEADER, ""), "pilot_key"):
        return PlainTextResponse(_NOT_THE_KEY, 403)
    order = _PilotOrder.model_validate_json(await request.body())
    arms = Design.read(order.game, order.settings).arms
    sizes = [len(arm.occupants) for arm in arms]
    if sizes != list(map(len, order.bots)) or any(order.groups % arm.design.pool for arm in arms):
        raise InputError("A pilot needs a model for each seat of each arm, and groups that make whole pools.")

    def seat_clients(session: Session, now: float) -> None:
        session.seat_pilot(order.groups, now)

    details = SessionOptions(PILOT, order.population, order.bots)
    created = await _created(details, order.game, order.settings, order.groups * sum(sizes), seat_clients)
    return JSONResponse({"session": created.code, "sockets": created.sockets})


def pilot_trace(request: Request) -> Response:
    from exchangelab.live.trace_export import trace_parts

    if not _has_key(request.headers.get(PILOT_KEY_HEADER, ""), "pilot_key"):
        return PlainTextResponse(_NOT_THE_KEY, 403)
    store = the_lab().store
    with long_job():
        ledger = store.ledger(request.path_params["code"])
        if not ledger or ledger.setup.kind != PILOT:
            raise InputError("There is no such pilot.")
        texts = [part.to_csv(index=False, header=not number) for number, part in enumerate(trace_parts(store, ledger))]
    return Response("".join(texts), media_type="text/csv")


def _has_key(given: str, name: str) -> bool:
    return secrets.compare_digest(given.encode(), STUDY_HERE.secrets[name].encode())


async def _created(
    order: SessionOptions,
    game: str,
    settings: dict[str, Any],
    people: int,
    admit: Callable[[Session, float], None] | None,
) -> _Created:
    await run_in_threadpool(try_ahead, settings | {"app_sequence": [APPS[game]]}, STUDY_HERE.folder, order)
    return await otree.in_transaction(partial(_create, order, game, settings, people, admit))


def _create(
    order: SessionOptions,
    game: str,
    settings: dict[str, Any],
    people: int,
    admit: Callable[[Session, float], None] | None,
) -> _Created:
    """Players whom `admit` lets in start at the game. Without it, they start at consent."""
    if APPS[game] not in otree.settings.OTREE_APPS:
        raise InputError(f"No design in this study's settings.py has {APPS[game]} in its app_sequence.")
    names = {"name": f"{game}_{order.kind}", "display_name": f"{game} {order.kind}", "app_sequence": [APPS[game]]}
    ORDERED.set(order)  # This thread has a copy of the context, which ends with the call.
    page = PAGE_SEQUENCE.index(Task) + 1 if admit else 1
    created = otree.create_session(Design.defaults() | settings | names, people, page, demo=order.kind == DEMO)
    with the_lab().open(created.code) as session:
        if admit:
            admit(session, the_lab().clock())
        sockets = [socket_path(session, person) for person in session.people.values()]
    return _Created(created.code, [otree.page_url(visitor) for visitor in created.get_participants()], sockets)
