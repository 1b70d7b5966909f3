from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.multitest import multipletests

from analysis.effects import add_effects, treatment_effects
from analysis.effects.comparisons import comparisons_in
from analysis.effects.inference import holm, run_tests
from analysis.effects.table import effects_in
from analysis.effects.units import with_power_factors
from analysis.importing import check_table, read_traces
from analysis.pilot import pilot
from analysis.reporting import Report
from games.network import CONDITIONS


def units(seed=0, **columns):
    table = pd.DataFrame(columns)
    rates = np.random.default_rng(seed).uniform(size=len(table))
    return table.assign(cluster=table.get("cluster", table.index), moves=1, cooperation=rates)


def cluster_rates(trace, by, hit="C"):
    return (trace["action"] == hit).groupby([trace[by], trace["cluster"]], observed=True).mean()


def test_two_levels_give_welchs_t_test_on_the_pools():
    trace = pilot("ipd", bots="memory_one", level="experiential,descriptive", groups=8, rounds=10, matches=2)
    row, rates = treatment_effects(trace).iloc[0], cluster_rates(trace, "level")
    expected = stats.ttest_ind(rates["descriptive"], rates["experiential"], equal_var=False)
    assert row[["outcome", "effect", "treatment", "treatment_clusters"]].tolist() == [
        "cooperation",
        "level",
        "descriptive",
        4,
    ]
    assert row[["p", "df", "low", "high"]].tolist() == pytest.approx(
        [expected.pvalue, expected.df, *expected.confidence_interval()]
    )


def test_treatments_within_clusters_give_the_paired_t_test():
    table = units(cluster=np.repeat(range(6), 2), partner=["human", "bot"] * 6)
    expected = stats.ttest_rel(table["cooperation"][1::2], table["cooperation"][::2])
    assert effects_in(table).iloc[0][["p", "df"]].tolist() == pytest.approx([expected.pvalue, 5])


def test_an_unbalanced_design_agrees_with_bell_and_mccaffreys_matrices():
    table = units(cluster=[0, 0, 1, 1, 2, 3, 4, 4, 5, 6], condition=list("ababaaabba"))
    table["cooperation"] = [0.1, 0.9, 0.3, 0.2, 0.9, 0.1, 0.8, 0.3, 0.6, 0.2]  # Spread so that Welch's df are larger
    design = np.column_stack([np.ones(10), table["condition"] == "b"])
    solve = np.linalg.pinv(design)
    rest = np.eye(10) - design @ solve
    columns = []
    for rows in table.groupby("cluster").indices.values():
        values, vectors = np.linalg.eigh(rest[np.ix_(rows, rows)])
        columns.append(rest[:, rows] @ vectors @ np.diag(values**-0.5) @ vectors.T @ solve[1, rows])
    eigenvalues = np.linalg.eigvalsh(np.inner(columns, columns))
    expected = [
        np.linalg.norm(np.array(columns) @ table["cooperation"]),
        eigenvalues.sum() ** 2 / (eigenvalues**2).sum(),
    ]
    assert effects_in(table).iloc[0][["se", "df"]].tolist() == pytest.approx(expected)


def test_the_power_design_agrees_with_a_factorial_regression():
    trace = pilot("network", bots="avoid_punishment", condition="all", groups=3, rounds=12)
    rates = cluster_rates(trace, "condition", "reward").rename("rate").reset_index()
    for name, high in (("r", "RH"), ("p", "PH"), ("d", "op")):
        rates[name] = rates["condition"].str.contains(high) - 0.5
    expected = smf.ols("rate ~ r * p * d", rates).fit(cov_type="HC2", use_t=True)
    terms = ["r", "p", "d", "r:p", "r:d", "p:d", "r:p:d"]
    found = treatment_effects(trace).query("outcome == 'rewarding'")
    assert found["difference"].tolist() == pytest.approx(expected.params[terms].tolist())
    assert found["se"].tolist() == pytest.approx(expected.bse[terms].tolist())


def test_holm_agrees_with_statsmodels():
    p = np.random.default_rng(0).uniform(0, 0.4, (6, 3))
    assert pytest.approx(np.array([multipletests(column, method="holm")[1] for column in p.T])) == holm(p).T


NO_EFFECT = {
    "3 against 3": {"condition": list("aaabbb")},
    "4 against 12": {"condition": list("a" * 4 + "b" * 12)},
    "20 against 20": {"condition": list("ab" * 20)},
    "within clusters": {"partner": ["human", "bot"] * 6, "cluster": np.repeat(range(6), 2)},
    "five levels": {"level": ["nonsocial", "minimal", "experiential", "descriptive", "cultural"] * 5},
    "power design": {"condition": list(CONDITIONS) * 2 + list(CONDITIONS[:3])},
}


def false_alarms(design, shape, own=0.0):
    """Clusters hold 20 to 2,000 moves. At a shape of 0.6, their rates pile up near 0 and 1, as people's do.

    `own` is the part of a cluster's rate that is drawn afresh in each of its cells.
    """
    rng, studies = np.random.default_rng(1), 10_000
    table = with_power_factors(units(**{"condition": "", **design}))
    table["moves"] = rng.choice([20, 100, 2000], len(table))
    shared = rng.beta(shape, shape, (len(table), studies))[table["cluster"]]
    shared += own * (rng.beta(shape, shape, shared.shape) - shared)
    comparisons = comparisons_in(table)
    found = run_tests(comparisons, table, rng.binomial(table["moves"].to_numpy()[:, None], shared).astype(float))
    return pd.DataFrame(found["p_holm"] < 0.05).groupby([each.effect for each in comparisons]).any().mean(axis=1)


