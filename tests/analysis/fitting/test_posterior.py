"""The sampler against quadrature, statsmodels and its own prior."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit, log_expit, logit

from analysis.fitting import fit, stages
from analysis.fitting.arms import parameter_table
from analysis.fitting.chain_likelihood import ChainLikelihood
from analysis.fitting.findings import cautions
from analysis.fitting.hierarchy import Hierarchy
from analysis.fitting.posterior import FULL, diagnose, sample_posteriors, with_monte_carlo_error
from analysis.fitting.sampler import Sampler
from analysis.fitting.summaries import coefficient_table
from analysis.pilot import pilot
from games.trace import joined
from tests.analysis.fitting.simulated import LOGISTIC, QUICK, logistic_design, population_of, varied, work_of


def test_the_population_and_each_person_agree_with_quadrature():
    trace = varied("base_rate", [0.8], [1.5], groups=6, rounds=12, seed=1)
    trace["cluster"] = trace["participant"]
    work = work_of(trace, "base_rate", effort=5)
    estimates = stages.estimates(work)
    kind = (trace["action"] == "C").groupby(trace["participant"].astype("str")).sum().to_numpy()

    # Axes: the mean, the SD, and a person's standardised effect.
    mean, sd, effect = np.meshgrid(
        np.linspace(-3, 4, 141), np.arange(0.025, 5, 0.05), np.linspace(-5, 5, 61), indexing="ij"
    )
    point = mean + sd * effect
    joint = [np.exp(count * log_expit(point) + (12 - count) * log_expit(-point) - effect**2 / 2) for count in kind]
    marginals = [each.sum(axis=2, keepdims=True) for each in joint]
    posterior = np.prod(marginals, axis=0) * stats.norm.pdf(mean[..., :1], 0, 3) * stats.t.pdf(sd[..., :1], 8)
    posterior /= posterior.sum()
    variance = (posterior * sd[..., :1] ** 2).sum()

    cumulative = posterior.sum(axis=(1, 2)).cumsum()
    expected = np.interp([0.5, 0.025, 0.975], cumulative, mean[:, 0, 0] + 0.025)
    [row] = parameter_table(trace, work, estimates).itertuples()
    np.testing.assert_allclose(logit([row.median, row.low, row.high]), expected, atol=0.1)
    assert logit(row.ninetieth_percentile) - logit(row.median) == pytest.approx(1.2816 * variance**0.5, rel=0.06)

    shrinkages = []
    for person, own, marginal in zip(estimates.people.itertuples(), joint, marginals, strict=True):
        weights = posterior * own / marginal
        order = np.argsort(point, axis=None)
        quantiles = np.interp([0.5, 0.025, 0.975], weights.ravel()[order].cumsum(), point.ravel()[order])
        spread = np.cov(point.ravel(), aweights=weights.ravel(), ddof=0) ** 0.5
        assert person.mean == pytest.approx((weights * point).sum(), abs=0.12 * spread)
        assert person.sd == pytest.approx(spread, rel=0.15)
        np.testing.assert_allclose(logit([person.median, person.low, person.high]), quantiles, atol=0.4 * spread)
        shrinkages.append(np.cov((sd * effect).ravel(), aweights=weights.ravel(), ddof=0) / variance)
    np.testing.assert_allclose(estimates.people["shrinkage"], shrinkages, rtol=0.2)
    assert row.reliability == pytest.approx(1 - np.mean(shrinkages), abs=0.04)


def test_where_the_data_say_nothing_the_posterior_is_the_prior():
    trace = pilot("ipd", bots="allc", condition="a,b", groups=2, rounds=2)
    work = work_of(trace, "memory_one(first=0.9,cc=0.9,cd=0.5)")
    [posterior] = sample_posteriors([Hierarchy(work.space, work.samples, work.regression)], seed=0, effort=4)
    coefficients, covariances = (np.concatenate(list(each)) for each in (posterior.coefficients, posterior.covariances))
    np.testing.assert_allclose(coefficients.mean(axis=0), [logit(0.4), 0, logit(0.2), 0], atol=0.25)
    np.testing.assert_allclose(coefficients.std(axis=0), [3, 2.5, 3, 2.5], rtol=0.07)
    person, cluster = np.random.default_rng(0).standard_t(8, (2, 100_000))
    sds, quartiles = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2)), [0.25, 0.5, 0.75]
    np.testing.assert_allclose(
        np.quantile(sds, quartiles), np.quantile(np.hypot(person, cluster / 2), quartiles), rtol=0.07
    )


def test_a_long_search_for_a_start_does_not_inflate_what_the_data_leave_open():
    work = work_of(pilot("ipd", bots="allc", groups=20, rounds=2), "memory_one(first=0.9,cc=0.9,cd=0.5)")
    likelihood = ChainLikelihood([Hierarchy(work.space, work.samples, work.regression)], np.ones((1, 8, 40), bool))
    sampler = Sampler(likelihood, np.random.default_rng(0))
    sampler.search(40)
    assert np.median(np.diagonal(sampler.covariance, axis1=1, axis2=2)) < 3


def test_a_shared_parameter_and_its_interval_agree_with_statsmodels():
    trace = pilot("ipd", bots=LOGISTIC.replace(")", ",echo=0.5)"), groups=20, rounds=30, seed=2)
    work = work_of(trace, LOGISTIC.replace(")", ",first=0,cc=2.5,cd=-0.5,dc=-0.5,dd=-1.5)"), effort=2)
    [row] = parameter_table(trace, work, stages.estimates(work)).itertuples()
    moves, columns = logistic_design(trace)
    offset = columns.drop(columns="echo") @ [0, 2.5, -0.5, -0.5, -1.5]
    expected = sm.GLM(moves, columns["echo"], sm.families.Binomial(), offset=offset).fit()
    found = [row.median, row.low, row.high]
    np.testing.assert_allclose(
        found, [expected.params.iloc[0], *expected.conf_int().iloc[0]], atol=0.3 * expected.bse.iloc[0]
    )


def test_a_coefficient_is_as_unsure_as_its_clusters_make_it():
    """Sessions differ and their people do not, so the answer is a t test on the sessions."""
    levels = np.random.default_rng(3).normal(0, 0.5, 16) + np.repeat([0, 0.4], 8)
    sessions = [
        pilot("ipd", bots=f"base_rate(rate={expit(level)})", condition="ab"[n // 8], groups=4, rounds=40, seed=n)
        for n, level in enumerate(levels)
    ]
    trace = joined([each.assign(cluster=each["session"]) for each in sessions])
    work = work_of(trace, "base_rate")
    row = coefficient_table(work.space, work.regression, stages.estimates(work).draws).iloc[1]
    observed = logit([(each["action"] == "C").mean() for each in sessions])
    expected = stats.ttest_ind(observed[8:], observed[:8])
    low, high = expected.confidence_interval()
    assert row["term"] == "condition[T.b]"
    np.testing.assert_allclose([row["low"], row["high"]], [low, high], atol=0.08 * (high - low))
    assert stats.norm.isf(row["p"] / 2) == pytest.approx(stats.norm.isf(expected.pvalue / 2), abs=0.3)


def test_unequal_spreads_and_a_correlation_between_people_are_learnt():
    population = population_of("probabilistic_tft(first=0.5)", {"": [0.5, 0]}, [[2.25, -0.72], [-0.72, 0.36]])
    trace = pilot("ipd", population=population, groups=100, rounds=80, seed=4)
    covariance = stages.estimates(work_of(trace, "probabilistic_tft(first=0.5)", effort=0.2)).draws.covariance
    sds = np.sqrt(np.diag(covariance))
    np.testing.assert_allclose(sds, [1.5, 0.6], rtol=0.2)
    assert covariance[0, 1] / sds.prod() == pytest.approx(-0.8, abs=0.2)


def test_parameters_that_trade_off_are_named():
    """While the learning rate is low, the choices show only its product with the sensitivity."""
    model = "q_learning(discount=0,initial=0,state=none)"
    trace = pilot("ipd", bots=model.replace(")", ",rate=0.03,sensitivity=12)"), groups=30, rounds=20, seed=5)
    for fitted, expected in [(model, ["sensitivity", "rate"]), ("probabilistic_tft", ["", "", ""])]:
        work = work_of(trace, fitted, effort=0.3)
        assert list(parameter_table(trace, work, stages.estimates(work))["trades_off_with"]) == expected


def test_chains_that_disagree_or_crawl_have_not_converged():
    rng = np.random.default_rng(6)
    mixed, variances = rng.normal(size=(4, 200, 2)), rng.lognormal(size=(4, 200, 1, 1))
    apart = np.arange(4)[:, None, None]
    assert diagnose(mixed, variances).converged
    assert not diagnose(mixed[:, :15], variances[:, :15]).converged
    assert not diagnose(mixed, variances * 3 ** apart[..., None]).converged
    assert diagnose(mixed + apart, variances).r_hat > 1.3


def test_a_fit_draws_more_until_it_has_converged_or_says_that_it_has_not():
    trace = varied("base_rate", [0], [1], groups=8, rounds=10)
    result = fit(trace, "base_rate, q_learning", **QUICK)
    table = result.convergence.set_index("model")
    first, most = (FULL[False].chains * sweeps * QUICK["effort"] for sweeps in (FULL[False].draws, FULL[False].most))
    assert table["converged"]["base_rate"]
    assert first < table["draws"]["base_rate"] < most
    assert not table["converged"]["q_learning"]
    assert first < table["draws"]["q_learning"] < most / 2, "It goes on, but not for long where that is hopeless"
    assert "The estimates of q_learning have not converged" in " ".join(cautions(result))
    pd.testing.assert_series_equal(
        result.parameters["converged"], result.parameters["model"].map(table["converged"]), check_names=False
    )


def test_intervals_from_chains_that_crawl_still_cover():
    """Each parameter is standard normal, and its chains have about ten effective draws."""
    rng = np.random.default_rng(7)
    chains = np.empty((4, 100, 600))
    chains[:, 0] = rng.normal(size=(4, 600))
    for draw in range(1, 100):
        chains[:, draw] = 0.97 * chains[:, draw - 1] + rng.normal(0, np.sqrt(1 - 0.97**2), (4, 600))

    def coverage(draws):
        return np.diff(stats.norm.cdf(np.quantile(draws, [0.025, 0.975], axis=0)), axis=0).mean()

    assert coverage(chains.reshape(400, 600)) < 0.91
    assert coverage(with_monte_carlo_error(chains)) == pytest.approx(0.95, abs=0.02)
