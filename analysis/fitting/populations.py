"""Population fits by stochastic EM: people's points are multivariate normal, and are sampled by Metropolis steps.

Parameters that everyone shares move by Fisher scoring. Many subsets of people (each fold's training set, each level,
each condition) are fitted in one batch. They share no random number and no statistic, so nothing about a person
reaches the fit of a subset that leaves them out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.fitting.space import Likelihood, Space
from games.arrays import Bools, Floats, Ints
from model_bots.population import Distribution
from model_bots.replay import Histories

# The prior on the covariance is worth this many people, spread as each parameter declares and uncorrelated.
PRIOR_PEOPLE = 3.0
# The prior SD of a mean, in those spreads, and of a shared parameter.
PRIOR_WIDTH, SHARED_PRIOR_SD = 4.0, 1.5
_ACCEPTANCE = 0.3
_SCORING_EVERY, _DIFFERENCE, _LONGEST_STEP = 8, 1e-3, 0.5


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
    # Of the distribution's mean: the larger of the model's own and the cluster-robust one.
    standard_errors: Floats
    # The share of a parameter's variance between people that one person's choices resolve.
    reliability: Floats


def fit_populations(
    space: Space, histories: Sequence[Histories], subsets: Sequence[Subset], seed: int, effort: float = 1
) -> list[PopulationFit]:
    """Fit each subset."""
    source = np.repeat(np.arange(len(histories)), [each.people for each in histories])
    fits = [
        _Chains(
            subset,
            space,
            space.centre(histories[source[subset.people[0]]].level),
            np.random.default_rng([seed, number]),
        )
        for number, subset in enumerate(subsets)
    ]
    who = np.concatenate([fit.who for fit in fits])
    ends = np.cumsum([len(fit.who) for fit in fits])[:-1]
    likelihoods = []
    for number in np.unique(source[who]):
        chains = np.flatnonzero(source[who] == number)
        own_numbers = who[chains] - np.searchsorted(source, number)
        likelihoods.append((chains, Likelihood(space, histories[number], own_numbers, reused=True)))

    def logs_at(points: Sequence[Floats]) -> list[Floats]:
        """For each subset, the log probability of each move: (step, chain)."""
        joined, logs = np.hstack(points), np.zeros((max(len(each.scored) for each in histories), len(who)))
        for chains, likelihood in likelihoods:
            chances = likelihood.probabilities(joined[:, chains])
            logs[: len(chances), chains] = np.log(chances)
        return np.split(logs, ends, axis=1)

    def slopes_in(parameters: Bools) -> Iterator[tuple["_Chains", Floats]]:
        """For each subset, the slope of each move's log probability: (parameter, step, chain)."""
        # Personal parameters get a long step, since a noisy model's likelihood moves in small jumps.
        steps = np.where(space.personal, np.array(space.spreads) / 4, _DIFFERENCE)
        nudged = [logs_at([fit.points + nudge[:, None] for fit in fits]) for nudge in np.diag(steps)[parameters]]
        for number, fit in enumerate(fits):
            moved = np.reshape([logs[number] for logs in nudged], (len(nudged), *fit.logs.shape))
            yield fit, (moved - fit.logs) / steps[parameters, None, None]

    shared = ~space.personal
    iterations = max(4, round(effort * (40 + 25 * space.personal.sum() + 5 * shared.sum()) * (space.size > 0)))
    for iteration in range(1, iterations + 1):
        progress = iteration / iterations
        if shared.any() and iteration % _SCORING_EVERY == 0:
            for fit, slopes in slopes_in(shared):
                fit.move_shared(slopes, progress)
            for fit, their_logs in zip(fits, logs_at([fit.points for fit in fits]), strict=True):
                fit.logs = their_logs
        proposals = [fit.propose() for fit in fits]
        for fit, proposal, their_logs in zip(fits, proposals, logs_at(proposals), strict=True):
            fit.advance(proposal, their_logs, progress)
        if iteration in (iterations * 3 // 4, iterations):
            for fit, slopes in slopes_in(np.ones(space.size, dtype=bool)):
                fit.measure(slopes)
    return [fit.result() for fit in fits]


class _Chains:
    """One subset's chains, and the population that they currently suggest. The second half of the run is averaged."""

    def __init__(self, subset: Subset, space: Space, centre: Floats, rng: np.random.Generator) -> None:
        self._people, self._clusters = len(subset.people), subset.clusters
        self._copies = -(-subset.least_chains // self._people)
        self.who = np.tile(subset.people, self._copies)
        self._rng, self._centre, self._own = rng, centre, space.personal
        spreads = np.array(space.spreads, dtype=float)
        self._prior = np.diag(spreads[self._own] ** 2)
        self._prior_precision = np.where(self._own, PRIOR_WIDTH * spreads, SHARED_PRIOR_SD) ** -2.0
        self._mean, self._covariance = centre[self._own], 2 * self._prior
        self.points = np.repeat(centre[:, None], len(self.who), axis=1)
        self.logs = np.full((1, len(self.who)), -np.inf)
        self._strides = np.ones(len(self.who))
        self._kept = self._scorings = 0
        self._sum, self._sum_of_scores = np.zeros_like(self.points), np.zeros_like(self.points[~self._own])
        self._sum_of_products = np.zeros_like(self._prior)
        self._information: list[Floats] = []

    def propose(self) -> Floats:
        """A step that leaves the population as it is (Crank-Nicolson), so that the likelihood alone accepts it."""
        jumps = np.linalg.cholesky(self._covariance) @ self._rng.standard_normal((len(self._mean), len(self.who)))
        # Uneven strides let a chain leave a flat or a sharp region alike.
        strides = np.minimum(1, self._strides * self._rng.lognormal(0, 0.5, len(self.who)))
        mean, proposal = self._mean[:, None], self.points.copy()
        proposal[self._own] = mean + np.sqrt(1 - strides**2) * (self.points[self._own] - mean) + strides * jumps
        return proposal

    def advance(self, proposal: Floats, logs: Floats, progress: float) -> None:
        accepted = logs.sum(axis=0) - self.logs.sum(axis=0) > -self._rng.exponential(size=len(self.who))
        self.points = np.where(accepted, proposal, self.points)
        self.logs = np.where(accepted, logs, self.logs)
        self._strides = np.clip(self._strides * np.exp(0.3 * (1 - progress) * (accepted - _ACCEPTANCE)), 0.02, 2)
        own = self.points[self._own]
        products = own @ own.T / len(self.who)
        if progress > 0.5:
            self._kept += 1
            self._sum += self.points
            self._sum_of_products += products
        self._mean, self._covariance = self._maximise(own.mean(axis=1), products)

    def move_shared(self, slopes: Floats, progress: float) -> None:
        """One scoring step, from each move's slope in each shared parameter: (parameter, step, chain)."""
        shared = ~self._own
        flat, precision = slopes.reshape(len(slopes), -1), self._prior_precision[shared]
        gradient = flat.sum(axis=1) / self._copies - precision * (self.points[shared, 0] - self._centre[shared])
        step = np.linalg.solve(flat @ flat.T / self._copies + np.diag(precision), gradient)
        self.points[shared] += step[:, None] / max(1, np.abs(step).max() / _LONGEST_STEP)
        if progress > 0.5:
            self._scorings += 1
            self._sum_of_scores += slopes.sum(axis=1)

    def _maximise(self, average: Floats, products: Floats) -> tuple[Floats, Floats]:
        scatter = products - np.outer(average, average)
        covariance = (self._people * scatter + PRIOR_PEOPLE * self._prior) / (self._people - 1 + PRIOR_PEOPLE)
        precision, prior = self._people * np.linalg.inv(covariance), self._prior_precision[self._own]
        pull = precision @ average + prior * self._centre[self._own]
        return np.linalg.solve(precision + np.diag(prior), pull), covariance

    def measure(self, slopes: Floats) -> None:
        """Add to each person's information, from each move's slope in each parameter: (parameter, step, chain)."""
        by_chain = np.einsum("isc,jsc->cij", slopes, slopes)
        self._information.append(by_chain.reshape(self._copies, self._people, *by_chain.shape[1:]).mean(axis=0))

    def result(self) -> PopulationFit:
        own, size = self._own, len(self._own)

        def by_person(by_chain: Floats) -> Floats:
            return by_chain.reshape(len(by_chain), self._copies, self._people).mean(axis=1)

        means = by_person(self._sum / self._kept)
        mean, covariance, scores = means.mean(axis=1), np.zeros((size, size)), np.empty_like(means)
        mean[own], between = self._maximise(mean[own], self._sum_of_products / self._kept)
        covariance[np.ix_(own, own)] = between
        scores[own] = np.linalg.solve(between, (means - mean[:, None])[own])
        scores[~own] = by_person(self._sum_of_scores) / max(1, self._scorings)

        # What a person tells of the population, once their own parameters are integrated out (by linearisation).
        information = np.mean(self._information, axis=0)
        unresolved = np.linalg.inv(information[:, own][:, :, own] + np.linalg.inv(between))
        marginal = information - information[:, :, own] @ unresolved @ information[:, own]
        prior = np.diag(self._prior_precision)
        bread = np.linalg.inv(marginal.sum(axis=0) + prior)
        totals = np.zeros((self._clusters.max() + 1, size))
        np.add.at(totals, self._clusters, scores.T)
        sandwich = bread @ (totals.T @ totals + prior) @ bread
        reliability = np.full(size, np.nan)
        reliability[own] = 1 - np.diag(unresolved.mean(axis=0)) / np.diag(between)
        return PopulationFit(
            Distribution(people=self._people, mean=mean.tolist(), covariance=covariance.tolist()),
            len(np.unique(self._clusters)),
            means,
            np.sqrt(np.maximum(np.diag(bread), np.diag(sandwich))),
            reliability,
        )
