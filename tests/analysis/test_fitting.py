from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import integrate, special, stats

from analysis.fitting import fit, stages
from analysis.fitting.chains import Subset
from analysis.fitting.comparison import clustered_mean
from analysis.fitting.folds import given_folds, random_folds
from analysis.fitting.individuals import fit_individuals
from analysis.fitting.populations import fit_populations
from analysis.fitting.prediction import predict
from analysis.fitting.report import fit_report
from analysis.fitting.run import with_folds
from analysis.fitting.selection import exceedance, select_models
from analysis.fitting.space import Likelihood, Space
from analysis.histories import samples_of
from analysis.pilot import pilot
from analysis.recovery import recover, recovery_report
from analysis.scoring import exclusions, scored_moves
from games.catalogue import make_game
from games.errors import InputError
from games.levels import Level
from games.trace import as_trace
from model_bots.population import Distribution
from model_bots.spec import parse_specs

QUICK = {"effort": 0.15, "workers": 1}


def space_of(text):
    return Space.of(parse_specs(text)[0])


def sample_of(trace):
    return samples_of(trace, scored_moves(trace))[0]


def varied(text, mean, variances, game="ipd", **design):
    """A trace of bots who differ as stated."""
    distribution = Distribution(people=0, mean=mean, covariance=np.diag(variances).tolist())
    population = space_of(text).population([make_game(game)], {Level.DESCRIPTIVE: distribution})
    return pilot(game, bots="fitted", population=population, **design)


def logistic_design(trace):
    """`adaptive_reciprocity` with only its five dispositions and its echo is a logistic regression on these columns."""
    moves = trace.assign(c=(trace["action"] == "C").astype(float))
    moves["other"] = moves.groupby(["group", "round"], observed=True)["c"].transform("sum") - moves["c"]
    past = moves.groupby("participant", observed=True)
    situation = (2 * (1 - past["c"].shift()) + 1 - past["other"].shift()).fillna(-1)
    return moves["c"], pd.get_dummies(situation, dtype=float).assign(echo=(2 * past["c"].shift(2) - 1).fillna(0))


LOGISTIC = "adaptive_reciprocity(firming=0,warming=0,habit=0,habit_rate=0.1,settling=0,influence=0,rebound=0)"


def test_each_persons_maximum_likelihood_agrees_with_statsmodels():
    trace = pilot("ipd", bots="memory_one(cc=.7,dd=.3)", groups=3, rounds=150, seed=1)
    sample, space = sample_of(trace), space_of(LOGISTIC)
    fits = fit_individuals(space, sample.histories, 0)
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


def test_a_shared_parameter_and_its_error_agree_with_statsmodels():
    trace = pilot("ipd", bots=LOGISTIC.replace(")", ",echo=0.5)"), groups=40, rounds=50, seed=2)
    space = space_of(LOGISTIC.replace(")", ",first=0,cc=2.5,cd=-0.5,dc=-0.5,dd=-1.5)"))
    [found] = fit_populations(space, [sample_of(trace).histories], [Subset(np.arange(80), np.arange(80), 640)], 0)
    moves, columns = logistic_design(trace)
    offset = columns.drop(columns="echo") @ [0, 2.5, -0.5, -0.5, -1.5]
    expected = sm.GLM(moves, columns["echo"], sm.families.Binomial(), offset=offset).fit()
    low, value, high = space.scales[0].value(found.distribution.mean[0] + np.array([-1, 0, 1]) * found.standard_errors)
    assert value == pytest.approx(expected.params.iloc[0], abs=0.005)
    assert (high - low) / 2 == pytest.approx(expected.bse.iloc[0], rel=0.2)


