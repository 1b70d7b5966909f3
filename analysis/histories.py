"""From a trace to the arrays that models are replayed on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from games.arrays import Ints
from games.catalogue import GAMES, make_game
from games.errors import InputError
from games.levels import Level
from games.rules import MAX_ROUNDS
from games.trace import ROUND_KEY
from model_bots.replay import Histories


@dataclass(frozen=True)
class Sample:
    """The people at one level who have a scored move, in the order of their ids."""

    histories: Histories
    # One row a person: participant, cluster, level, condition (the first met) and choices (the number scored).
    people: pd.DataFrame
    # The position in the trace of each (step, person), and -1 past the person's last.
    rows: Ints


def game_of(trace: pd.DataFrame) -> str:
    names = list(trace["game"].unique())
    if len(names) != 1:
        raise InputError(
            f"The data must hold one game, but hold {' and '.join(names) or 'no rounds'}. Take one with "
            "read_traces(...).of_game(NAME)."
        )
    return str(names[0])


def action_codes(trace: pd.DataFrame) -> tuple[Ints, Ints]:
    """Each row's seat and action, as the game numbers them."""
    game = make_game(game_of(trace))
    seats = _codes(trace["seat"], game.seats)
    actions = _codes(trace["action"], game.action_names)
    if game.n_neighbours > 1:
        actions = actions + 2 * (_codes(trace["target"], game.seats) == np.array(game.neighbours)[seats, 1])
    return seats, actions


def samples_of(trace: pd.DataFrame, scored: pd.Series) -> list[Sample]:
    """One sample for each level that has a scored move. A seat's unscored moves are in it too, to be learnt from."""
    name = game_of(trace)
    for column, option in (("payoffs", "--payoffs T,R,P,S"), ("level", "--level, such as --level descriptive")):
        if (trace[column] == "").any():
            raise InputError(f"The data do not state their {column}, which models need. Give {option}.")
    seats, actions = action_codes(trace)
    rounds = trace.groupby(ROUND_KEY, observed=True, sort=False).ngroup().to_numpy()

    def by_round(values: Ints) -> Ints:
        table = np.zeros((len(GAMES[name].seats), rounds.max() + 1), dtype=np.int32)
        table[seats, rounds] = values
        return table

    game_index, texts = pd.factorize(trace["payoffs"])
    games = tuple(make_game(name, text) for text in texts)
    profiles = games[0].profile(by_round(actions))[rounds].astype(np.uint8)
    identity, labels = pd.factorize(trace["identity"])
    identities = by_round(identity)
    counted = scored.to_numpy()

    samples = []
    for level in sorted(Level.parse(text) for text in trace["level"][counted].unique()):
        at_level = (trace["level"] == str(level)).to_numpy()
        ids = sorted(trace["participant"][counted & at_level].unique())
        rows, lengths = _rows_by_person(trace, _codes(trace["participant"], ids), at_level, ids)
        filled = np.take_along_axis(rows, np.minimum(np.arange(len(rows))[:, None], lengths - 1), axis=0)
        match = trace["match"].to_numpy()[filled]
        histories = Histories(
            games=games,
            level=level,
            lengths=lengths,
            profiles=profiles[filled],
            seats=seats[filled],
            game_index=game_index[filled],
            starts=np.diff(match, axis=0, prepend=match[:1] - 1) != 0,
            scored=counted[filled] & (rows >= 0),
            identities=identities[:, rounds[filled]] if level >= Level.CULTURAL else None,
            labels=np.array(labels, dtype=str),
        )
        people = trace.iloc[rows[0]][["participant", "cluster", "level", "condition"]].astype("str")
        samples.append(
            Sample(histories, people.assign(choices=histories.scored.sum(axis=0)).reset_index(drop=True), rows)
        )
    return samples


def _rows_by_person(trace: pd.DataFrame, person: Ints, wanted: Any, ids: list[str]) -> tuple[Ints, Ints]:
    chosen = np.flatnonzero(wanted & (person >= 0))
    chosen = chosen[np.lexsort((trace["round"].to_numpy()[chosen], trace["match"].to_numpy()[chosen], person[chosen]))]
    lengths = np.bincount(person[chosen])
    if lengths.max() > MAX_ROUNDS:
        raise InputError(
            f"{ids[lengths.argmax()]!r} has {lengths.max():,} rounds; the limit is {MAX_ROUNDS:,} a person."
        )
    rows = np.full((lengths.max(), len(lengths)), -1)
    rows[np.arange(len(chosen)) - (lengths.cumsum() - lengths)[person[chosen]], person[chosen]] = chosen
    return rows, lengths


def _codes(column: pd.Series, known: Any) -> Ints:
    """Each value's place in `known`, or -1."""
    codes, distinct = pd.factorize(column)
    return pd.Index(known).get_indexer(distinct.astype("str"))[codes]
