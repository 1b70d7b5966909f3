"""A bot-only session through a running server: model-driven clients on real sockets."""

import asyncio
import io
import json
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import requests
from websockets.client import connect
from websockets.exceptions import WebSocketException

from exchangelab.live.lab import UNKNOWN
from exchangelab.live.study import PILOT_KEY_HEADER, Study
from games.catalogue import make_game
from games.design import Design
from games.errors import InputError
from games.levels import Level
from games.rules import Terms
from games.trace import COLUMNS, TEXT_COLUMNS, as_trace
from games.view import Observation
from model_bots.players import Bot
from model_bots.registry import FITTED
from model_bots.simulator import Simulation
from model_bots.spec import Spec

MAX_CLIENTS = 1000
RECONNECT_SECONDS = 0.2
GIVE_UP_SECONDS = 120


class ModelClient:
    """Plays one seat from the messages on its socket, and remembers the payoffs that it saw."""

    def __init__(self, game: str, specs: Mapping[str, Spec], seed: int) -> None:
        self._game, self._specs, self._seed = game, specs, seed
        self._bot: Bot | None = None
        self._reached = (0, 0)
        self.facts: dict[str, Any] = {}
        self.payoffs: dict[tuple[int, int], float] = {}  # By match and round

    def answer(self, state: dict[str, Any]) -> dict[str, Any] | None:
        for news in state.get("pilot", ()):
            # A new socket is told everything again.
            if (step := (news["match"], news["round"])) > self._reached:
                self._reached = step
                if news["round"]:
                    self._learn(news)
                else:
                    self._begin_match(news)
        if state["phase"] == "choose" and self._bot:
            button = self.facts["layout"].index(self._bot.choose())
            return {"do": "choose", "block": state["block"], "round": state["round"], "button": button}
        return {"do": "back"} if state["phase"] == "away" else None

    def _begin_match(self, facts: dict[str, Any]) -> None:
        self.facts = facts
        if self._bot is None:
            spec, level = self._specs[facts["model"]], Level.parse(facts["level"])
            self._bot = Bot(spec, level, self._seed, facts["table"], facts["seat"])
        terms = Terms(make_game(self._game, facts["payoffs"]), **facts["terms"])
        self._bot.begin_match(terms, facts["factors"], facts["identities"], facts["new_partner"])

    def _learn(self, news: dict[str, Any]) -> None:
        assert self._bot, "a match's terms come before its rounds"
        self._bot.see(Observation(**{name: np.array(value) for name, value in news["seen"].items()}))
        self.payoffs[self._reached] = news["seen"]["payoff"][0]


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


def open_pilot(study: Study, design: Design, bots: Sequence[Sequence[Spec]], groups: int) -> tuple[str, list[str]]:
    """Create a pilot session, with `bots` by arm and seat. Returns its code, and a socket address for each client."""
    clients = groups * sum(map(len, bots))
    if clients > MAX_CLIENTS:
        raise InputError(f"A live pilot has at most {MAX_CLIENTS:,} clients; this one would have {clients:,}.")
    population = next((spec.population for specs in bots for spec in specs if str(spec) == FITTED), None)
    order = {
        "game": design.game,
        "settings": design.settings(),
        "groups": groups,
        "bots": [list(map(str, specs)) for specs in bots],
        "population": population.model_dump() if population else None,
    }
    answer = _ask(study, "POST", "/lab/pilot", order).json()
    return answer["session"], [study.address().replace("http", "ws", 1) + path for path in answer["sockets"]]


def run_live_pilot(
    study: str | Path, design: Design, cells: Sequence[Simulation], *, seed: int = 0, pacing: bool = False
) -> pd.DataFrame:
    """Play through the study's running server, and return the trace that it stored.

    `cells`, from `analysis.pilot.plan_pilot`, give the bots and the number of groups in each of the design's arms.
    """
    if len(cells) != len(design.arms):
        raise InputError("A live pilot plays one line-up of bots: give --bots once, and leave out --sweep.")
    settings = {"seed": seed, "max_groups": 0} | ({} if pacing else {"pacing": 0, "break_seconds": 0})
    design = Design.read(design.game, design.settings() | settings)
    session, urls = open_pilot(Study(study), design, [cell.bots for cell in cells], cells[0].groups)
    specs = {str(spec): spec for cell in cells for spec in cell.bots}
    clients = [ModelClient(design.game, specs, seed) for _ in urls]

    async def play_all() -> None:
        await asyncio.gather(*map(play, urls, clients))

    _run(play_all())
    trace = _stored_trace(Study(study), session)
    own = trace[trace["participant"].isin([client.facts["participant"] for client in clients])]
    keys = zip(*(own[name].tolist() for name in ("participant", "match", "round")), strict=True)
    seen = {
        (client.facts["participant"], *step): payoff for client in clients for step, payoff in client.payoffs.items()
    }
    if seen != dict(zip(keys, own["payoff"].tolist(), strict=True)):
        raise RuntimeError(f"The payoffs that session {session} stored are not those that its clients were shown.")
    return trace


def _stored_trace(study: Study, session: str) -> pd.DataFrame:
    text = _ask(study, "GET", f"/lab/pilot/{session}").text
    if not text:
        raise InputError("The pilot was stopped before any round was complete.")
    table = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)
    numbers = [name for name in COLUMNS if name not in TEXT_COLUMNS]
    table[numbers] = table[numbers].replace("", "nan").astype(float)
    return as_trace(table)


def _ask(study: Study, method: str, path: str, body: Any = None) -> requests.Response:
    address = study.address()
    with requests.Session() as http:
        http.trust_env = False  # The key must not go to a proxy.
        key = {PILOT_KEY_HEADER: study.secrets["pilot_key"]}
        response = http.request(method, address + path, json=body, headers=key, timeout=GIVE_UP_SECONDS)
    if not response.ok:
        raise InputError(f"The server refused the pilot: {response.text}")
    return response


def _run(job: Coroutine[Any, Any, None]) -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # A notebook's thread already runs an event loop.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, job).result()
    asyncio.run(job)
