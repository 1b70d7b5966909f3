"""Stochastic EM for one population: Markov chains over people's points, and the normal distribution that they suggest.

EM alone crawls where people are alike or parameters trade off. So Fisher scoring also shifts, stretches and shears the
whole cloud of points (parameter expansion), and moves the parameters that everyone shares.
"""

from dataclasses import dataclass

import numpy as np

from analysis.fitting.space import Space
from games.arrays import Floats, Ints
from model_bots.population import Distribution

# The prior on the covariance, in units of the declared spreads, is a matrix F distribution of this strength. It peaks
# at those spreads, and gives way easily in both directions: an inverse Wishart would invent differences between people.
PRIOR_STRENGTH = 2.0
# The prior SD of a mean, in those spreads, and of a shared parameter.
PRIOR_WIDTH, SHARED_PRIOR_SD = 3.0, 1.5
_ACCEPTANCE = 0.3
_LONGEST_STEP = 0.5


@dataclass(frozen=True)
class Subset:
    """People, numbered on through the histories, and each one's cluster."""

    people: Ints
    clusters: Ints
    # A small subset gets several chains a person, so that each iteration averages over at least this many.
    least_chains: int = 64


@dataclass(frozen=True)
class PopulationFit:
    distribution: Distribution
    clusters: int
    posterior_means: Floats  # (parameter, person)
    # Of the distribution's mean: the largest of the linearised, the cluster-robust and the outer-product ones.
    standard_errors: Floats
    error_correlations: Floats
    # The share of a parameter's variance between people that one person's choices resolve.
    reliability: Floats


