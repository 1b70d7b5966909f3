"""Each player's moves in order, as arrays shaped (..., step, player). Leading axes are repeats of the same study."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.arrays import Bools, Floats, Ints
from games.errors import InputError
from games.rules import Game
from model_bots.simulator import Play


def ratio(top: Any, bottom: Any) -> Floats:
    """NaN where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.nan)


class Rate(NamedTuple):
    """A sum and the number of moves that it is over, shaped (..., player)."""

    total: NDArray[Any]
    moves: NDArray[Any]

    @property
    def each(self) -> Floats:
        return ratio(self.total, self.moves)

    @property
    def pooled(self) -> Floats:
        return ratio(self.total.sum(axis=-1), self.moves.sum(axis=-1))


@dataclass(frozen=True)
class Moves:
    """All but `profiles` are the same in every repeat, and broadcast to (step, player)."""

    games: tuple[Game, ...]
    profiles: Ints
    game_index: Ints
    seat: Ints
    match: Ints
    round: Ints
    counted: Bools

    @classmethod
    def of_play(cls, play: Play, seat: int) -> "Moves":
        """The bots in one seat, each followed from partner to partner."""
        design = play.design
        matches = np.split(play.profiles, np.cumsum(design.rounds)[:-1])
        tables = [np.argsort(design.members(play.groups, match)[seat]) for match in range(len(matches))]
        return cls(
            design.games,
            np.concatenate([profiles.take(table, axis=1) for profiles, table in zip(matches, tables, strict=True)]),
            game_index=np.array([play.groups]) // design.groups,
            seat=np.array([[seat]]),
            match=np.repeat(np.arange(len(matches)) + 1, design.rounds)[:, None],
            round=np.concatenate([np.arange(rounds) + 1 for rounds in design.rounds])[:, None],
            counted=np.ones((1, 1), dtype=bool),
        )

    @property
    def game(self) -> Game:
        return self.games[0]

    @property
    def shape(self) -> tuple[int, ...]:
        """(step, player)"""
        return self.profiles.shape[-2:]

    @cached_property
    def action(self) -> Ints:
        return self._look_up(lambda game, seat: game.actions[seat].astype(np.int8))

    @cached_property
    def treated(self) -> Ints:
        """Whether each neighbour was KIND or HARSH to the player, or turned ELSEWHERE: (neighbour, ...)."""
        return self._look_up(
            lambda game, seat: np.array(
                [game.treatment(seat, other, game.actions) for other in game.neighbours[seat]], dtype=np.int8
            )
        )

    @cached_property
    def payoff(self) -> Floats:
        return self._look_up(lambda game, seat: game.payoffs[seat])

    @property
    def follows(self) -> Bools:
        """Whether the step before was the round before, in the same match."""
        return (self.round == before(self.round) + 1) & (self.match == before(self.match))

    def rate(self, values: NDArray[Any], among: Bools | bool = True) -> Rate:
        """Sum `values` over each player's counted moves, or over those of them that are `among`."""
        weights = self.counted & among
        total = _over_steps(values if weights.all() else values * weights)
        moves = _over_steps(np.broadcast_to(weights, (*weights.shape[:-2], self.shape[0], weights.shape[-1])))
        return Rate(total, np.broadcast_to(moves, total.shape))

    def binned(self, values: NDArray[Any], bins: Ints, among: Bools | bool = True) -> Rate:
        """As `rate`, by bin and not by player. `bins` count from 0; they and `among` are shaped (step, player)."""
        chosen = np.flatnonzero(np.broadcast_to(self.counted & among, self.shape))
        numbers = np.broadcast_to(bins, self.shape).ravel()[chosen]
        repeats = values.reshape(-1, np.prod(self.shape))
        moves = np.bincount(numbers, minlength=bins.max() + 1)
        total = np.array([np.bincount(numbers, repeat[chosen], len(moves)) for repeat in repeats])
        return Rate(total.reshape(*values.shape[:-2], -1), moves)

    @property
    def switched(self) -> Bools:
        return self.action != before(self.action)

    def switching(self) -> Rate:
        return self.rate(self.switched, self.follows)

    def last(self, window: int) -> "Moves":
        """Only each player's last `window` counted moves."""
        if window < 1:
            raise InputError(f"The window must be 1 round or more; got {window}.")
        counted = np.broadcast_to(self.counted, self.shape)
        counted = counted & (np.cumsum(counted[::-1], axis=0)[::-1] <= window)
        # One earlier step is kept for the statistics that look back a round.
        start = max(0, int(counted.any(axis=1).argmax()) - 1)
        return replace(self, counted=counted).select(np.s_[start:], np.s_[:])

    def select(self, steps: slice, players: slice | Ints) -> "Moves":
        names = ("game_index", "seat", "match", "round", "counted")
        parts: dict[str, Any] = {
            name: np.broadcast_to(getattr(self, name), self.shape)[steps, players] for name in names
        }
        return replace(self, profiles=self.profiles[..., steps, players], **parts)

    @cached_property
    def _cells(self) -> Ints:
        return (self.game_index * len(self.game.seats) + self.seat) * self.game.actions.shape[1] + self.profiles

    def _look_up(self, by_profile: Callable[[Game, int], NDArray[Any]]) -> NDArray[Any]:
        tables = [by_profile(game, seat) for game in self.games for seat in range(len(game.seats))]
        return np.concatenate(tables, axis=-1).take(self._cells, axis=-1)


def _over_steps(values: NDArray[Any]) -> NDArray[Any]:
    # Counting in 32 bits takes half the time.
    return values.sum(axis=-2, dtype=np.int32 if values.dtype == bool else None)


def before(values: NDArray[Any]) -> NDArray[Any]:
    """The values of a step earlier. They mean something only where `Moves.follows`."""
    return np.roll(values, 1, axis=-2)
