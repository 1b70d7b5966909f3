"""Likelihoods: a model is made to take the recorded moves, and is asked before each how likely the choice was."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games.arrays import Bools, Floats, Ints, Labels
from games.errors import InputError
from games.levels import Level
from games.outcomes import Scorer, stack_of
from games.rules import Game, Terms
from games.view import Briefing, Observation, View, games_of, observed_at
from model_bots.faults import own_faults
from model_bots.model import Model
from model_bots.noise import AveragedNoise

# Parameter values, or a function that gives them for a step. It is asked whenever a seat begins a match.
Values = Mapping[str, Any] | Callable[[int], Mapping[str, Any]]
# Scoring a large network takes memory for every link of every seat.
_ROUNDS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Histories:
    """The recorded play of people at one level. Arrays are (step, person); steps run on through a person's matches.

    Past a person's `lengths`, the entries are filler that nothing scores.
    """

    terms: tuple[Terms, ...]
    level: Level
    lengths: Ints  # (person,)
    actions: Ints  # What happened in the person's group: (seat, step, person)
    intended: Ints  # The person's own choice
    seats: Ints
    terms_index: Ints
    starts: Bools  # Whether a match begins with this step
    new_partner: Bools
    scored: Bools
    identities: Ints | None  # The places in `labels` of the group's identities: (seat, step, person)
    labels: Labels

    @classmethod
    def side_by_side(cls, parts: "Sequence[Histories]") -> "Histories":
        """The people of several, at the same level and in groups of the same size."""
        terms = list(dict.fromkeys(each for part in parts for each in part.terms))
        terms_indices = [np.take([terms.index(each) for each in part.terms], part.terms_index) for part in parts]
        labels = np.unique(np.concatenate([part.labels for part in parts]))
        identities = [
            np.searchsorted(labels, part.labels)[part.identities] for part in parts if part.identities is not None
        ]
        lengths = np.concatenate([part.lengths for part in parts])
        is_played = np.arange(lengths.max())[:, None] < lengths
        return cls(
            terms=tuple(terms),
            level=parts[0].level,
            lengths=lengths,
            actions=people_side_by_side([part.actions for part in parts]),
            intended=people_side_by_side([part.intended for part in parts]),
            seats=people_side_by_side([part.seats for part in parts]),
            terms_index=people_side_by_side(terms_indices),
            starts=people_side_by_side([part.starts for part in parts]) & is_played,
            new_partner=people_side_by_side([part.new_partner for part in parts]),
            scored=people_side_by_side([part.scored for part in parts]) & is_played,
            identities=people_side_by_side(identities) if identities else None,
            labels=labels,
        )

    @property
    def people(self) -> int:
        return len(self.lengths)

    @property
    def games(self) -> tuple[Game, ...]:
        return games_of(self.terms)[0]

    @cached_property
    def _seen(self) -> tuple[dict[str, Any], Ints]:
        """Tables of the facts of an `Observation`, and the place in them of each (step, person)."""
        games, game_of_terms = games_of(self.terms)
        facts = observed_at(self.level)
        if look_up := stack_of(games).look_up:
            game_index = game_of_terms.take(self.terms_index) if len(games) > 1 else 0
            cells = look_up.first_cells(self.seats, game_index) + look_up.combination(self.actions)
            return {name: look_up.by_cell[name] for name in facts}, cells
        actions = self.actions.reshape(len(self.actions), -1)
        seats = self.seats.ravel()
        game_index = game_of_terms.take(self.terms_index.ravel())
        parts = []
        for start in range(0, len(seats), _ROUNDS_AT_ONCE):
            rounds = slice(start, start + _ROUNDS_AT_ONCE)
            scorer = Scorer(games, seats[rounds], np.arange(len(seats[rounds])), game_index[rounds])
            parts.append(scorer.score(actions[:, rounds], facts))
        tables = {name: np.concatenate([part[name] for part in parts], axis=-1) for name in facts}
        return tables, np.arange(len(seats)).reshape(self.seats.shape)

    @cached_property
    def _briefings(self) -> list[int]:
        """A number for each step, which changes where anyone is told anything new."""
        everyone = np.arange(self.people)
        is_new = np.any(self.starts, axis=1)
        first, *later = np.flatnonzero(is_new).tolist()
        told = self._briefing(first, everyone)
        for step in later:
            before, told = told, self._briefing(step, everyone)
            is_new[step] = not _says_the_same(told, before)
        return is_new.cumsum().tolist()

    def steps(self, who: Ints) -> "Iterator[Step]":
        """What the people `who` saw, step by step. A person may be named many times, once for each set of values."""
        batch = np.arange(len(who))
        tables, cells = self._seen
        anyone_starts = np.any(self.starts[:, np.unique(who)], axis=1).tolist()
        briefed = None
        slips = any(terms.execution_noise for terms in self.terms)
        for step in range(self.lengths[who].max()):
            starting = None
            if anyone_starts[step]:
                if briefed != self._briefings[step]:
                    briefing, briefed = self._briefing(step, who), self._briefings[step]
                starting = self.starts[step, who]
            own_cells = cells[step].take(who).astype(np.intp)
            facts = {name: table.take(own_cells, axis=-1) for name, table in tables.items()}
            intended = self.intended[step].take(who).astype(np.intp) if slips else facts["action"]
            yield Step(briefing, starting, Observation(**facts, intended=intended), intended * len(who) + batch)

    def _briefing(self, step: int, who: Ints) -> Briefing:
        labels = None if self.identities is None else self.labels[self.identities[:, step, who]]
        seats, terms_index = self.seats[step, who], self.terms_index[step, who]
        return View(self.terms, self.level, seats, terms_index, labels, self.new_partner[step, who]).briefing


def people_side_by_side(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Of arrays shaped (..., step, person). Those with fewer steps repeat their last."""
    steps = np.arange(max(array.shape[-2] for array in arrays))
    return np.concatenate([array.take(steps, axis=-2, mode="clip") for array in arrays], axis=-1)


