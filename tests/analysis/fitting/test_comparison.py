"""Held-out prediction, and the ranking of models."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from analysis.fitting import fit, stages
from analysis.fitting.candidates import default_models
from analysis.fitting.comparison import clustered_mean, compare
from analysis.fitting.folds import given_folds, random_folds
from analysis.fitting.likelihood import Likelihood
from analysis.fitting.prediction import predict
from analysis.fitting.report import fit_report
from analysis.fitting.selection import exceedance, select_models
from analysis.histories import samples_of
from analysis.pilot import pilot
from analysis.scoring import exclusions, scored_moves
from games.catalogue import make_game
from games.errors import InputError
from games.levels import Level
from games.trace import as_trace, joined
from tests.analysis.fitting.simulated import QUICK, sample_of, space_of, varied, work_of


def test_held_out_predictions_multiply_to_the_marginal_likelihood_by_quadrature():
    trace = varied("base_rate", [0.5], [4], groups=4, rounds=300, seed=3)
    sample = sample_of(trace)
    likelihood = Likelihood(space_of("base_rate"), sample.histories)
    found = np.log(predict(likelihood, np.full((1, 1, 8), 0.5), np.full((8, 1, 1), 4.0), 0).p_observed).sum(axis=0)
    kind = (trace["action"] == "C").groupby(trace["participant"], observed=True).sum()[sample.people["participant"]]
    grid = np.linspace(-12, 12, 20_001)[:, None]
    density = special.expit(grid) ** kind.to_numpy() * special.expit(-grid) ** (300 - kind.to_numpy())
    expected = np.log(integrate.trapezoid(density * stats.norm.pdf(grid, 0.5, 2), grid, axis=0))
    np.testing.assert_allclose(found, expected, atol=0.1)


@pytest.mark.parametrize(
    ("game", "models"),
    [
        ("ipd", "adaptive_reciprocity,ibl_hsi,q_learning"),
        ("network", "identity,satisfaction_balance,network_reciprocity"),
    ],
)
def test_no_prediction_depends_on_its_own_round_later_ones_or_the_held_out_fold(game, models):
    trace = pilot(game, bots="repeat_last(stay=0.6)", groups=6, rounds=24, seed=4)
    folds = {person: int(group[1:]) % 3 for person, group in zip(trace["participant"], trace["group"], strict=True)}
    # In the held-out fold, g3 changes from round 15 on, and g6 changes throughout.
    flipped = ((trace["group"] == "g3") & (trace["round"] >= 15)) | (trace["group"] == "g6")
    kind, harsh = make_game(game).gesture_names
    changed = trace.assign(action=trace["action"].mask(flipped, trace["action"].map({kind: harsh, harsh: kind})))
    changed["intended"] = changed["action"]
    changed["payoff"] = np.nan  # To be worked out from the new moves
    before, after = (fit(each, models, folds=folds, **QUICK).predictions for each in (trace, changed))

    in_g3 = before["participant"].isin(trace["participant"][trace["group"] == "g3"])
    earlier = in_g3 & (before["round"] < 15)
    np.testing.assert_allclose(before["p_observed"][earlier], after["p_observed"][earlier], rtol=1e-9)
    if game == "ipd":  # In round 15 the same prediction was made, of the other move.
        now = in_g3 & (before["round"] == 15)
        np.testing.assert_allclose(before["p_observed"][now] + after["p_observed"][now], 1, atol=1e-6)
    others = before["participant"].isin(trace["participant"][trace["group"] == "g1"])
    assert not np.allclose(before["p_observed"][others], after["p_observed"][others])


@pytest.mark.parametrize(
    ("game", "true", "mean", "rivals"),
    [
        ("ipd", "memory_one", [0.5, 2, -1, 0.5, -1.5], "q_learning,probabilistic_tft"),
        ("network", "avoid_punishment", [-0.5, 1], "satisfaction_balance,roth_erev"),
    ],
)
def test_the_true_model_is_chosen_and_its_population_recovered(game, true, mean, rivals):
    groups = 120 // len(make_game(game).seats)
    trace = varied(true, mean, [0.5] * len(mean), game, groups=groups, rounds=60, seed=5)
    result = fit(trace, f"{true},{rivals}", **QUICK)
    assert result.best == true
    assert set(result.comparison["verdict"][1:]) == {"worse"}
    assert result.comparison["protected_exceedance"][0] > 0.95
    found = result.population.levels["descriptive"]
    np.testing.assert_allclose(found.mean, mean, atol=0.45)
    # One move a person cannot tell how much people differ in it.
    repeated = np.array(result.spaces[true].names) != "first"
    np.testing.assert_allclose(np.sqrt(np.diag(found.covariance))[repeated], 0.5**0.5, atol=0.35)


def test_exceedance_agrees_with_sampling_and_with_the_beta_distribution():
    counts = np.array([3.0, 7, 5.5, 1])
    winners = np.random.default_rng(0).dirichlet(counts, 200_000).argmax(axis=1)
    np.testing.assert_allclose(exceedance(counts), np.bincount(winners) / 200_000, atol=0.004)
    assert exceedance(np.array([400.0, 380]))[0] == pytest.approx(stats.beta.sf(0.5, 400, 380), abs=1e-5)


def test_model_selection_with_certain_evidence_has_a_closed_form():
    chosen = select_models(np.log([[1, 1e-30]] * 9 + [[1e-30, 1]] * 3))
    np.testing.assert_allclose(chosen.frequencies, [10 / 14, 4 / 14])
    risk = 0.5**12 / (0.5**12 + special.beta(10, 4))
    assert chosen.risk == pytest.approx(risk)
    assert chosen.protected_exceedance[0] == pytest.approx((1 - risk) * stats.beta.sf(0.5, 10, 4) + risk / 2)


def test_intervals_on_differences_hold_their_level_with_few_unequal_clusters():
    rng, sizes = np.random.default_rng(7), pd.Series([40, 40, 80, 80, 200, 200, 400, 400])
    bounds = np.array([clustered_mean(pd.Series(rng.normal(size=8)), sizes)[1:] for _ in range(400)])
    assert 0.92 <= ((bounds[:, 0] < 0) & (bounds[:, 1] > 0)).mean() <= 0.99


def test_folds_keep_clusters_whole_and_share_out_the_arms():
    trace = pilot("ipd", bots="random", level="minimal,cultural", groups=20, rounds=2, matches=2)
    people = pd.concat([each.people for each in samples_of(trace, scored_moves(trace))], ignore_index=True)
    folds = random_folds(people, 0)
    assert (folds.groupby(people["cluster"]).nunique() == 1).all()
    assert (pd.crosstab(folds, people["level"]) == 8).all(axis=None)
    by_seat = {participant: participant[-1] for participant in people["participant"]}
    assert "split 20 clusters" in given_folds(people, by_seat)[1][0]
    with pytest.raises(InputError, match="leave out 79 of the 80"):
        given_folds(people, {people["participant"][0]: 1})


@pytest.fixture
def with_takeover():
    """Two pairs of people. In g1, a model moves for B in round 3, and takes B's seat from round 5."""
    trace = pilot("ipd", bots="random", groups=2, rounds=6).astype({"controller": "str"}).assign(occupant="human")
    late = (trace["group"] == "g1") & (trace["seat"] == "B")
    trace["controller"] = np.select(
        [late & (trace["round"] == 3), late & (trace["round"] > 4)], ["timeout", "bot"], "human"
    )
    return as_trace(trace)


