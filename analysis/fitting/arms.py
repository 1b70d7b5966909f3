"""The fitted population as a whole, at each label of a factor, and in each arm: parameters.csv and population.json."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from analysis.effects.factors import text_of
from analysis.fitting.stages import Estimates, Work
from analysis.fitting.summaries import INTERVAL, coefficient_table
from analysis.histories import games_in
from games.arms import SEPARATOR, SETTINGS
from games.arrays import Floats
from games.levels import Level
from games.trace import FACTOR
from games.trace_reading import decode
from model_bots.population import ArmDistribution, Coefficient, Distribution, ObservedArm, Population

EVERYONE, ARM = "all", "arm"
# Two parameters trade off if their posterior correlation is beyond this.
TRADE_OFF = 0.8
PARAMETER_COLUMNS = [
    "level",
    "condition",
    "people",
    "parameter",
    "median",
    "low",
    "high",
    "tenth_percentile",
    "ninetieth_percentile",
    "reliability",
    "trades_off_with",
    "by",
    "converged",
]


@dataclass(frozen=True)
class _Group:
    by: str
    level: str
    condition: str
    places: pd.DataFrame  # Its rows of `Regression.places`
    row: Floats  # Of the standardised design


def parameter_table(trace: pd.DataFrame, work: Work, estimates: Estimates) -> pd.DataFrame:
    """A factor's labels are adjusted for the other factors: each row is as if everyone had had that label."""
    space, rows = work.space, []
    if not space.size:
        return pd.DataFrame(columns=PARAMETER_COLUMNS)
    deciles = stats.norm.ppf(0.9) * np.sqrt(np.diag(estimates.draws.covariance))
    # Where a person's choices say nothing, their value is the population's.
    shrinkage = np.full((space.size, len(work.people)), np.nan)
    if space.personal.any():
        shrinkage[space.personal] = estimates.people["shrinkage"].fillna(1).to_numpy().reshape(space.personal.sum(), -1)
    for group in _groups(trace, work):
        means, people = group.row @ estimates.draws.coefficients, group.places["person"].unique()
        correlations = np.atleast_2d(np.corrcoef(means.T))
        for parameter, scale in enumerate(space.scales):
            median, low, high = np.quantile(means[:, parameter], (0.5, *INTERVAL))
            reach = deciles[parameter] or np.nan
            values = scale.value(np.array([median, low, high, median - reach, median + reach]))
            tied = np.flatnonzero(np.abs(correlations[parameter]) > TRADE_OFF)
            rivals = " ".join(space.names[other] for other in tied if other != parameter)
            reliability = 1 - shrinkage[parameter, people].mean()
            rows.append((group.level, group.condition, len(people), scale.name, *values, reliability, rivals, group.by))
    return pd.DataFrame(rows, columns=PARAMETER_COLUMNS[:-1]).assign(converged=estimates.convergence.converged)


def _groups(trace: pd.DataFrame, work: Work) -> Iterator[_Group]:
    regression = work.regression
    places, values = regression.places, regression.values
    levels = [str(sample.histories.level) for sample in work.samples]
    level = EVERYONE if len(levels) > 1 else levels[0]
    yield _Group(EVERYONE, level, EVERYONE, places, regression.rows_at(places).mean(axis=0))
    varying = [name for name in regression.variables if values[name].nunique() > 1]
    for (factor, label), margin in regression.margins.items():
        if factor not in varying:
            continue
        theirs = places[values[factor] == label]
        if factor.removeprefix(FACTOR) == "level" and label in levels:
            yield _Group(factor, label, EVERYONE, theirs, margin)
        else:
            yield _Group(factor, level, _condition(factor, label), theirs, margin)
    if len(set(varying) & set(regression.factors)) > 1:
        for arm_level, condition, labels, theirs in _arms(trace, work):
            of_factors = SEPARATOR.join(_condition(name, label) for name, label in labels.items())
            name = _condition("condition", condition) if condition else of_factors
            yield _Group(ARM, arm_level, name, theirs, regression.rows_at(theirs).mean(axis=0))


def _condition(factor: str, label: str) -> str:
    if factor.removeprefix(FACTOR) != "condition":
        return f"{factor.removeprefix(FACTOR)}={label}"
    return f"{EVERYONE} (condition)" if label == EVERYONE else label


def _arms(trace: pd.DataFrame, work: Work) -> Iterator[tuple[str, str, dict[str, str], pd.DataFrame]]:
    """Each arm's level, its `condition` if it has just one, its factors' labels, and its places."""
    regression = work.regression
    factors = regression.factors
    rows = trace.iloc[regression.places["row"]].reset_index(drop=True)
    keys = [rows["level"], *(regression.values[name] for name in factors)]
    for _, theirs in regression.places.groupby(keys, observed=True):
        own = rows.loc[theirs.index]
        labels = {name.removeprefix(FACTOR): text_of(own[name].iloc[0]) for name in factors if name != "level"}
        condition = str(own["condition"].iloc[0]) if own["condition"].nunique() == 1 else ""
        yield str(own["level"].iloc[0]), condition, labels, theirs


def _shared_settings(rows: pd.DataFrame) -> dict[str, str]:
    """By these, a design that has other labels still finds the arm."""
    first, *others = (terms.settings for terms in decode(rows).terms)
    return {SETTINGS: SEPARATOR.join(each for each in first if all(each in settings for settings in others))}


def population_of(
    trace: pd.DataFrame, work: Work, estimates: Estimates, observed: Sequence[dict[str, Any]] = ()
) -> Population:
    regression, draws = work.regression, estimates.draws
    coefficients = draws.coefficients.mean(axis=0)

    def distribution(places: pd.DataFrame) -> dict[str, Any]:
        """What the covariates explain is part of how these people differ."""
        means = regression.rows_at(places) @ coefficients
        offsets = (means - means.mean(axis=0)) * work.space.personal
        covariance = draws.covariance + offsets.T @ offsets / len(offsets)
        people = places["person"].nunique()
        return {"people": people, "mean": means.mean(axis=0).tolist(), "covariance": covariance.tolist()}

    by_level = regression.places.groupby(work.people["level"].to_numpy()[regression.places["person"]], sort=False)
    levels = {Level.parse(str(level)): Distribution(**distribution(places)) for level, places in by_level}
    arms = []
    for level, condition, labels, theirs in _arms(trace, work):
        factors = {"condition": condition, **labels, **_shared_settings(trace.iloc[theirs["row"]])}
        arms.append(ArmDistribution(level=level, factors=factors, **distribution(theirs)))
    terms = coefficient_table(work.space, regression, draws)[["parameter", "term", "estimate"]]
    return work.space.population(
        games_in(work.samples),
        levels,
        arms=arms,
        coefficients=[Coefficient(parameter=name, term=term, estimate=value) for name, term, value in terms.to_numpy()],
        observed=[ObservedArm(**arm) for arm in observed],
    )
