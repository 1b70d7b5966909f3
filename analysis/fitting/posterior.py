"""Running the sampler: until it has converged for the population that is reported, and briefly for each fold."""

from dataclasses import dataclass, replace

import numpy as np

from analysis.fitting.hierarchy import Hierarchy
from analysis.fitting.sampler import Sampler
from games.arrays import Bools, Floats

# A fit has converged when every coefficient has an R-hat below the first and this many effective draws, and every SD
# between people has an R-hat below the last.
R_HAT, EFFECTIVE_DRAWS, SD_R_HAT = 1.05, 100, 1.1
MIN_EFFORT, MAX_EFFORT = 0.1, 100
_FEWEST_SWEEPS = 6
_GROWTH = 1.5
# Chains stop early if their limit would not be enough even at this many times their rate of effective draws so far.
_HOPE = 2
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


def sample_posterior(hierarchy: Hierarchy, seed: int, effort: float = 1, lengthens: bool = True) -> Posterior:
    lengths = FULL[hierarchy.space.spec.model.costly]
    chains = _Chains(hierarchy, np.ones((lengths.chains, hierarchy.people), dtype=bool), lengths, seed, effort)
    first, limit = _sweeps(lengths.draws, effort), _sweeps(lengths.most, effort)
    draws = first
    while True:
        chains.draw_until(draws)
        convergence = diagnose(*chains.population())
        is_enough = convergence.converged and convergence.effective_draws >= EFFECTIVE_DRAWS * effort
        is_hopeless = draws > first and convergence.effective_draws * _HOPE * limit / draws < EFFECTIVE_DRAWS
        if is_enough or is_hopeless or draws >= limit or not lengthens:
            return chains.posterior(slice(None), convergence)
        draws = min(round(_GROWTH * draws), limit)


def sample_folds(
    hierarchy: Hierarchy, members: Bools, seed: int, effort: float = 1, with_everyone: bool = False
) -> tuple[Floats, Floats, Posterior | None]:
    """One short chain for each row of `members`, (fold, person): its draws of the coefficients and the covariance.

    Chains side by side share much of their cost, so a rough posterior given everyone can come with them.
    """
    lengths, folds = BRIEF[hierarchy.space.spec.model.costly], len(members)
    everyone = np.ones((lengths.chains if with_everyone else 0, hierarchy.people), dtype=bool)
    # Each parameter's sampling noise adds to the held-out loss, which would count against the largest models.
    longer = max(1, hierarchy.space.size / _PARAMETERS_OF_BRIEF)
    lengths = replace(lengths, warm_up=round(lengths.warm_up * longer), draws=round(lengths.draws * longer))
    chains = _Chains(hierarchy, np.vstack([members, everyone]), lengths, seed, effort)
    chains.draw_until(_sweeps(lengths.draws, effort))
    coefficients, covariances = chains.population()
    rough = None
    if with_everyone:
        rough = chains.posterior(slice(folds, None), diagnose(coefficients[folds:], covariances[folds:]))
    return coefficients[:folds], covariances[:folds], rough


class _Chains:
    """A sampler that has warmed up, and its draws so far."""

    def __init__(self, hierarchy: Hierarchy, members: Bools, lengths: ChainLengths, seed: int, effort: float) -> None:
        self._hierarchy = hierarchy
        self._sampler = Sampler(hierarchy, members, np.random.default_rng(seed))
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

    def population(self) -> tuple[Floats, Floats]:
        """The coefficients and the covariances, by (chain, draw)."""
        return np.stack(self._coefficients, axis=1), np.stack(self._covariances, axis=1)

    def posterior(self, chains: slice, convergence: Convergence) -> Posterior:
        coefficients, covariances = (draws[chains] for draws in self.population())
        points = np.stack([each[chains] for each in self._points], axis=1)
        means = [self._hierarchy.means(own[:: self._thinning]).astype(np.float32) for own in coefficients]
        return Posterior(coefficients, covariances, points, (points - means).var(axis=(0, 1), dtype=float), convergence)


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


def _sweeps(usual: int, effort: float) -> int:
    return max(_FEWEST_SWEEPS, round(usual * effort))
