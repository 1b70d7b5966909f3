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

# What a round comes to for a seat. All but the first two have a first axis for its neighbours.
FACTS = (
    "action",
    "payoff",
    "own_gestures",  # To each neighbour
    "their_gestures",  # Each neighbour's to the seat
    "other_actions",  # The same, in a type that is wide enough for models to compute indices with
    "received",  # The points from each neighbour
    "other_payoffs",
)
# Games with up to this many cases have a `LookUp`.
_MOST_CASES = 2**14
_EXECUTION_DRAW = -3

Facts = dict[str, NDArray[Any]]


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
        self.counts = np.ones(places, dtype=ACTION_TYPE)  # Of legal actions
        self.linked = np.zeros((self.n_neighbours, places), dtype=bool)
        self.neighbours = np.tile(np.arange(places) % self.size, (self.n_neighbours, 1))
        self.costs = np.zeros((self.n_actions, places))
        # Points by (own gesture, their gesture, neighbour, place).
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

    def work_out(self, actions: Ints, game_index: Ints) -> Facts:
        """The FACTS of actions shaped (seat, group), each shaped ([neighbour,] seat, group)."""
        places = game_index * self.size + np.arange(self.size)[:, None]
        slots = np.arange(self.n_neighbours)[:, None, None]
        neighbours, groups = self.neighbours[:, places], np.arange(actions.shape[1])
        own = self.gestures[actions, slots, places]
        theirs = self.their_gestures[actions[neighbours, groups], slots, places]
        received = self.tables[own, theirs, slots, places]
        payoff = received.sum(axis=0) - self.costs[actions, places]
        return {
            "action": actions.astype(np.intp),
            "payoff": payoff,
            "own_gestures": own,
            "their_gestures": theirs,
            "other_actions": theirs.astype(np.intp),
            "received": received,
            "other_payoffs": np.where(self.linked[:, places], payoff[neighbours, groups], 0.0),
        }

    @cached_property
    def look_up(self) -> "LookUp | None":
        return LookUp(self) if len(self.games) * self.n_actions**self.size <= _MOST_CASES else None


@lru_cache(maxsize=256)
def stack_of(games: tuple[Game, ...]) -> Stack:
    return Stack(games)


class LookUp:
    """The FACTS of small games, worked out once for every *case*: a game with a combination of a group's actions.

    Case number game × `combinations` + combination reads the actions as digits, with the first seat's in front.
    """

    def __init__(self, stack: Stack) -> None:
        self._place_values = stack.n_actions ** np.arange(stack.size, dtype=ACTION_TYPE)[::-1]
        self.combinations = stack.n_actions**stack.size
        self.cases = len(stack.games) * self.combinations
        shape = [len(stack.games)] + [stack.n_actions] * stack.size
        game_index, *actions = np.indices(shape).reshape(len(shape), -1)
        self.by_seat = stack.work_out(np.array(actions, dtype=ACTION_TYPE), game_index)  # ([neighbour,] seat, case)
        self.by_cell = _seats_in_one_axis(self.by_seat)  # A cell is seat × `cases` + case

    def combination(self, actions: Ints) -> Ints:
        """Of actions shaped (seat, ...)."""
        return np.einsum("s,s...->...", self._place_values, actions)

    def first_cells(self, seats: Ints, game_index: Ints | int) -> Ints:
        """Adding a combination to these gives the seats' cells."""
        cells = np.multiply(seats, self.cases, dtype=np.int32)
        return cells if self.cases == self.combinations else cells + game_index * self.combinations


def _seats_in_one_axis(facts: Facts) -> Facts:
    return {name: values.reshape(*values.shape[:-2], -1) for name, values in facts.items()}


class Scorer:
    """Scores round after round for some seats. Member i sits in `seats[i]` of the group `groups[i]`.

    `game_index` is each member's game.
    """

    def __init__(self, games: Sequence[Game], seats: Ints, groups: Ints, game_index: Ints | int = 0) -> None:
        self._stack = stack_of(tuple(games))
        self._seats, self._groups, self._game_index = seats, groups, game_index
        if look_up := self._stack.look_up:
            self._first_cells = look_up.first_cells(seats, game_index).astype(np.intp)

    def score(self, actions: Ints, facts: Iterable[str] = FACTS) -> Facts:
        """From actions shaped (seat, group), facts shaped ([neighbour,] member)."""
        if look_up := self._stack.look_up:
            tables = look_up.by_cell
            cells = self._first_cells + look_up.combination(actions).take(self._groups)
        else:
            game_index = np.zeros(actions.shape[1], dtype=np.intp)
            game_index[self._groups] = self._game_index
            tables = _seats_in_one_axis(self._stack.work_out(actions, game_index))
            cells = np.asarray(self._seats, dtype=np.intp) * actions.shape[1] + self._groups
        return {name: tables[name].take(cells, axis=-1) for name in facts}


@dataclass(frozen=True)
class ScoredRounds:
    """Whole groups' rounds. Each array is shaped (seat, ...), or (neighbour, seat, ...)."""

    payoff: Floats
    own_gestures: Ints
    other_actions: Ints


def score(games: Sequence[Game], actions: Ints, game_index: Ints | int = 0) -> ScoredRounds:
    """Score actions shaped (seat, ...). `game_index` broadcasts to the axes after the first."""
    stack, (size, *shape) = stack_of(tuple(games)), actions.shape
    by_group = actions.reshape(size, -1).astype(ACTION_TYPE, copy=False)
    game_index = np.broadcast_to(game_index, shape).ravel() if len(games) > 1 else np.zeros(1, dtype=np.intp)
    wanted = "payoff", "own_gestures", "their_gestures"
    if look_up := stack.look_up:
        cases = game_index * look_up.combinations + look_up.combination(by_group)
        facts = {name: look_up.by_seat[name].take(cases, axis=-1) for name in wanted}
    else:
        facts = stack.work_out(by_group, game_index)
    return ScoredRounds(*(facts[name].reshape(*facts[name].shape[:-1], *shape) for name in wanted))


def carried_out(intended: Ints, counts: Ints | int, noise: Floats | float, keys: Keys, played: Ints | int) -> Ints:
    """With the chance `noise`, one of a seat's other acts happens in place of its choice, each as likely.

    `counts` is the number of its acts, `keys` its `seat_keys`, and `played` the rounds that it has had so far.
    """
    draws = uniforms(subkeys(subkeys(keys, _EXECUTION_DRAW), played))
    slips = (draws < noise) & (np.asarray(counts) > 1)
    other = (draws / np.where(slips, noise, 1.0) * (counts - 1)).astype(ACTION_TYPE)
    return np.where(slips, other + (other >= intended), intended).astype(ACTION_TYPE)
