from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.power import FTestAnovaPower, TTestIndPower, TTestPower
from statsmodels.stats.proportion import proportion_confint
from typer.testing import CliRunner

from analysis.effects import effects_of
from analysis.effects.options import EffectOptions, Window
from analysis.power import Costs, estimate_power, plan_power, power_report
from analysis.power.report import findings
from exchangelab.cli.main import app
from games.design import Design
from games.draws import derive_seed
from games.errors import InputError
from games.trace import joined
from model_bots.play_trace import play_trace
from model_bots.population import Distribution, ObservedArm, Population, Scale
from model_bots.simulator import simulate

PAYOFFS = "T=10,R=1,P=-1,S=-10"


def power_of(game="ipd", **settings):
    return estimate_power(plan_power(game, **settings), workers=1)


def population(means, rates=None):
    """Of bots that cooperate at their own rate. `means` are logits by level, and `rates` those of its data."""
    levels = {level: Distribution(people=50, mean=[mean], covariance=[[1.0]]) for level, mean in means.items()}
    observed = [
        ObservedArm(
            settings={"level": level, "payoffs": PAYOFFS},
            clusters=25,
            means={"cooperation": rate},
            sds={"cooperation": 0.2},
        )
        for level, rate in (rates or {}).items()
    ]
    scales = [Scale(name="rate", low=0, high=1)]
    return Population(
        model="base_rate", game="ipd", payoffs=[PAYOFFS], fixed={}, scales=scales, levels=levels, observed=observed
    )


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        ("ipd", {"effect": 0}),
        ("ipd", {"bots": ["memory_one"] * 2}),
        ("network", {"bots": ["avoid_punishment"] * 2}),
    ],
)
def test_with_no_effect_power_is_about_five_per_cent(game, settings):
    table = power_of(game, groups="12,24", rounds=6, studies=3000, **settings).power
    assert table["power"].tolist() == pytest.approx([0.05, 0.05], abs=0.015)
    assert table["assumed_effect"].tolist() == pytest.approx([0, 0], abs=0.01)


def test_with_random_lengths_and_a_skewed_outcome_the_test_errs_on_the_safe_side():
    table = power_of(bots=["grim(lapse=0.05)"] * 2, length="random", groups="12,24", rounds=6, studies=2000).power
    assert table["power"].between(0.02, 0.06).all()


@pytest.mark.parametrize("source", ["stated", "bots"])
def test_power_agrees_with_the_closed_form_for_a_t_test(source):
    sd = 0.08 if source == "stated" else 0
    bots = {"bots": ["base_rate(rate=0.47)", "base_rate(rate=0.53)"]}
    settings = {"effect": 0.06, "baseline": 0.47, "sd": sd} if source == "stated" else bots
    result = power_of(groups="5,10,20", rounds="15,40", studies=4000, **settings)
    spreads = {rounds: np.sqrt(sd**2 + (0.47 * 0.53 - sd**2) / (2 * rounds)) for rounds in (15, 40)}
    assert result.arms["sd"].tolist() == pytest.approx([*spreads.values()] * 2, rel=0.02)
    for row in result.power.itertuples():
        expected = TTestIndPower().power(0.06 / spreads[row.rounds], row.groups, alpha=0.05)
        welchs_cost = 0.02 * (row.groups < 10)  # The closed form is for Student's test
        assert expected - welchs_cost - 3.5 * row.se < row.power < expected + 3.5 * row.se
        interval = proportion_confint(round(row.power * 4000), 4000, method="wilson")
        assert (row.low, row.high, row.se) == pytest.approx((*interval, np.diff(interval)[0] / 3.92), abs=1e-5)


def test_four_arms_have_the_power_of_an_analysis_of_variance():
    table = power_of(
        level="minimal,experiential,descriptive,cultural", effect=0.06, sd=0.1, groups=40, rounds=5000
    ).power
    expected = FTestAnovaPower().power(np.std([0, 0.02, 0.04, 0.06]) / 0.1, 160, 0.05, k_groups=4)
    assert table["power"][0] == pytest.approx(expected - 0.02, abs=0.03)  # Less what it costs not to pool variances
    # Holm's method is little kinder than Bonferroni's to the largest of six contrasts.
    alone, by_bonferroni = (TTestIndPower().power(0.6, 40, alpha) for alpha in (0.05, 0.05 / 6))
    assert by_bonferroni - 0.03 < table["power"][3] < (alone + by_bonferroni) / 2
    assert table["assumed_effect"][1:4].tolist() == pytest.approx([0.02, 0.04, 0.06])


