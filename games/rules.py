"""The one kind of game: seats on a graph, who each round make one act.

An act makes one gesture to each neighbour. A seat's *action* is the number of an act in its own list.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from string import ascii_uppercase

import numpy as np

from games.arrays import Floats, Ints
from games.errors import InputError

# The gestures. In the prisoner's dilemma, cooperating is kind and defecting is harsh.
KIND, HARSH, ELSEWHERE = 0, 1, 2
# The trace's `action` for an act that addresses nobody, and what joins the parts of one that addresses several.
PASS, JOINER = "none", "+"

MAX_POINTS = 1e9
MAX_ROUNDS = 10_000
MAX_SEATS = 16
MAX_ACTS = 256
SEAT_LETTERS = tuple(ascii_uppercase[:MAX_SEATS])
ACTION_TYPE = np.int16

Act = tuple[int, ...]


@dataclass(frozen=True)
class Game:
    """Build one with `games.catalogue.make_game`. Two games are equal if their `text` is."""

    name: str
    # The whole game, as the trace's `payoffs` column stores it.
    text: str
    # By seat, in the order of their letters.
    neighbours: tuple[tuple[int, ...], ...] = field(compare=False, repr=False)
    # By seat, then action: the gesture to each neighbour.
    acts: tuple[tuple[Act, ...], ...] = field(compare=False, repr=False)
    # By seat: the points from each link, shaped (own gesture, their gesture, neighbour).
    tables: tuple[Floats, ...] = field(compare=False, repr=False)
    # The trace's words for KIND and HARSH.
    gesture_names: tuple[str, str] = field(compare=False, repr=False)
    # Whether a seat chooses whom to give to or take from. What it gets then depends on the others' acts alone.
    has_targets: bool = field(compare=False, repr=False)
    # What each neighbour addressed costs the actor.
    act_cost: float = field(default=0.0, compare=False, repr=False)
    # The treatment that these payoffs stand for, if any.
    condition: str = field(default="", compare=False, repr=False)

    @property
    def seats(self) -> tuple[str, ...]:
        return SEAT_LETTERS[: len(self.neighbours)]

    @cached_property
    def n_actions(self) -> int:
        """Of the seat that has most."""
        return max(map(len, self.acts))

    @cached_property
    def n_neighbours(self) -> int:
        """Of the seat that has most."""
        return max(map(len, self.neighbours))

    @property
    def has_matrix(self) -> bool:
        return not self.has_targets

    @cached_property
    def has_punishment(self) -> bool:
        """Whether any seat can be harsh."""
        return any(HARSH in act for acts in self.acts for act in acts)

    @cached_property
    def may_pass(self) -> bool:
        return any(targets_of(act) == () for acts in self.acts for act in acts)

    @cached_property
    def most_targets(self) -> int:
        return max(len(targets_of(act)) for acts in self.acts for act in acts)

    @cached_property
    def has_molms_acts(self) -> bool:
        """Whether every seat rewards or punishes one of two neighbours, at no cost, as on Molm's square."""
        four = ((KIND, ELSEWHERE), (HARSH, ELSEWHERE), (ELSEWHERE, KIND), (ELSEWHERE, HARSH))
        return not self.act_cost and all(acts == four for acts in self.acts)

    @cached_property
    def sides(self) -> tuple[int, ...]:
        """A number from 0 for each seat, which none of its neighbours has. Two are enough on a graph with two sides."""
        sides: dict[int, int] = {}
        for start in range(len(self.seats)):
            queue = [start]
            for seat in queue:
                if seat not in sides:
                    taken = {sides.get(other) for other in self.neighbours[seat]}
                    sides[seat] = min(set(range(MAX_SEATS)) - taken)
                    queue += self.neighbours[seat]
        return tuple(sides[seat] for seat in range(len(self.seats)))

    def gestures(self, seat: int) -> Ints:
        """The seat's acts, shaped (action, neighbour)."""
        return np.array(self.acts[seat], dtype=np.int8)

    def possible(self, giver: int, receiver: int) -> set[int]:
        """The gestures that `giver` can make to its neighbour `receiver`."""
        slot = self.neighbours[giver].index(receiver)
        return {act[slot] for act in self.acts[giver]}

    def matrix(self, seat: int) -> Floats:
        """In a game that has one: the seat's points by (own action, other's action)."""
        return self.tables[seat][:ELSEWHERE, :ELSEWHERE, 0]

    def amounts(self, giver: int, receiver: int) -> tuple[float, float]:
        """In a game with targets: what `giver` can give to and take from `receiver`, and 0 where it cannot."""
        table = self.tables[receiver][ELSEWHERE, :, self.neighbours[receiver].index(giver)]
        return float(table[KIND]), abs(float(table[HARSH]))

    def costs(self, seat: int) -> Floats:
        """What each of the seat's acts costs it."""
        return self.act_cost * (self.gestures(seat) != ELSEWHERE).sum(axis=1)

    @cached_property
    def payoff_ranges(self) -> Floats:
        """The worst and the best payoff of a round, shaped (2, seat)."""
        return np.array([self._payoff_range(seat) for seat in range(len(self.seats))]).T

    def _payoff_range(self, seat: int) -> tuple[float, float]:
        own = self.gestures(seat)
        worst, best = np.zeros((2, len(own)))
        for slot, other in enumerate(self.neighbours[seat]):
            points = self.tables[seat][own[:, slot], :, slot][:, sorted(self.possible(other, seat))]
            worst += points.min(axis=1)
            best += points.max(axis=1)
        return (worst - self.costs(seat)).min(), (best - self.costs(seat)).max()

    def describe(self, seat: int, action: int) -> tuple[str, str]:
        """The trace's `action` and `target` for an action."""
        act = self.acts[seat][action]
        slots = targets_of(act)
        if not slots:
            return PASS, ""
        words = [self.gesture_names[act[slot]] for slot in slots]
        targets = [self.seats[self.neighbours[seat][slot]] for slot in slots]
        if len(set(words)) == 1:
            words = words[:1]
        return JOINER.join(words), JOINER.join(targets) if self.has_targets else ""

    def action_of(self, seat: str, action: str, target: str) -> int | None:
        """Undo `describe`, for a seat's letter. None means that the seat has no such act."""
        targets = target.split(JOINER)
        words = action.split(JOINER)
        if len(words) == 1:
            words *= len(targets)
        if len(words) != len(targets):
            return None
        return self._actions.get((seat, *sorted(zip(targets, words, strict=True))))

    @cached_property
    def _actions(self) -> dict[tuple[object, ...], int]:
        actions: dict[tuple[object, ...], int] = {}
        for seat, letter in enumerate(self.seats):
            for number, act in enumerate(self.acts[seat]):
                word, target = self.describe(seat, number)
                words = [self.gesture_names[act[slot]] for slot in targets_of(act)] or [word]
                actions[letter, *zip(target.split(JOINER), words, strict=True)] = number
        return actions


