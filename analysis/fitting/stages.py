"""The pieces of work in a fit. Each is for one model, and depends on its arguments alone, so it can run anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.fitting.hierarchy import Hierarchy
from analysis.fitting.individuals import fit_individuals, informed
from analysis.fitting.inner import inner_table
from analysis.fitting.likelihood import Likelihood
from analysis.fitting.linear import likelihood_of
from analysis.fitting.posterior import Convergence, FoldDraws, Posterior, sample_folds, sample_posteriors
from analysis.fitting.prediction import Predictions, predict
from analysis.fitting.regression import Regression
from analysis.fitting.space import Space
from analysis.fitting.summaries import Draws, people_table
from analysis.histories import Sample
from games.arrays import Ints
from model_bots.population import values_of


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
    return held_out_together([work])[0]


def held_out_together(works: Sequence[Work]) -> list[HeldOut]:
    """For studies that differ in their choices and folds alone. That is quicker than one by one."""
    first = works[0]
    fold_of = np.array([pd.factorize(work.people["fold"], sort=True)[0] for work in works])
    if not first.space.size or (first.in_full and not fold_of.any()):
        return [HeldOut(_from_first_guess(work), None) for work in works]
    studies = [Hierarchy(work.space, work.samples, work.regression) for work in works]
    folds = fold_of.max() + 1 if fold_of.any() else 0
    members = fold_of[:, None] != np.arange(folds)[:, None]
    sampled = sample_folds(studies, members, first.seed, first.effort, with_everyone=not first.in_full)
    return [
        HeldOut(
            _from_other_folds(work, hierarchy, own_folds, draws) if folds else _from_first_guess(work),
            None if draws.rough is None else _estimates_from(work, hierarchy, draws.rough),
        )
        for work, hierarchy, own_folds, draws in zip(works, studies, fold_of, sampled, strict=True)
    ]


def _from_other_folds(work: Work, hierarchy: Hierarchy, fold_of: Ints, draws: FoldDraws) -> list[Predictions]:
    tables = hierarchy.by_parameter(draws.coefficients)
    between = [hierarchy.between_people(own.mean(axis=0)) for own in draws.covariances]
    predictions = []
    for likelihood, people in zip(hierarchy.likelihoods, hierarchy.by_sample, strict=True):
        means, covariances = [], []
        for person, fold in zip(people, fold_of[people], strict=True):
            expected = work.regression.standardised[person] @ tables[fold]  # (draw, block, parameter)
            means.append(expected.mean(axis=0))
            # Doubt about the mean widens the prediction, as for an arm that the other folds hardly have.
            covariances.append(between[fold] + np.diag(expected[:, 0].var(axis=0)))
        predictions.append(predict(likelihood, np.transpose(means), np.array(covariances), work.seed, work.effort))
    return predictions


def _from_first_guess(work: Work) -> list[Predictions]:
    space, predictions = work.space, []
    for sample in work.samples:
        histories = sample.histories
        means = np.tile(space.centre(histories.level)[:, None, None], histories.people)
        covariances = np.tile(np.diag(np.square(space.spreads)), (histories.people, 1, 1))
        predictions.append(predict(Likelihood(space, histories), means, covariances, work.seed, work.effort))
    return predictions


def estimates(work: Work) -> Estimates:
    """The posterior given everyone, and the inner quantities at each person's posterior mean."""
    return estimates_together([work])[0]


def estimates_together(works: Sequence[Work]) -> list[Estimates]:
    """As `held_out_together`."""
    first = works[0]
    if not first.space.size:
        return list(map(_without_parameters, works))
    studies = [Hierarchy(work.space, work.samples, work.regression) for work in works]
    posteriors = sample_posteriors(studies, first.seed, first.effort, first.lengthens)
    return list(map(_estimates_from, works, studies, posteriors))


def _without_parameters(work: Work) -> Estimates:
    inner = []
    for sample in work.samples:
        no_points = np.empty((0, 1, len(sample.people)))
        inner.append(inner_table(sample, Likelihood(work.space, sample.histories).inner_quantities(no_points)))
    return Estimates(Draws.of_nothing(work.regression), pd.DataFrame(), pd.concat(inner), Convergence.of_nothing())


def _estimates_from(work: Work, hierarchy: Hierarchy, posterior: Posterior) -> Estimates:
    means = posterior.points.mean(axis=(0, 1), dtype=float)
    said, inner = [], []
    for sample, likelihood, people in zip(work.samples, hierarchy.likelihoods, hierarchy.by_sample, strict=True):
        said.append(informed(likelihood, means[people][:, hierarchy.own_dimensions].T))
        parameters = hierarchy.parameters(people, means[people, None])[..., 0]
        inner.append(inner_table(sample, likelihood.inner_quantities(parameters)))
    persons = people_table(hierarchy, posterior, work.people, np.hstack(said))
    return Estimates(Draws.of(hierarchy, posterior), persons, pd.concat(inner), posterior.convergence)


def individuals(work: Work) -> pd.DataFrame:
    """A row for each person, and a column for each free parameter. What their choices say nothing of is empty."""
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
