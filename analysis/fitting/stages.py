"""The pieces of work in a fit. Each is for one model, and depends on its arguments alone, so it can run anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.fitting.chains import PopulationFit, Subset
from analysis.fitting.individuals import fit_individuals
from analysis.fitting.populations import fit_populations
from analysis.fitting.prediction import Predictions, predict
from analysis.fitting.space import Space
from analysis.histories import Sample
from model_bots.population import values_of

EVERYONE = "all"
# The population that is reported, and that bots are drawn from, gets more chains, unless the model is costly.
_MANY_CHAINS, _FEW_CHAINS = 384, 32


@dataclass(frozen=True)
class Work:
    """A model, and the samples at the levels that it can play."""

    space: Space
    samples: Sequence[Sample]
    seed: int
    effort: float = 1

    @property
    def people(self) -> pd.DataFrame:
        return pd.concat([sample.people for sample in self.samples], ignore_index=True)

    def fit(self, members: Sequence[pd.Series], chains: int = _FEW_CHAINS) -> list[PopulationFit]:
        clusters = pd.factorize(self.people["cluster"])[0]
        subsets = [Subset(np.flatnonzero(each), clusters[each], chains) for each in members]
        histories = [sample.histories for sample in self.samples]
        return fit_populations(self.space, histories, subsets, self.seed, self.effort) if subsets else []


def held_out(work: Work) -> list[Predictions]:
    """Predict each person from the people at their level in the other folds, or, without any, from the first guess."""
    people = work.people
    cells = people[["level", "fold"]].drop_duplicates().itertuples(index=False, name=None)
    training = {(level, fold): (people["level"] == level) & (people["fold"] != fold) for level, fold in sorted(cells)}
    training = {cell: members for cell, members in training.items() if members.any() and work.space.size}
    fitted = {cell: fit.distribution for cell, fit in zip(training, work.fit(list(training.values())), strict=True)}
    predictions = []
    for sample in work.samples:
        level = sample.histories.level
        guess = work.space.first_guess(level)
        populations = [fitted.get((str(level), fold), guess) for fold in sample.people["fold"]]
        predictions.append(predict(work.space, sample.histories, populations, work.seed, work.effort))
    return predictions


def populations(work: Work) -> dict[tuple[str, str], PopulationFit]:
    """By (level, condition): each level, all levels together, and each condition over all levels."""
    if not work.space.size:
        return {}
    people = work.people
    groups = {(level, EVERYONE): people["level"] == level for level in people["level"].unique()}
    chains = _FEW_CHAINS if work.space.spec.model.costly else max(_MANY_CHAINS // len(groups), 4 * _FEW_CHAINS)
    fits = dict(zip(groups, work.fit(list(groups.values()), chains), strict=True))
    others = {(EVERYONE, EVERYONE): people["level"].notna()} if len(groups) > 1 else {}
    if people["condition"].nunique() > 1:
        level = EVERYONE if len(groups) > 1 else people["level"].iloc[0]
        conditions = people["condition"].replace(EVERYONE, f"{EVERYONE} (condition)")
        others |= {(level, name): conditions == name for name in sorted(conditions.unique())}
    return dict(zip(others, work.fit(list(others.values())), strict=True)) | fits


def individuals(work: Work) -> pd.DataFrame:
    """One row a person, with a column for each free parameter."""
    names = np.array([scale.name for scale in work.space.scales], dtype=str)
    tables = []
    for sample in work.samples:
        fits = fit_individuals(work.space, sample.histories, work.seed)
        table = sample.people[["participant", "level", "condition", "choices"]].assign(
            free_parameters=len(names),
            log_likelihood=fits.log_likelihoods,
            aic=2 * len(names) - 2 * fits.log_likelihoods,
            bic=np.log(sample.people["choices"]) * len(names) - 2 * fits.log_likelihoods,
            on_bound=[" ".join(names[flags]) for flags in fits.on_bound.T],
        )
        estimates = values_of(work.space.scales, fits.points)
        tables.append(table.assign(**{f"estimate_{name}": values for name, values in estimates.items()}))
    return pd.concat(tables, ignore_index=True)
