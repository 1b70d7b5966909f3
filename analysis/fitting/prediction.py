"""One-step-ahead predictions for people that a population was not fitted to.

A person's parameters are integrated out over Sobol draws from the population, each weighted by how well it has
predicted that person so far. When few draws carry weight, more are drawn near them and used from then on. Every such
decision looks at earlier rounds only. Draws are in *standard* units, in which the person's population is N(0, I).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from analysis.fitting.likelihood import Likelihood, parts_of
from games.arrays import Floats, Ints

_DRAWS, _COSTLY_DRAWS, _FEWEST_DRAWS = 32, 16, 16
_REFINEMENTS = 10
# Refine once the effective sample is below this share of one stage's draws.
_DEPLETED = 0.2
_INFLATION = 1.3


@dataclass(frozen=True)
class Predictions:
    p_observed: Floats  # (step, person), 1 where nothing is scored
    effective_draws: Floats  # Each person's smallest effective sample size


def predict(likelihood: Likelihood, means: Floats, covariances: Floats, seed: int, effort: float = 1) -> Predictions:
    """Each person's population has `means`, (parameter, block, person), and `covariances`, (person, parameter, ...)."""
    histories, personal = likelihood.histories, likelihood.space.personal
    everyone = np.arange(histories.people)
    if not personal.any():
        return Predictions(likelihood.probabilities(everyone, means[..., None])[..., 0], np.full(len(everyone), np.nan))
    roots = np.linalg.cholesky(covariances[:, personal][:, :, personal])
    size = int(personal.sum())
    # Draws double with every three parameters in which people differ. Sobol's are best in powers of two.
    usual = (_COSTLY_DRAWS if likelihood.space.spec.model.costly else _DRAWS) * 2 ** math.ceil(size / 3)
    draws = max(_FEWEST_DRAWS, 2 ** round(math.log2(usual * effort)))
    sobol = qmc.Sobol(size, rng=np.random.default_rng(seed))
    stages = [ndtri(sobol.random(draws)).T for _ in range(1 + _REFINEMENTS)]

    def chances_at(who: Ints, standard: Floats) -> Floats:
        points = means[:, :, who, None].repeat(draws, axis=-1)
        points[personal] += (roots[who] @ standard).swapaxes(0, 1)[:, None]
        return likelihood.probabilities(who, points)

    observed, effective = np.ones(histories.scored.shape), np.empty(histories.people)
    by_length = np.argsort(histories.lengths, kind="stable")
    for part in parts_of(len(everyone), draws, len(observed)):
        who = by_length[part]
        steps = histories.lengths[who].max()
        observed[:steps, who], effective[who] = _filtered(who, steps, stages, chances_at)
    return Predictions(np.minimum(observed, 1), effective)


def _filtered(
    who: Ints, steps: int, stages: list[Floats], chances_at: Callable[[Ints, Floats], Floats]
) -> tuple[Floats, Floats]:
    """The predictions, (step, person), and each person's smallest effective sample."""
    size, draws = stages[0].shape
    predictions, effective = np.ones((2, steps, len(who)))
    # Each of the following arrays has a row for each person who is still `unfinished`.
    unfinished: Ints = np.arange(len(who))
    settled: Ints = np.zeros(len(who), dtype=np.intp)
    means, roots = np.zeros((len(who), 1, size)), np.tile(np.eye(size), (len(who), 1, 1, 1))  # Of each stage's proposal
    points, chances = np.empty((len(who), size, 0)), np.empty((steps, len(who), 0))
    for stage, standard in enumerate(stages):
        new = means[:, -1, :, None] + roots[:, -1] @ standard
        points = np.concatenate([points, new], axis=-1)
        chances = np.concatenate([chances, chances_at(who[unfinished], new)[:steps]], axis=-1)
        weights = _importance_weights(points, means, roots)
        enough = _DEPLETED * draws if stage < _REFINEMENTS else 0
        found, sizes, depleted_at, weights = _follow(weights, chances, settled, enough)
        is_new = np.arange(steps)[:, None] >= settled
        predictions[:, unfinished] = np.where(is_new, found, predictions[:, unfinished])
        effective[:, unfinished] = np.where(is_new, sizes, effective[:, unfinished])

        depleted = depleted_at < steps
        if not depleted.any():
            break
        unfinished, settled = unfinished[depleted], depleted_at[depleted]
        points, chances = points[depleted], chances[:, depleted]
        mean, root = _proposal(points, weights[depleted], roots[depleted, -1])
        means = np.concatenate([means[depleted], mean[:, None]], axis=1)
        roots = np.concatenate([roots[depleted], root[:, None]], axis=1)
    return predictions, effective.min(axis=0)


def _importance_weights(points: Floats, means: Floats, roots: Floats) -> Floats:
    """The population's density over that of the mixture of proposals, of which it is the first: (person, draw)."""
    standard = np.linalg.inv(roots) @ (points[:, None] - means[..., None])
    log_determinants = np.log(np.diagonal(roots, axis1=-2, axis2=-1)).sum(axis=-1)
    logs = -0.5 * np.einsum("nskd,nskd->nsd", standard, standard) - log_determinants[..., None]
    densities = np.exp(logs - logs.max(axis=1, keepdims=True))
    return densities[:, 0] / densities.sum(axis=1)


def _follow(weights: Floats, chances: Floats, settled: Ints, enough: float) -> tuple[Floats, Floats, Ints, Floats]:
    """Update the weights by each choice in turn, until everyone's effective sample has fallen below `enough`.

    Gives the predictions and effective samples by (step, person); and the step at which each person's fell, or one
    past the last, with their weights there. Steps before `settled` only update the weights.
    """
    steps, people, _ = chances.shape
    predictions, effective = np.ones((2, steps, people))
    depleted_at, weights_there = np.full(people, steps), np.empty_like(weights)
    weights = weights / weights.sum(axis=1, keepdims=True)
    first_open = settled.min()
    for step in range(steps):
        if step >= first_open:
            effective[step] = 1 / np.vecdot(weights, weights)
            falls = (effective[step] < enough) & (step >= settled) & (depleted_at == steps)
            if falls.any():
                depleted_at[falls], weights_there[falls] = step, weights[falls]
                if depleted_at.max() < steps:
                    break
        predictions[step] = np.vecdot(weights, chances[step])
        weights *= chances[step]
        weights *= 1 / predictions[step, :, None]
    return predictions, effective, depleted_at, weights_there


def _proposal(points: Floats, weights: Floats, last_root: Floats) -> tuple[Floats, Floats]:
    """The mean and the root of the covariance of a normal distribution near the weighted points."""
    mean = np.vecdot(points, weights[:, None])
    offsets = points - mean[..., None]
    # A few draws say little about a covariance, so it is drawn towards the last proposal's.
    trust = 1 / (1 + mean.shape[1] * np.vecdot(weights, weights))[:, None, None]
    weighted = _INFLATION * (offsets * weights[:, None]) @ offsets.mT
    return mean, np.linalg.cholesky(trust * weighted + (1 - trust) * last_root @ last_root.mT)
