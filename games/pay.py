"""What a participant is paid."""

from dataclasses import dataclass

import numpy as np

from games.arrays import Floats
from games.rules import Game

DEFAULT_FEE = 5.0
DEFAULT_RATE = 0.005


def safe_endowment(game: Game, rounds: int) -> float:
    """The points that cover the worst outcome in every round, so that every choice is worth money."""
    return max(0.0, -float(game.payoffs.min())) * rounds


@dataclass(frozen=True)
class PayRule:
    """The fee, plus the endowment and the points earned at `rate` money a point, and never less than the fee."""

    endowment: float
    fee: float = DEFAULT_FEE
    rate: float = DEFAULT_RATE

    def bonus(self, points: Floats | float) -> Floats:
        return np.maximum(0.0, self.endowment + np.asarray(points)) * self.rate

    def pay(self, points: Floats | float) -> Floats:
        return self.fee + self.bonus(points)
