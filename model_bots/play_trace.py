"""Simulated play as a trace."""

from typing import Any

import numpy as np
import pandas as pd

from games.draws import derive_seed, seat_keys
from games.trace import BOT, COLUMNS, COMPLETED, FORMAT_VERSION
from model_bots.simulator import Design, Play
from model_bots.spec import format_values


def session_name(design: Design) -> str:
    """A name that differs between designs, so that their traces can be analysed together."""
    bots = [(spec, spec.population) for spec in design.bots]
    setting = [game.text for game in design.games], design.level, design.rounds, design.matching, design.pool
    return f"pilot-{derive_seed(*setting, *(f'{spec}{people}' for spec, people in bots), design.seed):012x}"


def play_trace(play: Play, session: str | None = None, condition: str | None = None) -> pd.DataFrame:
    """The trace of `simulate`'s result, ordered by group, match, round and seat."""
    design, game = play.design, play.design.game
    session = session or session_name(design)
    numbers, seats = np.array(play.groups), np.arange(len(game.seats))
    shape = (len(numbers), sum(design.rounds), len(seats))

    def spread(values: Any) -> Any:
        return np.broadcast_to(values, shape).ravel()

    def text(labels: Any, index: Any = 0) -> pd.Categorical:
        codes, distinct = pd.factorize(pd.Index(np.ravel(labels), dtype="str"))
        small = codes.astype(np.min_scalar_type(-len(distinct) - 1))
        return pd.Categorical.from_codes(spread(small[index]), distinct, validate=False)

    match_of_round = np.repeat(np.arange(len(design.rounds)), design.rounds)
    members = np.array([design.members(play.groups, match) for match in range(len(design.rounds))]) - numbers[0]
    # Bots are listed seat by seat, by the group that they began in.
    by_match = (seats[:, None] * len(numbers) + members).transpose(2, 0, 1)
    bot = by_match[:, match_of_round] if design.pool > 1 else by_match[:, :1]
    group = np.arange(len(numbers))[:, None, None]
    game_index = (numbers // design.groups)[:, None, None]
    move = play.actions.T + (seats * game.n_actions).astype(np.int8)
    actions, targets = zip(
        *(game.describe(s, a) for s in range(len(seats)) for a in range(game.n_actions)), strict=True
    )
    identities = design.identities(np.tile(numbers, (len(seats), 1)))

    columns = {
        "session": text(session),
        "group": text([f"g{number + 1}" for number in numbers], group),
        "participant": text([f"{session}-{number + 1}{seat}" for seat in game.seats for number in numbers], bot),
        "cluster": text([f"{session}-c{number // design.pool + 1}" for number in numbers], group),
        "game": text(game.name),
        "level": text(str(design.level)),
        "condition": text([condition or each.condition for each in design.games], game_index),
        "match": spread(match_of_round.astype(np.int32)[:, None] + 1),
        "round": spread(np.concatenate([np.arange(1, n + 1, dtype=np.int32) for n in design.rounds])[:, None]),
        "seat": text(game.seats, seats),
        "controller": text(BOT),
        "model": text([spec.model.name for spec in design.bots], seats),
        "action": text(actions, move),
        "target": text(targets, move),
        "payoff": play.payoffs.T.ravel(),
        "response_ms": spread(np.nan),
        "time": text(""),
        "occupant": text(BOT),
        "ending": text(COMPLETED),
        "identity": text("") if identities is None else text(identities, bot),
        "layout": text(""),
        "parameters": text(np.array(_parameters(design, play.groups), dtype=object), bot),
        "payoffs": text([each.text for each in design.games], game_index),
        "seed": text(str(design.seed)),
        "format_version": spread(np.int32(FORMAT_VERSION)),
    }
    return pd.DataFrame({name: columns[name] for name in COLUMNS}, copy=False)


def _parameters(design: Design, groups: range) -> list[str]:
    texts: list[str] = []
    for seat, spec in enumerate(design.bots):
        values = spec.seat_values(design.level, seat_keys(design.seed, np.array(groups), seat))
        if spec.population:
            columns = [np.broadcast_to(value, len(groups)) for value in values.values()]
            texts += [format_values(dict(zip(values, row, strict=True))) for row in zip(*columns, strict=True)]
        else:
            texts += [format_values(values)] * len(groups)
    return texts
