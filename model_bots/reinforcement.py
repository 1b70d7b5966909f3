"""Reinforcement learners. Payoffs are scaled from 0 (worst) to 1 (best)."""

from typing import ClassVar

import numpy as np

from games.arrays import Floats, Ints
from model_bots import COOPERATE, Level, Noise, Number, Observation, Option, certainly, softmax
from model_bots.credit import MID_RANGE, SENSITIVITY, Learner
from model_bots.repertoire import NO_ACT, ActList


class QLearning(Learner):
    """Learns the discounted worth of each action in each state, and chooses by a softmax."""

    name = "q_learning"
    source = "Watkins & Dayan (1992)"
    free = ("rate", "discount", "sensitivity", "initial")
    keeps = ("values",)

    rate = Number("learning rate", 0.3)
    discount = Number("weight of the next state's worth", 0.5, 0, 0.99)
    sensitivity = SENSITIVITY
    initial = Number("worth at first, from the worst payoff (0) to the best (1)", 0.5)
    state = Option("own last move and whether it paid above the mid-range, or no state", ("last_outcome", "none"))

    def start(self) -> None:
        super().start()
        # All acts with several targets or none share a state, which keeps the table small where there are many.
        self.last_with_own_state = self.repertoire.by_seat(_acts_with_one_target)
        actions = self.briefing.n_actions
        moves = min(actions, 2 * len(self.briefing.linked) + 1)
        states = 1 if self.state == "none" else 2 * moves + 1
        self.values = np.full((actions, states, self.n), self.initial / (1 - self.discount))
        self.index = np.arange(self.n)
        self.now: Ints = self.index  # The present state, as a place in a flattened (state, seat) array
        self.prediction_error: Floats = np.zeros(self.n)

    @property
    def q_values(self) -> Floats:
        """Each action's worth in the present state."""
        return self.values.reshape(len(self.values), -1).take(self.now, axis=1)

    def inner(self) -> dict[str, Floats]:
        return {"q_value": self.q_values, "prediction_error": self.prediction_error}

    def probabilities(self, noise: Noise) -> Floats:
        return softmax(self.repertoire.legal_only(self.sensitivity * self.q_values, -np.inf))

    def learn(self, seen: Observation) -> None:
        repertoire = self.repertoire
        # With a state, discounting carries a late answer back to the act that drew it.
        act, payoff = self.credit(seen) if self.state == "none" else (seen.action, seen.payoff)
        values, gain = self.values.reshape(-1), self.scaled(payoff)
        cell = act * self.values[0].size + self.now
        if self.state == "last_outcome":
            move = seen.action if repertoire.regular else np.minimum(seen.action, self.last_with_own_state)
            self.now = (1 + 2 * move + (gain > MID_RANGE)) * self.n + self.index
        target = gain + self.discount * repertoire.legal_only(self.q_values, -np.inf).max(axis=0)
        old = values.take(cell)
        self.prediction_error = target - old
        if self.state == "none":
            self.prediction_error *= act != NO_ACT
        values[cell] = old + self.rate * self.prediction_error


def _acts_with_one_target(acts: ActList) -> Ints:
    """They come first in every list."""
    return np.array((acts.targets.sum(axis=0) == 1).sum())


class RothErev(Learner):
    """Chooses each action in proportion to the payoffs that it has gathered."""

    name = "roth_erev"
    source = "Erev & Roth (1998)"
    free: ClassVar[tuple[str, ...]] = ("strength", "forgetting", "experimentation")
    keeps: ClassVar[tuple[str, ...]] = ("propensities",)

    strength = Number("each propensity at first, in payoff ranges", 1, 0.001, 1000, search=(0.01, 100), log=True)
    forgetting = Number("share of each propensity lost in a round", 0.1, 0, 0.99)
    experimentation = Number("share of a payoff that goes to the other actions", 0.1, search=(0, 0.5))

    def start(self) -> None:
        super().start()
        self.propensities = np.tile(self.strength, (self.briefing.n_actions, 1))
        self.spilt = self.experimentation / np.maximum(self.repertoire.counts - 1, 1)

    def inner(self) -> dict[str, Floats]:
        return {"propensity": self.propensities}

    def probabilities(self, noise: Noise) -> Floats:
        propensities = self.repertoire.legal_only(self.propensities, 0)
        return propensities / propensities.sum(axis=0)

    def learn(self, seen: Observation) -> None:
        act, payoff = self.credit(seen)
        self.reinforce(certainly(act, len(self.propensities)), self.scaled(payoff) * (act != NO_ACT))

    def reinforce(self, used: Floats, payoff: Floats) -> None:
        gains = payoff * (self.spilt + used * (1 - self.experimentation - self.spilt))
        # The floor keeps a long run of worst payoffs from leaving nothing to choose by.
        self.propensities = np.maximum((1 - self.forgetting) * self.propensities + gains, 1e-200)


