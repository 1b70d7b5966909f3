"""Sessions that the lab makes itself, whose players go straight to the game: a demo against bots, and a pilot."""

import secrets
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response

from exchangelab.live.play.design import APPS, Design
from exchangelab.live.play.records import DEMO, PILOT, Person
from exchangelab.live.study import PILOT_KEY_HEADER
from exchangelab.live.web import otree_internals as otree
from exchangelab.live.web.pages import PAGE_SEQUENCE, Task, socket_path
from exchangelab.live.web.runtime import ORDERED, STUDY_HERE, the_lab
from games.catalogue import make_game
from games.errors import InputError
from games.pay import DEFAULT_RATES
from games.trace import HUMAN
from model_bots.population import Population

DEMO_ROUNDS = 20


class _PilotOrder(BaseModel):
    game: Literal["ipd", "network"]
    settings: dict[str, Any]
    clients: Annotated[int, Field(ge=1)]
    population: Population | None


async def try_game(request: Request) -> Response:
    if not _has_key(request.path_params["key"], "demo_key"):
        return PlainTextResponse("Use the link that `exchangelab serve` printed.", 403)
    game, query = request.path_params["game"], request.query_params
    bots = [query.get("bots", Design.defaults()["bot"])] * (len(make_game(game).seats) - 1)
    settings = {"seats": [HUMAN, *bots], "rounds": DEMO_ROUNDS, "length": "fixed", "dropout": "wait", "pacing": 0}
    settings["level"] = query.get("level", Design.defaults()["level"])
    settings["real_world_currency_per_point"] = DEFAULT_RATES[game]
    _, pages, _ = await otree.in_transaction(partial(_create, DEMO, game, settings, 1))
    return RedirectResponse(pages[0], 302)


async def open_pilot(request: Request) -> Response:
    if not _has_key(request.headers.get(PILOT_KEY_HEADER, ""), "pilot_key"):
        return PlainTextResponse("This is not the study's pilot key.", 403)
    order = _PilotOrder.model_validate_json(await request.body())
    create = partial(_create, PILOT, order.game, order.settings, order.clients, order.population)
    code, _, sockets = await otree.in_transaction(create)
    return JSONResponse({"session": code, "sockets": sockets})


def _has_key(given: str, name: str) -> bool:
    return secrets.compare_digest(given.encode(), STUDY_HERE.secrets[name].encode())


def _create(
    kind: str, game: str, settings: dict[str, Any], people: int, population: Population | None = None
) -> tuple[str, list[str], list[str]]:
    """Returns the session's code, and each player's page and socket."""
    if APPS[game] not in otree.settings.OTREE_APPS:
        raise InputError(f"No design in this study's settings.py has {APPS[game]} in its app_sequence.")
    names = {"name": f"{game}_{kind}", "display_name": f"{game} {kind}", "app_sequence": [APPS[game]]}
    ORDERED.set((kind, population))  # This thread has a copy of the context, which ends with the call.
    created = otree.create_session(
        Design.defaults() | settings | names, people, PAGE_SEQUENCE.index(Task) + 1, demo=kind == DEMO
    )
    with the_lab().open(created.code) as session:
        for number in range(1, people + 1):
            session.people[number] = Person(number)
            session.admit(session.people[number], the_lab().clock())
        sockets = [socket_path(session, person) for person in session.people.values()]
    return created.code, [otree.page_url(visitor) for visitor in created.get_participants()], sockets
