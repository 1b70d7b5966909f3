"""The acts open to a batch of seats, as look-up tables. Seats with the same list of acts share their tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from games.arrays import Bools, Floats, Ints
from games.rules import ELSEWHERE, HARSH, KIND
from games.view import Briefing, Observation

# In place of an action, before a match has had any.
NO_ACT = -1
# Keeps a probability that rounding would turn to 0 able to recover.
LEAST = 1e-200


@dataclass(frozen=True)
class ActList:
    """One seat's legal acts, in a batch that is padded to `n_actions` and `n_neighbours`."""

    acts: tuple[tuple[int, ...], ...]
    n_actions: int
    n_neighbours: int
    any_passes: bool  # Whether any seat of the batch may pass

    @cached_property
    def gestures(self) -> Ints:
        """(neighbour, action), with a last column of no gestures, which NO_ACT picks."""
        gestures = np.full((self.n_neighbours, self.n_actions + 1), ELSEWHERE)
        gestures[:, : len(self.acts)] = np.transpose(self.acts)
        return gestures

    @cached_property
    def parts(self) -> Bools:
        """What each act is made of, (part, action): KIND and HARSH to each neighbour in turn, and last a pass."""
        made = self.gestures[:, None] == np.array([[KIND], [HARSH]])
        made = made.reshape(2 * self.n_neighbours, -1)
        legal = np.arange(self.n_actions + 1) < len(self.acts)
        return np.vstack([made, legal & ~made.any(axis=0)])

    @cached_property
    def targets(self) -> Bools:
        """(neighbour, action)"""
        return self.gestures != ELSEWHERE

    def only(self, gesture: int) -> dict[int, int]:
        """By neighbour, the action that makes this gesture to them and addresses nobody else."""
        made = (self.gestures == gesture) & (self.targets.sum(axis=0) == 1)
        return {int(neighbour): int(action) for neighbour, action in zip(*made.nonzero(), strict=True)}


# Makes a table for one list of acts. Its last axis is what `Repertoire.look_up` indexes.
Table = Callable[[ActList], NDArray[Any]]


