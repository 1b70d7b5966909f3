import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.power import TTestIndPower
from typer.testing import CliRunner

from analysis.effects import treatment_effects
from analysis.importing import read_traces
from analysis.power import Costs, estimate_power, plan_power, power_report
from exchangelab.cli.main import app
from games.draws import derive_seed
from games.errors import InputError
from games.pay import PayRule
from model_bots.play_trace import play_trace
from model_bots.population import Distribution, Population, Scale
from model_bots.simulator import Design, simulate


def power_of(game="ipd", **settings):
    return estimate_power(plan_power(game, **settings), workers=1)


def population(mean):
    levels = {"descriptive": Distribution(people=50, mean=[mean], covariance=[[1.0]])}
    scales = [Scale(name="rate", low=0, high=1)]
    return Population(
        model="base_rate", game="ipd", payoffs=["T=10,R=1,P=-1,S=-10"], fixed={}, scales=scales, levels=levels
    )


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        ("ipd", {"effect": 0}),
        ("ipd", {"bots": "memory_one", "level": "experiential,descriptive"}),
        ("network", {"bots": "avoid_punishment", "level": "minimal,descriptive"}),
    ],
)
def test_with_no_effect_power_is_about_five_per_cent(game, settings):
    table = power_of(game, groups="6,12", rounds=20, studies=3000, **settings).power
    assert table["power"].tolist() == pytest.approx([0.05, 0.05], abs=0.015)
    assert table["assumed_effect"].tolist() == pytest.approx([0, 0], abs=0.01)


def test_with_a_skewed_outcome_and_few_groups_the_test_errs_on_the_safe_side():
    design = {"bots": "avoid_punishment", "level": "minimal,descriptive", "groups": "6,12", "rounds": 20}
    assert power_of("network", outcome="mutual_reward", studies=3000, **design).power["power"].between(0.02, 0.05).all()


@pytest.mark.parametrize("source", ["stated", "bots"])
def test_power_agrees_with_the_closed_form_for_a_t_test(source):
    sd = 0.08 if source == "stated" else 0
    bots = {"bots": ["base_rate(rate=0.47)", "base_rate(rate=0.53)"]}
    settings = {"effect": 0.06, "baseline": 0.47, "sd": sd} if source == "stated" else bots
    for row in power_of(groups="5,10,20", rounds="15,40", studies=4000, **settings).power.itertuples():
        spread = np.sqrt(sd**2 + (0.47 * 0.53 - sd**2) / (2 * row.rounds))
        expected = TTestIndPower().power(0.06 / spread, row.groups, alpha=0.05)
        welchs_cost = 0.02 * (row.groups < 10)  # The closed form is for Student's test
        assert expected - welchs_cost - 3.5 * row.se < row.power < expected + 3.5 * row.se


def test_a_simulated_study_gets_the_test_and_the_pay_of_its_trace():
    settings = {"level": "experiential,descriptive", "bots": "memory_one", "matches": 3, "pool": 3, "rounds": 5}
    result = power_of(groups=9, studies=2, costs=Costs(endowment=10, fee=2, rate=0.1), **settings)
    designs = [
        Design(arm.design.games, arm.design.level, arm.design.bots, 18, (5,) * 3, derive_seed(0, number, 0), pool=3)
        for number, arm in enumerate(result.plan.arms)
    ]
    trace = read_traces([play_trace(simulate(design)) for design in designs]).trace
    study = trace["cluster"].str[-1].astype(int) % 2
    tests = pd.DataFrame([treatment_effects(rows).iloc[0] for _, rows in trace.groupby(study)])
    row = result.power.iloc[0]
    assert row["assumed_effect"] == pytest.approx(tests["difference"].mean(), abs=1e-6)
    assert row["power"] == (tests["p_holm"] < 0.05).mean()
    points = trace.groupby("participant")["payoff"].sum().to_numpy()
    assert row["mean_pay"] == pytest.approx(PayRule(10, 2, 0.1).pay(points).mean(), abs=1e-6)
    assert row[["participants", "minutes"]].tolist() == [36, 16]
    assert row["total_pay"] == pytest.approx(36 * row["mean_pay"], abs=1e-4)


@pytest.mark.parametrize("game", ["ipd", "network"])
def test_a_stated_rate_pays_what_bots_at_that_rate_earn(game):
    design = {"groups": 10, "rounds": 30, "studies": 100, "costs": Costs(fee=0, rate=1)}
    stated = power_of(game, effect=0.5, baseline=0.3, sd=0, **design).arms
    played = power_of(game, bots=["base_rate(rate=0.3)", "base_rate(rate=0.8)"], **design).arms
    assert stated["mean_pay"].tolist() == pytest.approx(played["mean_pay"].tolist(), rel=0.01)


def test_each_arm_can_have_its_own_population():
    result = power_of(population=[population(0), population(1)], groups="5,40", rounds=20, studies=200)
    assert result.arms["mean"].tolist() == pytest.approx([0.5, 0.697], abs=0.01)  # Logit-normal means
    assert result.power["power"].iloc[0] < 0.6 < 0.99 < result.power["power"].iloc[1]
    assert "from the play of fitted base_rate" in power_report(result).html()


def test_the_power_design_has_its_seven_effects():
    table = power_of("network", condition="all", bots="random", groups=2, rounds=5, studies=10).power
    assert table["effect"].nunique() == 7
    assert set(table["participants"]) == {64}


def test_a_stated_effect_is_signed_as_the_comparison_is():
    row = power_of(level="descriptive,experiential", effect=0.2, groups=5, rounds=5, studies=10).power.iloc[0]
    assert row[["treatment", "assumed_effect"]].tolist() == ["descriptive", -0.2]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "two or more arms"),
        ({"effect": 0.7}, "inside 0 to 1"),
        ({"effect": float("nan")}, "inside 0 to 1"),
        ({"effect": 0.1, "sd": 0.6}, "--sd from 0 to under 0.490"),
        ({"effect": 0.1, "bots": "tft"}, "leave out --bots"),
        ({"effect": 0.1, "level": "all"}, "two arms, but this design has 5"),
        ({"effect": 0.1, "groups": "1,5"}, "from 2 to"),
        ({"effect": 0.1, "groups": "ten"}, "whole numbers"),
        ({"effect": 0.1, "groups": 7, "matches": 2}, "whole matching pools"),
        ({"level": "all", "bots": ["tft", "grim"]}, "--bots one value for all 5 arms"),
        ({"level": "minimal,descriptive", "bots": "tft"}, "needs the experiential level"),
        ({"level": "minimal,descriptive", "sd": 0.2}, "go with --effect"),
        ({"level": "all", "groups": 10_000, "studies": 100_000}, "the limit is"),
    ],
)
def test_a_plan_that_cannot_run_says_why(settings, cause):
    with pytest.raises(InputError, match=cause):
        plan_power("ipd", **settings)


def test_the_command_shows_the_assumed_effect_beside_the_answer(tmp_path):
    options = "--level experiential,descriptive --effect 0.15 --groups 20,80 --rounds 50 --studies 500"
    result = CliRunner().invoke(app, ["power", "ipd", *options.split(), "--out", str(tmp_path)])
    assert result.exit_code == 0, result.output
    for text in (result.output, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "assumed effect of 0.150, the cheapest size tried with 80% power is 80 groups an arm" in text
    assert sorted(file.name for file in tmp_path.iterdir()) == ["arms.csv", "power.csv", "power.svg", "report.html"]
