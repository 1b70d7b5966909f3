"""A logistic regression in which the first weights differ between people, as a multivariate normal.

`fit` samples the same hierarchy for any model. Where log odds are linear in the weights, this variational estimate
takes seconds where that takes many minutes, which lets every treatment be left out in turn. Each person's weights get a
normal posterior, and Newton steps move those and the means together.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from games.arrays import Bools, Floats

# The prior: each mean is normal around 0, and the covariance is worth some people with this variance in each weight.
PRIOR_SD, PRIOR_VARIANCE = 2.0, 0.5
_STEP, _COVARIANCE_UPDATES, _MOST_STEPS, _SETTLED = 0.8, 4, 200, 0.003
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(3)


@dataclass(frozen=True)
class Choices:
    terms: Floats  # (person, step, weight)
    chosen: Bools  # (person, step)
    scored: Bools

    def of(self, people: Bools) -> "Choices":
        return Choices(self.terms[people], self.chosen[people], self.scored[people])


@dataclass(frozen=True)
class Estimate:
    means: Floats
    covariance: Floats  # Between people
    effects: Floats  # Each person's posterior mean, less `means`: (person, personal weight)
    doubts: Floats  # Each person's posterior covariance

    @classmethod
    def first_guess(cls, choices: Choices, personal: int) -> "Estimate":
        people, _, weights = choices.terms.shape
        doubts = np.tile(0.2 * np.eye(personal), (people, 1, 1))
        return cls(np.zeros(weights), np.eye(personal), np.zeros((people, personal)), doubts)

    def of(self, people: Bools) -> "Estimate":
        return replace(self, effects=self.effects[people], doubts=self.doubts[people])


def regress(choices: Choices, start: Estimate, prior_people: int) -> Estimate:
    """Step until no mean and no SD moves by more than `_SETTLED`. More `prior_people` shrink the differences more."""
    estimate = start
    for _ in range(_MOST_STEPS):
        before, estimate = estimate, _improved(choices, estimate, prior_people)
        sds_moved = np.sqrt(estimate.covariance.diagonal()) - np.sqrt(before.covariance.diagonal())
        if max(np.abs(estimate.means - before.means).max(), np.abs(sds_moved).max()) < _SETTLED:
            return estimate
    raise ArithmeticError(f"The regression had not settled after {_MOST_STEPS} steps.")


def _improved(choices: Choices, estimate: Estimate, prior_people: int) -> Estimate:
    means, covariance, effects = estimate.means, estimate.covariance, estimate.effects
    (people, personal), size = effects.shape, len(means)
    scores, information = _slopes(choices, estimate)
    coupling = information[:, :personal]
    for _ in range(_COVARIANCE_UPDATES):
        precision = np.linalg.inv(covariance)
        doubts = np.linalg.inv(coupling[..., :personal] + precision)
        own_scores = scores[:, :personal] - effects @ precision
        # The share of a change in the means that each person's effect takes back.
        resistance = doubts @ coupling
        curvature = (information - coupling.mT @ resistance).sum(axis=0) + np.eye(size) / PRIOR_SD**2
        gradient = scores.sum(axis=0) - np.einsum("nkw,nk->w", resistance, own_scores) - means / PRIOR_SD**2
        change = np.linalg.solve(curvature, gradient)
        own_change = np.einsum("nkl,nl->nk", doubts, own_scores) - resistance @ change
        moved = effects + own_change
        scatter = moved.T @ moved + doubts.sum(axis=0) + prior_people * PRIOR_VARIANCE * np.eye(personal)
        covariance = scatter / (people + prior_people)
    return Estimate(means + _STEP * change, covariance, effects + _STEP * own_change, doubts)


def _slopes(choices: Choices, estimate: Estimate) -> tuple[Floats, Floats]:
    """Each person's score and information, averaged over their posterior by Gauss-Hermite quadrature."""
    terms, precision = choices.terms, choices.terms.dtype
    personal = len(estimate.covariance)
    weights = estimate.means + np.pad(estimate.effects, [(0, 0), (0, len(estimate.means) - personal)])
    log_odds = (terms @ weights[..., None].astype(precision))[..., 0]
    own_terms = terms[..., :personal]
    sds = np.sqrt(np.einsum("nsk,nsk->ns", own_terms @ estimate.doubts.astype(precision), own_terms))
    chances = expit(log_odds[..., None] + sds[..., None] * _NODES.astype(precision))
    shares = (_NODE_WEIGHTS / _NODE_WEIGHTS.sum()).astype(precision)
    residuals = (choices.chosen - chances @ shares) * choices.scored
    variances = (chances * (1 - chances)) @ shares * choices.scored
    return (residuals[:, None] @ terms)[:, 0].astype(float), ((terms * variances[..., None]).mT @ terms).astype(float)
