"""Maximum likelihood for each person, all people and starts in one batch.

Levenberg-Marquardt steps on the outer product of the moves' slopes, inside the parameters' search ranges. A *position*
runs from 0 to 1 across a range.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit
from scipy.stats import qmc

from analysis.fitting.likelihood import Likelihood, parts_of
from games.arrays import Bools, Floats, Ints

_SCREENED, _STARTS, _ITERATIONS = 32, 3, 60
# Each iteration tries these step lengths at each damping, and takes the best.
_TRIALS = {1e-6: (4, 1, 0.25), 0.01: (1, 0.25), 1: (1,), 30: (1,)}
_ENOUGH, _PATIENCE = 1e-4, 20
_EDGE, _ON_BOUND = 1e-9, 1e-3
# A person's choices say nothing of a parameter if their log-likelihood changes by less than this across its range.
_FLAT, _PROBES = 0.01, (0.01, 0.35, 0.65, 0.99)


@dataclass(frozen=True)
class IndividualFits:
    points: Floats  # (parameter, person)
    log_likelihoods: Floats
    on_bound: Bools  # (parameter, person)


def fit_individuals(likelihood: Likelihood, seed: int) -> IndividualFits:
    space, histories = likelihood.space, likelihood.histories
    people = np.arange(histories.people)
    if not space.size:
        nothing = np.empty((0, len(people)))
        return IndividualFits(nothing, likelihood.of_people(people, nothing[..., None])[:, 0], nothing > 0)

    screened = qmc.Sobol(space.size, rng=np.random.default_rng(seed)).random(_SCREENED).T
    screened[:, 0] = expit(space.centre(histories.level))
    found = likelihood.of_people(people, _points_at(screened)[:, None].repeat(len(people), axis=1))
    most_likely = np.argsort(-found, axis=1, kind="stable")[:, :_STARTS]
    # A *run* is one person's climb from one start.
    who, positions = people.repeat(_STARTS), screened[:, most_likely.ravel()]
    totals = np.take_along_axis(found, most_likely, axis=1).ravel()

    difference, enough = (0.02, 0.02) if space.is_noisy(histories) else (1e-6, _ENOUGH)
    active = np.arange(len(who))
    for _ in range(_ITERATIONS):
        trials = _trials(likelihood, who[active], positions[:, active], difference)
        tried = likelihood.of_people(who[active], _points_at(trials))
        gains = tried.max(axis=1) - totals[active]
        better = np.flatnonzero(gains > 0)
        positions[:, active[better]] = trials[:, better, tried[better].argmax(axis=1)]
        totals[active[better]] += gains[better]
        # A run stops when it gains too little to matter, or to catch up with the person's best.
        behind = totals.reshape(-1, _STARTS).max(axis=1)[who[active]] - totals[active]
        active = active[(gains > enough) & (gains * _PATIENCE > behind)]
        if not len(active):
            break

    winners = _STARTS * people + totals.reshape(-1, _STARTS).argmax(axis=1)
    ends = positions[:, winners]
    return IndividualFits(_points_at(ends), totals[winners], np.minimum(ends, 1 - ends) < _ON_BOUND)


def informed(likelihood: Likelihood, points: Floats) -> Bools:
    """Whether a person's choices say anything of a parameter, with the others at `points`: (parameter, person)."""
    size, people = points.shape
    tries = np.tile(points[:, :, None, None], (size, 1 + len(_PROBES)))
    for parameter in range(size):
        tries[parameter, :, parameter, 1:] = logit(_PROBES)
    logs = likelihood.of_people(np.arange(people), tries.reshape(size, people, -1))
    return np.ptp(logs.reshape(people, size, -1), axis=2).T > _FLAT


def _points_at(positions: Floats) -> Floats:
    return logit(np.clip(positions, _EDGE, 1 - _EDGE))


def _trials(likelihood: Likelihood, who: Ints, here: Floats, difference: float) -> Floats:
    """Positions to try, (parameter, run, trial), from each run's position."""
    size = len(here)
    inwards = np.where(here < 0.5, difference, -difference)
    # The first try is the position itself, and each other one moves a parameter.
    tries = _points_at(here[..., None] + inwards[..., None] * np.eye(size + 1)[1:, None])
    gradient, information = np.empty((len(who), size)), np.empty((len(who), size, size))
    for part in parts_of(len(who), size + 1, len(likelihood.histories.scored)):
        chances = likelihood.probabilities(who[part], tries[:, part]).transpose(1, 2, 0)
        slopes = np.log(np.divide(chances[:, 1:], chances[:, :1], order="C")) / inwards.T[part, :, None]
        gradient[part], information[part] = slopes.sum(axis=2), slopes @ slopes.mT

    free = ~(((here.T <= 0) & (gradient < 0)) | ((here.T >= 1) & (gradient > 0)))
    gradient, information = gradient * free, information * free[:, None] * free[..., None]
    diagonal = (information + 1e-6) * np.eye(size)
    steps = []
    for damping, lengths in _TRIALS.items():
        direction = np.linalg.solve(information + damping * diagonal, gradient[..., None])[..., 0]
        steps += [length * direction.T for length in lengths]
    return np.clip(here[..., None] + np.stack(steps, axis=2), 0, 1)
