"""`experienced_reciprocity` and `typical` against people. All these data shaped the model's terms."""

import numpy as np
import pandas as pd
import pytest

from analysis.fitting import fit
from analysis.typical.dilemma import PRIOR_PEOPLE, Experiments, forecast_of
from analysis.typical.experiments import SOURCES
from model_bots.typical import shipped
from validation.typical_curves import (
    by_quarter,
    by_round,
    fixed_pairs,
    moves_in,
    openings,
    people_and_bots,
    session_intervals,
    spread,
    spread_ratio,
)

MODEL = "experienced_reciprocity"
LOG_LOSS_BOUNDS = {"fixed pairs": 0.275, "strangers": 0.374, "random ends": 0.231, "known ends": 0.209}


@pytest.fixture(scope="module")
def experiments(data):
    return Experiments(data)


@pytest.fixture(scope="module")
def moves(experiments):
    return {name: people_and_bots(forecast) for name, forecast in experiments.left_out.items()}


def rise(moves):
    quarters = by_quarter(moves)
    print(quarters.round(3))
    return quarters[-1] - quarters[0]


@pytest.mark.long
@pytest.mark.parametrize("name", LOG_LOSS_BOUNDS)
def test_it_predicts_held_out_people_better_than_boosting(data, ranking, name):
    source = SOURCES[name]
    losses = ranking(source.read(data).trace, f"{MODEL},boosting", data / source.folds)["log_loss"]
    print(losses.round(4))
    assert losses[MODEL] <= LOG_LOSS_BOUNDS[name]
    assert losses[MODEL] < losses["boosting"]


def test_the_shipped_population_is_what_the_data_give(experiments):
    rebuilt, stored = experiments.typical(), shipped("ipd")
    assert (rebuilt.credit, rebuilt.scope) == (stored.credit, stored.scope)
    assert rebuilt.error == pytest.approx(stored.error, abs=0.02)
    assert rebuilt.population.fixed == pytest.approx(stored.population.fixed, abs=0.01)
    ours, theirs = (each.population.levels["descriptive"] for each in (rebuilt, stored))
    assert ours.mean == pytest.approx(theirs.mean, abs=0.001)
    assert np.allclose(ours.covariance, theirs.covariance, atol=0.0001)


def spread_ratios(experiments):
    """By source and treatment. The noise data are left out, as their first matches are missing."""
    population = experiments.population()
    pairs = spread(fixed_pairs(population=population)) / spread(moves_in(experiments.traces["fixed pairs"]))
    ratios = {("fixed pairs", "all"): pairs}
    for source in ("strangers", "random ends", "known ends"):
        sessions = experiments.sessions[source]
        for treatment in {session.treatment for session in sessions}:
            own = [session for session in sessions if session.treatment == treatment]
            ratios[source, treatment] = spread_ratio(forecast_of(own, population))
    return pd.Series(ratios)


def closest(ratios):
    """The strength at which bots differ most nearly as people do. Each source counts alike."""
    return ((ratios.groupby(level=0).mean() - 1) ** 2).sum().idxmin()


def forecast_error(forecasts):
    rates = {name: (each.observed, each.expected) for name, each in forecasts.items()}
    error = np.sqrt(np.mean([(people - bots) ** 2 for people, bots in rates.values()]))
    print({name: np.round(pair, 3).tolist() for name, pair in rates.items()}, f"RMSE {error:.3f}")
    return error


def test_free_play_forecasts_each_treatment_that_is_left_out(experiments):
    assert len(experiments.left_out) == 10
    assert forecast_error(experiments.left_out) <= 0.10


@pytest.mark.long
def test_so_it_does_where_that_treatment_has_no_say_in_the_shrinkage(data, experiments):
    shrunk = {strength: Experiments(data, strength) for strength in (PRIOR_PEOPLE // 2, PRIOR_PEOPLE * 2)}
    shrunk[PRIOR_PEOPLE] = experiments
    ratios = pd.DataFrame({strength: spread_ratios(each) for strength, each in shrunk.items()})
    chosen = {name: closest(ratios.drop(index=name, level=1)) for name in experiments.left_out}
    print(ratios.groupby(level=0).mean().round(2), chosen)
    assert closest(ratios) == PRIOR_PEOPLE
    assert forecast_error({name: shrunk[strength].left_out[name] for name, strength in chosen.items()}) <= 0.10


def test_the_intervals_cover_the_sessions(experiments):
    sessions = session_intervals(experiments.left_out)
    covered = sessions["people"].between(sessions["low"], sessions["high"])
    print(f"{covered.sum()} of {len(covered)}; mean width {(sessions['high'] - sessions['low']).mean():.2f}")
    assert len(sessions) == 30
    assert covered.mean() >= 0.8


@pytest.mark.parametrize(("name", "direction"), [("D50R32", -1), ("D4", -1), ("D75R48", 1), ("E8", 1), ("D75R40", 1)])
def test_openings_change_over_the_matches_as_peoples_do(moves, name, direction):
    changes = [openings(each)[-1] - openings(each)[0] for each in moves[name]]
    print(np.round(changes, 3))
    assert min(direction * change for change in changes) > 0.05


@pytest.mark.parametrize("name", ["E8", "D8"])
def test_defection_creeps_earlier_with_experience(moves, name):
    for each in moves[name]:
        early, late = by_round(each, range(1, 11)), by_round(each, range(21, 31))
        # The share of the first round's cooperation that is left in the sixth of eight.
        left_early, left_late = early[5] / early[0], late[5] / late[0]
        print(round(left_early, 2), round(left_late, 2))
        assert left_late < left_early - 0.1


def test_fixed_pairs_warm_to_each_other(experiments):
    assert rise(fixed_pairs(bots="typical")) >= 0.75 * rise(moves_in(experiments.traces["fixed pairs"]))


def test_so_do_bots_fitted_to_those_pairs_alone(montero):
    population = fit(montero, MODEL).populations[MODEL]
    assert rise(fixed_pairs(population=population)) >= 0.75 * rise(moves_in(montero.trace))
