"""A session's stored rounds as a trace."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from exchangelab.live.play.bots import FALLBACK_MODEL
from exchangelab.live.play.group import BY_BOT, BY_HOLDER, BY_TIMEOUT, Group
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import PILOT
from exchangelab.live.store import ROUND_COLUMNS, TIME_COLUMNS, Store
from games.rules import Game
from games.trace import BOT, HUMAN, TIMEOUT, UNRECORDED, as_trace

_ROWS_A_PART = 100_000
_MOVERS = BY_HOLDER + BY_BOT + BY_TIMEOUT + BY_BOT.upper() + BY_TIMEOUT.upper()


def layout_text(game: Game, seat: int, layout: list[int]) -> str:
    return ",".join(" ".join(game.describe(seat, action)).strip() for action in layout)


def mover_columns(mover: str, by_person: bool, model: str, parameters: str) -> dict[str, str]:
    """Who made a move. `model` is the seat's bot, or the stand-in of a person."""
    if mover == BY_HOLDER and by_person:
        return {"controller": HUMAN, "model": "", "parameters": ""}
    if mover.isupper():
        model, parameters = FALLBACK_MODEL, ""
    return {"controller": TIMEOUT if mover.lower() == BY_TIMEOUT else BOT, "model": model, "parameters": parameters}


def trace_parts(store: Store, ledger: Ledger) -> Iterator[pd.DataFrame]:
    """In parts of bounded size. Rounds that closed after the ledger was read are left out, so that the two agree."""
    step = max(1, _ROWS_A_PART // (max(ledger.setup.lengths) * len(ledger.design.occupants)))
    for start in range(0, len(ledger.groups), step):
        numbers = range(start, min(start + step, len(ledger.groups)))
        groups = [ledger.groups[number] for number in numbers]
        with store.rounds(ledger.setup.code, numbers) as rows:
            rounds = pd.DataFrame([row for row in rows if row[1] <= groups[row[0] - start].played])
        if len(rounds):
            yield _part(ledger, groups, rounds.set_axis(ROUND_COLUMNS, axis=1))


def _part(ledger: Ledger, groups: list[Group], rounds: pd.DataFrame) -> pd.DataFrame:
    game, size = ledger.design.rules, len(ledger.design.occupants)
    group = rounds["group_number"].to_numpy()[:, None] - groups[0].number
    profile, seat = rounds["profile"].to_numpy()[:, None], np.arange(size)
    patterns, distinct = pd.factorize(rounds["movers"])
    mover = np.array([[_MOVERS.index(letter) for letter in text] for text in distinct])[patterns]

    kinds = as_trace(
        _row(ledger, each, place, letter) for each in groups for place in range(size) for letter in _MOVERS
    )
    trace = kinds.take(((group * size + seat) * len(_MOVERS) + mover).ravel()).reset_index(drop=True)
    moves = [game.describe(place, action) for place in range(size) for action in range(game.n_actions)]
    move = (seat * game.n_actions + game.actions[seat, profile]).ravel()
    trace["action"], trace["target"] = (pd.Categorical(texts).take(move) for texts in zip(*moves, strict=True))
    payoffs = np.array([ledger.design.games[ledger.pools[each.pool].condition].payoffs for each in groups])
    trace["payoff"] = payoffs[group, seat, profile].ravel()
    trace["round"] = rounds["round"].to_numpy(dtype=np.int32).repeat(size)
    response_ms = rounds[list(TIME_COLUMNS[:size])].to_numpy(dtype=float).ravel()
    trace["response_ms"] = np.where(trace["controller"] == HUMAN, response_ms, np.nan)
    trace["time"] = pd.Categorical(utc_text(rounds["time"].to_numpy())).repeat(size)
    return trace


def utc_text(seconds: Any) -> Any:
    return np.datetime_as_string((np.asarray(seconds) * 1000).astype("datetime64[ms]"), timezone="UTC")


def _row(ledger: Ledger, group: Group, seat: int, mover: str) -> dict[str, Any]:
    """What a seat's rows share, for one kind of mover."""
    setup, pool, player = ledger.setup, ledger.pools[group.pool], ledger.players(group)[seat]
    game = ledger.design.games[pool.condition]
    person = None if player.person is None else ledger.people[player.person]
    row = {
        "session": setup.code,
        "group": ledger.group_name(group),
        "participant": f"{setup.code}-{pool.table_number(group.seats[seat].home) + 1}{game.seats[seat]}",
        "cluster": f"{setup.code}-c{pool.number + 1}",
        "game": game.name,
        "level": pool.level,
        "condition": ledger.condition(pool),
        "match": group.match,
        "round": 0,
        "seat": game.seats[seat],
        "occupant": HUMAN if person and setup.kind != PILOT else BOT,
        "ending": group.ending,
        "identity": player.identity,
        "payoffs": game.text,
        "seed": str(setup.seed),
    }
    if person and person.withdrawn:
        return row | {"occupant": UNRECORDED, "controller": UNRECORDED}
    if person:
        row |= {"participant": setup.person_id(person.number), "layout": layout_text(game, seat, person.layout)}
    return row | mover_columns(mover, row["occupant"] == HUMAN, player.model, player.parameters)
