"""A bot-only session through a running server: model-driven clients on real sockets."""

import asyncio
import json
from collections.abc import Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import requests
from websockets.client import connect
from websockets.exceptions import WebSocketException

from exchangelab.live.lab import UNKNOWN
from exchangelab.live.play.design import Design
from exchangelab.live.study import PILOT_KEY_HEADER, Study
from exchangelab.live.trace_export import layout_text, mover_columns
from games.catalogue import make_game
from games.errors import InputError
from games.levels import Level
from games.trace import BOT, as_trace
from games.view import Observation, View
from model_bots.players import Bot
from model_bots.population import Population
from model_bots.registry import load_models
from model_bots.spec import Spec, parse_bots

MAX_CLIENTS = 1000
RECONNECT_SECONDS = 0.2
GIVE_UP_SECONDS = 120


class ModelClient:
    """Plays one seat from the messages that a browser gets, and remembers what it saw."""

    def __init__(self, game: str, specs: Sequence[Spec], seed: int) -> None:
        self._game_name, self._specs, self._seed = game, specs, seed
        self._bot: Bot | None = None
        self._facts: dict[str, Any] = {}
        self._results: list[dict[str, Any]] = []

    def answer(self, state: dict[str, Any]) -> dict[str, Any] | None:
        self._facts = facts = state.get("pilot", self._facts)
        if not facts:
            return None
        if self._bot is None:
            self._game, level = make_game(self._game_name, facts["payoffs"]), Level.parse(facts["level"])
            self._bot = Bot(self._specs[facts["seat"]], level, self._seed, facts["table"], facts["seat"])
            self._bot.brief(View.of_seat(self._game, level, facts["seat"], facts["identities"]).briefing)
        for result in state["results"]:
            if result["step"] > len(self._results):
                self._results.append(result)
                self._bot.see(Observation(**{name: np.array(value) for name, value in result["seen"].items()}))
        if state["phase"] == "choose":
            button = facts["layout"].index(self._bot.choose())
            return {"do": "choose", "block": state["block"], "round": state["round"], "button": button}
        return {"do": "back"} if state["phase"] == "away" else None

    def rows(self, session: str) -> Iterator[dict[str, Any]]:
        if self._bot is None:
            return
        facts, seat, parameters = self._facts, self._facts["seat"], self._bot.parameters
        shared = {name: facts[name] for name in ("group", "participant", "level", "condition", "payoffs", "ending")} | {
            "session": session,
            "cluster": f"{session}-c{facts['table'] + 1}",
            "game": self._game.name,
            "match": 1,
            "seat": self._game.seats[seat],
            "occupant": BOT,
            "identity": facts["identities"][seat],
            "layout": layout_text(self._game, seat, facts["layout"]),
            "seed": str(self._seed),
        }
        for result in self._results:
            action, target = self._game.describe(seat, result["seen"]["action"][0])
            move = {"round": result["step"], "action": action, "target": target, "payoff": result["seen"]["payoff"][0]}
            yield shared | move | mover_columns(result["mover"], False, self._bot.spec.model.name, parameters)


async def play(url: str, client: ModelClient) -> None:
    """Play to the end, and reconnect as a browser does whenever the socket drops."""
    clock = asyncio.get_running_loop().time
    last_heard = clock()
    while clock() - last_heard < GIVE_UP_SECONDS:
        try:
            async with connect(url, compression=None, max_size=None) as socket:
                async for text in socket:
                    state, last_heard = json.loads(text), clock()
                    if reply := client.answer(state):
                        await socket.send(json.dumps(reply))
                    if state["phase"] == "done":
                        return
        except (OSError, EOFError, WebSocketException) as error:
            if getattr(getattr(error, "rcvd", None), "code", None) == UNKNOWN:
                raise InputError("The pilot's session has been deleted from the server.") from None
        await asyncio.sleep(RECONNECT_SECONDS)
    raise InputError(
        f"The server has not answered for {GIVE_UP_SECONDS} s. `exchangelab export` has the rounds so far."
    )


def open_pilot(
    study: Study, game: str, settings: dict[str, Any], clients: int, population: Population | None = None
) -> tuple[str, list[str]]:
    """Create a pilot session. Returns its code, and a socket address for each client."""
    if clients > MAX_CLIENTS:
        raise InputError(f"A live pilot has at most {MAX_CLIENTS:,} clients; this one would have {clients:,}.")
    address = study.address()
    order: dict[str, Any] = {
        "game": game,
        "settings": settings,
        "clients": clients,
        "population": population.model_dump() if population else None,
    }
    with requests.Session() as http:
        http.trust_env = False  # The key must not go to a proxy.
        key = {PILOT_KEY_HEADER: study.secrets["pilot_key"]}
        response = http.post(f"{address}/lab/pilot", json=order, headers=key, timeout=GIVE_UP_SECONDS)
    if not response.ok:
        raise InputError(f"The server refused the pilot: {response.text}")
    answer = response.json()
    return answer["session"], [address.replace("http", "ws", 1) + path for path in answer["sockets"]]


def run_live_pilot(
    study: str | Path,
    game: str,
    *,
    level: str | Level = "descriptive",
    condition: str | None = None,
    bots: str = "ibl_hsi",
    groups: int = 4,
    rounds: int | None = None,
    seed: int = 0,
    payoffs: str | None = None,
    population: Population | str | Path | None = None,
    pacing: bool = False,
) -> pd.DataFrame:
    """Play through the study's running server, and return the trace of what the clients saw."""
    load_models(study)
    if population is not None and not isinstance(population, Population):
        population = Population.load(population)
    settings = {"level": str(level), "condition": condition or "", "payoffs": payoffs or "", "seats": bots}
    design = Design.read(game, settings | {"rounds": rounds, "seed": seed} | ({} if pacing else {"pacing": 0}))
    specs = parse_bots(bots, design.rules, Level.parse(level), population)
    clients = groups * len(specs)
    session, urls = open_pilot(Study(study), game, design.model_dump(exclude={"game"}), clients, population)
    players = [ModelClient(game, specs, seed) for _ in urls]

    async def play_all() -> None:
        await asyncio.gather(*map(play, urls, players))

    _run(play_all())
    rows = [row for player in players for row in player.rows(session)]
    return as_trace(sorted(rows, key=lambda row: (int(row["group"][1:]), row["round"], row["seat"])))


def _run(job: Coroutine[Any, Any, None]) -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # A notebook's thread already runs an event loop.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, job).result()
    asyncio.run(job)
