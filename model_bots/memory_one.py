"""Prisoner's dilemma rules that look back one round."""

from typing import ClassVar

import numpy as np

from games.arrays import Floats
from model_bots import Level, Model, Noise, Number, Observation, cooperate_with
from model_bots.model import PROBABILITY

_FIRST_ROUND = 4


class _LastRound(Model):
    games = ("ipd",)
    level = Level.EXPERIENTIAL
    linear_in = PROBABILITY

    def rule(self) -> list[Floats]:
        """The chance of cooperating after own and other's CC, CD, DC, DD, and in a first round."""
        raise NotImplementedError

    def start(self) -> None:
        self.chances = np.array(self.rule())
        self.chance = self.chances[_FIRST_ROUND]
        self.index = np.arange(self.n)

    def probabilities(self, noise: Noise) -> Floats:
        return cooperate_with(self.chance)

    def learn(self, seen: Observation) -> None:
        self.chance = self.chances.take((2 * seen.action + seen.other_actions[0]) * self.n + self.index)


class MemoryOne(_LastRound):
    """Cooperates with a chance that depends on both players' last moves."""

    name = "memory_one"
    source = "Nowak & Sigmund (1993)"
    free = ("first", "cc", "cd", "dc", "dd")

    first = Number("chance of cooperating in a first round", 0.5)
    cc = Number("chance of cooperating after both cooperated", 0.9)
    cd = Number("chance of cooperating after cooperating with a defector", 0.4)
    dc = Number("chance of cooperating after defecting on a cooperator", 0.4)
    dd = Number("chance of cooperating after both defected", 0.1)

    def rule(self) -> list[Floats]:
        return [self.cc, self.cd, self.dc, self.dd, self.first]


class ProbabilisticTitForTat(_LastRound):
    """Returns the other's last move, each kind with its own reliability."""

    name = "probabilistic_tft"
    source = "Baker & Rachlin (2001)"
    free: ClassVar[tuple[str, ...]] = ("first", "reciprocate", "retaliate")

    first = Number("chance of cooperating in a first round", 0.9)
    reciprocate = Number("chance of cooperating after the other cooperated", 0.9)
    retaliate = Number("chance of defecting after the other defected", 0.9)

    def rule(self) -> list[Floats]:
        return [self.reciprocate, 1 - self.retaliate, self.reciprocate, 1 - self.retaliate, self.first]


class TitForTat(ProbabilisticTitForTat):
    """Cooperates first, then copies the other's last move."""

    name = "tit_for_tat"
    source = "Axelrod (1984)"
    preset = {"first": 1.0, "reciprocate": 1.0, "retaliate": 1.0}
    free = ("lapse",)


MODELS = (TitForTat, ProbabilisticTitForTat, MemoryOne)
