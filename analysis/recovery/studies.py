"""Simulated studies: played by a known population, fitted as `fit` does, and set beside the truth."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.fitting import stages
from analysis.fitting.arms import EVERYONE, parameter_table
from analysis.fitting.comparison import compare
from analysis.fitting.formulas import variables_of
from analysis.fitting.results import held_out_table, stacked
from analysis.fitting.run import evidence_of, with_folds, work_for
from analysis.fitting.space import Space
from analysis.fitting.stages import Estimates, HeldOut, Work
from analysis.fitting.summaries import coefficient_table
from analysis.histories import samples_of
from analysis.recovery.truths import expected_point, invented
from analysis.scoring import scored_moves
from games.draws import derive_seed
from games.trace import FACTOR, HUMAN, joined
from model_bots.play_trace import play_trace
from model_bots.population import Population, values_of
from model_bots.simulator import Simulation, simulate

_ROUNDING_DIGITS = 9


@dataclass(frozen=True)
class SimulatedStudy:
    label: str  # Of the true model
    repeat: int
    cells: Sequence[Simulation]
    spaces: Mapping[str, Space]
    truth: Population | None
    seed: int
    effort: float


@dataclass(frozen=True)
class _Played:
    study: SimulatedStudy
    truth: Population
    trace: pd.DataFrame
    works: Mapping[str, Work]  # By model


def run_studies(studies: Sequence[SimulatedStudy]) -> list[list[pd.DataFrame]]:
    """Of one true model. For each, the models' ranking; and its medians, coefficients and people beside the truth."""
    alike = defaultdict(list)
    for played in map(_played, studies):
        alike[_layout(played.works[played.study.label])].append(played)
    return [tables for together in alike.values() for tables in _fitted(together)]


def _played(study: SimulatedStudy) -> _Played:
    truth = study.truth or invented(study.spaces[study.label], study.cells, study.seed)
    trace, scored = _play(study, truth)
    samples, _ = with_folds(samples_of(trace, scored), None, study.seed)
    variables = variables_of(trace, scored)
    works = {
        label: replace(work_for(space, samples, variables, (), study.seed, study.effort), lengthens=False)
        for label, space in study.spaces.items()
    }
    return _Played(study, truth, trace, works)


def _layout(work: Work) -> tuple[object, ...]:
    """What studies must share to be fitted together. Chance can change it, as through the order of blocks."""
    people = work.people
    return work.regression.standardised.tobytes(), people["fold"].nunique(), *people["cluster"], *people["level"]


def _fitted(together: Sequence[_Played]) -> Iterator[list[pd.DataFrame]]:
    true_model, labels = together[0].study.label, list(together[0].works)
    held_out = {label: stages.held_out_together([each.works[label] for each in together]) for label in labels}
    estimates = stages.estimates_together([each.works[true_model] for each in together])
    for number, (played, own) in enumerate(zip(together, estimates, strict=True)):
        work = played.works[true_model]
        ranking = _ranking(work, {label: each[number] for label, each in held_out.items()})
        others = [*_population_tables(played.trace, work, own, played.truth), _people_table(played.trace, work, own)]
        ranking.insert(0, "true_model", true_model)
        for table in others:
            table.insert(0, "model", true_model)
        for table in (ranking, *others):
            table.insert(1, "repeat", played.study.repeat)
        yield [ranking, *others]


def _play(study: SimulatedStudy, truth: Population) -> tuple[pd.DataFrame, pd.Series]:
    """The trace, and which of its moves count: those of the seats that people would take."""
    bot = replace(study.spaces[study.label].spec, estimated=(), population=truth)
    traces, in_human_seats = [], []
    for number, cell in enumerate(study.cells):
        is_human = np.array(cell.arm.occupants) == HUMAN
        bots = tuple(bot if human else other for human, other in zip(is_human, cell.bots, strict=True))
        play = simulate(replace(cell, bots=bots, seed=derive_seed(study.seed, number)))
        # With the same names in every study, its people come in the same order.
        trace = play_trace(play, session=f"arm{number:04}")
        traces.append(trace)
        in_human_seats.append(trace["seat"].isin(np.array(cell.game.seats)[is_human]))
    trace = joined(traces)
    return trace, scored_moves(trace) & np.concatenate(in_human_seats)


def _ranking(work: Work, held_out: Mapping[str, HeldOut]) -> pd.DataFrame:
    scores = stacked({label: held_out_table(work.samples, each.predictions) for label, each in held_out.items()})
    evidence = evidence_of(work.people, scores)
    ranking = compare(work.people, evidence).set_index("model").loc[list(held_out), ["log_loss", "verdict"]]
    ranking["people_won"] = evidence.idxmax(axis=1).value_counts(normalize=True).reindex(ranking.index, fill_value=0)
    return ranking.rename_axis("model").reset_index()


def _population_tables(
    trace: pd.DataFrame, work: Work, estimates: Estimates, truth: Population
) -> tuple[pd.DataFrame, pd.DataFrame]:
    space, regression = work.space, work.regression
    rows = trace.iloc[regression.places["row"]]
    labels = rows.filter(regex=f"^{FACTOR}").rename(columns=lambda name: name.removeprefix(FACTOR))
    arms = labels.assign(condition=rows["condition"]).astype("str").to_dict("records")
    levels = rows["level"]
    expected = np.array([expected_point(truth, level, arm) for level, arm in zip(levels, arms, strict=True)])

    medians = parameter_table(trace, work, estimates)
    medians = medians.loc[medians["by"] == EVERYONE, ["parameter", "median", "low", "high", "converged"]]
    medians.insert(1, "true", np.array(list(values_of(space.scales, expected.mean(axis=0)).values())))

    true_coefficients = regression.in_own_units(np.linalg.lstsq(regression.rows_at(regression.places), expected)[0])
    coefficients = coefficient_table(space, regression, estimates.draws)
    coefficients.insert(2, "true", true_coefficients.T[regression.included].round(_ROUNDING_DIGITS))
    return medians, coefficients[coefficients["term"] != "Intercept"]


def _people_table(trace: pd.DataFrame, work: Work, estimates: Estimates) -> pd.DataFrame:
    """Where a person's choices say nothing, their estimate is the median of the others'."""
    places = work.regression.places
    tables = [pd.DataFrame(columns=["parameter"]).assign(true=0.0, estimate=0.0)]
    texts = trace["parameters"].iloc[places["row"]].astype("str")
    for name in np.array(work.space.names)[work.space.personal]:
        true = texts.str.extract(f"(?:^|,){name}=([^,]+)")[0].astype(float).groupby(places["person"].to_numpy()).mean()
        found = estimates.people["median"][estimates.people["parameter"] == name]
        tables.append(
            pd.DataFrame({"parameter": name, "true": true, "estimate": found.fillna(found.median()).to_numpy()})
        )
    return pd.concat(tables, ignore_index=True)
