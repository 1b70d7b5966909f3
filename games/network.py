"""Burke & Gray's (1997) exchange network, after Molm (1989): four seats on the square A-B, A-C, B-D, C-D."""

import re
from dataclasses import dataclass
from itertools import product

import numpy as np

from games.arrays import Floats, Ints
from games.errors import InputError, unknown
from games.rules import HARSH, KIND, Game, points

REWARD, PUNISH = KIND, HARSH

# Giver, then receiver.
LINKS = ("AB", "AC", "BA", "BD", "CA", "CD", "DB", "DC")
CONDITIONS = tuple(f"{r}.{p}.{d}" for d, r, p in product(("op", "sa"), ("RH", "RL"), ("PH", "PL")))
OWN_AMOUNTS = "custom"

_HIGH = (9, 6, 4, 1, 6, 9, 1, 4)
_LOW = (6, 9, 1, 4, 9, 6, 4, 1)
_EXAMPLE = "AB=9/4,AC=6/1,BA=4/9,BD=1/6,CA=6/1,CD=9/4,DB=1/6,DC=4/9"


@dataclass(frozen=True)
class NetworkExchange(Game):
    """Each round every seat rewards or punishes one neighbour, at no cost to itself. Amounts follow `LINKS`."""

    name = "network"
    seats = ("A", "B", "C", "D")
    neighbours = ((1, 2), (0, 3), (0, 3), (1, 2))
    action_names = ("reward", "punish")
    default_rounds = 500

    rewards: tuple[float, ...]
    punishments: tuple[float, ...]

    @classmethod
    def molm(cls, condition: str) -> "NetworkExchange":
        """One of the eight power conditions, such as `RH.PH.op`."""
        name = {known.lower(): known for known in CONDITIONS}.get(condition.strip().lower())
        if name is None:
            raise unknown("condition", condition, CONDITIONS)
        reward_power, punishment_power, direction = name.split(".")
        same_direction = _HIGH if punishment_power == "PH" else _LOW
        # Reversing the links swaps A with D and B with C, which turns the power balance round.
        punishments = same_direction if direction == "sa" else same_direction[::-1]
        return cls(_HIGH if reward_power == "RH" else _LOW, punishments)

    @classmethod
    def parse(cls, amounts: str) -> "NetworkExchange":
        """Read `GIVER RECEIVER = reward / punishment` for all eight links."""
        parts = [re.fullmatch(r"(\w\w)=(.+)/(.+)", part) for part in amounts.upper().replace(" ", "").split(",")]
        given = {part[1]: (points(part[2]), points(part[3])) for part in parts if part}
        if len(parts) != len(LINKS) or set(given) != set(LINKS):
            raise InputError(f"Amounts {amounts!r} must give reward/punishment for all eight links, as in {_EXAMPLE}.")
        rewards, punishments = zip(*(given[link] for link in LINKS), strict=True)
        if min(rewards + punishments) < 0 or max(rewards + punishments) == 0:
            raise InputError(f"Amounts {amounts!r} must be sizes of 0 or more, not all 0, as in {_EXAMPLE}.")
        return cls(rewards, punishments)

    @property
    def text(self) -> str:
        links = zip(LINKS, self.rewards, self.punishments, strict=True)
        return ",".join(f"{link}={reward:.15g}/{punishment:.15g}" for link, reward, punishment in links)

    @property
    def condition(self) -> str:
        return next((name for name in CONDITIONS if self == self.molm(name)), OWN_AMOUNTS)

    def amounts(self, giver: int, receiver: int) -> tuple[float, float]:
        """What `giver` can give to and take from `receiver`."""
        link = LINKS.index(self.seats[giver] + self.seats[receiver])
        return self.rewards[link], self.punishments[link]

    def points_from(self, seat: int, neighbour: int, actions: Ints) -> Floats:
        reward, punishment = self.amounts(neighbour, seat)
        return np.array([reward, 0 - punishment, 0], dtype=float)[self.treatment(seat, neighbour, actions)]