def test_a_factor_within_people_has_the_power_of_a_paired_test():
    design = {"vary_within": {"execution_noise": [0, 0.1]}, "matches": 2, "pool": 1, "rounds": 5000}
    table = power_of(means="0.48,0.52", sd=0.1, correlation=0.75, groups=30, **design).power
    expected = TTestPower().power(0.04 / np.sqrt(2 * 0.25 * 0.1**2 + 2 * 0.25 / 10_000), 30, 0.05)
    assert table["power"][0] == pytest.approx(expected, abs=0.025)
    assert table["participants"][0] == 60


@pytest.mark.parametrize("source", [{"effect": 0.1, "sd": 0}, {"bots": ["base_rate(rate=0.4)", "base_rate(rate=0.5)"]}])
def test_dropouts_cost_the_groups_that_they_sit_in(source):
    with_dropouts = power_of(groups=40, rounds=10, dropout=1 - 0.5**0.5, studies=1200, **source).power["power"][0]
    half_as_many = power_of(groups=20, rounds=10, studies=1200, **source).power["power"][0]
    assert with_dropouts == pytest.approx(half_as_many, abs=0.06)
    assert half_as_many < 0.85


@pytest.mark.parametrize("source", [{"effect": 0.1, "sd": 0}, {"bots": ["base_rate(rate=0.4)", "base_rate(rate=0.5)"]}])
def test_late_play_alone_has_the_spread_of_that_many_moves(source):
    late = {"matches": 3, "pool": 1, "rounds": 10, "from_match": 2, "from_round": 7}
    spread = power_of(groups=10, studies=400, **late, **source).arms["sd"][1]
    assert spread == pytest.approx(np.sqrt(0.25 / (2 * 2 * 4)), rel=0.04)


def test_studies_whose_groups_do_not_vary_count_as_untestable():
    result = power_of(bots=["allc", "alld"], groups=4, rounds=3, studies=5)
    assert result.power[["power", "untestable"]].iloc[0].tolist() == [0, 1]


def test_a_dropout_from_a_pool_spoils_only_the_matches_that_they_sit_in():
    planned = plan_power("ipd", effect=0.1, matches=3, pool=3, groups=6).arms[0]
    gone = np.zeros((2, 1, 3), dtype=bool)
    gone[1, 0, 2] = True
    whole = planned.whole_groups(gone, seed=0)
    assert whole[:, 1].tolist() == [[True, True, False]] * 3
    assert (~whole[:, 0]).sum(axis=0).tolist() == (~whole[:, 0]).sum(axis=1).tolist() == [1, 1, 1]


def test_a_simulated_study_gets_the_tests_and_the_pay_of_its_trace():
    settings = {
        **{"vary": {"payoffs": {"low": "5,3,1,0", "high": "9,8,1,0"}}, "vary_within": {"execution_noise": [0, 0.4]}},
        **{"matches": 6, "practice": 1, "continuation": 0.7, "pool": 2, "rematching": "random"},
    }
    asked = {"contrasts": ["high & 0 vs low & 0.4"], "from_match": 3, "by_time": True, "outcome": "mutual_cooperation"}
    costs, studies = Costs(endowment=10, fee=2, rate=0.1), 6
    result = power_of(Design.read("ipd", settings), bots="q_learning", groups=12, studies=studies, costs=costs, **asked)
    plays = [simulate(each.simulation(6 * studies, derive_seed(0, n, 0))) for n, each in enumerate(result.plan.arms)]
    trace = joined([play_trace(play) for play in plays])
    options = EffectOptions(outcomes=["mutual_cooperation"], contrasts=asked["contrasts"], window=Window(from_match=3))
    study = (trace["group"].str[1:].astype(int) - 1) // 12
    tests = pd.concat([effects_of(rows, rows["round"] > 0, options).contrasts for _, rows in trace.groupby(study)])
    by_effect = tests.assign(significant=tests["p_holm"] < 0.05).groupby("effect", sort=False)
    assert result.power["effect"].tolist() == list(by_effect.groups)
    assert result.power["assumed_effect"].tolist() == pytest.approx(by_effect["difference"].mean().tolist(), abs=1e-6)
    assert result.power["power"].tolist() == pytest.approx(by_effect["significant"].mean().tolist(), abs=1e-6)
    assert result.power["power"].between(0.01, 0.99).any()

    row, points = result.power.iloc[0], trace.query("practice == 0").groupby("participant")["payoff"].sum()
    assert row["mean_pay"] == pytest.approx(2 + 0.1 * (10 + points.mean()), abs=1e-6)
    assert row[["participants", "minutes", "total_pay"]].tolist() == pytest.approx(
        [48, 15 + 7 / 0.3 * 4 / 60, 48 * row["mean_pay"]], abs=1e-4
    )


def test_seats_that_a_design_gives_to_programs_are_neither_tested_nor_paid():
    design = Design.read(
        "ipd", {"vary": {"partner": {"person": {"seats": "human"}, "program": {"seats": "human,alld"}}}}
    )
    result = power_of(design, bots="base_rate(rate=0.8)", groups=10, rounds=10, studies=100)
    assert result.arms["mean"].tolist() == pytest.approx([0.8, 0.8], abs=0.02)
    assert result.power["participants"][0] == 30


