"""`typical` in pilots and power: the default rule, the forecast, and the regression that builds it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from statsmodels.api import Logit
from typer.testing import CliRunner

from analysis.fitting.candidates import candidates, one_hidden_match
from analysis.histories import games_in, samples_of
from analysis.pilot import pilot, plan_pilot
from analysis.pilot.forecast import forecasts, interval, outside_caution
from analysis.power import estimate_power, plan_power
from analysis.scoring import scored_moves
from analysis.typical.regression import Choices, Estimate, regress
from exchangelab.cli.main import app
from games.errors import InputError
from games.levels import Level
from model_bots.spec import parse_specs

WITHIN = {"payoffs": "5,3,1,0", "rounds": 20}


def bots_in(**settings):
    return {str(spec) for cell in plan_pilot("ipd", **WITHIN | settings) for spec in cell.bots}


@pytest.mark.parametrize(
    ("settings", "bots"),
    [
        ({}, {"typical"}),
        ({"payoffs": "500,300,100,0", "rounds": None, "continuation": 0.75, "matches": 3}, {"typical"}),
        ({"level": "experiential,descriptive"}, {"ibl_hsi"}),
        ({"payoffs": ["5,3,1,0", "50,3,1,0"]}, {"ibl_hsi"}),
        ({"vary_within": {"execution_noise": [0.0, 0.3]}, "matches": 2}, {"ibl_hsi"}),
        ({"seats": "human,ibl_hsi"}, {"ibl_hsi"}),
        ({"seats": "human,typical", "level": "minimal"}, {"typical"}),
        ({"seats": "human,grim"}, {"typical", "grim"}),
        ({"bot": "grim"}, {"grim"}),
        ({"bots": "typical,ibl_hsi"}, {"typical", "ibl_hsi"}),
        ({"sweep": "decay=2"}, {"ibl_hsi(decay=2)"}),
    ],
)
def test_the_default_is_typical_where_every_arm_is_within_its_data(settings, bots):
    assert bots_in(**settings) == bots


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"level": "nonsocial"}, "the level is nonsocial"),
        ({"level": "cultural"}, "the level is cultural"),
        ({"payoffs": "5,3,1,0/5,4,1,0"}, "differ between the seats"),
        ({"payoffs": "3,5,1,0"}, "not a strict dilemma"),
        ({"length": "fixed", "rounds": 1}, "a known number of rounds is 1 (data: 4 to 8)"),
        ({"rounds": None, "continuation": 0.95}, "continuation chance is 0.95"),
    ],
)
def test_it_plays_outside_its_data_and_says_so(settings, reason):
    cells = plan_pilot("ipd", bots="typical", **WITHIN | settings)
    assert reason in outside_caution(cells)[0]
    [row] = forecasts(cells).itertuples()
    assert not row.within_data
    assert 0 < row.low < row.forecast < row.high < 1


def test_the_interval_adds_the_models_error_to_the_luck_of_sessions():
    rates = expit(np.random.default_rng(0).normal(-1, 0.3, 5000))
    assert logit(interval(rates, 0.4)) == pytest.approx([-1 - 1.645 * 0.5, -1 + 1.645 * 0.5], abs=0.02)


def test_the_forecast_is_of_the_peoples_seats_in_each_block():
    blocks = {"payoffs": ["5,2,1,0", "5,4.5,1,0"]}
    design = {"bots": "typical", "seats": "human,alld", "vary_within": blocks, "matches": 2, "rounds": 5}
    trace = pilot("ipd", groups=2000, **design)
    people = trace[trace["seat"] == "A"]
    table = forecasts(plan_pilot("ipd", **design)).set_index("condition")
    rates = (people["action"] == "C").groupby(people["condition"], observed=True).mean()
    assert table["forecast"].to_dict() == pytest.approx(rates.to_dict(), abs=0.025)
    assert table["people"].tolist() == [16, 16]


def test_the_command_prints_and_reports_a_forecast(tmp_path):
    arguments = f"pilot ipd --payoffs 5,3,1,0 --rounds 10 --out {tmp_path}/pilot.csv --report {tmp_path}/report"
    printed = CliRunner().invoke(app, arguments.split()).output
    [row] = pd.read_csv(tmp_path / "report" / "forecast.csv").itertuples()
    assert f"{row.forecast:.0%} of moves ({row.low:.0%} to {row.high:.0%})" in printed
    assert "outside" not in printed
    assert "Embrey" in (tmp_path / "report" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("text", ["typical", "typical(habit=1)"])
def test_it_is_not_a_model_to_fit_or_change(text):
    with pytest.raises(InputError, match="experienced_reciprocity"):
        parse_specs(text)


def test_power_knows_what_it_reacts_to():
    vary = {"continuation": [0.5, 0.75], "disclose": [False, True]}
    plan = plan_power("ipd", payoffs="5,3,1,0", vary=vary, groups=6, studies=10)
    table = estimate_power(plan, workers=1).power.dropna(subset="power")
    assert table["effect"].tolist() == ["continuation"]
    assert "`typical` forecasts" in table["note"].iloc[0]


def test_power_refuses_the_effect_of_a_level_without_data():
    with pytest.raises(InputError, match="no data at the minimal level"):
        plan = plan_power("ipd", bots="typical", level="minimal,descriptive", groups=6, studies=10, **WITHIN)
        estimate_power(plan, workers=1)


def test_power_has_one_default_for_all_its_lengths():
    plan = plan_power("ipd", payoffs=["5,3,1,0", "5,4,1,0"], rounds="50,200")
    assert {str(spec) for arms in plan.by_length for each in arms for spec in each.bots} == {"ibl_hsi"}


def test_the_regression_recovers_a_population_that_a_pooled_one_flattens():
    rng = np.random.default_rng(0)
    terms = np.dstack([np.ones((400, 80)), rng.normal(size=(400, 80, 2))])
    means, covariance = np.array([0.5, -1, 1.5]), np.array([[2, 0.7], [0.7, 1]])
    weights = means + np.pad(rng.multivariate_normal([0, 0], covariance, 400), [(0, 0), (0, 1)])
    chosen = rng.random((400, 80)) < expit(np.einsum("nsw,nw->ns", terms, weights))
    choices = Choices(terms, chosen, np.ones_like(chosen))
    estimate = regress(choices, Estimate.first_guess(choices, 2), prior_people=3)
    assert estimate.means == pytest.approx(weights.mean(axis=0), abs=0.06)
    assert estimate.covariance == pytest.approx(np.cov(weights[:, :2].T), abs=0.15)
    assert Logit(chosen.ravel(), terms.reshape(-1, 3)).fit(disp=0).params[2] < 1.2


@pytest.mark.parametrize(
    ("settings", "is_fitted"),
    [({}, False), ({"matches": 2}, True), ({"length": "fixed"}, True), ({"payoffs": ["5,3,1,0", "5,4,1,0"]}, True)],
)
def test_its_model_is_fitted_by_default_to_data_that_can_inform_it(settings, is_fitted):
    trace = pilot("ipd", bots="random", groups=2, rounds=3, **settings)
    samples = samples_of(trace, scored_moves(trace))
    spaces = candidates(None, games_in(samples), Level.DESCRIPTIVE, one_match=one_hidden_match(samples))
    assert ("experienced_reciprocity" in spaces) == is_fitted
