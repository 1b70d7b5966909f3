"""The one place that says what a seat may know at a level. Browsers and bots are both served from here.

A `Briefing` or an `Observation` holds only what the level shows: `vars()` lists it, and asking for more is an error.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from games.arrays import Bools, Floats, Ints, Labels
from games.errors import InputError
from games.ipd import PrisonersDilemma
from games.levels import Level
from games.network import NetworkExchange
from games.rules import Game

SHOWN_FROM = {
    "action": Level.NONSOCIAL,
    "payoff": Level.NONSOCIAL,
    "other_actions": Level.EXPERIENTIAL,
    "other_payoffs": Level.EXPERIENTIAL,
    "received": Level.EXPERIENTIAL,
    "rules": Level.DESCRIPTIVE,
    "matrix": Level.DESCRIPTIVE,
    "can_give": Level.DESCRIPTIVE,
    "can_take": Level.DESCRIPTIVE,
    "own_give": Level.DESCRIPTIVE,
    "own_take": Level.DESCRIPTIVE,
    "identity": Level.CULTURAL,
    "other_identities": Level.CULTURAL,
    "in_group": Level.CULTURAL,
}


class HiddenError(InputError, AttributeError):
    """A model asked for something that its seat cannot see."""


class _Shown:
    def __init__(self, **facts: Any) -> None:
        # A fit shows the same facts many times, so a model that edited them would change the data.
        for fact in facts.values():
            if isinstance(fact, np.ndarray):
                fact.setflags(write=False)
        self.__dict__.update(facts)

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None:
            raise AttributeError(f"`{name}` is read-only.")

        def __getattr__(self, name: str) -> Any:
            if name in SHOWN_FROM:
                raise HiddenError(
                    f"This seat cannot see `{name}`, which is shown from the {SHOWN_FROM[name]} level up, "
                    f"in games that have it. A model that reads it declares `level = Level.{SHOWN_FROM[name].name}`."
                )
            raise AttributeError(f"{type(self).__name__} has no {name!r}; it has {', '.join(vars(self))}.")


class Briefing(_Shown):
    """What a batch of seats knows before a match."""

    # A bot's declared configuration, at every level. Browsers are not sent `best` and `worst`.
    game: str
    level: Level
    n_actions: int
    best: Floats
    worst: Floats

    rules: tuple[Game, ...]
    matrix: Floats  # Prisoner's dilemma: own points by (own action, other's action, seat)
    can_give: Floats  # Network: what each neighbour can give this seat, (neighbour, seat)
    can_take: Floats
    own_give: Floats  # Network: what this seat can give each neighbour, (neighbour, seat)
    own_take: Floats

    identity: Labels
    other_identities: Labels  # (neighbour, seat)
    in_group: Bools  # (neighbour, seat)


class Observation(_Shown):
    """What a batch of seats learns from a round."""

    action: Ints
    payoff: Floats

    other_actions: Ints  # KIND, HARSH or ELSEWHERE, (neighbour, seat)
    other_payoffs: Floats  # (neighbour, seat)
    received: Floats  # The part of `payoff` that came from each neighbour, (neighbour, seat)


class View:
    """The window of a batch of seats on their games, for one match.

    Batch member i sits in `seats[i]` of a group that plays `games[game_index[i]]`. `identities` holds its group's
    labels, shaped (seat of the group, batch member).
    """

    def __init__(
        self,
        games: Sequence[Game],
        level: Level,
        seats: Ints,
        game_index: Ints | int = 0,
        identities: Labels | None = None,
    ) -> None:
        games = tuple(games)
        kind = games[0]
        places = np.asarray(game_index, dtype=np.intp) * len(kind.seats) + seats
        before, after = _tables(games)
        self._offsets = places * kind.actions.shape[1]
        self._outcomes = [(name, table) for name, table in after.items() if level >= SHOWN_FROM[name]]

        facts: dict[str, Any] = {name: table.take(places, axis=-1) for name, table in before.items()}
        facts["rules"] = games
        if level >= Level.CULTURAL:
            if identities is None:
                raise InputError("The cultural level needs each seat's identity.")
            batch = np.arange(len(seats))
            own, others = identities[seats, batch], identities[np.array(kind.neighbours)[seats].T, batch]
            facts |= {"identity": own, "other_identities": others, "in_group": others == own}
        shown = {name: fact for name, fact in facts.items() if level >= SHOWN_FROM.get(name, Level.NONSOCIAL)}
        self.briefing = Briefing(game=kind.name, level=level, n_actions=kind.n_actions, **shown)

    @classmethod
    def of_seat(cls, game: Game, level: Level, seat: int, identities: Sequence[str] | None = None) -> "View":
        """A batch of one."""
        labels = None if identities is None else np.array(identities)[:, None]
        return cls([game], level, np.array([seat]), identities=labels)

    def observe(self, profiles: Ints | int) -> Observation:
        """What each seat sees of a round in which its group played that profile."""
        cells = self._offsets + profiles
        return Observation(**{name: table.take(cells, axis=-1) for name, table in self._outcomes})


@lru_cache(maxsize=256)
def _tables(games: tuple[Game, ...]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Everything there is to know: by (game, seat) before a match, and by (game, seat, profile) after a round."""
    places = [(game, seat) for game in games for seat in range(len(game.seats))]
    before = [_before_match(game, seat) for game, seat in places]
    after = [_after_round(game, seat) for game, seat in places]
    return (
        {name: np.stack([facts[name] for facts in before], axis=-1).astype(float) for name in before[0]},
        {name: np.concatenate([facts[name] for facts in after], axis=-1) for name in after[0]},
    )


def _before_match(game: Game, seat: int) -> dict[str, Any]:
    facts = {"best": game.payoffs[seat].max(), "worst": game.payoffs[seat].min()}
    if isinstance(game, PrisonersDilemma):
        facts["matrix"] = game.matrix
    if isinstance(game, NetworkExchange):
        others = game.neighbours[seat]
        facts["can_give"], facts["can_take"] = np.array([game.amounts(other, seat) for other in others]).T
        facts["own_give"], facts["own_take"] = np.array([game.amounts(seat, other) for other in others]).T
    return facts


def _after_round(game: Game, seat: int) -> dict[str, Any]:
    others = list(game.neighbours[seat])
    return {
        "action": game.actions[seat],
        "payoff": game.payoffs[seat],
        "other_actions": np.array([game.treatment(seat, other, game.actions) for other in others]),
        "other_payoffs": game.payoffs[others],
        "received": game.received[:, seat],
    }
