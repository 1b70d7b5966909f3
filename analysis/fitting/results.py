"""What a fit gives, as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from analysis.fitting.chains import PopulationFit
from analysis.fitting.prediction import Predictions
from analysis.fitting.space import SMALLEST_PROBABILITY, Space
from analysis.fitting.stages import EVERYONE, Work
from model_bots.population import Population

# The middle 80% of a normal distribution reaches this many SDs from its mean.
_TENTH = 1.2816
# Two parameters trade off if their errors correlate by more than this.
TRADE_OFF = 0.8
_PARAMETER_COLUMNS = [
    *("level", "condition", "people", "parameter", "median", "low", "high"),
    *("tenth_percentile", "ninetieth_percentile", "reliability", "trades_off_with"),
]


@dataclass(frozen=True)
class Fit:
    """`comparison` ranks the models that can play every level of the data, best first."""

    trace: pd.DataFrame
    scored: pd.Series
    score: str
    seed: int
    effort: float
    spaces: Mapping[str, Space]
    people: pd.DataFrame  # participant, cluster, level, condition, choices, fold
    comparison: pd.DataFrame
    by_level: pd.DataFrame
    held_out: pd.DataFrame  # For each model and person: log_likelihood, effective_draws, impossible_moves
    predictions: pd.DataFrame
    parameters: pd.DataFrame
    individuals: pd.DataFrame
    unfitted: pd.DataFrame
    populations: Mapping[str, Population]
    cautions: Sequence[str]
    notes: Sequence[str]  # Of the import

    @property
    def best(self) -> str:
        return str(self.comparison["model"].iloc[0])

    @property
    def population(self) -> Population:
        """The best model's."""
        return self.populations[self.best]


def held_out_table(work: Work, predictions: Sequence[Predictions]) -> pd.DataFrame:
    return work.people.assign(
        log_likelihood=np.concatenate([np.log(each.p_observed).sum(axis=0) for each in predictions]),
        effective_draws=np.concatenate([each.effective_draws for each in predictions]),
        impossible_moves=np.concatenate(
            [(each.p_observed <= SMALLEST_PROBABILITY * 1.001).sum(axis=0) for each in predictions]
        ),
    )


def losses(held_out: pd.DataFrame) -> pd.DataFrame:
    """Log loss by level and model."""
    totals = held_out.groupby(["level", "model"], sort=False)[["log_likelihood", "choices"]].sum().reset_index()
    return totals.assign(log_loss=-totals.pop("log_likelihood") / totals["choices"])


def prediction_table(trace: pd.DataFrame, work: Work, predictions: Sequence[Predictions]) -> pd.DataFrame:
    tables = []
    for sample, each in zip(work.samples, predictions, strict=True):
        scored = sample.histories.scored.T
        rows = trace[["participant", "match", "round"]].iloc[sample.rows.T[scored]]
        tables.append(rows.assign(p_observed=each.p_observed.T[scored]))
    return pd.concat(tables, ignore_index=True)


def parameter_table(work: Work, fits: Mapping[tuple[str, str], PopulationFit]) -> pd.DataFrame:
    rows = []
    for (level, condition), fit in fits.items():
        distribution = fit.distribution
        reach = stats.t.ppf(0.975, max(1, fit.clusters - 1)) * fit.standard_errors
        for index, scale in enumerate(work.space.scales):
            between = _TENTH * np.sqrt(distribution.covariance[index][index]) or np.nan
            offsets = np.array([0, -reach[index], reach[index], -between, between])
            values = scale.value(distribution.mean[index] + offsets)
            tied = np.abs(fit.error_correlations[index]) > TRADE_OFF
            rivals = [
                other.name for other, close in zip(work.space.scales, tied, strict=True) if close and other != scale
            ]
            rows.append(
                (level, condition, distribution.people, scale.name, *values, fit.reliability[index], " ".join(rivals))
            )
    return pd.DataFrame(rows, columns=_PARAMETER_COLUMNS).astype(
        dict.fromkeys(_PARAMETER_COLUMNS[4:-1], float) | {"people": int}
    )


def population_of(work: Work, fits: Mapping[tuple[str, str], PopulationFit]) -> Population:
    levels = [sample.histories.level for sample in work.samples]
    distributions = {
        level: fits[str(level), EVERYONE].distribution if fits else work.space.first_guess(level) for level in levels
    }
    return work.space.population(work.samples[0].histories.games, distributions)
