"""What a fit gives, as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.fitting.given import MOVE
from analysis.fitting.likelihood import SMALLEST_PROBABILITY
from analysis.fitting.prediction import Predictions
from analysis.fitting.space import Space
from analysis.fitting.stages import Work
from analysis.histories import Sample
from analysis.reporting import Report, Result
from model_bots.population import Population


@dataclass(frozen=True, repr=False)
class Fit(Result):
    """Fitted models. Each table is the CSV file of its name that the command writes.

    Attributes
    ----------
    comparison
        The models that can play every level of the data, best first.
    by_level
        The comparison at each level.
    parameters
        Each model's parameters in the population.
    coefficients
        The terms of the formulas.
    parameter_effects
        How far each factor moved each parameter.
    posteriors
        Each person's parameters.
    predictions
        The held-out probability of each move.
    convergence
        The sampler's diagnostics.
    best
        The name of the best fitted model.
    population
        Its population, for `pilot`, `power` and `recover`.
    populations
        The population of every model, by name.
    """

    trace: pd.DataFrame
    scored: pd.Series
    score: str
    seed: int
    effort: float
    spaces: Mapping[str, Space]  # The models that were fitted, without those whose predictions were given
    formulas: Mapping[str, Mapping[str, str]]  # By model and parameter
    people: pd.DataFrame  # participant, cluster, level, condition, choices, fold
    comparison: pd.DataFrame
    by_level: pd.DataFrame
    held_out: pd.DataFrame
    predictions: pd.DataFrame
    parameters: pd.DataFrame
    coefficients: pd.DataFrame
    parameter_effects: pd.DataFrame
    posteriors: pd.DataFrame
    convergence: pd.DataFrame
    inner: pd.DataFrame
    individuals: pd.DataFrame
    unfitted: pd.DataFrame
    populations: Mapping[str, Population]
    cautions: Sequence[str]
    notes: Sequence[str]  # Of the import
    agents: Sequence[str] = ()  # The labels of those that were scored

    @property
    def ranked(self) -> list[str]:
        """The fitted models of the comparison, best first."""
        return [label for label in self.comparison["model"] if label in self.spaces]

    @property
    def best(self) -> str:
        return self.ranked[0]

    @property
    def population(self) -> Population:
        """The best fitted model's."""
        return self.populations[self.best]

    def summary(self) -> list[str]:
        from analysis.fitting import findings

        return [*findings.headline(self), findings.moved_parameters(self), *findings.cautions(self)]

    def report(self) -> Report:
        from analysis.fitting.report import fit_report

        return fit_report(self)


def stacked(tables: Mapping[str, pd.DataFrame], columns: Sequence[str] = (), key: str = "model") -> pd.DataFrame:
    """One table with the `key` as its first column. `columns` are those that it has even without rows."""
    filled = {label: table for label, table in tables.items() if len(table)}
    if not filled:
        return pd.DataFrame(columns=[key, *columns])
    return pd.concat(filled, names=[key, None]).reset_index(level=0).reset_index(drop=True)


def held_out_table(samples: Sequence[Sample], predictions: Sequence[Predictions]) -> pd.DataFrame:
    people = pd.concat([sample.people for sample in samples], ignore_index=True)
    return people.assign(
        log_likelihood=np.concatenate([np.log(each.p_observed).sum(axis=0) for each in predictions]),
        effective_draws=np.concatenate([each.effective_draws for each in predictions]),
        impossible_moves=np.concatenate(
            [(each.p_observed <= SMALLEST_PROBABILITY * 1.001).sum(axis=0) for each in predictions]
        ),
    )


def as_predictions(samples: Sequence[Sample], chances: pd.Series) -> list[Predictions]:
    """From the probability of each scored move, indexed by its row in the trace."""
    found = []
    for sample in samples:
        observed = np.ones(sample.rows.shape)
        observed[sample.histories.scored] = chances[sample.rows[sample.histories.scored]]
        found.append(Predictions(observed, np.full(len(sample.people), np.nan)))
    return found


def losses(held_out: pd.DataFrame) -> pd.DataFrame:
    """Log loss by level and model."""
    totals = held_out.groupby(["level", "model"], sort=False)[["log_likelihood", "choices"]].sum().reset_index()
    return totals.assign(log_loss=-totals.pop("log_likelihood") / totals["choices"])


def prediction_table(trace: pd.DataFrame, work: Work, predictions: Sequence[Predictions]) -> pd.DataFrame:
    tables = []
    for sample, each in zip(work.samples, predictions, strict=True):
        scored = sample.histories.scored.T
        tables.append(trace[MOVE].iloc[sample.rows.T[scored]].assign(p_observed=each.p_observed.T[scored]))
    return pd.concat(tables, ignore_index=True)


def with_moves(trace: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """A table that is indexed by the rows of the trace, with the columns that name each move."""
    return pd.concat([trace[MOVE].iloc[table.index].reset_index(drop=True), table.reset_index(drop=True)], axis=1)
