"""Rules with no theory in them, for other models to beat."""

import numpy as np

from games.arrays import Floats
from model_bots import Model, Noise, Number, Observation, certainly


class Random(Model):
    """Chooses every action equally often."""

    name = "random"
    free = ()

    def probabilities(self, noise: Noise) -> Floats:
        return np.full((self.briefing.n_actions, self.n), 1 / self.briefing.n_actions)


class BaseRate(Model):
    """Cooperates, or rewards, at a constant rate of its own, and addresses each neighbour equally often."""

    name = "base_rate"
    free = ("rate",)

    rate = Number("chance of cooperating or rewarding", 0.5)

    def probabilities(self, noise: Noise) -> Floats:
        neighbours = self.briefing.n_actions // 2
        return np.tile([self.rate, 1 - self.rate], (neighbours, 1)) / neighbours


class RepeatLast(Model):
    """Repeats its last move, or else picks one of the other actions."""

    name = "repeat_last"
    free = ("stay",)

    stay = Number("chance of repeating the last move", 0.8)

    def start(self) -> None:
        self.chances = np.full((self.briefing.n_actions, self.n), 1 / self.briefing.n_actions)

    def probabilities(self, noise: Noise) -> Floats:
        return self.chances

    def learn(self, seen: Observation) -> None:
        actions = self.briefing.n_actions
        change = (1 - self.stay) / (actions - 1)
        self.chances = change + certainly(seen.action, actions) * (self.stay - change)


MODELS = (Random, BaseRate, RepeatLast)