def _says_the_same(one: Briefing, other: Briefing) -> bool:
    """Of two briefings of the same people, which can differ in their arrays alone."""
    arrays = {name: fact for name, fact in vars(one).items() if isinstance(fact, np.ndarray)}
    return vars(one).keys() == vars(other).keys() and all(
        np.array_equal(fact, vars(other)[name], equal_nan=fact.dtype.kind == "f") for name, fact in arrays.items()
    )


@dataclass(frozen=True, slots=True)
class Step:
    briefing: Briefing
    starting: Bools | None  # The seats that begin a match, if any do
    seen: Observation
    chosen: Ints  # Where each seat's choice is in a flattened (action, seat) array


@own_faults()
def replay(model: type[Model], values: Values, steps: Iterable[Step]) -> Floats:
    """The probability that the model gave to each recorded choice, knowing only earlier rounds: (step, seat)."""
    noise, players = AveragedNoise(), _before_each(model, values, steps)
    if not model.is_built_in():
        return np.array([player.policy(noise).take(step.chosen) for player, step in players])
    # A built-in model's probabilities are tested, so one check at the end can replace those of every step.
    chances = np.array([player.with_lapses(player.probabilities(noise)).take(step.chosen) for player, step in players])
    if not chances.min() > -1e-9:
        raise InputError(f"{model.name} gave probabilities that are negative or missing.")
    return chances


@own_faults()
def inner_quantities(model: type[Model], values: Values, steps: Iterable[Step]) -> dict[str, Floats]:
    """What the model's `inner` gave before each choice: (step, [action,] seat) by name."""
    found: dict[str, list[Floats]] = {}
    for player, _ in _before_each(model, values, steps):
        for name, quantity in player.inner().items():
            if np.shape(quantity)[-1:] != (player.n,):
                raise InputError(f"{model.name}'s inner quantity {name!r} must have seats on its last axis.")
            found.setdefault(name, []).append(np.array(quantity, dtype=float))
    return {name: np.array(quantities) for name, quantities in found.items()}


def _before_each(model: type[Model], values: Values, steps: Iterable[Step]) -> Iterator[tuple[Model, Step]]:
    player: Model | None = None
    for number, step in enumerate(steps):
        if player is None:
            player = model(step.briefing, values(number) if callable(values) else values)
        elif step.starting is not None:
            if callable(values):
                player.use_values(values(number))
            player.next_match(step.briefing, step.starting)
        yield player, step
        player.learn(step.seen)
