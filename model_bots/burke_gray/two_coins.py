"""Reinforcement of two independent coins: one for whom to address, one for whether to reward or punish.

The first has a side for each neighbour whom the seat can address, and one for nobody if it may pass.
"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from games.arrays import Bools, Floats
from games.rules import Game
from model_bots import HARSH, KIND, Level, Number, Observation, Option
from model_bots.burke_gray.base import STRAYING, Attending, Crediting
from model_bots.parameters import Value
from model_bots.repertoire import NO_ACT, ActList

# The rows of `coins`: the chance of punishing, then of addressing each neighbour, then of passing if any seat may.
_HOW, _WHOM = 0, np.s_[1:]


def _sides(acts: ActList) -> Floats:
    """1 in each row of `coins` that an act stands for: (row, action)."""
    rows = [(acts.gestures == HARSH).any(axis=0), *acts.targets, acts.parts[-1]]
    return np.array(rows if acts.any_passes else rows[:-1], dtype=float)


def _first_coins(acts: ActList) -> Floats:
    whom = _sides(acts)[_WHOM].max(axis=1)
    return np.array([0.5, *whom / whom.sum()])


def _goals(acts: ActList) -> Floats:
    """Where the coins move to: (row, 2 × action + whether the outcome was good)."""
    good = _sides(acts)
    others = good[_WHOM].max(axis=1, keepdims=True) - good[_WHOM]
    others = np.where(others.any(axis=0), others, good[_WHOM])
    bad = np.vstack([1 - good[_HOW], others / np.maximum(others.sum(axis=0), 1)])
    good[_WHOM] /= np.maximum(good[_WHOM].sum(axis=0), 1)
    return np.stack([bad, good], axis=-1).reshape(len(good), -1)


def _can_punish(acts: ActList) -> Floats:
    return (acts.gestures == HARSH).any(axis=1).astype(float)


class TwoCoins(Crediting):
    keeps: ClassVar[tuple[str, ...]] = ("coins",)
    for_several = ("straying",)

    straying = STRAYING

    def start(self) -> None:
        super().start()
        self.coins = self.repertoire.by_seat(_first_coins)
        self.can_punish = self.repertoire.by_seat(_can_punish)

    def inner(self) -> dict[str, Floats]:
        return {"punishing": self.coins[_HOW]}

    def of_one_target(self) -> Floats:
        repertoire, parts = self.repertoire, self._parts()
        return parts[:-1] if repertoire.regular else repertoire.rescaled(repertoire.sum_parts(parts))

    def log_odds(self) -> Floats:
        return self.log_chances(np.maximum(self._parts()[:-1], 0), self.straying)

    def _parts(self) -> Floats:
        """The chance of each gesture, and last of a pass."""
        repertoire, neighbours = self.repertoire, len(self.can_punish)
        whom = self.coins[1 : 1 + neighbours]
        punishing = self.coins[_HOW] if repertoire.regular else self.coins[_HOW] * self.can_punish
        parts = np.empty((2 * neighbours + 1, self.n))
        punishments = np.multiply(whom, punishing, out=parts[HARSH:-1:2])
        np.subtract(whom, punishments, out=parts[KIND:-1:2])
        if not repertoire.regular:
            parts[-1] = self.coins[1 + neighbours :].sum(axis=0)
        return parts

    def step(
        self, good: Bools, theta: Floats, towards_punishing: Floats | None = None, gifts: Floats | None = None
    ) -> None:
        """Equations 1 and 2: move each coin towards the credited act's side after a good outcome, else away.

        Several targets share a good outcome equally, or by their `gifts`, shaped (neighbour, seat).
        """
        repertoire = self.repertoire
        goals = repertoire.look_up(_goals, 2 * self.credited + good)
        if gifts is not None:
            total = gifts.sum(axis=0)
            np.divide(gifts, total, out=goals[1 : 1 + len(gifts)], where=good & (total > 0))
        change = goals - self.coins
        change *= theta * (self.credited != NO_ACT)
        if towards_punishing is not None:
            change[_HOW] *= 1 + goals[_HOW] * (towards_punishing - 1)
        if not repertoire.regular:  # A pass tells nothing about rewarding or punishing.
            change[_HOW] *= repertoire.size_of(self.credited) > 0
        self.coins += change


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
        self.last_net: Floats = np.zeros(self.n)

    def credit(self, seen: Observation) -> None:
        net = self.net(seen)
        standard: Floats | float = 0
        if self.reinforcement == "improvement":
            standard, self.last_net = self.last_net, net
        elif self.reinforcement in ("above_target", "not_below_target"):
            standard = self.of_target(seen.other_payoffs)
        reaching_is_enough = self.reinforcement in ("no_loss", "not_below_target")
        good = net >= standard if reaching_is_enough else net > standard
        self.step(good, self.theta * (net != 0) if self.reinforcement == "three_way" else self.theta)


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

    @classmethod
    def cannot_play(cls, game: Game, values: Mapping[str, Value]) -> str:
        if reason := super().cannot_play(game, values):
            return reason
        if values["equations"] != "calibrated" and not game.has_molms_acts:
            return "weighs one neighbour's reward against the other's punishment, so it needs two, and no pass or cost"
        return ""

    def start(self) -> None:
        super().start()
        # Bad and good outcomes by (outcome, side, seat), one of each at first. The sides are rewarding and punishing,
        # then the first neighbour and the second.
        self.outcomes = np.ones((2, 4, self.n))

    def credit(self, seen: Observation) -> None:
        points = self.attend(seen)
        if self.equations == "calibrated":
            gifts = None
            if self.attention == "target" and self.repertoire.any_several:
                gifts = self.repertoire.targets_of(self.credited) * np.maximum(seen.received, 0)
            self.step(points > 0, np.minimum(self.impact * np.abs(points), 1), self.towards_punishing, gifts)
        elif self.equations == "instantaneous":
            self._step_as_printed(points)
        else:
            self._settle(points)

    def _step_as_printed(self, points: Floats) -> None:
        """Equations 6 and 7, with choice A as the credited act's target and choice B as the other neighbour."""
        good, give, take = points > 0, self.briefing.can_give, self.briefing.can_take
        size = self.of_target(np.where(good, give * take[::-1], take * give[::-1]))
        self.step(good, np.minimum(self.impact * np.sqrt(size), 1) * (points != 0))

    def _settle(self, points: Floats) -> None:
        """Equations 3 to 5, with each side's record so far as its likelihood of being correct."""
        sides = self.repertoire.look_up(_sides, self.credited)
        used = np.vstack([(self.credited != NO_ACT) - sides[_HOW], sides])
        self.outcomes = self.outcomes + np.array([points < 0, points > 0])[:, None] * used
        cost, value = (self.outcomes / self.outcomes.sum(axis=0)).reshape(2, 2, 2, self.n)  # Each (coin, side, seat)
        # Rewarding and punishing face the same amounts, which cancel.
        cost[1] *= self.briefing.can_take
        value[1] *= self.briefing.can_give
        weights = np.sqrt(value * cost[:, ::-1])
        total = weights.sum(axis=1, keepdims=True)
        self.coins = np.divide(weights, total, out=np.full_like(weights, 0.5), where=total > 0).reshape(4, self.n)[1:]


class AttendTarget(SatisfactionBalance):
    """Satisfaction balance that heeds only the neighbour whom the credited act addressed."""

    name = "sb_attend_target"
    level = Level.EXPERIENTIAL
    preset = {"attention": "target", "impact": 0.05, "towards_punishing": 1.0}
    free = ("impact", "lapse")
