"""Where the sampler's Metropolis-Hastings proposals come from. They affect how fast it mixes, and never its target."""

import math

import numpy as np

from analysis.fitting.chain_likelihood import ChainLikelihood
from games.arrays import Bools, Floats

TARGET_ACCEPTANCE = 0.4
# Finite differences, in a typical person's standard errors. A noisy model's likelihood moves in small jumps.
DIFFERENCE, NOISY_DIFFERENCE = 0.02, 0.5
_EXTRA_DF = 3
_MANY_MATRICES = 64
# Each step is jittered and then cut at 1, so the longest makes most proposals independent draws.
_SHORTEST_STEP, _LONGEST_STEP = 0.02, 1.5


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix of a stack times its vector."""
    return np.einsum("...ij,...j->...i", matrices, vectors)


def dot(left: Floats, right: Floats) -> Floats:
    return np.einsum("...i,...i->...", left, right)


def inverse_root(precision: Floats) -> Floats:
    """R such that R R' is the inverse of each precision matrix."""
    lower = np.linalg.cholesky(precision)
    if math.prod(lower.shape[:-2]) < _MANY_MATRICES:
        return np.linalg.inv(lower).mT
    # Forward substitution in all the matrices at once. NumPy would call LAPACK for each.
    lower = np.ascontiguousarray(lower.T)  # (column, row, ...)
    inverse = np.zeros_like(lower)  # (row, column, ...)
    for row in range(len(lower)):
        inverse[row, row] = 1 / lower[row, row]
        inverse[row, :row] = np.einsum("k...,kc...->c...", lower[:row, row], inverse[:row, :row]) * -inverse[row, row]
    return np.ascontiguousarray(inverse.T)


class QuadraticLikelihood:
    """Each person's log-likelihood as a quadratic, from its mean gradient and Fisher information in the warm-up."""

    def __init__(self, likelihood: ChainLikelihood, prior_precision: Floats, difference: float) -> None:
        size, members = len(prior_precision), likelihood.members
        self.information = np.zeros((*members.shape, size, size))
        self.of_coefficients: Floats = np.zeros(0)  # Everyone's information about the coefficients, once learnt
        self._centre, self._gradient = np.zeros((2, *members.shape, size))
        self._likelihood, self._prior_precision, self._difference = likelihood, prior_precision, difference
        # Chains of the same choices pool what they learn. No other chain hears of it.
        self._pooling = likelihood.same_choices / likelihood.same_choices.sum(axis=1, keepdims=True)

    def gradient(self, points: Floats, dimensions: slice = slice(None)) -> Floats:
        return self._gradient[..., dimensions] - times(self.information[..., dimensions, :], points - self._centre)

    def learn(self, points: Floats, weight: float, rng: np.random.Generator) -> None:
        """Blend in what the likelihood is like at `points`, by finite differences along its typical axes."""
        members = self._likelihood.members
        typical = self.information.sum(axis=1) / members.sum(axis=1)[:, None, None]
        precisions, axes = np.linalg.eigh(typical + np.diag(self._prior_precision))
        directions = (self._difference * axes / np.sqrt(precisions)[:, None]).mT  # (chain, direction, dimension)
        # Random signs cancel the bias of a one-sided difference.
        signs = rng.choice([-1.0, 1.0], (len(self._prior_precision), *members.shape, 1))
        tries = np.concatenate([points[None], points + signs * directions.swapaxes(0, 1)[:, :, None]])
        gradient, information = self._likelihood.differences(tries)
        to_dimensions = np.linalg.inv(directions)[:, None] * signs.transpose(1, 2, 3, 0)
        for mean, new in (
            (self.information, to_dimensions @ information @ to_dimensions.mT),
            (self._centre, points),
            (self._gradient, times(to_dimensions, gradient)),
        ):
            mean += weight * (np.tensordot(self._pooling, new, axes=1) - mean)
        self.of_coefficients = self._likelihood.hierarchy.information_sum(self.information)


class CrankNicolson:
    """Proposals that keep a t distribution invariant, with the mode and scale of a normal approximation to the target.

    A step of 1 is an independent draw from it, and a small one a random walk. Its tails let a chain leave a plateau.
    """

    def __init__(self, shape: tuple[int, ...], rng: np.random.Generator) -> None:
        self._steps, self._rng = np.full(shape, _LONGEST_STEP), rng

    def propose(self, gradient: Floats, root: Floats) -> tuple[Floats, Floats]:
        """The change proposed, given the approximation's gradient here and the root of its covariance.

        With it comes the log of the Hastings ratio, to be added to the change in the log posterior.
        """
        size = gradient.shape[-1]
        df = size + _EXTRA_DF
        here = -times(root.mT, gradient)  # From the mode, in standard units
        steps = np.minimum(self._steps * self._rng.lognormal(0, 0.3, self._steps.shape), 1)[..., None]
        variance = (df + dot(here, here)) / self._rng.chisquare(df + size, self._steps.shape)
        noise = np.sqrt(variance)[..., None] * self._rng.standard_normal(here.shape)
        there = np.sqrt(1 - steps**2) * here + steps * noise
        log_hastings = (df + size) / 2 * np.log((df + dot(there, there)) / (df + dot(here, here)))
        return times(root, there - here), log_hastings

    def accepts(self, log_ratio: Floats, adaptation: float) -> Bools:
        """Accept or reject each proposal, and move the step towards the target acceptance at the rate `adaptation`."""
        if adaptation:
            chance = np.exp(np.minimum(log_ratio, 0))
            self._steps = np.clip(
                self._steps * np.exp(adaptation * (chance - TARGET_ACCEPTANCE)), _SHORTEST_STEP, _LONGEST_STEP
            )
        return log_ratio > -self._rng.exponential(size=log_ratio.shape)
