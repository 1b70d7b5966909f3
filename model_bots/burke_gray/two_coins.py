"""Reinforcement of two independent coins: one for whom to address, one for whether to reward or punish."""

from typing import ClassVar

import numpy as np

from games.arrays import Bools, Floats
from model_bots import Level, Noise, Number, Observation, Option
from model_bots.burke_gray.credit import N_ACTS, NO_ACT, Attending, Crediting, of_neighbour

# For each act and for NO_ACT: whether it addresses the second neighbour, and whether it punishes.
_SIDES = np.array([[0, 0, 1, 1, 0], [0, 1, 0, 1, 0]], dtype=bool)
_WHOM, _HOW = 0, 1


class TwoCoins(Crediting):
    keeps: ClassVar[tuple[str, ...]] = ("coins",)

    def start(self) -> None:
        super().start()
        self.coins = np.full((2, self.n), 0.5)  # The chances of addressing the second neighbour and of punishing

    def probabilities(self, noise: Noise) -> Floats:
        sides = np.array([1 - self.coins, self.coins])
        return (sides[:, None, _WHOM] * sides[:, _HOW]).reshape(N_ACTS, self.n)

    def step(self, good: Bools, theta: Floats, towards_punishing: Floats | None = None) -> None:
        """Equations 1 and 2: move each coin towards the credited act's side after a good outcome, else away."""
        goals = _SIDES.take(self.credited, axis=1) == good
        change = goals - self.coins
        change *= theta * (self.credited != NO_ACT)
        if towards_punishing is not None:
            change[_HOW] *= 1 + goals[_HOW] * (towards_punishing - 1)
        self.coins = self.coins + change


class AvoidPunishment(TwoCoins):
    """The matching law: an act grows likelier after a round without loss, whatever the amounts."""

    name = "avoid_punishment"
    free = ("theta", "lapse")

    theta = Number("impact of one outcome; the paper runs 0.1 and 0.5", 0.5)
    reinforcement = Option(
        "what makes a round good: no loss, a gain, more points than last round, more or no fewer than the credited "
        "act's target, or a gain with a round of 0 ignored",
        ("no_loss", "gain", "improvement", "above_target", "not_below_target", "three_way"),
        {"above_target": Level.EXPERIENTIAL, "not_below_target": Level.EXPERIENTIAL},
    )

    def start(self) -> None:
        super().start()
        self.last_payoff: Floats = np.zeros(self.n)

    def credit(self, seen: Observation) -> None:
        standard: Floats | float = 0
        if self.reinforcement == "improvement":
            standard, self.last_payoff = self.last_payoff, seen.payoff
        elif self.reinforcement in ("above_target", "not_below_target"):
            standard = of_neighbour(seen.other_payoffs, self.addressed_second)
        reaching_is_enough = self.reinforcement in ("no_loss", "not_below_target")
        good = seen.payoff >= standard if reaching_is_enough else seen.payoff > standard
        self.step(good, self.theta * (seen.payoff != 0) if self.reinforcement == "three_way" else self.theta)


class SatisfactionBalance(TwoCoins, Attending):
    """Reinforcement whose impact grows with the points gained or lost. A round of 0 points changes nothing."""

    name = "satisfaction_balance"
    source = "Gray & Tallman (1984), as in Burke & Gray (1997)"
    free: ClassVar[tuple[str, ...]] = ("impact", "towards_punishing", "lapse")
    keeps = ("coins", "outcomes")

    impact = Number("impact of one point, the paper's k", 0.1, search=(0.002, 1.0), log=True)
    towards_punishing = Number("share of the impact on moves towards punishing, in the calibrated equations", 0.5)
    equations = Option(
        "impact in proportion to the points, or the paper's equations 6-7, or its equations 3-5",
        ("calibrated", "instantaneous", "long_run"),
        {"instantaneous": Level.DESCRIPTIVE, "long_run": Level.DESCRIPTIVE},
    )

    def start(self) -> None:
        super().start()
        # Bad and good outcomes by (outcome, side, coin, seat), one of each at first.
        self.outcomes = np.ones((2, 2, 2, self.n))

    def credit(self, seen: Observation) -> None:
        points = self.attend(seen)
        if self.equations == "calibrated":
            self.step(points > 0, np.minimum(self.impact * np.abs(points), 1), self.towards_punishing)
        elif self.equations == "instantaneous":
            self._step_as_printed(points)
        else:
            self._settle(points)

    def _step_as_printed(self, points: Floats) -> None:
        """Equations 6 and 7, with choice A as the credited act's target and choice B as the other neighbour."""
        good = points > 0
        giver = self.addressed_second == good
        size = of_neighbour(self.briefing.can_give, giver) * of_neighbour(self.briefing.can_take, ~giver)
        self.step(good, np.minimum(self.impact * np.sqrt(size), 1) * (points != 0))

    def _settle(self, points: Floats) -> None:
        """Equations 3 to 5, with each side's record so far as its likelihood of being correct."""
        sides = _SIDES.take(self.credited, axis=1)
        used = np.array([~sides, sides]) & (self.credited != NO_ACT)
        self.outcomes = self.outcomes + (np.array([points < 0, points > 0])[:, None, None] & used)
        cost, value = self.outcomes / self.outcomes.sum(axis=0)
        # Rewarding and punishing face the same amounts, which cancel.
        cost[:, _WHOM] *= self.briefing.can_take
        value[:, _WHOM] *= self.briefing.can_give
        pull = np.sqrt(value * cost[::-1])
        total = pull.sum(axis=0)
        self.coins = np.divide(pull[1], total, out=np.full_like(total, 0.5), where=total > 0)


class AttendTarget(SatisfactionBalance):
    """Satisfaction balance that heeds only the neighbour whom the credited act addressed."""

    name = "sb_attend_target"
    level = Level.EXPERIENTIAL
    preset = {"attention": "target", "impact": 0.05, "towards_punishing": 1.0}
    free = ("impact", "lapse")