@dataclass(frozen=True)
class Terms:
    """A match as its players are told of it. With neither `continuation` nor `horizon`, its length is hidden."""

    game: Game
    continuation: float | None = None
    horizon: int | None = None
    execution_noise: float = 0.0
    practice: bool = False

    @property
    def settings(self) -> list[str]:
        """What sets it apart from the real matches of another treatment, whatever a study calls that treatment."""
        numbers = {"continuation": self.continuation, "horizon": self.horizon, "execution_noise": self.execution_noise}
        stated = [f"{name}={value:.6g}" for name, value in numbers.items() if value is not None]
        return [f"payoffs={self.game.text}", *stated]


def targets_of(act: Act) -> tuple[int, ...]:
    """The places, in a seat's list of neighbours, of those whom an act addresses."""
    return tuple(slot for slot, gesture in enumerate(act) if gesture != ELSEWHERE)


def points(text: object) -> float:
    """One payoff, read from what a user wrote."""
    try:
        value = float(str(text).replace("−", "-"))
    except ValueError:
        raise InputError(f"Payoff {text!r} is not a number.") from None
    if math.isnan(value) or abs(value) > MAX_POINTS:
        raise InputError(f"Payoff {text!r} must lie between {-MAX_POINTS:g} and {MAX_POINTS:g}.")
    return value + 0.0  # Or −0 would give the same game a second text.
