"""The hierarchical model of docs/reference/fitting.md: its design, its priors and its likelihood.

    point[i] = coefficients' x[i] + cluster_effect[cluster[i]] + person_effect[i]

A point has a *dimension* for each free parameter, and one more for each slope of a parameter on a term that varies
within people. The dimensions in which people differ come first. Arrays run (chain, person, dimension).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.fitting.linear import likelihood_of
from analysis.fitting.regression import Regression
from analysis.fitting.space import Space
from analysis.histories import Sample
from games.arrays import Floats, Ints

# The priors' scales, in units of each parameter's declared spread. No mean's prior is narrower than the last.
MEAN_PRIOR_SD, COEFFICIENT_PRIOR_SD, PERSON_SD_SCALE, CLUSTER_SD_SCALE = 3.0, 2.5, 1.0, 0.5
LEAST_MEAN_PRIOR_SD = 1.5
# The degrees of freedom of the half-t prior on each SD.
PRIOR_DF = 8
# People's slopes are first guessed to differ by this share of the parameter's spread.
SLOPE_SPREAD = 0.5


@dataclass(frozen=True)
class Dimension:
    parameter: int
    # The regression's column that this is the slope on. The parameter's own dimension has the intercept, 0.
    column: int
    spread: float


class Hierarchy:
    """One model's population over the people of some samples. Coefficients are of standardised columns."""

    def __init__(self, space: Space, samples: Sequence[Sample], regression: Regression) -> None:
        self.space, self.samples, self.regression = space, samples, regression
        self.dimensions = _dimensions(space, regression)
        self.size = len(self.dimensions)
        self.spreads = np.array([each.spread for each in self.dimensions if each.spread])
        self.personal = len(self.spreads)
        # The dimension of each parameter itself.
        places = {(each.parameter, each.column): place for place, each in enumerate(self.dimensions)}
        self.own_dimensions = np.array([places[parameter, 0] for parameter in range(space.size)], dtype=int)

        # Each coefficient is of one parameter and column. It moves one dimension, by one predictor of each person.
        self.parameter_of, self.column_of = np.nonzero(regression.included)
        between = np.flatnonzero(~regression.within)
        pairs = zip(self.parameter_of.tolist(), self.column_of.tolist(), strict=True)
        self.dimension_of: Ints = np.array([places.get(pair, places[pair[0], 0]) for pair in pairs])
        self.predictor_of = np.where(regression.within[self.column_of], 0, np.searchsorted(between, self.column_of))
        self.predictors = regression.standardised[:, 0][:, between]  # (person, predictor)

        centre = np.mean([space.centre(sample.histories.level) for sample in samples], axis=0)
        spreads, is_intercept = np.array(space.spreads)[self.parameter_of], self.column_of == 0
        self.prior_mean = np.where(is_intercept, centre[self.parameter_of], 0)
        intercept_sds = np.maximum(MEAN_PRIOR_SD * spreads, LEAST_MEAN_PRIOR_SD)
        self.prior_sd = np.where(is_intercept, intercept_sds, COEFFICIENT_PRIOR_SD * spreads)

        self.clusters = pd.factorize(pd.concat([sample.people["cluster"] for sample in samples]))[0]
        self.people = len(self.clusters)
        # One cluster's effect cannot be told from the intercept, nor a lone person's from their own.
        self.is_clustered = 1 < self.clusters.max() + 1 < self.people

        self.likelihoods = [
            likelihood_of(space, sample.histories, blocks)
            for sample, blocks in zip(samples, regression.blocks, strict=True)
        ]
        # The numbers of each sample's people.
        self.by_sample = np.split(np.arange(self.people), np.cumsum([len(sample.people) for sample in samples])[:-1])

    def means(self, coefficients: Floats) -> Floats:
        """Each person's expected point, from coefficients shaped (chain, coefficient)."""
        table = np.zeros((len(coefficients), self.predictors.shape[1], self.size))
        table[:, self.predictor_of, self.dimension_of] = coefficients
        return self.predictors @ table

    def coefficients_of(self, dimensions: int) -> Ints:
        """Those that move one of the first so many dimensions."""
        return np.flatnonzero(self.dimension_of < dimensions)

    def score_sum(self, scores: Floats, predictors: Floats | None = None) -> Floats:
        """The gradient in the coefficients of the dimensions that `scores` have, from each unit's gradient in its mean.

        The units are people, unless other units' `predictors` are given.
        """
        chosen = self.coefficients_of(scores.shape[-1])
        sums = (self.predictors if predictors is None else predictors).T @ scores
        return sums[:, self.predictor_of[chosen], self.dimension_of[chosen]]

    def information_sum(self, information: Floats, predictors: Floats | None = None) -> Floats:
        """As `score_sum`, from each unit's information about its mean."""
        predictors = self.predictors if predictors is None else predictors
        chains, units, size, _ = information.shape
        width, chosen = predictors.shape[1], self.coefficients_of(size)
        products = (predictors[:, :, None] * predictors[:, None]).reshape(units, -1)
        sums = (products.T @ information.reshape(chains, units, -1)).reshape(chains, width, width, size, size)
        predictor, dimension = self.predictor_of[chosen], self.dimension_of[chosen]
        return sums[:, predictor[:, None], predictor, dimension[:, None], dimension]

    def squared_sum(self, factors: Floats) -> Floats:
        """`information_sum` of each person's factor' factor, without forming those."""
        sums = []
        for chain in factors:
            by_coefficient = chain[..., self.dimension_of] * self.predictors[:, None, self.predictor_of]
            rows = by_coefficient.reshape(-1, len(self.dimension_of))
            sums.append(rows.T @ rows)
        return np.array(sums)

    def by_parameter(self, coefficients: Floats) -> Floats:
        """Coefficients as a table, (..., column, parameter), with 0 where a parameter's formula lacks a column."""
        table = np.zeros((*coefficients.shape[:-1], *self.regression.included.T.shape))
        table[..., self.column_of, self.parameter_of] = coefficients
        return table

    def between_people(self, covariance: Floats) -> Floats:
        """The parameters' covariance, from that of the dimensions in which people differ. Slopes are left out."""
        padded = np.pad(covariance, (0, self.size - self.personal))
        return padded[np.ix_(self.own_dimensions, self.own_dimensions)]

    @cached_property
    def _loadings(self) -> Floats:
        """How much each dimension adds to its parameter: (person, block, dimension)."""
        return self.regression.standardised[:, :, [each.column for each in self.dimensions]]

    def parameters(self, who: Ints, points: Floats) -> Floats:
        """The real-line parameters, (parameter, block, person, try), at points shaped (person, try, dimension)."""
        if self.size == self.space.size:
            return points.transpose(2, 0, 1)[self.own_dimensions, None]
        parameters = np.zeros((self.space.size, self._loadings.shape[1], *points.shape[:2]))
        for place, dimension in enumerate(self.dimensions):
            parameters[dimension.parameter] += self._loadings[who, :, place].T[..., None] * points[..., place]
        return parameters


def _dimensions(space: Space, regression: Regression) -> list[Dimension]:
    dimensions = [Dimension(parameter, 0, spread) for parameter, spread in enumerate(space.spreads)]
    for parameter, column in zip(*np.nonzero(regression.included & regression.within), strict=True):
        is_interaction = regression.orders[column] > 1
        dimensions.append(
            Dimension(parameter, column, 0 if is_interaction else SLOPE_SPREAD * space.spreads[parameter])
        )
    return sorted(dimensions, key=lambda each: not each.spread)
