"""Markov chains over a hierarchy's posterior, side by side. The steps are numbered as in docs/reference/fitting.md.

Centred and non-centred updates are interwoven (Yu & Meng 2011): the first mix well where a person's choices say much,
and the second where they say little. A chain's path depends on the choices of its own `members` alone.
"""

import numpy as np

from analysis.fitting.chain_likelihood import ChainLikelihood
from analysis.fitting.hierarchy import CLUSTER_SD_SCALE, PERSON_SD_SCALE
from analysis.fitting.proposals import (
    DIFFERENCE,
    NOISY_DIFFERENCE,
    CrankNicolson,
    QuadraticLikelihood,
    dot,
    inverse_root,
    times,
)
from analysis.fitting.random_effects import RandomEffects
from games.arrays import Bools, Floats

# Chains start this many prior SDs apart, so that R-hat can tell whether they have met.
_START_SPREAD = 0.15
# Before the warm-up, each person tries this many draws of the population between its updates.
_TRIES = 6
# Those draws are this much wider than the population. People start further apart still, since an SD shrinks more
# readily than it grows.
_WIDENING, _FIRST_WIDENING = 1.3, 2.7
# Shared parameters start with this many steps of Fisher scoring. More would lead to the joint mode, which can lie far
# from the bulk of the posterior.
_UPHILL_STEPS = 3
# The warm-up approximates the likelihood at most this many times, and in at most every other sweep.
_APPROXIMATIONS = 16
# The rate at which proposals' steps adapt at first.
_ADAPTATION = 0.5