def test_moves_after_a_replacement_are_left_out_and_counted(with_takeover):
    scored = scored_moves(with_takeover)
    counts = exclusions(with_takeover, scored).iloc[0]
    assert counts[["players", "replaced", "scored"]].tolist() == [4, 1, 19]
    assert counts[["after_replacement", "timeouts", "by_takeover_bots", "other_unscored"]].tolist() == [2, 1, 2, 0]
    assert scored_moves(with_takeover, after_replacement=True).sum() == 21
    assert scored_moves(with_takeover, "bot").sum() == 2


def test_an_unscored_move_is_learnt_from_but_is_no_evidence(with_takeover):
    result = fit(with_takeover, "repeat_last(stay=0.9)", **QUICK)
    moves = with_takeover[(with_takeover["group"] == "g1") & (with_takeover["seat"] == "B")].set_index("round")
    rows = result.predictions.query("model == 'repeat_last(stay=0.9)'")
    theirs = rows[rows["participant"] == moves["participant"].iloc[0]].set_index("round")["p_observed"]
    assert list(theirs.index) == [1, 2, 4]
    assert theirs[4] == pytest.approx(0.9 if moves["action"][3] == moves["action"][4] else 0.1)


def test_unequal_matches_score_the_same_together_as_alone():
    traces = [
        pilot("ipd", groups=2, rounds=rounds, matches=matches, level="cultural") for rounds, matches in ((7, 3), (4, 2))
    ]
    model = (
        "ibl_cultural(decay=1,noise=1,inertia=0,lapse=0.1,mismatch=1,other_weight=1,envy=0.1,table_strength=1,"
        "in_group_bias=0.2)"
    )

    def scores(trace):
        work = work_of(trace, model)
        [found] = stages.held_out(work).predictions
        return pd.Series(np.log(found.p_observed).sum(axis=0), work.people["participant"])

    together = scores(joined(traces))
    pd.testing.assert_series_equal(together, pd.concat(map(scores, traces)).sort_index(), atol=1e-10)


