"""Sessions that are written straight to a study's database, and scripted participants who play in them."""

import asyncio
import gc
import json
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from random import Random
from typing import Any, NamedTuple

from websockets.client import connect
from websockets.exceptions import ConnectionClosed

from benchmarks.live.clients import Run
from exchangelab.live.lab import Lab
from exchangelab.live.play.group import BY_BOT, BY_HOLDER, Round
from exchangelab.live.play.records import Person
from exchangelab.live.preparation import SessionOptions, prepare
from exchangelab.live.store import Store
from exchangelab.live.study import Study
from games.catalogue import APPS
from tests.live.harness import Server


class Participant(NamedTuple):
    number: int
    url: str
    buttons: int


class Move(NamedTuple):
    sent: float
    answered: float


def seated(server: Server, code: str, game: str, people: int, played: int = 0, **settings: Any) -> list[Participant]:
    """Write a session whose groups have `played` at random so far. The server must not be running."""
    random, config = Random(code), {"app_sequence": [APPS[game]], "rounds": 1000, "pacing": 0, **settings}
    address = f"{server.url.replace('http', 'ws')}/lab/socket/{code}"
    with closing(Store(Study(server.folder).database_url)) as store:
        lab = Lab(store)
        lab.create(prepare(config, server.folder, code, SessionOptions(), lab.clock()))
        with lab.open(code) as session:
            for number in range(1, people + 1):
                person = session.people[number] = Person(number)
                session.admit(person, lab.clock())
                session.connect(person, lab.clock())
                session.tick(lab.clock())
            for group in session.running.values():
                movers = "".join(BY_BOT if seat.person is None else BY_HOLDER for seat in group.seats)
                for number in range(1, played + 1):
                    actions = tuple(random.randrange(len(acts)) for acts in session.arm_of(group).game.acts)
                    closed = Round(actions, actions, movers, (None,) * len(actions), lab.clock())
                    session.changes.rounds.append((group.number, number, closed))
                group.played = played
            session.changes.asks.clear()
            return [
                Participant(person.number, f"{address}/{lab.issue_token(session, person)}", len(person.layout))
                for person in session.people.values()
            ]


async def keep_choosing(url: str, rounds: int, think: float = 0) -> list[float]:
    """Returns each wait: for the first screen, and then for each result."""
    waits: list[float] = []
    since, chosen = time.perf_counter(), None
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


def play_out(server: Server, code: str, participants: Sequence[Participant], think: float) -> Run:
    """To the session's end. Each thinks for between half and one and a half times `think`."""
    gc.disable()  # The clients' own pauses would count as the server's.
    try:
        moves, seconds = asyncio.run(_play_all(participants, think))
    finally:
        gc.enable()
    with closing(Study(server.folder).existing_store()) as store:
        ledger = store.ledger(code)
    assert ledger
    delays = []
    for group in ledger.groups.values():
        people = [seat.person for seat in group.seats if seat.person is not None]
        for number in range(1, group.played + 1):
            of_round = [moves[person][group.match, number] for person in people]
            last_sent = max(move.sent for move in of_round)
            delays += [move.answered - last_sent for move in of_round]
    assert len(delays) == sum(map(len, moves.values())), "A choice was lost."
    return Run(code, sum(group.played for group in ledger.groups.values()), seconds, delays)


async def _play_all(
    participants: Sequence[Participant], think: float
) -> tuple[dict[int, dict[tuple[int, int], Move]], float]:
    sockets = [await connect(each.url, ping_interval=None) for each in participants]
    began = time.perf_counter()
    moves = await asyncio.gather(*(_play(*pair, think) for pair in zip(participants, sockets, strict=True)))
    seconds = time.perf_counter() - began
    await asyncio.gather(*(socket.close() for socket in sockets))
    return {each.number: own for each, own in zip(participants, moves, strict=True)}, seconds


async def _play(participant: Participant, socket: Any, think: float) -> dict[tuple[int, int], Move]:
    """By match and round."""
    moves, random = {}, Random(participant.number)
    state = json.loads(await socket.recv())
    while state["phase"] != "done":
        if state["phase"] != "choose":
            state = json.loads(await socket.recv())
            continue
        await asyncio.sleep(think * random.uniform(0.5, 1.5))
        block, number, sent = state["block"], state["round"], time.perf_counter()
        choice = {"do": "choose", "block": block, "round": number, "button": random.randrange(participant.buttons)}
        await socket.send(json.dumps(choice))
        while not (state := json.loads(await socket.recv()))["results"]:
            pass
        moves[block, number] = Move(sent, time.perf_counter())
    return moves
