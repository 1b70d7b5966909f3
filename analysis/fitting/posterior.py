"""Running the sampler: until it has converged for the population that is reported, and briefly for each fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from analysis.fitting.chain_likelihood import ChainLikelihood
from analysis.fitting.hierarchy import Hierarchy
from analysis.fitting.sampler import Sampler
from games.arrays import Bools, Floats, Ints

# A fit has converged when every coefficient has an R-hat below the first and this many effective draws, and every SD
# between people has an R-hat below the last.
R_HAT, EFFECTIVE_DRAWS, SD_R_HAT = 1.05, 100, 1.1
MIN_EFFORT, MAX_EFFORT = 0.1, 100
_FEWEST_SWEEPS = 6
_GROWTH = 1.5
# Chains stop early if their limit would not be enough even at this many times their rate of effective draws so far.
_HOPE = 2
_FEWEST_EFFECTIVE = 4
# The brief chains of a model with more parameters than this are longer in proportion.
_PARAMETERS_OF_BRIEF = 7
# People's points are thinned to no more than this many draws a chain.
_KEPT_POINTS = 400


@dataclass(frozen=True)
class ChainLengths:
    """Sweeps of each chain at an effort of 1. Chains are lengthened from `draws` until they converge, up to `most`."""

    chains: int
    search: int
    warm_up: int
    draws: int
    most: int


# By whether the model is costly.
FULL = {False: ChainLengths(4, 16, 80, 150, 800), True: ChainLengths(4, 12, 32, 60, 300)}
BRIEF = {False: ChainLengths(3, 6, 10, 14, 14), True: ChainLengths(2, 6, 6, 8, 8)}


@dataclass(frozen=True)
class Convergence:
    draws: int
    r_hat: float  # The largest of a coefficient
    effective_draws: float  # The fewest of a coefficient
    sd_r_hat: float
    converged: bool

    @classmethod
    def of_nothing(cls) -> "Convergence":
        """For a model without a free parameter."""
        return cls(0, np.nan, np.nan, np.nan, converged=True)


@dataclass(frozen=True)
class Posterior:
    coefficients: Floats  # (chain, draw, coefficient)
    covariances: Floats  # (chain, draw, dimension, dimension), over the dimensions in which people differ
    points: Floats  # (chain, thinned draw, person, dimension)
    residual_variances: Floats  # (person, dimension): of a person's point around their expected one
    convergence: Convergence


@dataclass(frozen=True)
class FoldDraws:
    coefficients: Floats  # (fold, draw, coefficient)
    covariances: Floats  # (fold, draw, dimension, dimension)
    rough: Posterior | None  # Given everyone


def sample_posteriors(
    studies: Sequence[Hierarchy], seed: int, effort: float = 1, lengthens: bool = True
) -> list[Posterior]:
    """Each study's. The studies have the same design."""
    lengths = FULL[studies[0].space.spec.model.costly]
    members = np.ones((len(studies), lengths.chains, studies[0].people), dtype=bool)
    chains = _Chains(ChainLikelihood(studies, members), lengths, seed, effort)
    of_studies = np.arange(len(studies) * lengths.chains).reshape(len(studies), -1)
    first, limit = _sweeps(lengths.draws, effort), _sweeps(lengths.most, effort)
    chains.draw_until(draws := first)

    def wants_more(own: Ints) -> bool:
        convergence = diagnose(*chains.population(own))
        if convergence.converged:
            return convergence.effective_draws < EFFECTIVE_DRAWS * effort
        return draws == first or convergence.effective_draws * _HOPE * limit / draws >= EFFECTIVE_DRAWS

    while lengthens and draws < limit and any(map(wants_more, of_studies)):
        chains.draw_until(draws := min(round(_GROWTH * draws), limit))
    return [chains.posterior(own) for own in of_studies]


def sample_folds(
    studies: Sequence[Hierarchy], members: Bools, seed: int, effort: float = 1, with_everyone: bool = False
) -> list[FoldDraws]:
    """One short chain for each fold of each study, on its `members`, (study, fold, person).

    Chains side by side share much of their cost, so a rough posterior given everyone can come with them.
    """
    space, folds = studies[0].space, members.shape[1]
    lengths = BRIEF[space.spec.model.costly]
    if with_everyone:
        members = np.pad(members, [(0, 0), (0, lengths.chains), (0, 0)], constant_values=True)
    # Each parameter's sampling noise adds to the held-out loss, which would count against the largest models.
    longer = max(1, space.size / _PARAMETERS_OF_BRIEF)
    lengths = replace(lengths, warm_up=round(lengths.warm_up * longer), draws=round(lengths.draws * longer))
    chains = _Chains(ChainLikelihood(studies, members), lengths, seed, effort)
    chains.draw_until(_sweeps(lengths.draws, effort))
    return [
        FoldDraws(*chains.population(own[:folds]), chains.posterior(own[folds:]) if with_everyone else None)
        for own in np.arange(len(studies) * members.shape[1]).reshape(len(studies), -1)
    ]


