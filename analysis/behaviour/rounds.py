"""A trace of one game as arrays: its rounds, who sat where, and each player's way through them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.behaviour.moves import Moves
from analysis.histories import action_codes, game_of
from games.arrays import Bools, Ints
from games.catalogue import make_game
from games.errors import InputError
from games.rules import Game
from games.trace import ROUND_KEY


@dataclass(frozen=True)
class Rounds:
    """`rows` are sorted by match, group, round and seat, so that row i is seat i % seats of round i // seats."""

    rows: pd.DataFrame
    games: tuple[Game, ...]
    game_index: Ints  # (round,)
    profiles: Ints  # (round,)
    scored: Bools  # (row,)

    @classmethod
    def of(cls, trace: pd.DataFrame, scored: pd.Series | None = None) -> "Rounds":
        name = game_of(trace)
        if (trace["payoffs"] == "").any():
            raise InputError("The data do not state their payoffs. Give --payoffs T,R,P,S.")
        rows = trace.assign(scored=True if scored is None else np.asarray(scored, dtype=bool))
        rows = rows.sort_values(["match", "session", "group", "round", "seat"], key=_plain_order, ignore_index=True)
        game_index, texts = pd.factorize(rows["payoffs"])
        games = tuple(make_game(name, text) for text in texts)
        game, size = games[0], len(games[0].seats)
        if (rows.groupby(ROUND_KEY, observed=True).size() != size).any():
            raise InputError(f"Each round of the trace needs one row for each of the {size} seats.")
        actions = action_codes(rows)[1].reshape(-1, size)
        return cls(rows, games, game_index[::size], game.profile(actions.T), rows["scored"].to_numpy())

    @property
    def size(self) -> int:
        """Seats a group."""
        return len(self.games[0].seats)

    @cached_property
    def table(self) -> Ints:
        """Numbers each match of each group, for each round."""
        firsts = self.rows.iloc[:: self.size]
        return firsts.groupby(ROUND_KEY[:-1], observed=True, sort=False).ngroup().to_numpy()

    def paths(self, among: Bools | bool = True) -> Ints:
        """The rows of each participant who has a scored move `among` these: (step, player), padded with -1."""
        participant = pd.factorize(self.rows["participant"])[0]
        chosen = np.flatnonzero(np.isin(participant, participant[self.scored & among]) & among)
        return paths_of(chosen, pd.factorize(participant[chosen])[0])

    def moves(self, paths: Ints) -> Moves:
        rounds = paths // self.size
        return Moves(
            self.games,
            self.profiles[rounds],
            game_index=self.game_index[rounds],
            seat=paths % self.size,
            match=self.rows["match"].to_numpy()[paths],
            round=self.rows["round"].to_numpy()[paths],
            counted=self.scored[paths] & (paths >= 0),
        )


def paths_of(rows: Ints, player: Ints) -> Ints:
    """Lay rows that are in order of time out as (step, player), padded with -1. Players are numbered from 0."""
    step = pd.Series(player).groupby(player).cumcount().to_numpy()
    paths = np.full((step.max() + 1, player.max() + 1), -1)
    paths[step, player] = rows
    return paths


def _plain_order(column: pd.Series) -> pd.Series:
    """Categories sort by their text, whatever order they were met in."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.reorder_categories(column.cat.categories.sort_values())
    return column
