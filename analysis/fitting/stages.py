"""The pieces of work in a fit. Each is for one model, and depends on its arguments alone, so it can run anywhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.fitting.hierarchy import Hierarchy
from analysis.fitting.individuals import fit_individuals, informed
from analysis.fitting.inner import inner_table
from analysis.fitting.likelihood import Likelihood, likelihood_of
from analysis.fitting.posterior import Convergence, Posterior, sample_folds, sample_posterior
from analysis.fitting.prediction import Predictions, predict
from analysis.fitting.regression import Regression
from analysis.fitting.space import Space
from analysis.fitting.summaries import Draws, people_table
from analysis.histories import Sample
from games.arrays import Ints
from model_bots.population import values_of
from model_bots.replay import Histories


@dataclass(frozen=True)
class Work:
    """A model, the samples at the levels that it can play, and the regression over their people."""

    space: Space
    samples: Sequence[Sample]
    regression: Regression
    seed: int
    effort: float = 1
    # Whether the population gets long chains, and whether those are lengthened until they converge.
    in_full: bool = True
    lengthens: bool = True

    @property
    def people(self) -> pd.DataFrame:
        return pd.concat([sample.people for sample in self.samples], ignore_index=True)

    def by_sample(self) -> Iterator[tuple[Sample, Ints]]:
        """Each sample, and its people's numbers."""
        first = 0
        for sample in self.samples:
            yield sample, first + np.arange(len(sample.people))
            first += len(sample.people)


@dataclass(frozen=True)
class Estimates:
    draws: Draws
    people: pd.DataFrame
    inner: pd.DataFrame  # Indexed by the rows of the trace
    convergence: Convergence


@dataclass(frozen=True)
class HeldOut:
    predictions: list[Predictions]  # For each sample
    rough: Estimates | None


def held_out(work: Work) -> HeldOut:
    """Predict each person from the people in the other folds, or, without any, from the first guess.

    A model that is not fitted `in_full` gets its rough estimates here.
    """
    space, (fold_of, folds) = work.space, pd.factorize(work.people["fold"], sort=True)
    if not space.size or len(folds) == 1:
        return HeldOut([_from_first_guess(work, sample.histories) for sample in work.samples], None)
    hierarchy = Hierarchy(space, work.samples, work.regression)
    members = fold_of != np.arange(len(folds))[:, None]
    coefficients, covariances, rough = sample_folds(hierarchy, members, work.seed, work.effort, not work.in_full)
    tables = hierarchy.by_parameter(coefficients)
    between = [hierarchy.between_people(draws.mean(axis=0)) for draws in covariances]

    predictions = []
    for likelihood, (_, people) in zip(hierarchy.likelihoods, work.by_sample(), strict=True):
        means, spreads = [], []
        for person, fold in zip(people, fold_of[people], strict=True):
            expected = work.regression.standardised[person] @ tables[fold]  # (draw, block, parameter)
            means.append(expected.mean(axis=0))
            # Doubt about the mean widens the prediction, as for an arm that the other folds hardly have.
            spreads.append(between[fold] + np.diag(expected[:, 0].var(axis=0)))
        predictions.append(predict(likelihood, np.transpose(means), np.array(spreads), work.seed, work.effort))
    return HeldOut(predictions, None if rough is None else _estimates_from(work, hierarchy, rough))


def _from_first_guess(work: Work, histories: Histories) -> Predictions:
    space = work.space
    means = np.tile(space.centre(histories.level)[:, None, None], histories.people)
    covariances = np.tile(np.diag(np.square(space.spreads)), (histories.people, 1, 1))
    return predict(Likelihood(space, histories), means, covariances, work.seed, work.effort)


def estimates(work: Work) -> Estimates:
    """The posterior given everyone, and the inner quantities at each person's posterior mean."""
    space = work.space
    if not space.size:
        inner = [
            inner_table(each, Likelihood(space, each.histories).inner_quantities(np.empty((0, 1, len(each.people)))))
            for each in work.samples
        ]
        return Estimates(Draws.of_nothing(work.regression), pd.DataFrame(), pd.concat(inner), Convergence.of_nothing())
    hierarchy = Hierarchy(space, work.samples, work.regression)
    return _estimates_from(work, hierarchy, sample_posterior(hierarchy, work.seed, work.effort, work.lengthens))


def _estimates_from(work: Work, hierarchy: Hierarchy, posterior: Posterior) -> Estimates:
    means = posterior.points.mean(axis=(0, 1), dtype=float)
    said, inner = [], []
    for likelihood, (sample, people) in zip(hierarchy.likelihoods, work.by_sample(), strict=True):
        said.append(informed(likelihood, means[people][:, hierarchy.own_dimensions].T))
        parameters = hierarchy.parameters(people, means[people, None])[..., 0]
        inner.append(inner_table(sample, likelihood.inner_quantities(parameters)))
    persons = people_table(hierarchy, posterior, work.people, np.hstack(said))
    return Estimates(Draws.of(hierarchy, posterior), persons, pd.concat(inner), posterior.convergence)


def individuals(work: Work) -> pd.DataFrame:
    """One row a person, with a column for each free parameter. What their choices say nothing of is empty."""
    names = np.array(work.space.names, dtype=str)
    tables = []
    for sample in work.samples:
        likelihood = likelihood_of(work.space, sample.histories)
        fits = fit_individuals(likelihood, work.seed)
        said = informed(likelihood, fits.points) if len(names) else fits.on_bound
        table = sample.people[["participant", "level", "condition", "choices"]].assign(
            free_parameters=len(names),
            log_likelihood=fits.log_likelihoods,
            aic=2 * len(names) - 2 * fits.log_likelihoods,
            bic=np.log(sample.people["choices"]) * len(names) - 2 * fits.log_likelihoods,
            on_bound=[" ".join(names[flags]) for flags in (fits.on_bound & said).T],
        )
        values = values_of(work.space.scales, np.where(said, fits.points, np.nan))
        tables.append(table.assign(**{f"estimate_{name}": column for name, column in values.items()}))
    return pd.concat(tables, ignore_index=True)