def test_held_out_predictions_multiply_to_the_marginal_likelihood_by_quadrature():
    trace = varied("base_rate", [0.5], [4], groups=4, rounds=300, seed=3)
    sample, population = sample_of(trace), Distribution(people=0, mean=[0.5], covariance=[[4.0]])
    found = np.log(predict(space_of("base_rate"), sample.histories, [population] * 8, 0).p_observed).sum(axis=0)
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
    kind, harsh = make_game(game).action_names
    changed = trace.assign(action=trace["action"].mask(flipped, trace["action"].map({kind: harsh, harsh: kind})))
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
        ("ipd", "ibl_softmax", [0.8, 0.7, -0.5], "memory_one,roth_erev"),
        ("network", "avoid_punishment", [-0.5, 1], "satisfaction_balance,roth_erev"),
        ("network", "sb_attend_target", [0.3, 0.8], "avoid_punishment,identity_learning"),
    ],
)
def test_the_true_model_is_chosen_and_its_population_recovered(game, true, mean, rivals):
    groups = 120 // len(make_game(game).seats)
    # Decay shows only in a long memory.
    trace = varied(true, mean, [0.5] * len(mean), game, groups=groups, rounds=160 if "ibl" in true else 60, seed=5)
    result = fit(trace, f"{true},{rivals}", effort=0.5, workers=1)
    assert result.best == true
    assert set(result.comparison["verdict"][1:]) == {"worse"}
    assert result.comparison["protected_exceedance"][0] > 0.95
    found = result.population.levels["descriptive"]
    np.testing.assert_allclose(found.mean, mean, atol=0.45)
    np.testing.assert_allclose(np.sqrt(np.diag(found.covariance)), 0.5**0.5, atol=0.35)


def test_population_intervals_cover_the_truth():
    space, mean = space_of("probabilistic_tft"), np.array([0.0, 1.5, 1.0])
    trace = varied("probabilistic_tft", list(mean), [1.0] * 3, groups=60 * 15, rounds=25, seed=6)
    sample = sample_of(trace)
    clusters = pd.factorize(sample.people["cluster"])[0]
    studies = [np.flatnonzero(clusters % 60 == study) for study in range(60)]
    fits = fit_populations(space, [sample.histories], [Subset(each, clusters[each], 120) for each in studies], 0)
    covered = [np.abs(each.distribution.mean - mean) < stats.t.ppf(0.975, 14) * each.standard_errors for each in fits]
    assert 0.92 <= np.mean(covered) <= 0.995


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
    space = space_of(
        "ibl_cultural(decay=1,noise=1,inertia=0,lapse=0.1,mismatch=1,other_weight=1,envy=0.1,table_strength=1,in_group_bias=0.2)"
    )

    def scores(trace):
        samples, _ = with_folds([sample_of(trace)], None, 0)
        [found] = stages.held_out(stages.Work(space, samples, 0))
        return pd.Series(np.log(found.p_observed).sum(axis=0), samples[0].people["participant"])

    together = scores(as_trace(pd.concat(traces)))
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


def test_recovery_names_the_models_and_parameters_that_a_design_cannot_tell_apart():
    result = recover("ipd", "tft,tit_for_tat,memory_one", groups=15, rounds=40, repeats=2, **QUICK)
    confusion = result.confusion.set_index(["true_model", "model"])
    assert confusion.loc[("memory_one", "memory_one"), "chosen"] == 1
    correlations = result.parameters.set_index(["model", "parameter"])["rank_correlation"]["memory_one"]
    assert correlations["dd"] > 0.6 > correlations["first"]
    findings = " ".join(recovery_report(result).findings)
    assert "cannot reliably tell tft from tit_for_tat" in findings
    assert "memory_one from" not in findings


def test_short_histories_are_not_replayed_for_as_long_as_the_longest():
    long, short = (pilot("ipd", bots="random", groups=groups, rounds=n) for groups, n in ((1, 60), (40, 3)))
    histories, space = sample_of(as_trace(pd.concat([long, short]))).histories, space_of("base_rate")
    who, steps = np.tile(np.arange(82), 5), []

    class Counting(space.spec.model):
        def learn(self, seen):
            steps.append(self.n)

    counting = replace(space, spec=replace(space.spec, model=Counting))
    logs = np.log(Likelihood(counting, histories, who).probabilities(np.zeros((1, len(who))))).sum(axis=0)
    np.testing.assert_allclose(logs, histories.lengths[who] * np.log(0.5))
    assert sum(steps) == histories.lengths[who].sum()
