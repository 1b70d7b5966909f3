"""What follows from a round's actions. Live play, pilots, imports and likelihoods all score rounds here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.arrays import Floats, Ints, Keys
from games.draws import subkeys, uniforms
from games.rules import ACTION_TYPE, ELSEWHERE, Game

FACTS = ("action", "payoff", "own_gestures", "their_gestures", "other_actions", "received", "other_payoffs")
# Up to this many combinations of a group's actions, over all the games, each is scored once and then looked up.
_MOST_CACHED = 2**14
_EXECUTION_DRAW = -3


class Stack:
    """Games side by side, padded to one shape. The last axis of each array is the *place*: game × `size` + seat.

    A padded neighbour is the seat itself, with no gesture and no points. Padded actions come after the legal ones.
    """

    def __init__(self, games: tuple[Game, ...]) -> None:
        self.games = games
        self.size = max(len(game.seats) for game in games)
        self.n_actions = max(game.n_actions for game in games)
        self.n_neighbours = max(game.n_neighbours for game in games)
        places = len(games) * self.size
        self.counts = np.ones(places, dtype=ACTION_TYPE)
        self.linked = np.zeros((self.n_neighbours, places), dtype=bool)
        self.neighbours = np.tile(np.arange(places) % self.size, (self.n_neighbours, 1))
        self.costs = np.zeros((self.n_actions, places))
        self.tables = np.zeros((3, 3, self.n_neighbours, places))
        # By (action, neighbour, place): the seat's gesture for its own action, and the neighbour's for theirs.
        self.gestures = np.full((self.n_actions, self.n_neighbours, places), ELSEWHERE, dtype=np.int8)
        self.their_gestures = self.gestures.copy()
        for number, game in enumerate(games):
            for seat in range(len(game.seats)):
                self._fill(number * self.size + seat, game, seat)

    def _fill(self, place: int, game: Game, seat: int) -> None:
        others, count = game.neighbours[seat], len(game.acts[seat])
        self.counts[place] = count
        self.linked[: len(others), place] = True
        self.neighbours[: len(others), place] = others
        self.costs[:count, place] = game.costs(seat)
        self.tables[:, :, : len(others), place] = game.tables[seat]
        self.gestures[:count, : len(others), place] = game.gestures(seat)
        for slot, other in enumerate(others):
            theirs = game.gestures(other)[:, game.neighbours[other].index(seat)]
            self.their_gestures[: len(theirs), slot, place] = theirs

    def work_out(self, actions: Ints, game_index: Ints) -> dict[str, NDArray[Any]]:
        """The FACTS of actions shaped (seat, group), each shaped ([neighbour,] seat, group)."""
        places = game_index * self.size + np.arange(self.size)[:, None]
        slots = np.arange(self.n_neighbours)[:, None, None]
        neighbours = self.neighbours[:, places], np.arange(actions.shape[1])
        own = self.gestures[actions, slots, places]
        theirs = self.their_gestures[actions[neighbours], slots, places]
        received = self.tables[own, theirs, slots, places]
        payoff = received.sum(axis=0) - self.costs[actions, places]
        other_payoffs = np.where(self.linked[:, places], payoff[neighbours], 0.0)
        # Models multiply actions into indices, which would overflow in the small types that store them.
        facts = (actions.astype(np.intp), payoff, own, theirs, theirs.astype(np.intp), received, other_payoffs)
        return dict(zip(FACTS, facts, strict=True))

    @cached_property
    def combinations(self) -> int:
        """Of one group's actions."""
        return self.n_actions**self.size

    @cached_property
    def cache(self) -> dict[str, NDArray[Any]] | None:
        """For small games, the FACTS shaped ([neighbour,] seat × game × combination)."""
        if len(self.games) * self.combinations > _MOST_CACHED:
            return None
        shape = [len(self.games)] + [self.n_actions] * self.size
        game_index, *actions = np.indices(shape).reshape(len(shape), -1)
        return _flattened(self.work_out(np.array(actions, dtype=ACTION_TYPE), game_index))


@lru_cache(maxsize=256)
def stack_of(games: tuple[Game, ...]) -> Stack:
    return Stack(games)


class Scorer:
    """Scores round after round for some seats. Member i sits in `seats[i]` of the group `groups[i]`.

    `game_index` is each member's game. `seats`, `groups` and `game_index` broadcast together.
    """

    def __init__(self, games: Sequence[Game], seats: Ints, groups: Ints, game_index: Ints | int = 0) -> None:
        self._stack = stack = stack_of(tuple(games))
        self._seats, self._groups, self._game_index = seats, groups, game_index
        if stack.cache is not None:
            self._offsets = (np.asarray(seats, dtype=np.intp) * len(games) + game_index) * stack.combinations

    def score(self, actions: Ints, facts: Iterable[str] = FACTS) -> dict[str, NDArray[Any]]:
        """From actions shaped (seat, group), facts shaped ([neighbour,] member)."""
        tables, cells = self.locate(actions)
        return {name: tables[name].take(cells, axis=-1) for name in facts}

    def locate(self, actions: Ints) -> tuple[dict[str, NDArray[Any]], Ints]:
        """Tables of the FACTS, and each member's place on their last axis."""
        stack = self._stack
        if (tables := stack.cache) is not None:
            combination = actions[0]
            for seat in range(1, stack.size):
                combination = combination * stack.n_actions + actions[seat]
            cells = self._offsets + combination.take(self._groups)
        else:
            game_index = np.zeros(actions.shape[1], dtype=np.intp)
            game_index[self._groups] = self._game_index
            tables = _flattened(stack.work_out(actions, game_index))
            cells = np.asarray(self._seats, dtype=np.intp) * actions.shape[1] + self._groups
        return tables, cells


def _flattened(facts: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {name: values.reshape(*values.shape[:-2], -1) for name, values in facts.items()}


@dataclass(frozen=True)
class ScoredRounds:
    """Whole groups' rounds. Each array is shaped (seat, ...), or (neighbour, seat, ...)."""

    payoff: Floats
    own_gestures: Ints
    other_actions: Ints


def score(games: Sequence[Game], actions: Ints, game_index: Ints | int = 0) -> ScoredRounds:
    """Score actions shaped (seat, ...). `game_index` broadcasts to the axes after the first."""
    size, *shape = actions.shape
    by_group = actions.reshape(size, -1).astype(ACTION_TYPE, copy=False)
    index = np.broadcast_to(game_index, shape).ravel() if len(games) > 1 else 0
    scorer = Scorer(games, np.arange(size)[:, None], np.arange(by_group.shape[1]), index)
    facts = scorer.score(by_group, ("payoff", "own_gestures", "their_gestures"))
    return ScoredRounds(*(values.reshape(*values.shape[:-1], *shape) for values in facts.values()))


def carried_out(intended: Ints, counts: Ints | int, noise: Floats | float, keys: Keys, played: Ints | int) -> Ints:
    """With the chance `noise`, one of a seat's other acts happens in place of its choice, each as likely.

    `counts` is the number of its acts, `keys` its `seat_keys`, and `played` the rounds that it has had so far.
    """
    draws = uniforms(subkeys(subkeys(keys, _EXECUTION_DRAW), played))
    slips = (draws < noise) & (np.asarray(counts) > 1)
    other = (draws / np.where(slips, noise, 1.0) * (counts - 1)).astype(ACTION_TYPE)
    return np.where(slips, other + (other >= intended), intended).astype(ACTION_TYPE)
