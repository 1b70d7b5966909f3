"""A session's stored rounds as a trace."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from exchangelab.agents.replies import reply_row, reply_table
from exchangelab.live.play.bots import FALLBACK_MODEL
from exchangelab.live.play.group import BY_BOT, BY_HOLDER, BY_TIMEOUT, Group
from exchangelab.live.play.layouts import layout_of, layout_text
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import PILOT
from exchangelab.live.store import Store, damaged
from games.arrays import Floats, Ints
from games.rules import ACTION_TYPE
from games.trace import BOT, FACTOR, HUMAN, TIMEOUT, UNRECORDED
from games.trace_writing import Record, coded, write_trace

_ROWS_A_PART = 100_000
# The letters in which a round stores who moved. A capital means that the bot failed, and another moved for it.
_MOVERS = BY_HOLDER + BY_BOT + BY_TIMEOUT + BY_BOT.upper() + BY_TIMEOUT.upper()


def trace_parts(store: Store, ledger: Ledger) -> Iterator[pd.DataFrame]:
    """In parts of bounded size. Rounds that closed after the ledger was read are left out, so that the two agree."""
    for groups in _runs_of_groups(ledger):
        with store.rounds(ledger.setup.code, range(groups[0].number, groups[-1].number + 1)) as rows:
            rounds = [row for row in rows if row[1] <= ledger.groups[row[0]].played]
        if len(rounds) != sum(group.played for group in groups):
            raise damaged(ledger.setup.code, "a round is missing")
        yield _part(ledger, groups, rounds)


def _runs_of_groups(ledger: Ledger) -> Iterator[list[Group]]:
    """Consecutive groups that have played, and have as many seats."""
    run: list[Group] = []
    rows = 0
    for group in ledger.groups.values():
        if not group.played:
            continue
        if run and (rows >= _ROWS_A_PART or len(group.seats) != len(run[0].seats)):
            yield run
            run, rows = [], 0
        run.append(group)
        rows += group.played * len(group.seats)
    if run:
        yield run


def _part(ledger: Ledger, groups: list[Group], rounds: list[tuple[Any, ...]]) -> pd.DataFrame:
    _, _, actions, intended, movers, response_ms, times = zip(*rounds, strict=True)
    size = len(groups[0].seats)
    lengths = np.array([group.played for group in groups])
    terms = [ledger.terms(group) for group in groups]
    distinct_terms = {each: place for place, each in enumerate(dict.fromkeys(terms))}
    seats = [_seat_columns(ledger, group, seat) for group in groups for seat in range(size)]

    # Each move takes its columns from its table, its seat and its kind of mover.
    patterns, distinct = pd.factorize(np.array(movers, dtype=object))
    mover = np.array([[_MOVERS.index(letter) for letter in text] for text in distinct])[patterns]
    table = np.arange(len(groups)).repeat(lengths)[:, None]
    kind = (table * size + np.arange(size)) * len(_MOVERS) + mover
    kinds = [_mover_columns(seat, letter) for seat in seats for letter in _MOVERS]
    by_move: dict[str, Any] = {name: coded([each[name] for each in kinds], kind) for name in kinds[0]}
    by_move["response_ms"] = np.where(by_move["controller"] == HUMAN, _numbers_in(response_ms), np.nan)
    by_move["time"] = coded(utc_text(times), np.arange(len(rounds)).repeat(size))

    tables = [_table_columns(ledger, group) for group in groups]
    record = Record(
        terms=list(distinct_terms),
        terms_index=np.array([distinct_terms[each] for each in terms]),
        lengths=lengths,
        actions=_by_seat(actions),
        intended=_by_seat(intended),
        by_table={name: [each[name] for each in tables] for name in tables[0]},
        by_seat={name: [each[name] for each in seats] for name in ("participant", "occupant", "identity", "layout")},
        by_move=by_move,
    )
    return write_trace(record)


def _by_seat(texts: Sequence[str]) -> Ints:
    """Stored actions, shaped (seat, round)."""
    patterns, distinct = pd.factorize(np.array(texts, dtype=object))
    return np.array([json.loads(text) for text in distinct], dtype=ACTION_TYPE)[patterns].T


def _numbers_in(lists: Sequence[str]) -> Floats:
    """The numbers in many JSON lists, end to end. Parsing them as one text is many times quicker."""
    text = ",".join(lists).replace("[", "").replace("]", "")
    return np.fromstring(text.replace("null", "nan"), sep=",")


def utc_text(seconds: Any) -> Any:
    return np.datetime_as_string((np.asarray(seconds) * 1000).astype("datetime64[ms]"), timezone="UTC")


def _table_columns(ledger: Ledger, group: Group) -> dict[str, Any]:
    setup, block = ledger.setup, ledger.block(group)
    return {
        "session": setup.code,
        "group": ledger.group_name(group),
        "cluster": f"{setup.code}-c{group.pool + 1}",
        "level": block.design.level[0],
        "condition": block.condition,
        "match": group.match,
        "ending": group.ending,
        "seed": str(setup.seed),
        **{FACTOR + name: label for name, label in block.factors.items()},
    }


def _seat_columns(ledger: Ledger, group: Group, seat: int) -> dict[str, Any]:
    """`model` and `parameters` are those of the seat's bot, or of a person's stand-in."""
    setup, pool, game = ledger.setup, ledger.pools[group.pool], ledger.arm_of(group).game
    home = group.seats[seat].home
    player, block = pool.players[home][seat], pool.blocks[group.match - 1]
    columns: dict[str, Any] = {
        "participant": f"{setup.code}-{pool.table_number(home) + 1}{game.seats[seat]}",
        "occupant": BOT,
        "identity": player.identity,
        "layout": "",
        "model": player.model,
        "parameters": player.parameters[block],
        "reserve": player.reserve.model if player.reserve else "",
        "reserve_parameters": player.reserve.parameters[block] if player.reserve else "",
        "is_program": player.person is None,
    }
    if player.person is None:
        if player.spec in setup.hosted and setup.hosted[player.spec].is_agent:
            columns["layout"] = layout_text(game, seat, tuple(layout_of(game, seat, player.arrangement)))
        return columns
    person = ledger.people[player.person]
    if person.withdrawn:
        return columns | {"occupant": UNRECORDED}
    return columns | {
        "participant": setup.person_id(person.number),
        "occupant": BOT if setup.kind == PILOT else HUMAN,
        "layout": layout_text(game, seat, tuple(person.layout)),
    }


def _mover_columns(seat: dict[str, Any], mover: str) -> dict[str, str]:
    if seat["occupant"] == UNRECORDED or (seat["occupant"] == HUMAN and mover == BY_HOLDER):
        return {"controller": seat["occupant"], "model": "", "parameters": ""}
    controller = TIMEOUT if mover.lower() == BY_TIMEOUT else BOT
    if mover.islower():
        return {"controller": controller, "model": seat["model"], "parameters": seat["parameters"]}
    if seat["reserve"] and seat["is_program"]:  # As for a late person
        controller = TIMEOUT
    model = seat["reserve"] or FALLBACK_MODEL
    return {"controller": controller, "model": model, "parameters": seat["reserve_parameters"]}


def reply_parts(store: Store, ledger: Ledger) -> Iterator[pd.DataFrame]:
    """A part for each group whose agents were called, or whose own models failed."""
    for group in ledger.groups.values():
        game, rows = ledger.arm_of(group).game, []
        for call, reply, _, time in store.replies(ledger, group.number):
            seat = _seat_columns(ledger, group, call.seat)
            place = {"session": ledger.setup.code, "group": ledger.group_name(group), "match": group.match}
            place |= {"round": call.round, "attempt": call.attempt, "time": str(utc_text(time))}
            place |= {"participant": seat["participant"], "model": seat["model"]}
            rows.append(reply_row(place, game, call.seat, reply))
        if rows:
            yield reply_table(rows)
