"""The probability that a model gives to each recorded choice, at many points of its space at once."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy.special import logit

from analysis.fitting.space import Space
from games.arrays import Bools, Floats, Ints
from model_bots.model import LOG_ODDS
from model_bots.parameters import Number
from model_bots.replay import Histories, Step, Values, inner_quantities, people_side_by_side, replay

# A move that a model rules out is scored as if it had this probability, and the report counts such moves.
SMALLEST_PROBABILITY = 1e-9
BATCH_SEATS = 4096
# The fixed cost of a step is about that of this many seats.
_SEATS_A_STEP = 1000
# A batch that has been replayed this many times keeps its steps.
_OFTEN = 20
_MOVES_AT_ONCE = 1_000_000
_SAFE_FACTORS = int(math.log(1e-300, SMALLEST_PROBABILITY))


class Likelihood:
    """By replaying people's histories. Where parameters change, `blocks` says which hold at each (step, person)."""

    def __init__(self, space: Space, histories: Histories, blocks: Ints | None = None) -> None:
        self.space, self.histories, self.blocks = space, histories, blocks
        self._kept: dict[bytes, list[Step]] = {}
        self._replays: Counter[bytes] = Counter()

    def probabilities(self, who: Ints, points: Floats, tried: Bools | None = None) -> Floats:
        """Of each scored move of the people `who`, and 1 for their other steps: (step, person, try).

        `points` are (parameter, [block,] person, try). Only the (person, try) that are `tried` need be right.
        """
        chances = self._of_every_step(who, points if points.ndim == 4 else points[:, None], tried)
        np.maximum(chances, SMALLEST_PROBABILITY, out=chances)
        chances[~self.histories.scored[:, who]] = 1
        return chances

    def of_people(self, who: Ints, points: Floats, tried: Bools | None = None) -> Floats:
        """The log-likelihoods: (person, try)."""
        logs = np.empty(points.shape[-2:])
        for part in parts_of(len(who), points.shape[-1], len(self.histories.scored)):
            chances = self.probabilities(who[part], points[..., part, :], None if tried is None else tried[part])
            # Logs are slow, so they are taken of products that are too short to underflow.
            runs = np.split(chances, range(_SAFE_FACTORS, len(chances), _SAFE_FACTORS))
            logs[part] = np.log([run.prod(axis=0) for run in runs]).sum(axis=0)
        return logs

    def inner_quantities(self, points: Floats) -> dict[str, Floats]:
        """What the model declares, (step, [action,] person), at points shaped (parameter, block, person)."""
        everyone = np.arange(self.histories.people)
        return inner_quantities(self.space.spec.model, self._values(points, everyone), self.histories.steps(everyone))

    def _of_every_step(self, who: Ints, points: Floats, tried: Bools | None) -> Floats:
        seated = who.repeat(points.shape[-1])
        by_seat = points.reshape(*points.shape[:2], len(seated))
        chances = np.ones((len(self.histories.scored), len(seated)))
        seats = np.arange(len(seated)) if tried is None else np.flatnonzero(tried)
        for batch in _batches(seats, self.histories.lengths[seated[seats]]):
            people = seated[batch]
            played = replay(self.space.spec.model, self._values(by_seat[..., batch], people), self._steps(people))
            chances[: len(played), batch] = played
        return chances.reshape(len(chances), *points.shape[2:])

    def _steps(self, people: Ints) -> Iterable[Step]:
        """The sampler replays the same batches again and again, so what they saw is kept."""
        key = people.tobytes()
        self._replays[key] += 1
        if self._replays[key] == _OFTEN:
            self._kept[key] = list(self.histories.steps(people))
        return self._kept.get(key) or self.histories.steps(people)

    def _values(self, points: Floats, people: Ints) -> Values:
        """The parameters' values, or, where they change, a function that gives them at each step."""
        if self.blocks is None or points.shape[1] == 1:
            return self.space.values(points[:, 0])
        blocks, seats = self.blocks[:, people], np.arange(len(people))
        return lambda step: self.space.values(points[:, blocks[step], seats])