class RothErevReciprocation(RothErev):
    """Roth-Erev over three strategies: cooperate, defect and reciprocate. Practice makes reciprocating last longer.

    A move does not show which strategy made it, so each is reinforced by the chance that it did. After a slip of
    execution, the points go to the plain strategy of the move that happened.
    """

    name = "roth_erev_reciprocation"
    source = "Erev & Roth (2001), as Gonzalez & Martin (2011) describe it"
    games = ("ipd",)
    level = Level.EXPERIENTIAL
    free = (*RothErev.free, "practice")
    keeps = ("propensities", "reciprocated")

    practice = Number(
        "rounds of reciprocating until it goes on half the time", 10, 0.01, 1e4, search=(0.1, 1e3), log=True
    )

    def start(self) -> None:
        super().start()
        self.propensities = np.tile(self.strength, (3, 1))
        self.spilt = self.experimentation / 2
        self.reciprocated, self.goes_on = np.zeros(self.n), np.zeros(self.n)
        self.answer = np.full(self.n, COOPERATE)

    def inner(self) -> dict[str, Floats]:
        return {"propensity": self.propensities[:2], "reciprocating": self._strategies()[2]}

    def _strategies(self) -> Floats:
        chances = self.propensities * ((1 - self.goes_on) / self.propensities.sum(axis=0))
        chances[2] += self.goes_on
        return chances

    def probabilities(self, noise: Noise) -> Floats:
        chances = self._strategies()
        return chances[:2] + chances[2] * certainly(self.answer, 2)

    def learn(self, seen: Observation) -> None:
        used = self._strategies() * np.vstack([certainly(seen.intended, 2), seen.intended == self.answer])
        used /= used.sum(axis=0)
        slipped = seen.action != seen.intended
        earners = np.where(slipped, certainly(seen.action, 3), used) if slipped.any() else used
        self.reinforce(earners, self.scaled(seen.payoff))
        self.reciprocated = self.reciprocated + used[2]
        self.goes_on = used[2] * self.reciprocated / (self.reciprocated + self.practice)
        self.answer = seen.other_actions[0]


class ExperienceWeightedAttraction(Learner):
    """Mixes reinforcement with belief learning: the action not taken is credited with part of its payoff."""

    name = "ewa"
    source = "Camerer & Ho (1999)"
    games = ("ipd",)
    level = Level.DESCRIPTIVE
    free = ("imagination", "retention", "accumulation", "sensitivity", "lead")
    keeps = ("attractions", "experience")

    imagination = Number("weight of the foregone payoff (δ)", 0.5)
    retention = Number("share of past attraction that is kept (φ)", 0.8)
    accumulation = Number("from averaging payoffs (0) to summing them (1) (κ)", 0.5)
    sensitivity = SENSITIVITY
    lead = Number("attraction of cooperating over defecting at first", 0, -2, 2, spread=0.5)

    def start(self) -> None:
        super().start()
        self.attractions = np.array([self.lead, np.zeros(self.n)])
        self.experience = np.ones(self.n)

    def inner(self) -> dict[str, Floats]:
        return {"attraction": self.attractions}

    def probabilities(self, noise: Noise) -> Floats:
        return softmax(self.sensitivity * self.attractions)

    def learn(self, seen: Observation) -> None:
        matrix = self.briefing.matrix
        payoffs = self.scaled(np.where(seen.other_actions[0] == COOPERATE, matrix[:, 0], matrix[:, 1]))
        weights = self.imagination + (1 - self.imagination) * certainly(seen.action, 2)
        past = self.retention * self.experience
        self.experience = past * (1 - self.accumulation) + 1
        self.attractions = (past * self.attractions + weights * payoffs) / self.experience


MODELS = (QLearning, RothErev, RothErevReciprocation, ExperienceWeightedAttraction)