class Chains:
    """`points` are (parameter, chain), and `logs` their moves' log probabilities. A run's second half is averaged."""

    def __init__(self, subset: Subset, space: Space, centre: Floats, rng: np.random.Generator) -> None:
        self._people, self._clusters = len(subset.people), subset.clusters
        self._copies = -(-subset.least_chains // self._people)
        self.who = np.tile(subset.people, self._copies)
        self._rng, self._centre, self._own = rng, centre, space.personal
        spreads = np.array(space.spreads, dtype=float)
        self._spreads = spreads[self._own]
        self._units = np.where(self._own, spreads, SHARED_PRIOR_SD / PRIOR_WIDTH)
        self._prior_precision = (PRIOR_WIDTH * self._units) ** -2
        self._mean, self._root = centre.copy(), np.diag(self._spreads)
        self.points = np.repeat(centre[:, None], len(self.who), axis=1)
        self.logs = np.full((1, len(self.who)), -np.inf)
        self._strides = np.ones(len(self.who))
        self._recent = np.tile(np.diag(self._units**-2), (len(self.who), 1, 1))  # Each chain's information
        self._shapes = np.tile(self._root, (len(self.who), 1, 1))
        self._kept: list[tuple[Floats, Floats]] = []
        self._sum = np.zeros_like(self.points)
        self._scorings = 0
        self._information = np.zeros((self._people, space.size, space.size))
        self._gradients = np.zeros((space.size, self._people))

    def propose(self) -> Floats:
        """A random step in the shape of each chain's posterior, as far as that is known."""
        # Uneven strides let a chain leave a flat or a sharp region alike.
        strides = self._strides * self._rng.lognormal(0, 0.4, len(self.who))
        noise = self._rng.standard_normal((len(self._root), len(self.who)))
        proposal = self.points.copy()
        proposal[self._own] += strides * np.einsum("cij,jc->ic", self._shapes, noise)
        return proposal

    def _standard(self, points: Floats) -> Floats:
        return np.linalg.solve(self._root, (points - self._mean[:, None])[self._own])

    def advance(self, proposal: Floats, logs: Floats, progress: float) -> None:
        nearer = (self._standard(self.points) ** 2 - self._standard(proposal) ** 2).sum(axis=0) / 2
        accepted = nearer + logs.sum(axis=0) - self.logs.sum(axis=0) > -self._rng.exponential(size=len(self.who))
        self.points = np.where(accepted, proposal, self.points)
        self.logs = np.where(accepted, logs, self.logs)
        self._strides = np.clip(self._strides * np.exp(0.3 * (1 - progress) * (accepted - _ACCEPTANCE)), 0.02, 4)
        self._maximise()
        if progress > 0.5:
            self._sum += self.points
            self._kept.append((self._mean.copy(), self._root @ self._root.T))

    def _maximise(self) -> None:
        own, n, c = self._own, self._people, PRIOR_STRENGTH
        average = self.points[own].mean(axis=1)
        precision, prior = n * np.linalg.inv(self._root @ self._root.T), self._prior_precision[own]
        self._mean[own] = np.linalg.solve(precision + np.diag(prior), precision @ average + prior * self._centre[own])
        offsets = (self.points - self._mean[:, None])[own] / self._spreads[:, None]
        scatters, axes = np.linalg.eigh(offsets @ offsets.T / self._copies)
        # Along each axis, the posterior mode solves a quadratic.
        middle, scatters = scatters - n + c, np.maximum(scatters, 1e-6)
        variances = (middle + np.sqrt(middle**2 + 4 * (n + c) * scatters)) / (2 * (n + c))
        self._root = self._spreads[:, None] * np.linalg.cholesky(axes * variances @ axes.T)

    def nudges(self, size: float) -> Floats:
        """Steps for finite differences, (direction, parameter, chain): `size` standard errors of a typical person."""
        strengths, axes = np.linalg.eigh(self._recent.mean(axis=0) + np.diag(self._units**-2))
        self._directions = (size * axes / np.sqrt(strengths)).T
        # Random signs cancel the bias of a one-sided difference.
        self._signs = self._rng.choice([-1.0, 1.0], (len(axes), 1, len(self.who)))
        return self._directions[:, :, None] * self._signs

    def score(self, nudged: Floats, progress: float) -> Floats:
        """The points after a scoring step, given the log probabilities at the `nudges`: (direction, step, chain)."""
        slopes = np.tensordot(np.linalg.inv(self._directions), (nudged - self.logs) * self._signs, 1).transpose(2, 0, 1)
        gradients, information = slopes.sum(axis=2), slopes @ slopes.transpose(0, 2, 1)
        self._recent += 0.4 * (information - self._recent)
        if progress > 0.5:
            self._scorings += 1
            self._information += self._by_person(information)
            self._gradients += self._by_person(gradients).T

        # The unknowns are the mean and the root's lower triangle. Each moves one parameter, by a factor a chain.
        own, size = np.flatnonzero(self._own), len(self._own)
        standard = self._standard(self.points)
        rows, columns = np.tril_indices(len(own))
        moved = np.concatenate([np.arange(size), own[rows]])
        factors = np.vstack([np.ones((size, len(self.who))), standard[columns]]).T
        gradient = (gradients[:, moved] * factors).sum(axis=0) / self._copies
        curvature = np.array(
            [(information[:, row, moved] * factors).T @ factor for row, factor in zip(moved, factors.T, strict=True)]
        )
        pull, stiffness = self._prior_slopes(rows, columns)
        step = np.linalg.solve(curvature.reshape(len(moved), -1) / self._copies + np.diag(stiffness), gradient + pull)

        on_diagonal = np.concatenate([np.zeros(size), (rows == columns) / np.diag(self._root)[rows]])
        step /= max(1, np.abs(step * np.maximum(1 / self._units[moved], on_diagonal)).max() / _LONGEST_STEP)
        mean, root = self._mean + step[:size], self._root.copy()
        root[rows, columns] += step[size:]
        self._tried = mean, root
        points = np.repeat(mean[:, None], len(self.who), axis=1)
        points[own] += root @ standard
        return points

    def settle(self, points: Floats, logs: Floats) -> None:
        """Take the scoring step, unless it overshot."""
        gain = (logs.sum() - self.logs.sum()) / self._copies
        if gain + self._log_prior(*self._tried) - self._log_prior(self._mean, self._root) > 0:
            self.points, self.logs, (self._mean, self._root) = points, logs, self._tried
        precisions = self._recent[:, self._own][:, :, self._own] + np.linalg.inv(self._root @ self._root.T)
        self._shapes = np.linalg.inv(np.linalg.cholesky(precisions)).transpose(0, 2, 1)

    def _log_prior(self, mean: Floats, root: Floats) -> float:
        scaled = root / self._spreads[:, None]
        shape = np.log(np.diag(scaled)).sum() - np.linalg.slogdet(np.eye(len(root)) + scaled @ scaled.T)[1]
        return float(PRIOR_STRENGTH * shape - 0.5 * self._prior_precision @ (mean - self._centre) ** 2)

    def _prior_slopes(self, rows: Ints, columns: Ints) -> tuple[Floats, Floats]:
        """The gradient of `_log_prior` in the mean and the root's lower triangle, and a rough curvature."""
        scaled = self._root / self._spreads[:, None]
        inverse = np.diag(1 / np.diag(scaled))
        slopes = inverse - 2 * np.linalg.solve(np.eye(len(scaled)) + scaled @ scaled.T, scaled)
        pull = PRIOR_STRENGTH * slopes[rows, columns] / self._spreads[rows]
        stiffness = PRIOR_STRENGTH * (1 + inverse[rows, columns] ** 2) / self._spreads[rows] ** 2
        to_centre = self._prior_precision * (self._centre - self._mean)
        return np.concatenate([to_centre, pull]), np.concatenate([self._prior_precision, stiffness])

    def _by_person(self, by_chain: Floats) -> Floats:
        return by_chain.reshape(self._copies, self._people, *by_chain.shape[1:]).mean(axis=0)

    def result(self) -> PopulationFit:
        own, size = self._own, len(self._own)
        mean, between = (np.mean(draws, axis=0) for draws in zip(*self._kept, strict=True))
        means, covariance = self._by_person(self._sum.T).T / len(self._kept), np.zeros((size, size))
        covariance[np.ix_(own, own)] = between

        # What each person tells of the mean, once their own parameters are integrated out (by linearisation).
        information, gradients = self._information / self._scorings, self._gradients.T[:, :, None] / self._scorings
        unresolved = np.linalg.inv(information[:, own][:, :, own] + np.linalg.inv(between))
        absorbed = information[:, :, own] @ unresolved
        marginal = information - absorbed @ information[:, own]
        # A person's score is both their mean gradient and their standardised offset. This blend has the least noise.
        offsets = np.linalg.solve(between, (means - mean[:, None])[own]).T[:, :, None]
        scores = (gradients + absorbed @ (offsets - gradients[:, own]))[:, :, 0]
        totals = np.zeros((self._clusters.max() + 1, size))
        np.add.at(totals, self._clusters, scores)
        prior = np.diag(self._prior_precision)
        bread = np.linalg.inv(marginal.sum(axis=0) + prior)
        sandwich = bread @ (totals.T @ totals + prior) @ bread
        # On a curved ridge the linearisation claims too much, which the scores' own variance reveals.
        empirical = np.linalg.inv(scores.T @ scores + prior)
        # Sampling people's points adds to the error, by up to Rubin's factor for multiple imputation.
        variances = np.max([np.diag(each) for each in (bread, sandwich, empirical)], axis=0) * (1 + 1 / self._copies)
        reliability = np.full(size, np.nan)
        reliability[own] = 1 - np.diag(unresolved.mean(axis=0)) / np.diag(between)
        return PopulationFit(
            Distribution(people=self._people, mean=mean.tolist(), covariance=covariance.tolist()),
            len(np.unique(self._clusters)),
            means,
            np.sqrt(variances),
            bread / np.sqrt(np.outer(np.diag(bread), np.diag(bread))),
            reliability,
        )