@pytest.mark.parametrize("game", ["ipd", "network"])
def test_a_stated_rate_pays_what_bots_at_that_rate_earn(game):
    design = {"groups": 10, "rounds": 30, "studies": 100, "costs": Costs(fee=0, rate=1)}
    stated = power_of(game, effect=0.5, baseline=0.3, sd=0, **design).arms
    played = power_of(game, bots=["base_rate(rate=0.3)", "base_rate(rate=0.8)"], **design).arms
    assert stated["mean_pay"].tolist() == pytest.approx(played["mean_pay"].tolist(), rel=0.01)


def test_each_arm_can_have_its_own_population():
    populations = [population({"descriptive": mean}) for mean in (0, 1)]
    result = power_of(population=populations, groups="5,40", rounds=20, studies=200)
    assert result.arms["mean"].tolist() == pytest.approx([0.5, 0.697], abs=0.01)  # Logit-normal means
    assert result.power["power"].iloc[0] < 0.6 < 0.99 < result.power["power"].iloc[1]
    assert "does not record its data" in power_report(result).html()


SMALL = {"groups": 6, "rounds": 10, "studies": 20}
TWO_LEVELS = {"level": "experiential,descriptive", **SMALL}


def test_a_population_that_misses_its_datas_effect_is_refused():
    fitted = population({"experiential": 0, "descriptive": 0.2}, {"experiential": 0.3, "descriptive": 0.7})
    with pytest.raises(InputError, match=r"do not reproduce this effect: they give 0\.0\d where their data had 0\.40"):
        power_of(population=fitted, **TWO_LEVELS)


def test_a_population_that_has_its_datas_effect_shows_the_two_together():
    fitted = population({"experiential": -1, "descriptive": 1}, {"experiential": 0.3, "descriptive": 0.7})
    result = power_of(population=fitted, **TWO_LEVELS)
    assert result.power[["effect_in_data", "note"]].iloc[0].tolist() == [pytest.approx(0.4), ""]
    assert "(0.400 in the population's data)" in findings(result)[0]


def test_only_the_contrasts_that_a_population_misses_are_refused():
    logits = {"minimal": -1, "experiential": 1, "descriptive": 1.1}
    fitted = population(logits, {"minimal": 0.3, "experiential": 0.7, "descriptive": 0.95})
    table = power_of(population=fitted, level=list(logits), **SMALL).power.dropna(subset="power")
    assert table[["treatment", "reference"]].to_numpy().tolist() == [["experiential", "minimal"]]


@pytest.mark.parametrize(
    "settings",
    [
        {"population": population({"descriptive": 0}, {"descriptive": 0.5}), "payoffs": ["5,3,1,0", "5,4,1,0"]},
        {"bots": "memory_one", "level": "experiential,descriptive"},
        {"bots": "q_learning", "vary": {"continuation": [0.5, 0.75]}, "rounds": None},
        {"bots": "q_learning", "vary": {"rounds": [4, 8]}, "length": "fixed", "rounds": None},
        {"bots": "q_learning", "vary": {"disclose": [False, True]}},
    ],
)
def test_a_treatment_that_the_bots_cannot_see_is_refused(settings):
    with pytest.raises(InputError, match="cannot see this difference"):
        power_of(**SMALL | settings)


def test_a_factor_that_the_bots_see_keeps_its_power_beside_one_that_they_cannot():
    vary = {"payoffs": ["5,3,1,0", "5,4,1,0"], "continuation": [0.5, 0.75]}
    result = power_of(bots="q_learning", vary=vary, groups=6, studies=20)
    assert result.power.dropna(subset="power")["effect"].tolist() == ["payoffs"]
    assert "No power is given for continuation" in power_report(result).html()


def test_molms_design_has_its_seven_effects():
    table = power_of("network", condition="all", effect=0.05, groups=2, rounds=5, studies=10).power
    assert table["assumed_effect"].abs().tolist() == pytest.approx([0.05] * 3 + [0] * 4)
    assert set(table["participants"]) == {64}


def test_a_factor_of_one_s_own_may_have_the_name_of_one_of_molm_s():
    vary = {"reward_power": {"low": {"payoffs": 3}, "high": {"payoffs": 6}}}
    assert plan_power("network", vary=vary, effect=0.1).rates == pytest.approx([0.4, 0.5])


def test_without_a_design_partners_and_strangers_get_a_pool_to_differ_in():
    plan = plan_power("ipd", vary={"rematching": ["fixed", "random"]}, matches=3, effect=0.1, groups=6)
    assert [each.pool for each in plan.arms] == [3, 3]
    vary = {"partners": {"same": {"rematching": "fixed"}, "new": {"pool": 3}}}
    assert [each.pool for each in plan_power("ipd", vary=vary, matches=3, effect=0.1, groups=6).arms] == [1, 3]


