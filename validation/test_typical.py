"""`experienced_reciprocity` and `typical` against people. All these data shaped the model's terms."""

import numpy as np
import pytest

from analysis.fitting import fit
from analysis.typical.dilemma import Experiments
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
)

MODEL = "experienced_reciprocity"
LOG_LOSS_BOUNDS = {"fixed pairs": 0.275, "strangers": 0.374, "random ends": 0.231, "known ends": 0.209}
# These fail, as docs/reference/typical.md reports, and so are kept out of the quick run.
KNOWN_MISS = pytest.mark.long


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


def test_free_play_forecasts_each_treatment_that_is_left_out(experiments):
    rates = {name: (each.observed, each.expected) for name, each in experiments.left_out.items()}
    error = np.sqrt(np.mean([(people - bots) ** 2 for people, bots in rates.values()]))
    print({name: np.round(pair, 3).tolist() for name, pair in rates.items()}, f"RMSE {error:.3f}")
    assert len(rates) == 10
    assert error <= 0.10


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


@KNOWN_MISS
def test_so_do_bots_fitted_to_those_pairs_alone(montero):
    population = fit(montero, MODEL).populations[MODEL]
    assert rise(fixed_pairs(population=population)) >= 0.75 * rise(moves_in(montero.trace))
