"""Fudenberg & Karreskog Rehbinder's model for forecasting cooperation in repeated dilemmas."""

import numpy as np

from games.arrays import Floats
from model_bots import Level, Model, Noise, Number, Observation, cooperate_with


class LearningSemiGrim(Model):
    """Opens a match by its incentives and by how earlier openings have paid, and then plays semi-grim."""

    name = "irl_sg"
    source = "Fudenberg & Karreskog Rehbinder (2024), as we read a summary of their working paper"
    games = ("ipd",)
    level = Level.DESCRIPTIVE
    free = ("intercept", "incentive", "learning", "after_cc", "after_mixed", "after_dd")
    keeps = ("experience",)

    intercept = Number("log odds of opening with cooperation when Δ is 0 (α)", -0.268, -12, 12, spread=0.2)
    incentive = Number("change in those log odds for a unit of Δ (β)", 1.291, -20, 20, spread=0)
    learning = Number("change in them for each R − P that a match paid (λ)", 0.182, 0, 10, search=(0.002, 2), log=True)
    after_cc = Number("chance of cooperating after both cooperated", 0.995)
    after_mixed = Number("chance of cooperating after one of the two defected", 0.355)
    after_dd = Number("chance of cooperating after both defected", 0.012)
    assumed_continuation = Number("the chance of another round, where it is told nothing of a match's length", 0.9)

    def start(self) -> None:
        (reward, sucker), (temptation, self.punishment) = self.briefing.matrix
        self.unit = _nonzero(reward - self.punishment)
        # The continuation chance above which grim is risk dominant over always defecting.
        threshold = (temptation - reward + self.punishment - sucker) / _nonzero(temptation - sucker)
        self.delta = self._continuation() - threshold
        self.experience = np.zeros(self.n)
        self.opening = np.zeros(self.n)  # +1 for cooperation, -1 for defection, and 0 before the first round
        self.later = np.zeros(self.n)

    def _continuation(self) -> Floats:
        told = getattr(self.briefing, "continuation", np.nan)
        told = np.where(np.isnan(told), 1 - 1 / getattr(self.briefing, "horizon", np.nan), told)
        return np.where(np.isnan(told), self.assumed_continuation, told)

    def inner(self) -> dict[str, Floats]:
        return {"delta": self.delta, "experience": self.experience}

    def probabilities(self, noise: Noise) -> Floats:
        from scipy.special import expit  # SciPy is slow to import, and every command loads this file.

        first = expit(self.intercept + self.incentive * self.delta + self.experience)
        return cooperate_with(np.where(self.opening == 0, first, self.later))

    def learn(self, seen: Observation) -> None:
        self.opening = np.where(self.opening == 0, 1.0 - 2 * seen.action, self.opening)
        # Only openings read this, so it may grow round by round.
        self.experience = self.experience + self.learning * self.opening * (seen.payoff - self.punishment) / self.unit
        defections = seen.action + seen.other_actions[0]
        self.later = np.choose(defections, [self.after_cc, self.after_mixed, self.after_dd])


def _nonzero(difference: Floats) -> Floats:
    """Payoffs that are no dilemma can tie, or be in another order."""
    return np.where(difference == 0, 1, np.abs(difference))


MODELS = (LearningSemiGrim,)
