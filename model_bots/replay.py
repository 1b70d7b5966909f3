"""Likelihoods: a model is made to take the recorded moves, and is asked before each how likely it was."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from games.arrays import Bools, Floats, Ints, Labels
from games.levels import Level
from games.rules import Game
from games.view import Briefing, Observation, View
from model_bots.faults import own_faults
from model_bots.model import Model
from model_bots.noise import AveragedNoise


@dataclass(frozen=True)
class Histories:
    """The recorded play of people at one level. Arrays are (step, person); steps run on through a person's matches.

    Past a person's `lengths`, the entries are filler that nothing scores.
    """

    games: tuple[Game, ...]
    level: Level
    lengths: Ints  # (person,)
    profiles: Ints
    seats: Ints
    game_index: Ints
    starts: Bools  # Whether a match begins with this step
    scored: Bools
    identities: Ints | None  # The places in `labels` of the group's identities: (seat, step, person)
    labels: Labels

    @property
    def people(self) -> int:
        return len(self.lengths)

    def steps(self, who: Ints) -> "Iterator[Step]":
        """What the people `who` saw, step by step. A person may be named many times, once for each set of values."""
        batch = np.arange(len(who))
        anyone_starts = np.asarray(self.starts[:, np.unique(who)].any(axis=1))
        for step in range(self.lengths[who].max()):
            starting = None
            if anyone_starts[step]:
                labels = None if self.identities is None else self.labels[self.identities[:, step, who]]
                view = View(self.games, self.level, self.seats[step, who], self.game_index[step, who], labels)
                starting = self.starts[step, who]
            seen = view.observe(self.profiles[step].take(who))
            yield Step(view.briefing, starting, seen, seen.action * len(who) + batch)


@dataclass(frozen=True, slots=True)
class Step:
    briefing: Briefing
    starting: Bools | None  # The seats that begin a match, if any do
    seen: Observation
    chosen: Ints  # Where each seat's move is in a flattened (action, seat) array


@own_faults()
def replay(model: type[Model], values: Mapping[str, Any], steps: Iterable[Step]) -> Floats:
    """The probability that the model gave to each recorded move, knowing only earlier rounds: (step, seat)."""
    noise = AveragedNoise()
    observed: list[Floats] = []
    player: Model | None = None
    for step in steps:
        if player is None:
            player = model(step.briefing, values)
        elif step.starting is not None:
            player.next_match(step.briefing, step.starting)
        observed.append(player.policy(noise).take(step.chosen))
        player.learn(step.seen)
    return np.array(observed)