class LinearLikelihood(Likelihood):
    """For a model that is `linear_in` its parameters. One replay finds what each multiplies, and no more is needed."""

    def _of_every_step(self, who: Ints, points: Floats, tried: Bools | None) -> Floats:
        terms = self._terms[_as_slice(who)]
        chances = self._in_block(terms, who, points[:, 0])
        for block in range(1, points.shape[1]):
            assert self.blocks is not None
            holds = block == self.blocks[:, who].T
            chances[holds] = self._in_block(terms, who, points[:, block])[holds]
        return chances.transpose(1, 0, 2)

    def _in_block(self, terms: Floats, who: Ints, points: Floats) -> Floats:
        """(person, step, try)"""
        values = self._defaults | self.space.values(points)
        weights = np.stack([np.ones(points.shape[1:]), *(values[name] for name in self._weights)], axis=1)
        if self.space.spec.model.linear_in == LOG_ODDS:
            chances = terms @ -weights
            np.exp(np.minimum(chances, 700, out=chances), out=chances)
            chances += 1
            np.reciprocal(chances, out=chances)
        else:
            chances = terms @ weights
        if np.any(values["lapse"]):
            lapse = np.broadcast_to(values["lapse"], points.shape[1:])[:, None]
            chances += lapse * (self._by_chance[who] - chances)
        return chances

    @cached_property
    def _defaults(self) -> dict[str, Floats]:
        numbers = [name for name, each in self.space.spec.model.parameters().items() if isinstance(each, Number)]
        values = self.space.spec.model.defaults(self.histories.level) | dict(self.space.spec.values)
        return {name: np.array(values[name], dtype=float) for name in numbers}

    @cached_property
    def _weights(self) -> list[str]:
        return [name for name in self.space.names if name != "lapse"]

    @cached_property
    def _terms(self) -> Floats:
        """(person, step, term): first what the fixed parameters add up to, and then what each free one multiplies."""
        names = [name for name in self._defaults if name != "lapse"]
        # All are 0 in the first try, and each is 1 in a try of its own.
        units = np.eye(len(names) + 1)[1:]
        sums = self._replayed({"lapse": np.zeros(len(names) + 1), **dict(zip(names, units, strict=True))})
        if self.space.spec.model.linear_in == LOG_ODDS:
            sums = logit(sums)
        slopes = {name: sums[..., place] - sums[..., 0] for place, name in enumerate(names, 1)}
        fixed = sum(self._defaults[name] * slopes[name] for name in names if name not in self._weights)
        return np.stack([sums[..., 0] + fixed, *(slopes[name] for name in self._weights)], axis=-1)

    @cached_property
    def _by_chance(self) -> Floats:
        """(person, step, 1)"""
        return self._replayed({"lapse": np.ones(1)})

    def _replayed(self, tries: dict[str, Floats]) -> Floats:
        """With the same tries of the parameters' values for everyone: (person, step, try)."""
        histories, count = self.histories, len(tries["lapse"])
        chances = np.full((histories.people, len(histories.scored), count), 0.5)
        for people in parts_of(histories.people, count, len(histories.scored)):
            values = {**self.space.spec.values, **{name: np.tile(each, len(people)) for name, each in tries.items()}}
            played = replay(self.space.spec.model, values, histories.steps(people.repeat(count)))
            chances[people, : len(played)] = played.reshape(len(played), -1, count).swapaxes(0, 1)
        return chances


def likelihood_of(space: Space, histories: Histories, blocks: Ints | None = None) -> Likelihood:
    model = space.spec.model
    # An own model that builds on a linear one need not be linear.
    is_linear = model.linear_in and model.is_built_in()
    return (LinearLikelihood if is_linear else Likelihood)(space, histories, blocks)


def side_by_side(likelihoods: Sequence[Likelihood]) -> Likelihood:
    """One for the people of several, of the same model and level, in their order."""
    if len(likelihoods) == 1:
        return likelihoods[0]
    blocks = [each.blocks for each in likelihoods if each.blocks is not None]
    histories = Histories.side_by_side([each.histories for each in likelihoods])
    return likelihood_of(likelihoods[0].space, histories, people_side_by_side(blocks) if blocks else None)


def parts_of(people: int, tries: int, steps: int) -> list[Ints]:
    """The numbers up to `people`, in parts whose moves take little memory, but fill a batch."""
    count = math.ceil(people * tries / max(BATCH_SEATS, _MOVES_AT_ONCE // steps))
    return np.array_split(np.arange(people), min(count, people))


def _batches(seats: Ints, lengths: Ints) -> list[Ints | slice]:
    """Seats to replay together. A batch runs for as long as its longest history, so much shorter ones go apart."""
    order = np.argsort(-lengths, kind="stable")
    batches: list[Ints | slice] = []
    while len(order):
        fewest_batches = math.ceil(len(order) / BATCH_SEATS)
        size = math.ceil(len(order) / fewest_batches)
        theirs = lengths[order[:size]]
        # A cut before a seat spares it and the later ones their idle steps, but adds the fixed cost of a batch.
        idle_steps = (theirs[0] - theirs) * np.arange(size, 0, -1)
        saved = idle_steps - theirs * _SEATS_A_STEP
        cut = saved.argmax() if saved.max() > 0 else size
        batches.append(_as_slice(np.sort(seats[order[:cut]])))
        order = order[cut:]
    return batches


def _as_slice(places: Ints) -> Ints | slice:
    """Where they are consecutive, since a slice copies nothing."""
    return slice(places[0], places[-1] + 1) if (np.diff(places) == 1).all() else places