def test_settings_that_are_listed_together_go_arm_by_arm():
    plan = plan_power("ipd", level="experiential,descriptive", payoffs=["5,3,1,0", "5,4,1,0"])
    assert [(str(each.arm.level), each.arm.game.matrix(0)[0, 0]) for each in plan.arms] == [
        ("experiential", 3),
        ("descriptive", 4),
    ]


def test_a_stated_effect_is_signed_as_the_comparison_is():
    row = power_of(level="descriptive,experiential", effect=0.2, groups=5, rounds=5, studies=10).power.iloc[0]
    assert row[["treatment", "assumed_effect"]].tolist() == ["descriptive", -0.2]


def test_the_size_that_is_named_is_the_first_at_which_the_table_shows_enough():
    result = power_of(effect=0.1, groups="30,40,50", rounds=5, studies=10)
    result = replace(result, power=result.power.assign(power=[0.794, 0.797, 0.87]))
    assert "80% power is 40 groups in each arm" in findings(result)[0]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "two or more arms"),
        ({"effect": 0.7}, "inside 0 to 1"),
        ({"effect": float("nan")}, "inside 0 to 1"),
        ({"effect": 0.1, "sd": 0.6}, "--sd from 0 to under 0.490"),
        ({"effect": 0.1, "bots": "tft"}, "leave out --bots"),
        ({"effect": 0.1, "outcome": "first_defection"}, "leave out --outcome"),
        ({"means": "0.4,0.5", "level": "all"}, "needs 5 rates, in this order: nonsocial; minimal"),
        ({"means": "high,low"}, "a rate for each arm"),
        ({"effect": 0.1, "dropout": 1}, "from 0 to below 1"),
        ({"effect": 0.1, "correlation": 2}, "from 0 to 1"),
        ({"effect": 0.1, "groups": "1,5"}, "from 2 to"),
        ({"effect": 0.1, "groups": "ten"}, "whole numbers"),
        ({"effect": 0.1, "groups": 7, "matches": 2, "pool": 2}, "whole matching pools"),
        ({"level": "all", "bots": ["tft", "grim"]}, "--bots one value for all 5 arms"),
        ({"level": "all", "payoffs": ["5,3,1,0", "5,4,1,0"]}, "give one of them with --vary"),
        ({"level": "minimal,descriptive", "bots": "tft"}, "needs the experiential level"),
        ({"level": "minimal,descriptive", "sd": 0.2}, "go with --effect"),
        ({"level": "all", "groups": 10_000, "studies": 100_000}, "the limit is"),
    ],
)
def test_a_plan_that_cannot_run_says_why(settings, cause):
    with pytest.raises(InputError, match=cause):
        plan_power("ipd", **settings)


def test_the_command_shows_the_assumed_effect_beside_the_answer_and_spares_a_users_file(tmp_path):
    options = "--level experiential,descriptive --effect 0.15 --groups 20,80 --rounds 50 --studies 500"
    line = ["power", "ipd", *options.split(), "--out", str(tmp_path)]
    (tmp_path / "arms.csv").write_text("mine")
    assert "--force" in str(CliRunner().invoke(app, line).exception)
    result = CliRunner().invoke(app, [*line, "--force"])
    assert result.exit_code == 0, result.output
    for text in (result.output, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "assumed effect of 0.150, the cheapest size tried with 80% power is 80 groups in each arm" in text
    assert {file.name for file in tmp_path.glob("[!.]*")} == {"arms.csv", "power.csv", "power.svg", "report.html"}


def test_the_advice_for_a_treatment_that_the_bots_cannot_see_works():
    design = {"vary_within": {"continuation": [0.5, 0.9]}, "matches": 2, "groups": 8, "studies": 4}
    with pytest.raises(InputError, match=r"as in --effect 0\.1 --sd 0\.2, or give --bots typical"):
        power_of(bots="q_learning", **design)
    assert power_of(bots="typical", **design).power["power"].notna().all()
    assert power_of(effect=0.1, sd=0.2, **design).power["assumed_effect"].tolist() == [0.1]


@pytest.mark.parametrize("length", [{"vary": {"continuation": [0.5, 0.75]}}, {"lengths": "4"}])
def test_rounds_that_would_change_nothing_are_refused(length):
    with pytest.raises(InputError, match="--rounds would change nothing"):
        plan_power("ipd", effect=0.1, rounds="5,10", **length)


def test_a_mean_length_is_called_one():
    result = power_of(effect=0.1, groups=5, studies=5, rounds=5, length="random")
    assert "and 5 rounds a match on average give" in findings(result)[0]