class _Chains:
    """A sampler that has warmed up, and its draws so far."""

    def __init__(self, likelihood: ChainLikelihood, lengths: ChainLengths, seed: int, effort: float) -> None:
        self._hierarchy = likelihood.hierarchy
        self._sampler = Sampler(likelihood, np.random.default_rng(seed))
        self._sampler.search(max(2, round(lengths.search * effort)))
        self._sampler.warm_up(_sweeps(lengths.warm_up, effort))
        self._coefficients: list[Floats] = []
        self._covariances: list[Floats] = []
        self._points: list[Floats] = []
        self._thinning = 1

    def draw_until(self, draws: int) -> None:
        while len(self._coefficients) < draws:
            self._sampler.sweep()
            if len(self._coefficients) % self._thinning == 0:
                self._points.append(self._sampler.points.astype(np.float32))
            if len(self._points) > _KEPT_POINTS:
                self._points, self._thinning = self._points[::2], 2 * self._thinning
            self._coefficients.append(self._sampler.coefficients.copy())
            self._covariances.append(self._sampler.covariance)

    def population(self, chains: Ints) -> tuple[Floats, Floats]:
        """The coefficients and the covariances, by (chain, draw)."""
        return np.stack(self._coefficients, axis=1)[chains], np.stack(self._covariances, axis=1)[chains]

    def posterior(self, chains: Ints) -> Posterior:
        coefficients, covariances = self.population(chains)
        points = np.stack([each[chains] for each in self._points], axis=1)
        means, variances = [], []
        for own_points, own in zip(points, coefficients, strict=True):  # All chains at once would take much memory.
            residuals = own_points - self._hierarchy.means(own[:: self._thinning])
            means.append(residuals.mean(axis=0))
            variances.append(residuals.var(axis=0))
        residual_variances = np.mean(variances, axis=0) + np.var(means, axis=0)
        return Posterior(coefficients, covariances, points, residual_variances, diagnose(coefficients, covariances))


def diagnose(coefficients: Floats, covariances: Floats) -> Convergence:
    """By the rank-normalised split R-hat and the bulk effective sample size of Vehtari et al. (2021)."""
    from arviz_stats.base import array_stats

    by_coefficient = coefficients.transpose(2, 0, 1)
    by_variance = np.diagonal(covariances, axis1=2, axis2=3).transpose(2, 0, 1)
    with np.errstate(divide="ignore", invalid="ignore"):  # A chain that never moved has no variance.
        r_hat = float(np.max(array_stats.rhat(by_coefficient)))
        effective = float(np.min(array_stats.ess(by_coefficient)))
        sd_r_hat = float(np.max(array_stats.rhat(by_variance))) if len(by_variance) else 1.0
    converged = r_hat < R_HAT and effective >= EFFECTIVE_DRAWS and sd_r_hat < SD_R_HAT
    return Convergence(by_coefficient[0].size, r_hat, effective, sd_r_hat, converged)


def with_monte_carlo_error(coefficients: Floats) -> Floats:
    """All chains' draws, (draw, coefficient), spread out to allow for how few of them are effective.

    A few draws miss the posterior's centre and understate its width. The factor is that by which a 95% prediction
    interval from so many independent draws exceeds the normal one: 1.02 for 100, and 1.21 for 10.
    """
    from arviz_stats.base import array_stats

    with np.errstate(divide="ignore", invalid="ignore"):
        effective = np.fmax(array_stats.ess(coefficients.transpose(2, 0, 1)), _FEWEST_EFFECTIVE)
    factors = stats.t.ppf(0.975, effective - 1) * np.sqrt(1 + 1 / effective) / stats.norm.ppf(0.975)
    draws = np.concatenate(list(coefficients))
    return draws.mean(axis=0) + factors * (draws - draws.mean(axis=0))


def _sweeps(usual: int, effort: float) -> int:
    return max(_FEWEST_SWEEPS, round(usual * effort))
