"""Rules with no theory in them, for other models to beat."""

import numpy as np

from games.arrays import Floats
from model_bots import HARSH, KIND, Noise, Number, Observation, certainly
from model_bots.credit import AnyActs
from model_bots.model import PROBABILITY
from model_bots.repertoire import ActList


class Random(AnyActs):
    """Chooses every action equally often."""

    name = "random"
    free = ()

    def probabilities(self, noise: Noise) -> Floats:
        return self.repertoire.uniform


class BaseRate(AnyActs):
    """Cooperates, or rewards, at a constant rate of its own, and addresses each neighbour equally often."""

    name = "base_rate"
    free = ("rate",)
    linear_in = PROBABILITY

    rate = Number("chance of cooperating or rewarding", 0.5)

    def start(self) -> None:
        kind, other = self.repertoire.by_seat(_kind_and_other_acts)
        self.chances = self.rate * kind + (1 - self.rate) * other

    def probabilities(self, noise: Noise) -> Floats:
        return self.chances


def _kind_and_other_acts(acts: ActList) -> Floats:
    """Equal chances over the acts that only reward, and over the rest if there are any."""
    gestures = acts.gestures[:, :-1]
    kind = (gestures == KIND).any(axis=0) & ~(gestures == HARSH).any(axis=0)
    other = ~kind & (np.arange(acts.n_actions) < len(acts.acts))
    members = np.array([kind, other if other.any() else kind])
    return members / members.sum(axis=1, keepdims=True)


class RepeatLast(AnyActs):
    """Repeats its last choice, or else picks one of the other actions."""

    name = "repeat_last"
    free = ("stay",)
    linear_in = PROBABILITY

    stay = Number("chance of repeating the last choice", 0.8)

    def start(self) -> None:
        others = self.repertoire.counts - 1
        self.chances = self.repertoire.uniform
        self.to_each_other = (1 - self.stay) / np.maximum(others, 1)
        self.extra_for_last = 1 - self.to_each_other * (others + 1)

    def probabilities(self, noise: Noise) -> Floats:
        return self.chances

    def learn(self, seen: Observation) -> None:
        chances = self.to_each_other + certainly(seen.intended, self.briefing.n_actions) * self.extra_for_last
        self.chances = self.repertoire.legal_only(chances, 0)


MODELS = (Random, BaseRate, RepeatLast)
