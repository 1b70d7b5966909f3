"""What is reported of single people."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from analysis.fitting import fit
from analysis.fitting.individuals import fit_individuals
from analysis.fitting.likelihood import Likelihood
from analysis.pilot import pilot
from games.trace import joined
from tests.analysis.fitting.simulated import LOGISTIC, QUICK, logistic_design, sample_of, space_of


def test_each_persons_maximum_likelihood_agrees_with_statsmodels():
    trace = pilot("ipd", bots="memory_one(cc=.7,dd=.3)", groups=3, rounds=150, seed=1)
    sample, space = sample_of(trace), space_of(LOGISTIC)
    fits = fit_individuals(Likelihood(space, sample.histories), 0)
    moves, columns = logistic_design(trace)
    for person, participant in enumerate(sample.people["participant"]):
        rows = (trace["participant"] == participant) & (trace["round"] > 1)
        expected = sm.Logit(moves[rows], columns[rows].drop(columns=-1.0)).fit(disp=False)
        assert fits.log_likelihoods[person] == pytest.approx(expected.llf, abs=0.01)
        found = space.values(fits.points[:, person])
        assert [found[name] for name in ("cc", "cd", "dc", "dd", "echo")] == pytest.approx(
            list(expected.params), abs=0.05
        )


def test_an_estimate_on_a_bound_is_flagged_and_the_criteria_follow_their_formulas():
    table = fit(pilot("ipd", bots="allc,random", groups=2, rounds=20), "base_rate", **QUICK).individuals
    rows = table[table["model"] == "base_rate"]
    assert list(rows["on_bound"]) == ["rate", "", "rate", ""]
    np.testing.assert_allclose(rows["aic"], 2 - 2 * rows["log_likelihood"])
    np.testing.assert_allclose(rows["bic"], np.log(20) - 2 * rows["log_likelihood"])


def test_what_a_persons_choices_say_nothing_of_is_empty():
    traces = [pilot("ipd", bots=bots, groups=2, rounds=40, seed=1) for bots in ("allc", "random")]
    result = fit(joined(traces), "memory_one", **QUICK)
    always_cooperated = set(traces[0]["participant"])
    alone = result.individuals.query("model == 'memory_one'").set_index("participant")
    pooled = result.posteriors.query("model == 'memory_one'").set_index(["participant", "parameter"])
    for person, row in alone.iterrows():
        for name in ("first", "cc", "cd", "dc", "dd"):
            never_met = person in always_cooperated and name not in ("first", "cc")
            assert np.isnan(row[f"estimate_{name}"]) == never_met
            assert set(pooled.loc[(person, name), "median":].isna()) == {never_met}
    assert set(alone["on_bound"][list(always_cooperated)]) == {"first cc"}
    moves, situations = logistic_design(traces[1])
    after_dd = moves[situations[3] == 1].groupby(traces[1]["participant"].astype("str")).mean()
    np.testing.assert_allclose(alone["estimate_dd"][after_dd.index], after_dd, atol=0.01)


def test_inner_quantities_are_those_before_each_choice():
    model = "roth_erev(strength=1,forgetting=0,experimentation=0)"
    trace = pilot("ipd", bots="random", payoffs="4,3,1,0", groups=2, rounds=6)
    moves = trace.astype({"participant": "str"})
    for act in "CD":
        won = moves["payoff"] / 4 * (moves["action"] == act)
        moves[f"expected_{act}"] = 1 + won.groupby(moves["participant"]).cumsum() - won
    both = moves.merge(fit(trace, model, **QUICK).inner.query("model == @model").drop(columns="model"))
    assert len(both) == len(trace)
    np.testing.assert_allclose(both[["propensity_C", "propensity_D"]], both[["expected_C", "expected_D"]])
    np.testing.assert_allclose(
        both["propensity_chosen"], both["expected_C"].where(both["action"] == "C", both["expected_D"])
    )


def test_inner_quantities_of_a_network_are_named_by_target_and_empty_where_there_is_no_link():
    trace = pilot("network", bots="random", network="line:3", payoffs="2", groups=2, rounds=4)
    inner = fit(trace, "q_learning", **QUICK).inner
    in_the_middle = inner["participant"].str.endswith("B")
    pd.testing.assert_series_equal(inner["q_value_reward_A"].notna(), in_the_middle, check_names=False)
    pd.testing.assert_series_equal(inner["q_value_reward_B"].notna(), ~in_the_middle, check_names=False)
