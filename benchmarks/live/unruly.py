"""Whether anyone waits for others' bots: beside models that misbehave, and after a restart late in a game."""

import asyncio
import json
import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from websockets.client import connect
from websockets.exceptions import ConnectionClosed

from benchmarks.live.clients import Run, play_lab
from exchangelab.live.exports import export
from exchangelab.live.lab import Lab
from exchangelab.live.play.group import Round
from exchangelab.live.play.records import Person
from exchangelab.live.preparation import Order, prepare
from exchangelab.live.store import ROUND_COLUMNS, Store
from exchangelab.live.study import Study
from games.catalogue import APPS
from tests.agents import unruly
from tests.live.harness import Server

FAULTS, SEATS_A_FAULT, GOOD_ROUNDS = ("sleep", "spin", "hang", "crash"), 12, 13
BYSTANDERS, THINK_SECONDS, ROUNDS = 40, 0.5, 40
LATE_GROUPS, LATE_ROUND = 200, 490


def in_mid_game(server: Server, code: str, game: str, people: int, played: int, **settings: Any) -> list[str]:
    """Write a session whose groups have played at random so far. Returns each person's socket."""
    random, config = Random(code), {"app_sequence": [APPS[game]], "rounds": 1000, "pacing": 0, **settings}
    with closing(Store(Study(server.folder).database_url)) as store:
        lab = Lab(store)
        lab.create(prepare(config, server.folder, code, Order(), lab.clock()))
        with lab.open(code) as session:
            for number in range(1, people + 1):
                person = session.people[number] = Person(number)
                session.admit(person, lab.clock())
                session.connect(person, lab.clock())
                session.tick(lab.clock())
            for group in session.running.values():
                movers = "".join("b" if seat.person is None else "h" for seat in group.seats)
                for group.played in range(1, played + 1):
                    actions = tuple(random.randrange(len(acts)) for acts in session.arm_of(group).game.acts)
                    closed = Round(actions, actions, movers, (None,) * len(actions), lab.clock())
                    session.changes.rounds.append((group.number, group.played, closed))
            session.changes.asks.clear()
            tokens = [lab.issue_token(session, person) for person in session.people.values()]
    return [f"{server.url.replace('http', 'ws')}/lab/socket/{code}/{token}" for token in tokens]


async def keep_choosing(url: str, rounds: int, think: float = 0) -> list[float]:
    """Returns each wait: for the first screen, and then for each result."""
    waits, since, chosen = [], time.perf_counter(), None
    with suppress(ConnectionClosed):
        async with connect(url, ping_interval=None) as socket:
            while len(waits) <= rounds:
                state = json.loads(await socket.recv())
                if state["phase"] == "choose" and state["round"] != chosen:
                    waits.append(time.perf_counter() - since)
                    await asyncio.sleep(think)
                    since, chosen = time.perf_counter(), state["round"]
                    await socket.send(json.dumps({"do": "choose", "block": 1, "round": chosen, "button": 0}))
    return waits


def beside_unruly_models(folder: Path) -> Iterator[str]:
    server = Server(folder)
    shutil.copy(unruly.__file__, folder / "models")
    faults = {fault: {"seats": f"human,unruly(fault={fault},after={GOOD_ROUNDS})"} for fault in FAULTS}
    settings = {"vary": {"fault": faults}, "dropout": "wait", "choice_seconds": 3, "return_seconds": 0}

    def bystanders() -> Run:
        return play_lab(server, "ipd", BYSTANDERS, ROUNDS, THINK_SECONDS)

    async def together(urls: list[str]) -> Run:
        others = asyncio.gather(*(keep_choosing(url, 1000, think=0.1) for url in urls))
        run = await asyncio.to_thread(bystanders)
        began = time.perf_counter()
        server.process.send_signal(signal.SIGINT)
        await asyncio.to_thread(server.process.wait, 60)
        stopping.append(time.perf_counter() - began)
        await others
        return run

    stopping: list[float] = []
    with server:
        alone = bystanders()
    urls = in_mid_game(server, "unruly", "ipd", len(FAULTS) * SEATS_A_FAULT, GOOD_ROUNDS, **settings)
    with server:
        beside = asyncio.run(together(urls))
    stood_in = export(folder, session="unruly").query("controller == 'timeout'")["factor_fault"].value_counts()
    yield (
        f"Beside {SEATS_A_FAULT} seats each of models that {', '.join(FAULTS)}: 95% of another session's results "
        f"arrive within {beside.delay_ms(95):.0f} ms (target 100; {alone.delay_ms(95):.0f} ms alone), "
        f"all within {beside.delay_ms(100):.0f} ms"
    )
    yield f"  its mean response time: {_response_ms(folder, beside):.0f} ms ({_response_ms(folder, alone):.0f} alone)"
    yield f"  moves by stand-ins: {stood_in.to_dict()}; Ctrl+C stops the server in {stopping[0]:.1f} s"


def _response_ms(folder: Path, run: Run) -> float:
    """As stored. The first round includes the wait for all clients to connect."""
    with closing(Study(folder).existing_store()) as store, store.rounds(run.code, range(BYSTANDERS)) as rows:
        rounds = [dict(zip(ROUND_COLUMNS, row, strict=True)) for row in rows]
    return float(np.mean([json.loads(each["response_ms"]) for each in rounds if each["round"] > 1]))


def late_restart(folder: Path) -> Iterator[str]:
    server = Server(folder)
    seats = "human,ibl_hsi,ibl_hsi,ibl_hsi"
    late = in_mid_game(server, "late", "network", LATE_GROUPS, LATE_ROUND, seats=seats, dropout="wait")
    other = in_mid_game(server, "other", "ipd", BYSTANDERS, 5, dropout="wait")

    async def come_back() -> list[list[float]]:
        return await asyncio.gather(*(keep_choosing(url, 3, THINK_SECONDS) for url in other + late))

    with server:
        waits = np.array(asyncio.run(come_back()))
    for name, own in (("another session's", waits[: len(other)]), ("their", waits[len(other) :])):
        yield (
            f"A restart with {3 * LATE_GROUPS} IBL bots at round {LATE_ROUND}: {name} people wait at most "
            f"{own[:, 0].max():.2f} s for their screen, and {own[:, 1:].max():.2f} s for a result (target 1)"
        )


def measure(folder: Path) -> Iterator[str]:
    yield from beside_unruly_models(folder / "unruly")
    yield from late_restart(folder / "late")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for line in measure(Path(scratch)):
            print(line, flush=True)