def test_a_model_is_scored_only_at_the_levels_that_show_what_it_needs():
    trace = pilot("ipd", bots="repeat_last", level="nonsocial,experiential", groups=5, rounds=15)
    result = fit(trace, "tit_for_tat,roth_erev", **QUICK)
    assert "tit_for_tat" not in set(result.comparison["model"])
    assert list(result.by_level.query("model == 'tit_for_tat'")["level"]) == ["experiential"]
    assert set(result.parameters.query("model == 'roth_erev'")["level"]) == {"all", "nonsocial", "experiential"}
    assert "the level hides what the model needs" in fit_report(result).html()
    with pytest.raises(InputError, match="needs the experiential level"):
        fit(trace[trace["level"] == "nonsocial"], "tit_for_tat")


def test_the_report_says_when_models_cannot_be_told_apart_and_when_moves_were_impossible():
    trace = pilot("ipd", bots="tft(lapse=0.2)", groups=10, rounds=20, condition="<b>x</b>")
    report = fit_report(fit(trace, "tft,tit_for_tat,grim(lapse=0)", **QUICK))
    assert "cannot tell it apart from tit_for_tat" in report.findings[0]
    assert "no human moves" in " ".join(report.findings)
    assert "all but impossible under grim(lapse=0)" in " ".join(report.findings)
    assert "<b>x</b>" not in report.html()


def test_one_person_against_a_bot_gets_a_report_that_claims_nothing():
    trace = pilot("ipd", groups=1, rounds=5).astype({"controller": "str", "occupant": "str"})
    trace.loc[trace["seat"] == "A", ["controller", "occupant"]] = "human"
    result = fit(as_trace(trace), "memory_one", **QUICK)
    assert np.isfinite(result.comparison["log_loss"]).all()
    assert "too little to tell any two models apart" in fit_report(result).findings[0]
    sampled = result.convergence.query("draws > 0").groupby("in_full")["draws"]
    assert sampled.max()[False] < sampled.min()[True], "Without folds too, unnamed models get a brief run"


def test_model_selection_counts_a_cluster_once():
    people = pd.DataFrame({"cluster": np.repeat(list("abc"), 20), "choices": 10})
    evidence = pd.DataFrame({"first": -1.0, "second": np.full(60, -9.0)})
    table = compare(people, evidence)
    assert list(table["frequency"]) == pytest.approx([4 / 5, 1 / 5])
    assert table["protected_exceedance"][0] < 0.85


