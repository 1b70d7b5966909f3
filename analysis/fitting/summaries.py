"""From the posterior's draws to tables of coefficients, of treatment effects on parameters, and of people."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from analysis.effects.inference import holm
from analysis.fitting.hierarchy import Hierarchy
from analysis.fitting.posterior import Posterior, with_monte_carlo_error
from analysis.fitting.regression import Regression
from analysis.fitting.space import Space
from games.arrays import Bools, Floats

INTERVAL = (0.025, 0.975)
COEFFICIENT_COLUMNS = ["parameter", "term", "estimate", "low", "high", "p"]
EFFECT_COLUMNS = [
    "parameter",
    "factor",
    "label",
    "reference",
    "median",
    "reference_median",
    "difference",
    "low",
    "high",
    "p",
    "p_holm",
]
PERSON_COLUMNS = ["participant", "level", "condition", "parameter", "median", "low", "high", "mean", "sd", "shrinkage"]


@dataclass(frozen=True)
class Draws:
    """The population's posterior, on the real line."""

    coefficients: Floats  # Of the standardised columns: (draw, column, parameter)
    covariance: Floats  # Its posterior mean: (parameter, parameter)

    @classmethod
    def of(cls, hierarchy: Hierarchy, posterior: Posterior) -> "Draws":
        coefficients = hierarchy.by_parameter(with_monte_carlo_error(posterior.coefficients))
        return cls(coefficients, hierarchy.between_people(posterior.covariances.mean(axis=(0, 1))))

    @classmethod
    def of_nothing(cls, regression: Regression) -> "Draws":
        return cls(np.empty((1, len(regression.columns), 0)), np.empty((0, 0)))


def two_sided_p(draws: Floats) -> float:
    """From the normal distribution with the draws' mean and SD. Counting draws could not resolve a small p."""
    return float(2 * stats.norm.sf(abs(draws.mean()), scale=draws.std()))


def coefficient_table(space: Space, regression: Regression, draws: Draws) -> pd.DataFrame:
    raw, rows = regression.in_own_units(draws.coefficients), []
    for parameter, column in zip(*np.nonzero(regression.included), strict=True):
        own = raw[:, column, parameter]
        low, high = stats.norm.ppf(INTERVAL, own.mean(), own.std())
        rows.append((space.names[parameter], regression.columns[column], own.mean(), low, high, two_sided_p(own)))
    return pd.DataFrame(rows, columns=COEFFICIENT_COLUMNS)


def effect_table(space: Space, regression: Regression, draws: Draws) -> pd.DataFrame:
    """Each label against its factor's first, averaged over the other variables, in the parameter's own units."""
    rows = []
    references: dict[str, str] = {}
    for (factor, label), margin in regression.margins.items():
        reference = references.setdefault(factor, label)
        base = regression.margins[factor, reference]
        for parameter, scale in enumerate(space.scales):
            if np.allclose((margin - base)[regression.included[parameter]], 0):
                continue
            treated, untreated = (draws.coefficients[:, :, parameter] @ row for row in (margin, base))
            medians = [float(scale.value(each.mean())) for each in (treated, untreated)]
            low, high = np.quantile(scale.value(treated) - scale.value(untreated), INTERVAL)
            numbers = [*medians, medians[0] - medians[1], low, high, two_sided_p(treated - untreated)]
            rows.append((scale.name, factor, label, reference, *numbers))
    table = pd.DataFrame(rows, columns=EFFECT_COLUMNS[:-1])
    return table.assign(p_holm=holm(table[["p"]].to_numpy(dtype=float))[:, 0])


def people_table(hierarchy: Hierarchy, posterior: Posterior, people: pd.DataFrame, informed: Bools) -> pd.DataFrame:
    """Each person's posterior for the parameters in which people differ, where `informed`: (parameter, person).

    `mean` and `sd` are on the real line. Shrinkage is Gelman & Pardoe's (2006) pooling factor: 0 where a person's own
    choices fix their value, and 1 where the population does.
    """
    space, tables = hierarchy.space, []
    variances = np.diagonal(posterior.covariances.mean(axis=(0, 1)))
    for parameter in np.flatnonzero(space.personal):
        scale, dimension = space.scales[parameter], hierarchy.own_dimensions[parameter]
        points = posterior.points[..., dimension].reshape(-1, hierarchy.people).astype(float)
        median, low, high = scale.value(np.quantile(points, (0.5, *INTERVAL), axis=0))
        shrinkage = np.minimum(posterior.residual_variances[:, dimension] / variances[dimension], 1)
        numbers = np.where(
            informed[parameter], [median, low, high, points.mean(axis=0), points.std(axis=0), shrinkage], np.nan
        )
        table = people.assign(parameter=scale.name, **dict(zip(PERSON_COLUMNS[4:], numbers, strict=True)))
        tables.append(table[PERSON_COLUMNS])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
