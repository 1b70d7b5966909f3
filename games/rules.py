"""What the two games have in common.

A seat's *action* is a small integer. A *profile* is one integer for the actions of a whole group in a round, so that
everything that follows from a round is a table look-up.
"""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np

from games.arrays import Floats, Ints
from games.errors import InputError

# What a neighbour did to a seat. In the prisoner's dilemma, cooperating is kind and defecting is harsh.
KIND, HARSH, ELSEWHERE = 0, 1, 2

MAX_POINTS = 1e9
MAX_ROUNDS = 10_000


class Game(ABC):
    """A game with its payoffs. Action `2 * k + KIND` or `2 * k + HARSH` addresses a seat's k-th neighbour."""

    name: ClassVar[str]
    seats: ClassVar[tuple[str, ...]]
    neighbours: ClassVar[tuple[tuple[int, ...], ...]]
    action_names: ClassVar[tuple[str, str]]
    default_rounds: ClassVar[int]

    @property
    @abstractmethod
    def text(self) -> str:
        """The payoffs as the trace stores them and `make_game` reads them."""

    @property
    @abstractmethod
    def condition(self) -> str:
        """The treatment that these payoffs stand for, or an empty text."""

    @abstractmethod
    def points_from(self, seat: int, neighbour: int, actions: Ints) -> Floats:
        """What `seat` gets out of its relation with `neighbour`, for actions shaped (seat, ...)."""

    @property
    def n_neighbours(self) -> int:
        return len(self.neighbours[0])

    @property
    def n_actions(self) -> int:
        return 2 * self.n_neighbours

    def profile(self, actions: Ints) -> Ints:
        """Pack actions shaped (seat, ...) into profiles."""
        packed = np.asarray(actions[-1], dtype=np.intp)
        for action in actions[-2::-1]:
            packed = packed * self.n_actions + action
        return packed

    @cached_property
    def actions(self) -> Ints:
        """Each seat's action in each profile: (seat, profile)."""
        shape = (self.n_actions,) * len(self.seats)
        return np.array(np.unravel_index(np.arange(math.prod(shape)), shape, order="F"))

    @cached_property
    def received(self) -> Floats:
        """Points from each relation: (neighbour, seat, profile)."""
        by_seat = [
            [self.points_from(seat, other, self.actions) for other in others]
            for seat, others in enumerate(self.neighbours)
        ]
        return np.array(by_seat, dtype=float).swapaxes(0, 1)

    @cached_property
    def payoffs(self) -> Floats:
        """Points in a round: (seat, profile)."""
        return self.received.sum(axis=0)

    def treatment(self, seat: int, neighbour: int, actions: Ints) -> Ints:
        """Whether `neighbour` was KIND or HARSH to `seat`, or turned ELSEWHERE."""
        addressed = actions[neighbour] // 2 == self.neighbours[neighbour].index(seat)
        return np.where(addressed, actions[neighbour] % 2, ELSEWHERE)

    def describe(self, seat: int, action: int) -> tuple[str, str]:
        """The trace's `action` and `target` for an action. There is no target where there is no choice of one."""
        target = self.seats[self.neighbours[seat][action // 2]] if self.n_neighbours > 1 else ""
        return self.action_names[action % 2], target


def points(text: object) -> float:
    """One payoff, read from what a user wrote."""
    try:
        value = float(str(text).replace("−", "-"))
    except ValueError:
        raise InputError(f"Payoff {text!r} is not a number.") from None
    if not abs(value) <= MAX_POINTS:
        raise InputError(f"Payoff {text!r} must lie between {-MAX_POINTS:g} and {MAX_POINTS:g}.")
    return value
