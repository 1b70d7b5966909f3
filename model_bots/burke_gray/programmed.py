"""Players that follow a program and learn nothing."""

from collections.abc import Mapping

import numpy as np

from games.arrays import Floats
from games.errors import InputError
from games.rules import Game
from model_bots import Level, Model, Noise, Number, Observation, Option, certainly
from model_bots.burke_gray.base import SOURCE
from model_bots.parameters import Value

_WEIGHTS = ("reward_first", "punish_first", "reward_second", "punish_second")
_FIRST_ROUND = 3
_N_ACTS = len(_WEIGHTS)


def _weight(act: str) -> Number:
    return Number(f"weight of {act} neighbour in the alphabet", 1.0, 0.0, 100.0, search=(0.01, 100.0), log=True)


class BlindAutomaton(Model):
    """Perceives nothing: plays a fixed mix of the four acts, or a fixed sequence of them."""

    name = "automaton"
    source = SOURCE
    games = ("network",)
    # Only the weights' ratios matter to a mix.
    free = _WEIGHTS[1:]

    reward_first = _weight("rewarding the first")
    punish_first = _weight("punishing the first")
    reward_second = _weight("rewarding the second")
    punish_second = _weight("punishing the second")
    order = Option("draw an act by its weight, or take the acts in turn for that many rounds", ("mix", "sequence"))

    @classmethod
    def check(cls, values: Mapping[str, Value], game: Game) -> None:
        if not any(values[name] for name in _WEIGHTS):
            raise InputError(f"{cls.name} needs a weight above 0 for one of {', '.join(_WEIGHTS)}.")

    def start(self) -> None:
        self.weights = np.array([getattr(self, name) for name in _WEIGHTS])
        self.ends = self.weights.cumsum(axis=0)
        self.played = np.zeros(self.n)

    def probabilities(self, noise: Noise) -> Floats:
        if self.order == "mix":
            return self.weights / self.ends[-1]
        return certainly((self.played % self.ends[-1] >= self.ends).sum(axis=0), _N_ACTS)

    def learn(self, seen: Observation) -> None:
        self.played = self.played + 1


class Reciprocator(Model):
    """A programmed other: answers one neighbour in kind with set chances, and otherwise rewards the other neighbour."""

    name = "reciprocator"
    source = "our stand-in for the programmed others of Molm (1989)"
    games = ("network",)
    level = Level.EXPERIENTIAL
    free = ("reciprocate", "retaliate", "initiate", "lapse")

    reciprocate = Number("chance of rewarding the partner after a reward", 0.9)
    retaliate = Number("chance of punishing the partner after a punishment", 0.9)
    initiate = Number("chance of rewarding the partner who turned elsewhere", 0.2)
    first = Number("chance of rewarding the partner in a first round", 0.5)
    partner = Option("the neighbour that it answers; the first is A for seat C, and B for seat D", ("first", "second"))

    def start(self) -> None:
        never = np.zeros(self.n)
        # By what the partner did, then for a first round.
        rewards = np.array([self.reciprocate, never, self.initiate, self.first])
        punishes = np.array([never, self.retaliate, never, never])
        acts = [rewards, punishes, 1 - rewards - punishes, np.zeros_like(rewards)]
        self.answers = np.array(acts if self.partner == "first" else acts[2:] + acts[:2])
        self.last = np.full(self.n, _FIRST_ROUND)

    def probabilities(self, noise: Noise) -> Floats:
        return self.answers.reshape(_N_ACTS, -1).take(self.last * self.n + np.arange(self.n), axis=1)

    def learn(self, seen: Observation) -> None:
        self.last = seen.other_actions[int(self.partner == "second")]
