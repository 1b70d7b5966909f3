"""From rounds that were played, live or by bots, to the trace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from games.arrays import Ints
from games.outcomes import score, stack_of
from games.rules import Terms
from games.trace import COLUMNS, FACTOR, FORMAT_VERSION, TEXT_COLUMNS, factors_in
from games.view import games_of


def coded(labels: Any, index: Any = None) -> pd.Categorical:
    """The texts `labels[index]`, flattened, without making a string for each."""
    codes, distinct = pd.factorize(pd.Index(np.ravel(np.asarray(labels, dtype=object)), dtype="str"))
    small = codes.astype(np.min_scalar_type(-len(distinct) - 1))
    return pd.Categorical.from_codes(small if index is None else small[index].ravel(), distinct, validate=False)


@dataclass(frozen=True)
class Record:
    """The rounds of some tables, each of which is one group's match. All their games have as many seats.

    The three mappings give the columns that do not follow from the terms and the actions, factors included. A value
    is one text for all, or else a list, an array or the result of `coded`. A column that is left out is empty.
    """

    terms: Sequence[Terms]
    terms_index: Ints  # (table,)
    lengths: Ints  # (table,): the rounds that were played
    actions: Ints  # (seat, round), table after table
    intended: Ints
    by_table: Mapping[str, Any]  # (table,)
    by_seat: Mapping[str, Any]  # (table, seat), flattened
    by_move: Mapping[str, Any] = field(default_factory=dict)  # (round, seat), flattened


def write_trace(record: Record) -> pd.DataFrame:
    """Rows run by table, round and seat."""
    lengths, size = record.lengths, len(record.actions)
    rows = int(lengths.sum()) * size

    def over_table(values: Any) -> Any:
        return np.repeat(values, lengths * size)

    def over_seat(values: Any) -> Any:
        return np.repeat(values.reshape(-1, size), lengths, axis=0).ravel()

    columns = _moves(record)
    for given, spread in ((_settings(record) | dict(record.by_table), over_table), (record.by_seat, over_seat)):
        columns |= {name: _column(name, values, spread, rows) for name, values in given.items()}
    columns |= {name: _column(name, values, np.asarray, rows) for name, values in record.by_move.items()}
    letters = record.terms[0].game.seats
    columns["seat"] = _column("seat", coded(letters), lambda codes: np.tile(codes, rows // size), rows)
    rounds_before_table = (lengths.cumsum() - lengths).astype(np.int32)
    rounds = np.arange(1, rows // size + 1, dtype=np.int32) - rounds_before_table.repeat(lengths)
    columns["round"] = rounds.repeat(size)
    for name in COLUMNS.keys() - columns.keys():
        columns[name] = _column(name, "" if name in TEXT_COLUMNS else np.nan, np.asarray, rows)
    factors = factors_in(columns)
    return pd.DataFrame({name: columns[name] for name in (*COLUMNS, *factors)}, copy=False)


def _settings(record: Record) -> dict[str, Any]:
    terms, index = record.terms, record.terms_index
    numbers = ("continuation", "horizon", "execution_noise", "practice")
    return {
        "game": terms[0].game.name,
        "payoffs": coded([each.game.text for each in terms], index),
        "format_version": FORMAT_VERSION,
        **{name: np.array([getattr(each, name) for each in terms], dtype=float)[index] for name in numbers},
    }


def _moves(record: Record) -> dict[str, Any]:
    games, game_of_terms = games_of(record.terms)
    stack = stack_of(games)
    game_index = np.repeat(game_of_terms[record.terms_index], record.lengths) if len(games) > 1 else np.zeros(1, int)
    described = [
        game.describe(seat, min(action, len(game.acts[seat]) - 1))
        for game in games
        for seat in range(stack.size)
        for action in range(stack.n_actions)
    ]
    words, targets = zip(*described, strict=True)
    offsets = ((game_index[:, None] * stack.size + np.arange(stack.size)) * stack.n_actions).astype(np.int32)
    moves = offsets + record.actions.T
    columns: dict[str, Any] = {"action": coded(words, moves), "target": coded(targets, moves)}
    if record.intended is record.actions:
        columns |= {"intended": columns["action"].copy(), "intended_target": columns["target"].copy()}
    else:
        choices = offsets + record.intended.T
        columns |= {"intended": coded(words, choices), "intended_target": coded(targets, choices)}
    return columns | {"payoff": score(games, record.actions, game_index).payoff.T.ravel()}


def _column(name: str, values: Any, spread: Any, rows: int) -> Any:
    if name in TEXT_COLUMNS or name.startswith(FACTOR):
        texts = values if isinstance(values, pd.Categorical) else coded(values)
        codes = spread(texts.codes) if len(texts.categories) > 1 else np.zeros(rows, dtype=np.int8)
        return pd.Categorical.from_codes(codes, dtype=texts.dtype, validate=False)
    numbers = np.asarray(values, dtype=COLUMNS[name])
    distinct = np.unique(numbers)
    return np.full(rows, distinct[0]) if len(distinct) == 1 else spread(numbers)
