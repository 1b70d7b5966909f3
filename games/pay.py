"""What a participant is paid, in a session or in a forecast of one."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from games.arrays import Bools, Floats, Keys
from games.catalogue import GAMES
from games.draws import subkeys, uniforms
from games.rules import Game

if TYPE_CHECKING:
    from games.arms import Arm

DEFAULT_FEE = 5.0
DEFAULT_RATES = {name: family.rate for name, family in GAMES.items()}
_PAYMENT_DRAW = -4


def worst_loss(games: Iterable[Game]) -> float:
    """In one round of any of these games. With this much for each round, every choice is worth money."""
    return max(0.0, *(-float(game.payoff_ranges.min()) for game in games))


def paid_matches(arm: "Arm", keys: Keys, avoided: Bools | None = None) -> Bools:
    """Which matches count for the players with these `seat_keys`: (match, player). Practice never does.

    The `avoided` matches, shaped alike, are drawn only if the others are too few.
    """
    paid = np.zeros((arm.all_matches, len(keys)), dtype=bool)
    real = paid[arm.design.practice :]
    if arm.design.paid_matches == "all":
        real[:] = True
    else:
        draws = uniforms(subkeys(subkeys(keys, _PAYMENT_DRAW), np.arange(arm.matches)[:, None]))
        if avoided is not None:
            draws += avoided[arm.design.practice :]
        ranks = draws.argsort(axis=0).argsort(axis=0)
        real[:] = ranks < arm.design.paid_matches
    return paid


def bonus(points: Floats, rates: Floats) -> Floats:
    """Money on top of the fee, never below 0. The first axis runs over parts of the points, endowment included, that
    each have a rate.
    """
    return np.maximum(0.0, np.sum(points * rates, axis=0))
