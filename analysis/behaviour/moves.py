"""Each player's moves in order, as arrays shaped (..., step, player). Leading axes are repeats of the same study."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.arrays import Bools, Floats, Ints
from games.errors import InputError
from games.outcomes import stack_of
from games.rules import Game
from games.view import games_of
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
    """Gestures have a first axis for the neighbour. A padded neighbour's are all ELSEWHERE."""

    games: tuple[Game, ...]
    action: Ints  # What happened
    intended: Ints  # The choice
    given: Ints  # The player's gestures, as they happened
    treated: Ints  # The neighbours' gestures to the player
    payoff: Floats
    # These are the same in every repeat, and broadcast to ([neighbour,] step, player).
    game_index: Ints
    seat: Ints
    match: Ints
    round: Ints
    counted: Bools
    whole: Bools  # Whether the data say what everyone did in the round, so that no move in it is a stand-in
    in_group: Bools  # By neighbour. False below the cultural level
    block: Ints  # In simulated play, the place in `Simulation.blocks`

    @classmethod
    def of_play(cls, play: Play, seat: int, from_step: int = 0) -> "Moves":
        """The bots in one seat, each followed from partner to partner. Practice is not counted."""
        matches = play.matches
        outcome = play.outcome_from(from_step) if from_step else play.outcome
        games, game_of_terms = games_of(matches.terms)

        def kept(values: NDArray[Any]) -> NDArray[Any]:
            """Values that are the same in every step have just one."""
            return values[..., from_step:, :] if values.shape[-2] > 1 else values

        tables = matches.tables[:, seat]
        moved = (tables != tables[0]).any()
        table = kept(matches.by_step(tables))

        def followed(values: NDArray[Any]) -> NDArray[Any]:
            return values[..., np.arange(len(table))[:, None], table] if moved else values

        match = matches.match_of_step
        starts = matches.lengths.cumsum(axis=0) - matches.lengths
        return cls(
            games,
            action=followed(kept(play.actions[seat])),
            intended=followed(kept(play.intended[seat])),
            given=followed(outcome.own_gestures[:, seat]),
            treated=followed(outcome.other_actions[:, seat]),
            payoff=followed(outcome.payoff[seat]),
            game_index=kept(matches.by_step(game_of_terms[matches.terms_index])),
            seat=np.array([[seat]]),
            match=kept(match + 1),
            round=kept(np.arange(len(match))[:, None] - matches.by_step(starts) + 1),
            counted=kept(match >= play.simulation.arm.design.practice),
            whole=np.ones((1, 1), dtype=bool),
            in_group=kept(_in_group(play, seat)),
            block=kept(matches.by_step(matches.blocks)),
        )

    @property
    def game(self) -> Game:
        return self.games[0]

    @property
    def shape(self) -> tuple[int, ...]:
        """(step, player)"""
        return self.action.shape[-2:]

    @cached_property
    def chosen(self) -> Ints:
        """The player's gestures, as they were intended."""
        if np.array_equal(self.intended, self.action):
            return self.given
        return np.moveaxis(stack_of(self.games).gestures[self.intended, :, self._place], -1, 0)

    @cached_property
    def linked(self) -> Bools:
        """Which neighbours are not padding: (neighbour, step, player)."""
        return stack_of(self.games).linked[:, self._place]

    @cached_property
    def neighbours(self) -> Ints:
        """Their seats: (neighbour, step, player)."""
        return stack_of(self.games).neighbours[:, self._place]

    @property
    def _place(self) -> Ints:
        return self.game_index * stack_of(self.games).size + self.seat

    @property
    def follows(self) -> Bools:
        """Whether the step before was the round before, in the same match, and all its moves are known."""
        return (self.round == before(self.round) + 1) & (self.match == before(self.match)) & before(self.whole)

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
        return self.intended != before(self.intended)

    def switching(self) -> Rate:
        return self.rate(self.switched, self.follows)

    def last(self, window: int) -> "Moves":
        """Only each player's last `window` counted moves."""
        if window < 1:
            raise InputError(f"The window must be 1 round or more; got {window}.")
        counted = np.broadcast_to(self.counted, (self.shape[0], self.counted.shape[-1]))
        counted = counted & (np.cumsum(counted[::-1], axis=0)[::-1] <= window)
        # One earlier step is kept for the statistics that look back a round.
        start = max(0, int(counted.any(axis=1).argmax()) - 1)
        return replace(self, counted=counted).select(np.s_[start:], np.s_[:])

    def select(self, steps: slice, players: slice | Ints) -> "Moves":
        parts: dict[str, Any] = {
            name: np.broadcast_to(values, (*values.shape[:-2], *self.shape))[..., steps, players]
            for name in (each.name for each in fields(self))
            if isinstance(values := getattr(self, name), np.ndarray)
        }
        return replace(self, **parts)


def _in_group(play: Play, seat: int) -> Bools:
    matches, stack = play.matches, stack_of((play.simulation.game,))
    in_group = np.zeros((stack.n_neighbours, 1, 1), dtype=bool)
    if matches.identities is None:
        return in_group
    alike = []
    for other, linked in zip(stack.neighbours[:, seat], stack.linked[:, seat], strict=True):
        met = np.take_along_axis(matches.homes[:, other], matches.tables[:, seat], axis=1)
        alike.append(matches.by_step((matches.identities[other, met] == matches.identities[seat]) & linked))
    return np.array(np.broadcast_arrays(*alike))


def _over_steps(values: NDArray[Any]) -> NDArray[Any]:
    # Counting in 32 bits takes half the time.
    return values.sum(axis=-2, dtype=np.int32 if values.dtype == bool else None)


def before(values: NDArray[Any]) -> NDArray[Any]:
    """The values of a step earlier. They mean something only where `Moves.follows`."""
    return np.roll(values, 1, axis=-2)