class Sampler:
    def __init__(self, likelihood: ChainLikelihood, rng: np.random.Generator) -> None:
        hierarchy, chains = likelihood.hierarchy, len(likelihood.members)
        self._hierarchy, self._likelihood, self._rng = hierarchy, likelihood, rng
        self._personal = slice(hierarchy.personal)
        self._prior_precision = hierarchy.prior_sd**-2

        offsets = rng.standard_normal((chains, len(hierarchy.prior_sd))) * (hierarchy.column_of == 0)
        self.coefficients = hierarchy.prior_mean + _START_SPREAD * hierarchy.prior_sd * offsets
        self._cluster_sizes = np.bincount(hierarchy.clusters)
        self.people = RandomEffects(chains, hierarchy.people, PERSON_SD_SCALE * hierarchy.spreads, rng)
        self.clusters = RandomEffects(chains, len(self._cluster_sizes), CLUSTER_SD_SCALE * hierarchy.spreads, rng)
        self.people.rescale(np.full((chains, hierarchy.personal), _FIRST_WIDENING))
        self.points: Floats = hierarchy.means(self.coefficients)
        self._log_likelihood: Floats = self._likelihood.of_people(self.points)

        units = np.pad(hierarchy.spreads, (0, hierarchy.size - hierarchy.personal), constant_values=0.5)
        is_noisy = hierarchy.space.is_noisy(hierarchy.samples[0].histories)
        self._quadratic = QuadraticLikelihood(likelihood, units**-2, NOISY_DIFFERENCE if is_noisy else DIFFERENCE)
        self._person_proposal = CrankNicolson(likelihood.members.shape, rng)
        self._coefficient_proposal = CrankNicolson((chains,), rng)
        self._scale_proposal = CrankNicolson((chains,), rng)
        self._adaptation, self._sweeps = 0.0, 0

        self._by_cluster = np.argsort(hierarchy.clusters, kind="stable")
        self._cluster_predictors = self._cluster_sums(hierarchy.predictors[None])[0]

    @property
    def covariance(self) -> Floats:
        """Between people of different clusters."""
        between_clusters = np.linalg.inv(self.clusters.precision) if self._hierarchy.is_clustered else 0
        return np.linalg.inv(self.people.precision) + between_clusters

    def search(self, rounds: int) -> None:
        """Find a start. A person's likelihood can have several modes, between which local steps are slow to move."""
        hierarchy = self._hierarchy
        for number in range(rounds):
            if hierarchy.personal:
                self._redraw_people(_TRIES)
                self._draw_centred()
            # Those steps leave the shared parameters where they are.
            if hierarchy.size > hierarchy.personal and number < _UPHILL_STEPS:
                self._quadratic.learn(self.points, 1, self._rng)
                self._move_coefficients(self._person_root(), uphill=True)

    def warm_up(self, sweeps: int) -> None:
        """Tune the proposals."""
        averaged, interval = 0, max(2, sweeps // _APPROXIMATIONS)
        for sweep in range(sweeps):
            self._adaptation = _ADAPTATION * (1 - sweep / sweeps)
            if sweep % interval == 0:
                averaged = 1 if sweep < sweeps / 2 else averaged + 1
                weight = 1 if sweep == 0 else 1 / (averaged + 0.5)
                self._quadratic.learn(self.points, weight, self._rng)
            self.sweep()
        self._adaptation = 0.0

    def sweep(self) -> None:
        root = self._person_root()
        self._move_coefficients(root)
        if not self._hierarchy.personal:
            return
        self._move_people(root)
        self._move_scales()
        self._sweeps += 1
        if self._sweeps % 4 == 0:
            self._redraw_people(1)
        elif self._sweeps % 4 == 2 and self._hierarchy.is_clustered:
            self._move_clusters()
        self._draw_centred()

    def _person_root(self) -> Floats:
        """The root of each person's approximate posterior covariance."""
        information = self._quadratic.information[..., self._personal, self._personal]
        return inverse_root(information + self.people.precision[:, None])

    def _move_coefficients(self, person_root: Floats, uphill: bool = False) -> None:
        """Step 1: the coefficients. Each person's point follows its mean as far as their own choices let it.

        In the search for a start, the step is one of Fisher scoring, and is taken if it goes `uphill`.
        """
        hierarchy, personal, effects = self._hierarchy, self._personal, self.people.effects
        scores = self._quadratic.gradient(self.points)
        # With these, the information that is left once a person's effect adapts is J - coupling' coupling.
        coupling = person_root.mT @ self._quadratic.information[..., personal, :]
        own_scores = times(person_root.mT, scores[..., personal] - effects @ self.people.precision)
        gradient = hierarchy.score_sum(scores - times(coupling.mT, own_scores)) + self._prior_gradient()
        precision = self._quadratic.of_coefficients - hierarchy.squared_sum(coupling)
        root = inverse_root(precision + np.diag(self._prior_precision))

        if uphill:
            change: Floats = times(root @ root.mT, gradient) * self._rng.uniform(0.5, 1.5, (len(root), 1))
        else:
            change, log_hastings = self._coefficient_proposal.propose(gradient, root)
        shift = hierarchy.means(change)
        taken_back = times(person_root, times(coupling, shift))
        points = self._shifted(-taken_back) + shift
        log_likelihood = self._likelihood.of_people(points)
        gain = (log_likelihood - self._log_likelihood).sum(axis=1)
        gain += (self.people.log_density(effects - taken_back) - self.people.log_density(effects)).sum(axis=1)
        gain += dot(self._prior_gradient() - self._prior_precision * change / 2, change)
        taken = gain > 0 if uphill else self._coefficient_proposal.accepts(gain + log_hastings, self._adaptation)
        accepted = taken[:, None]
        self.coefficients = self.coefficients + change * accepted
        self.people.effects = effects - taken_back * accepted[..., None]
        self._keep(accepted, points, log_likelihood)

    def _move_people(self, root: Floats) -> None:
        """Step 2: each person's effect, given all else."""
        effects = self.people.effects
        gradient = self._quadratic.gradient(self.points, self._personal) - effects @ self.people.precision
        change, log_hastings = self._person_proposal.propose(gradient, root)
        points = self._shifted(change)
        log_likelihood = self._likelihood.of_people(points)
        gain = log_likelihood - self._log_likelihood
        gain += self.people.log_density(effects + change) - self.people.log_density(effects)
        accepted = self._person_proposal.accepts(gain + log_hastings, self._adaptation)
        self.people.effects = effects + change * accepted[..., None]
        self._keep(accepted, points, log_likelihood)

    def _move_scales(self) -> None:
        """Step 3: the SDs between people, with everyone's standardised effect held."""
        personal, effects = self._personal, self.people.effects
        prior_precision = self.people.multiplier_precision
        gradient = (self._quadratic.gradient(self.points, personal) * effects).sum(axis=1) - prior_precision
        information = self._quadratic.information[..., personal, personal]
        precision = np.einsum("cnk,cnkl,cnl->ckl", effects, information, effects)
        root = inverse_root(precision + _diagonal(prior_precision))

        change, log_hastings = self._scale_proposal.propose(gradient, root)
        points = self._shifted(effects * change[:, None])
        log_likelihood = self._likelihood.of_people(points)
        gain = (log_likelihood - self._log_likelihood).sum(axis=1) - dot(prior_precision, (1 + change) ** 2 - 1) / 2
        accepted = self._scale_proposal.accepts(gain + log_hastings, self._adaptation)[:, None]
        self.people.rescale(1 + change * accepted)
        self._keep(accepted, points, log_likelihood)

    def _redraw_people(self, tries: int) -> None:
        """Step 4: each person's effect is proposed afresh from the population, somewhat widened."""
        proposed = [_WIDENING * self.people.draw_from_prior() for _ in range(tries)]
        tried = np.array([self._shifted(effects - self.people.effects) for effects in proposed])
        for effects, points, log_likelihood in zip(proposed, tried, self._likelihood.of_people(tried), strict=True):
            prior_gain = self.people.log_density(effects) - self.people.log_density(self.people.effects)
            log_ratio = log_likelihood - self._log_likelihood + (1 - _WIDENING**-2) * prior_gain
            accepted = log_ratio > -self._rng.exponential(size=log_ratio.shape)
            self.people.effects = np.where(accepted[..., None], effects, self.people.effects)
            self._keep(accepted, points, log_likelihood)

    def _move_clusters(self) -> None:
        """Step 5: each cluster's effect, with its people's own held. The proposal keeps its prior invariant."""
        effects, cluster_of = self.clusters.effects, self._hierarchy.clusters
        steps = self._rng.uniform(0.1, 1, (*effects.shape[:2], 1))
        change = np.sqrt(1 - steps**2) * effects + steps * self.clusters.draw_from_prior() - effects
        points = self._shifted(change[:, cluster_of])
        log_likelihood = self._likelihood.of_people(points)
        gain = self._cluster_sums(log_likelihood - self._log_likelihood)
        accepted = gain > -self._rng.exponential(size=gain.shape)
        self.clusters.effects = effects + change * accepted[..., None]
        self._keep(accepted[:, cluster_of], points, log_likelihood)

    def _draw_centred(self) -> None:
        """Step 6: with the points held, the rest is a linear mixed model, and each draw is exact."""
        hierarchy, precision = self._hierarchy, self.people.precision
        chosen = hierarchy.coefficients_of(hierarchy.personal)
        predictors, dimensions = hierarchy.predictor_of[chosen], hierarchy.dimension_of[chosen]
        residuals = self._residuals()
        gradient = hierarchy.score_sum(residuals @ precision)
        cross_products = (hierarchy.predictors.T @ hierarchy.predictors)[predictors[:, None], predictors]
        information = precision[:, dimensions[:, None], dimensions] * cross_products
        if hierarchy.is_clustered:
            # The clusters' effects are integrated out, by Woodbury's identity.
            sizes, size_of = np.unique(self._cluster_sizes, return_inverse=True)
            roots = inverse_root(sizes[:, None, None] * precision[:, None] + self.clusters.precision[:, None])
            absorbed = (precision[:, None] @ roots @ roots.mT @ precision[:, None])[:, size_of]
            gradient -= hierarchy.score_sum(times(absorbed, self._cluster_sums(residuals)), self._cluster_predictors)
            information -= hierarchy.information_sum(absorbed, self._cluster_predictors)
        gradient += self._prior_gradient()[:, chosen]
        root = inverse_root(information + np.diag(self._prior_precision[chosen]))
        self.coefficients[:, chosen] += self._draw_normal(gradient, root)

        residuals = self._residuals()
        if hierarchy.is_clustered:
            self._draw_clusters(residuals, roots[:, size_of])
        self.people.effects = residuals - self.clusters.effects[:, hierarchy.clusters]
        self.people.draw_covariance()

    def _draw_clusters(self, residuals: Floats, roots: Floats) -> None:
        """The clusters' effects, then their SDs non-centred, then their covariance centred."""
        clusters, precision = self.clusters, self.people.precision
        weighted_totals = self._cluster_sums(residuals) @ precision
        clusters.effects = self._draw_normal(weighted_totals, roots)
        information = precision * (clusters.effects.mT @ (self._cluster_sizes[:, None] * clusters.effects))
        root = inverse_root(information + _diagonal(clusters.multiplier_precision))
        clusters.rescale(self._draw_normal((weighted_totals * clusters.effects).sum(axis=1), root))
        clusters.draw_covariance()

    def _keep(self, accepted: Bools, points: Floats, log_likelihood: Floats) -> None:
        self.points = np.where(accepted[..., None], points, self.points)
        self._log_likelihood = np.where(accepted, log_likelihood, self._log_likelihood)

    def _shifted(self, change: Floats) -> Floats:
        points = self.points.copy()
        points[..., self._personal] += change
        return points

    def _residuals(self) -> Floats:
        return (self.points - self._hierarchy.means(self.coefficients))[..., self._personal]

    def _prior_gradient(self) -> Floats:
        return self._prior_precision * (self._hierarchy.prior_mean - self.coefficients)

    def _draw_normal(self, linear: Floats, root: Floats) -> Floats:
        """From the density exp(linear' x - x' precision x / 2), given the root of its covariance."""
        return times(root, times(root.mT, linear) + self._rng.standard_normal(linear.shape))

    def _cluster_sums(self, values: Floats) -> Floats:
        starts = np.cumsum(self._cluster_sizes) - self._cluster_sizes
        return np.add.reduceat(values[:, self._by_cluster], starts, axis=1)


def _diagonal(vectors: Floats) -> Floats:
    return vectors[:, None] * np.eye(vectors.shape[1])