class Repertoire:
    """Get one with `repertoire_of`."""

    def __init__(self, briefing: Briefing) -> None:
        gestures, legal = briefing.gestures, briefing.legal
        self._legal = legal
        self._list_of = np.full(legal.shape[1], -1)
        lists: list[tuple[tuple[int, ...], ...]] = []
        while self._list_of[first := self._list_of.argmin()] < 0:
            same = (gestures == gestures[..., first, None]).all(axis=(0, 1))
            same &= (legal == legal[:, first, None]).all(axis=0)
            self._list_of[same] = len(lists)
            lists.append(tuple(map(tuple, gestures[legal[:, first], :, first].tolist())))
        n_actions, n_neighbours, _ = gestures.shape
        passes = any((ELSEWHERE,) * n_neighbours in acts for acts in lists)
        self._lists = tuple(ActList(acts, n_actions, n_neighbours, passes) for acts in lists)
        self._cost = briefing.act_cost if briefing.act_cost.any() else None
        self._tables: dict[Table, tuple[NDArray[Any], Ints | None]] = {}
        self._seats = np.arange(legal.shape[1])
        self.padded = not legal.all()
        # Whether action 2k is KIND and 2k + 1 HARSH to neighbour k in every seat, as in the dilemma and on the square.
        self.regular = _is_regular(self._lists)

    def look_up(self, table: Table, columns: Ints) -> NDArray[Any]:
        """Each seat's column of its own table. Negative columns must be the same in every table."""
        values, offsets = self._table(table)
        return values.take(columns if offsets is None else offsets + columns, axis=-1)

    def by_seat(self, table: Table) -> NDArray[Any]:
        """Each seat's whole table, with seats as a new last axis."""
        return _stacked(table, self._lists).take(self._list_of, axis=-1)

    def _table(self, table: Table) -> tuple[NDArray[Any], Ints | None]:
        if table not in self._tables:
            values = np.moveaxis(_stacked(table, self._lists), -1, -2)
            offsets = self._list_of * values.shape[-1] if len(self._lists) > 1 else None
            self._tables[table] = values.reshape(*values.shape[:-2], -1), offsets
        return self._tables[table]

    @cached_property
    def counts(self) -> Ints:
        """Each seat's number of acts."""
        return self._legal.sum(axis=0)

    @cached_property
    def uniform(self) -> Floats:
        """Equal chances for the legal acts: (action, seat)."""
        chances = self._legal / self.counts
        chances.setflags(write=False)
        return chances

    @cached_property
    def any_several(self) -> bool:
        """Whether any seat may address several neighbours in a round."""
        return bool(_stacked(_sizes, self._lists).max() > 1)

    def size_of(self, action: Ints) -> Ints:
        """The number of neighbours that the act addresses."""
        return self.look_up(_sizes, action)

    def targets_of(self, action: Ints) -> Floats:
        """1 for each neighbour whom the act addresses: (neighbour, seat)."""
        return self.look_up(_targets, action)

    def parts_of(self, action: Ints) -> Floats:
        """1 for each of the act's `ActList.parts`: (part, seat)."""
        return self.look_up(_parts, action)

    def from_targets(self, action: Ints, values: Floats) -> Floats:
        """The sum over the act's targets of values shaped (neighbour, seat)."""
        return (self.targets_of(action) * values).sum(axis=0)

    def after_cost(self, action: Ints, points: Floats) -> Floats:
        return points if self._cost is None else points - self._cost * self.size_of(action)

    def earned_by(self, action: Ints, seen: Observation) -> Floats:
        """The round's points, with the cost of an earlier act in place of that of the round's own."""
        if self._cost is None:
            return seen.payoff
        return seen.payoff + self._cost * (self.size_of(seen.action) - self.size_of(action))

    def sum_targets(self, values: Floats) -> Floats:
        """From values shaped (neighbour, seat), their sum over each act's targets: (action, seat)."""
        return self.sum_parts(np.vstack([values.repeat(2, axis=0), np.zeros(len(self._seats))]))

    def sum_parts(self, values: Floats) -> Floats:
        """From values shaped (part, seat), their sum over each act's parts: (action, seat), with 0 for padding."""
        if self.regular:
            return values[: len(self._legal)]
        values = np.vstack([values, np.zeros(len(self._seats))])
        total = np.zeros(self._legal.shape)
        for rows in self._part_rows:
            total += values[rows[:, 0]] if len(self._lists) == 1 else values[rows[:, self._list_of], self._seats]
        return total

    @cached_property
    def _part_rows(self) -> Ints:
        """Each act's first part, its second and so on, or -1: (place, action, list)."""
        rows = _stacked(_listed_parts, self._lists)
        return rows[(rows >= 0).any(axis=(1, 2))]

    def legal_only(self, values: Floats, otherwise: float) -> Floats:
        """Values shaped (action, seat), with `otherwise` for padding."""
        return np.where(self._legal, values, otherwise) if self.padded else values

    def rescaled(self, chances: Floats) -> Floats:
        """Chances that a player learnt in a seat with other acts, made to sum to 1 over this one's."""
        if self.regular:
            return chances
        chances = self.legal_only(chances + LEAST, 0)
        return chances / chances.sum(axis=0)


_repertoires: WeakKeyDictionary[Briefing, Repertoire] = WeakKeyDictionary()


def repertoire_of(briefing: Briefing) -> Repertoire:
    repertoire = _repertoires.get(briefing)
    if repertoire is None:
        repertoire = _repertoires[briefing] = Repertoire(briefing)
    return repertoire


@lru_cache(maxsize=256)
def _stacked(table: Table, lists: tuple[ActList, ...]) -> NDArray[Any]:
    return np.stack([table(acts) for acts in lists], axis=-1)


@lru_cache(maxsize=256)
def _is_regular(lists: tuple[ActList, ...]) -> bool:
    return all(np.array_equal(acts.parts[:-1, :-1], np.eye(acts.n_actions)) for acts in lists)


def _sizes(acts: ActList) -> Ints:
    return acts.targets.sum(axis=0)


def _targets(acts: ActList) -> Floats:
    return acts.targets.astype(float)


def _parts(acts: ActList) -> Floats:
    return acts.parts.astype(float)


def _listed_parts(acts: ActList) -> Ints:
    rows = np.full((acts.n_neighbours, acts.n_actions), -1)
    for action in range(len(acts.acts)):
        parts = np.flatnonzero(acts.parts[:, action])
        rows[: len(parts), action] = parts
    return rows