@pytest.mark.parametrize(("name", "shape"), list(product(NO_EFFECT, [0.6, 4])))
def test_with_no_effect_about_five_per_cent_are_significant(name, shape):
    rejected = false_alarms(NO_EFFECT[name], shape, own=0.5 * (name == "within clusters"))
    assert rejected.between(0.02, 0.075).all(), rejected


@pytest.mark.parametrize("clusters", [[0, 0, 1, 1, 2, 2, 3, 3, 4, 4], [0, 0, 1, 1, 2, 2, 3, 4, 5, 6]])
def test_where_a_cluster_has_one_rate_under_both_treatments_the_test_errs_on_the_safe_side(clusters):
    assert false_alarms({"partner": ["human", "bot"] * 5, "cluster": clusters}, shape=0.6).item() < 0.05


@pytest.mark.parametrize(("wide", "narrow"), [(3, 3), (5, 5), (4, 12), (12, 4)])
def test_an_arm_with_three_times_the_spread_is_not_taken_for_an_effect(wide, narrow):
    rng, table = np.random.default_rng(0), units(condition=list("a" * wide + "b" * narrow))
    rates = np.vstack([rng.beta(2, 2, (wide, 10_000)), rng.beta(20, 20, (narrow, 10_000))])
    assert 0.02 < (run_tests(comparisons_in(table), table, rates)["p"] < 0.05).mean() < 0.075


def test_another_treatment_is_not_taken_for_this_one():
    level = ["minimal"] * 10 + ["descriptive"] * 10
    table = units(level=level, condition=list("aaaaaaaabb" + "aabbbbbbbb"))
    table["cooperation"] = table["cooperation"] / 100 + 0.5 * (table["condition"] == "b")
    assert effects_in(table).set_index("effect")["difference"].to_dict() == pytest.approx(
        {"level": 0, "condition": 0.5}, abs=0.01
    )
    confounded = effects_in(units(level=level, condition=list("a" * 10 + "b" * 10)))
    assert confounded["note"].tolist() == [
        f"Confounded: the sides also differ in {name}." for name in ("condition", "level")
    ]


@pytest.mark.parametrize("game", ["ipd", "network"])
def test_in_group_is_compared_with_out_group_once(game):
    trace = pilot(game, bots="random", level="cultural", matching="in_group,out_group", groups=4, rounds=5)
    row = treatment_effects(trace).groupby(["effect", "treatment", "reference", "note"]).size()
    assert row.index.tolist() == [("identity", "in_group", "out_group", "")]


def test_a_sessions_label_for_the_matching_leaves_the_power_design_intact():
    trace = pilot(
        "network", bots="random", level="cultural", condition="RH.PH.op,RL.PH.op", matching="all", groups=3, rounds=2
    )
    trace["condition"] = trace["condition"].str.replace("; random", "").str.replace("; ", ".")
    assert set(treatment_effects(trace)["effect"]) == {"reward_power", "identity"}


def test_people_with_bot_partners_are_compared_with_the_others():
    trace = pilot("ipd", bots="random", groups=6, rounds=10)
    kind = np.where((trace["seat"] == "B") & trace["group"].isin(["g1", "g2"]), "bot", "human")
    trace = check_table(trace.assign(controller=kind, occupant=kind)).trace
    row = treatment_effects(trace).iloc[0]
    assert row[["effect", "treatment", "treatment_clusters", "reference_clusters"]].tolist() == ["partner", "bot", 2, 4]
    assert row["treatment_mean"] == pytest.approx(
        trace.query("seat == 'A' and group in ['g1', 'g2']")["action"].eq("C").mean()
    )


def test_payoffs_tell_arms_apart_that_have_no_label():
    traces = [pilot("ipd", bots="random", groups=3, rounds=5, payoffs=each) for each in ("4,2,1,0", "4,3,1,0")]
    row = treatment_effects(read_traces(traces).trace).iloc[0]
    assert row[["treatment", "reference"]].tolist() == ["T=4,R=3,P=1,S=0", "T=4,R=2,P=1,S=0"]


def test_network_outcomes_count_what_they_say():
    acts = {"A": ("reward", "B"), "B": ("reward", "A"), "C": ("reward", "A"), "D": ("punish", "C")}
    rows = [(f"{n}{seat}", n, seat, 1, *act, CONDITIONS[n]) for n in range(2) for seat, act in acts.items()]
    table = pd.DataFrame(rows, columns=["participant", "group", "seat", "round", "action", "target", "condition"])
    means = treatment_effects(check_table(table).trace).set_index("outcome")["treatment_mean"]
    assert means.to_dict() == pytest.approx({"rewarding": 0.75, "mutual_reward": 0.5, "links_ab_cd": 0.75})


@pytest.mark.parametrize(
    ("design", "said"),
    [
        ({"bots": "random", "groups": 3}, "no treatment to test"),
        ({"bots": "random", "groups": 1, "level": "minimal,descriptive"}, "one side has only one"),
        ({"bots": ["allc", "alld"], "groups": 3}, "do not vary at all"),
        ({"bots": ["base_rate(rate=0.1)", "base_rate(rate=0.9)"], "groups": 3}, "show a significant difference"),
    ],
)
def test_the_report_says_in_words_what_was_or_could_not_be_tested(design, said):
    report = Report("Study")
    add_effects(report, treatment_effects(pilot("ipd", rounds=20, **design)))
    assert said in report.html()
    assert "effects" in report.tables
