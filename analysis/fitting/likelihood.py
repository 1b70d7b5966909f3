"""The probability that a model gives to each recorded choice, at many points of its space at once."""

import math
from collections.abc import Sequence

import numpy as np

from analysis.fitting.space import Space
from games.arrays import Bools, Floats, Ints
from model_bots.replay import Histories, Step, Values, inner_quantities, people_side_by_side, replay

# A move that a model rules out is scored as if it had this probability, and the report counts such moves.
SMALLEST_PROBABILITY = 1e-9
BATCH_SEATS = 4096
# The fixed cost of a step is about that of this many seats.
_SEATS_A_STEP = 1000
_MOVES_AT_ONCE = 1_000_000
_SAFE_FACTORS = int(math.log(1e-300, SMALLEST_PROBABILITY))


class Likelihood:
    """By replaying people's histories. Where parameters change, `blocks` says which hold at each (step, person)."""

    def __init__(self, space: Space, histories: Histories, blocks: Ints | None = None) -> None:
        self.space, self.histories, self.blocks = space, histories, blocks
        self._kept: dict[bytes, list[Step]] = {}

    def probabilities(self, who: Ints, points: Floats, tried: Bools | None = None, again: bool = False) -> Floats:
        """Of each scored move of the people `who`, and 1 for their other steps: (step, person, try).

        `points` are (parameter, [block,] person, try). Only the (person, try) that are `tried` need be right.
        If the same ones will be tried `again` and again, what those seats saw is kept.
        """
        chances = self._of_every_step(who, points if points.ndim == 4 else points[:, None], tried, again)
        np.maximum(chances, SMALLEST_PROBABILITY, out=chances)
        chances[~self.histories.scored[:, who]] = 1
        return chances

    def of_people(self, who: Ints, points: Floats, tried: Bools | None = None, again: bool = False) -> Floats:
        """The log-likelihoods: (person, try)."""
        logs = np.empty(points.shape[-2:])
        for part in parts_of(len(who), points.shape[-1], len(self.histories.scored)):
            chances = self.probabilities(who[part], points[..., part, :], None if tried is None else tried[part], again)
            # Logs are slow, so they are taken of products that are too short to underflow.
            runs = np.split(chances, range(_SAFE_FACTORS, len(chances), _SAFE_FACTORS))
            logs[part] = np.log([run.prod(axis=0) for run in runs]).sum(axis=0)
        return logs

    def inner_quantities(self, points: Floats) -> dict[str, Floats]:
        """What the model declares, (step, [action,] person), at points shaped (parameter, block, person)."""
        everyone = np.arange(self.histories.people)
        return inner_quantities(self.space.spec.model, self._values(points, everyone), self.histories.steps(everyone))

    def _of_every_step(self, who: Ints, points: Floats, tried: Bools | None, again: bool) -> Floats:
        seated = who.repeat(points.shape[-1])
        by_seat = points.reshape(*points.shape[:2], len(seated))
        chances = np.ones((len(self.histories.scored), len(seated)))
        seats = np.arange(len(seated)) if tried is None else np.flatnonzero(tried)
        for batch in _batches(seats, self.histories.lengths[seated[seats]]):
            people = seated[batch]
            steps = self._kept_steps(people) if again else self.histories.steps(people)
            played = replay(self.space.spec.model, self._values(by_seat[..., batch], people), steps)
            chances[: len(played), batch] = played
        return chances.reshape(len(chances), *points.shape[2:])

    def _kept_steps(self, people: Ints) -> list[Step]:
        key = people.tobytes()
        if key not in self._kept:
            self._kept[key] = list(self.histories.steps(people))
        return self._kept[key]

    def _values(self, points: Floats, people: Ints) -> Values:
        """The parameters' values, or, where they change, a function that gives them at each step."""
        if self.blocks is None or points.shape[1] == 1:
            return self.space.values(points[:, 0])
        blocks, seats = self.blocks[:, people], np.arange(len(people))
        return lambda step: self.space.values(points[:, blocks[step], seats])


def side_by_side(likelihoods: Sequence[Likelihood]) -> Likelihood:
    """One for the people of several, of the same model and level, in their order."""
    if len(likelihoods) == 1:
        return likelihoods[0]
    blocks = [each.blocks for each in likelihoods if each.blocks is not None]
    histories = Histories.side_by_side([each.histories for each in likelihoods])
    return type(likelihoods[0])(likelihoods[0].space, histories, people_side_by_side(blocks) if blocks else None)


def parts_of(people: int, tries: int, steps: int) -> list[Ints]:
    """The numbers up to `people`, in parts whose moves take little memory, but fill a batch."""
    count = math.ceil(people * tries / max(BATCH_SEATS, _MOVES_AT_ONCE // steps))
    size = math.ceil(people / count)
    return [np.arange(first, min(first + size, people)) for first in range(0, people, size)]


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
        batches.append(as_slice(np.sort(seats[order[:cut]])))
        order = order[cut:]
    return batches


def as_slice(places: Ints) -> Ints | slice:
    """Where they are consecutive, since a slice copies nothing."""
    return slice(places[0], places[-1] + 1) if (np.diff(places) == 1).all() else places
