"""What bots would be paid, if they were participants."""

from dataclasses import dataclass

import numpy as np

from analysis.behaviour.moves import Moves, ratio
from games.arms import Arm
from games.arrays import Floats, Keys
from games.errors import InputError
from games.pay import DEFAULT_FEE, DEFAULT_RATES, bonus, paid_matches, worst_loss
from games.rules import MAX_POINTS


@dataclass(frozen=True)
class Earnings:
    """For each player."""

    points: Floats
    endowment: Floats
    pay: Floats


@dataclass(frozen=True)
class PayRule:
    """What is None is as in the arm's design, or, without one, as in a session's defaults."""

    endowment: float | None = None
    fee: float | None = None
    rate: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= (value or 0) <= MAX_POINTS:
                raise InputError(f"The {name} must be a number from 0 to {MAX_POINTS:g}; got {value}.")

    def fee_in(self, arm: Arm | None) -> float:
        if self.fee is not None:
            return self.fee
        return arm.design.participation_fee if arm else DEFAULT_FEE

    def rates_in(self, arm: Arm | None, game: str) -> list[float]:
        """By block."""
        rates = list(arm.rates) if arm else [DEFAULT_RATES[game]]
        return rates if self.rate is None else [self.rate] * len(rates)

    def earnings(self, moves: Moves, arm: Arm | None, keys: Keys) -> Earnings:
        """`keys` draw each player's paid matches."""
        paid = np.ones((1, 1), dtype=bool)
        if arm and arm.design.paid_matches != "all":
            match = np.broadcast_to(moves.match - 1, moves.shape)
            paid = np.take_along_axis(paid_matches(arm, keys), match, axis=0)
        rates = self.rates_in(arm, moves.game.name)
        blocks = [moves.rate(moves.payoff, paid & (moves.block % len(rates) == number)) for number in range(len(rates))]
        points, rounds = np.swapaxes(blocks, 0, 1)

        total = arm.design.endowment if arm and self.endowment is None else self.endowment
        if total is None or total == "auto":
            endowment = rounds * (arm.round_endowment if arm else worst_loss(moves.games))
        else:
            endowment = total * np.nan_to_num(ratio(rounds, rounds.sum(axis=0)))
        pay = self.fee_in(arm) + bonus(points + endowment, np.array(rates)[:, None])
        return Earnings(points.sum(axis=0), endowment.sum(axis=0), pay)