def test_the_verdict_follows_the_interval_of_the_difference():
    gaps = np.array([0.3, -0.1, 0.2, 0.1, -0.2, 0.4])
    evidence = pd.DataFrame({"best": np.full(6, -5.0), "close": -5 - gaps, "far": -5.5 - gaps})
    table = compare(pd.DataFrame({"cluster": range(6), "choices": 10}), evidence)
    assert list(table["verdict"]) == ["best", "cannot tell", "worse"]
    # With equal clusters, HC3 is the usual error times the root of n / (n - 1).
    margin = stats.t.ppf(0.975, 5) * stats.sem(gaps / 10) * (6 / 5) ** 0.5
    assert table.loc[1, "difference_high"] == pytest.approx(gaps.mean() / 10 + margin)


def test_late_rounds_alone_are_scored_but_earlier_ones_are_learnt_from():
    trace = pilot("ipd", bots="repeat_last(stay=0.7)", groups=3, rounds=8, matches=2, pool=1)
    everything, late = (
        fit(trace, "grim(lapse=0.2)", **window, **QUICK).predictions.query("model == 'grim(lapse=0.2)'")
        for window in ({}, {"from_round": 6, "from_match": 2})
    )
    np.testing.assert_array_equal(late.iloc[:, 1:], everything.query("round >= 6 and match == 2").iloc[:, 1:])
    with pytest.raises(InputError, match="go up to round 8"):
        fit(trace, from_round=9)


def test_given_predictions_are_ranked_on_the_same_moves():
    trace = pilot("ipd", bots="random", groups=4, rounds=5)
    ours = fit(trace, "random", **QUICK).predictions.query("model == 'base_rate'")
    theirs = pd.concat([ours, ours.assign(model="oracle", p_observed=0.9)]).sample(frac=1, random_state=0)
    result = fit(trace, "random", predictions=theirs, **QUICK)
    table = result.comparison.set_index("model")
    assert table["log_loss"]["oracle"] == pytest.approx(-np.log(0.9))
    evidence = result.held_out.pivot(index="participant", columns="model", values="log_likelihood")
    np.testing.assert_allclose(evidence["base_rate (given)"], evidence["base_rate"])
    findings = " ".join(fit_report(result).findings)
    assert "oracle predicts these bots best" in findings
    assert f"Of the models fitted here, {result.population.model} is the best" in findings
    for wrong, cause in [
        (ours[1:], "leaves out 1 of the 40"),
        (pd.concat([ours, ours[:1]]), "predicted this move already"),
        (ours.assign(p_observed=55), "no probability"),
        (ours.drop(columns="round"), "need rows, and the columns"),
    ]:
        with pytest.raises(InputError, match=cause):
            fit(trace, predictions=wrong)


def test_a_model_that_beats_the_winner_unfitted_is_named():
    trace = pilot("ipd", bots="ibl_hsi", groups=4, rounds=25)
    assert "With nothing fitted, ibl_hsi" in " ".join(fit_report(fit(trace, "random", **QUICK)).findings)


@pytest.mark.parametrize("acts", [1, 2])
def test_default_models_follow_what_the_game_has(acts):
    games = [make_game("network", "1", network="complete:4", acts=acts)]
    labels = [str(spec) for spec in default_models(games, Level.DESCRIPTIVE)]
    assert "network_reciprocity" in labels
    assert ("ibl_relations" in labels) == (acts > 1)
    assert "memory_one" not in labels


def test_short_histories_are_not_replayed_for_as_long_as_the_longest():
    long, short = (pilot("ipd", bots="random", groups=groups, rounds=n) for groups, n in ((1, 60), (40, 3)))
    histories, space = sample_of(joined([long, short])).histories, space_of("base_rate")
    who, steps = np.tile(np.arange(82), 5), []

    class Counting(space.spec.model):
        def learn(self, seen):
            steps.append(self.n)

    counting = replace(space, spec=replace(space.spec, model=Counting))
    logs = Likelihood(counting, histories).of_people(who, np.zeros((1, len(who), 1)))[:, 0]
    np.testing.assert_allclose(logs, histories.lengths[who] * np.log(0.5))
    assert sum(steps) == histories.lengths[who].sum()
