"""From a trace to the arrays that models are replayed on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.behaviour.rounds import Rounds, paths_of
from games.arrays import Ints
from games.errors import InputError
from games.levels import Level
from games.rules import MAX_ROUNDS, Game
from model_bots.replay import Histories


@dataclass(frozen=True)
class Sample:
    """The people at one level who have a scored move, in the order of their ids."""

    histories: Histories
    # By person: participant, cluster, level, condition (the first met) and choices (the number scored).
    people: pd.DataFrame
    # The position in the trace of each (step, person), and -1 past the person's last.
    rows: Ints


def samples_of(trace: pd.DataFrame, scored: pd.Series) -> list[Sample]:
    """One sample for each level that has a scored move. A seat's unscored moves are in it too, to be learnt from."""
    for column, option in (("payoffs", "--payoffs T,R,P,S"), ("level", "--level, such as --level descriptive")):
        if (trace[column] == "").any():
            raise InputError(f"The data do not state their {column}, which models need. Give {option}.")
    rounds = Rounds.of(trace, scored)
    levels = sorted(Level.parse(text) for text in rounds.rows["level"][rounds.scored].unique())
    return [_sample(rounds, level) for level in levels]


def games_in(samples: Sequence[Sample]) -> list[Game]:
    return list(dict.fromkeys(game for sample in samples for game in sample.histories.games))


def _sample(rounds: Rounds, level: Level) -> Sample:
    rows = rounds.rows
    paths = _paths_by_id(rounds, level)
    lengths = (paths >= 0).sum(axis=0)
    filled = np.take_along_axis(paths, np.minimum(np.arange(len(paths))[:, None], lengths - 1), axis=0)
    round_of, seats = rounds.round_of[filled], rounds.seats[filled]
    match = rows["match"].to_numpy()[filled]
    identity, labels = pd.factorize(rows["identity"])
    histories = Histories(
        terms=rounds.terms,
        level=level,
        lengths=lengths,
        actions=rounds.actions.take(round_of, axis=1),
        intended=rounds.intended[seats, round_of],
        seats=seats,
        terms_index=rounds.terms_index[round_of],
        starts=np.diff(match, axis=0, prepend=match[:1] - 1) != 0,
        new_partner=rounds.new_partner[filled],
        scored=rounds.scored[filled] & (paths >= 0),
        identities=identity[rounds.row_of[:, round_of]] if level >= Level.CULTURAL else None,
        labels=np.array(labels, dtype=str),
    )
    people = rows.iloc[paths[0]][["participant", "cluster", "level", "condition"]].astype("str")
    people = people.assign(choices=histories.scored.sum(axis=0)).reset_index(drop=True)
    return Sample(histories, people, np.where(paths >= 0, rounds.positions[paths], -1))


def _paths_by_id(rounds: Rounds, level: Level) -> Ints:
    participant = rounds.rows["participant"]
    at_level = (rounds.rows["level"] == str(level)).to_numpy()
    ids = sorted(participant[rounds.scored & at_level].unique())
    codes, distinct = pd.factorize(participant)
    person = pd.Index(ids).get_indexer(distinct.astype("str"))[codes]
    chosen = np.flatnonzero(at_level & (person >= 0))
    lengths = np.bincount(person[chosen])
    if lengths.max() > MAX_ROUNDS:
        raise InputError(
            f"{ids[lengths.argmax()]!r} has {lengths.max():,} rounds; the limit is {MAX_ROUNDS:,} a person."
        )
    return paths_of(chosen, person[chosen])
