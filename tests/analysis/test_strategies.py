import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax
from typer.testing import CliRunner

from analysis.importing import read_traces
from analysis.pilot import pilot
from analysis.strategies import strategies_report, strategy_shares
from analysis.strategies.mixture import Mixture
from exchangelab.cli.main import app
from games.errors import InputError
from games.tables import write_table


def mixed(*line_ups, **more):
    design = {"groups": 20, "rounds": 8, "matches": 4, "pool": 1, **more}
    return read_traces([pilot("ipd", bots=bots, seed=n, **design) for n, bots in enumerate(line_ups)]).trace


def test_known_shares_and_tremble_are_recovered_among_all_strategies():
    trace = mixed("alld(lapse=0.1),tft(lapse=0.1)", "wsls(lapse=0.1),tft(lapse=0.1)", matches=12)
    shares = strategy_shares(trace, draws=50).shares.set_index("strategy")
    assert len(shares) == 13
    assert shares["share"][["ALLD", "TFT", "WSLS"]].tolist() == pytest.approx([0.25, 0.5, 0.25], abs=0.03)
    assert shares["tremble"].iloc[0] == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_the_fit_is_the_maximum_that_scipy_finds(seed):
    rng = np.random.default_rng(seed)
    choices = rng.integers(5, 15, 40)
    misses = rng.binomial(choices[:, None], rng.uniform(0.05, 0.6, (40, 4)))

    def loss(point):
        tremble = expit(point[-1]) / 2
        each = misses * np.log(tremble) + (choices[:, None] - misses) * np.log1p(-tremble)
        return -logsumexp(each, b=softmax(point[:-1]), axis=1).sum()

    best, found = minimize(loss, np.zeros(5)), Mixture(choices, misses).best()
    assert found.log_likelihood[0] == pytest.approx(-best.fun, abs=1e-3)
    assert found.shares[:, 0] == pytest.approx(softmax(best.x[:-1]), abs=0.005)


def test_errors_count_clusters_and_not_people():
    shares = strategy_shares(mixed("alld", "allc"), "ALLD,ALLC", draws=2000).shares
    assert shares[["people", "clusters"]].iloc[0].tolist() == [80, 40]
    assert shares["se"].tolist() == pytest.approx([np.sqrt(0.25 / 40)] * 2, rel=0.06)


def test_strategies_that_play_alike_are_said_to():
    result = strategy_shares(mixed("alld", "allc"), "alld,allc,tft,grim", draws=100)
    shares = result.shares.set_index("strategy")
    assert shares["not_told_from"].tolist() == ["", "TFT GRIM", "ALLC GRIM", "ALLC TFT"]
    assert shares["se"].isna().tolist() == [False, True, True, True]
    assert shares.loc["TFT", "low"] == 0
    assert shares.loc["TFT", "high"] > 0.5
    findings = " ".join(strategies_report(result).findings)
    assert "ALLC or TFT or GRIM (50%)" in findings
    assert "cannot tell some strategies apart: ALLC/TFT/GRIM" in findings


def test_arms_and_late_matches_are_estimated_apart():
    trace = mixed("alld", groups=3)
    trace = trace.assign(action=trace["action"].astype("str").where(trace["match"] < 3, "C"), payoff=np.nan)
    late = strategy_shares(read_traces(trace).trace, "ALLD,ALLC", from_match=3, draws=0).shares
    assert late["share"].tolist() == [0, 1]
    by_arm = read_traces(trace.assign(condition=np.where(trace["match"] < 3, "early", "late"))).trace
    assert strategy_shares(by_arm, "ALLD,ALLC", draws=0).shares["share"].tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        ("network", {}, "for the prisoner's dilemma"),
        ("ipd", {"strategies": "TFT,GRIMM"}, "Did you mean 'GRIM'"),
        ("ipd", {"strategies": "TFT,tft"}, "two or more"),
        ("ipd", {"from_match": 2}, "the last match is 1"),
    ],
)
def test_bad_requests_are_refused(game, options, cause):
    with pytest.raises(InputError, match=cause):
        strategy_shares(pilot(game, bots="random", groups=2, rounds=2), **options)


def test_the_command_writes_shares_and_a_report_that_warns(tmp_path):
    write_table(mixed("random", groups=1, level="minimal", condition="<b>x"), tmp_path / "trace.csv")
    result = CliRunner().invoke(app, ["strategies", str(tmp_path / "trace.csv"), "--out", str(tmp_path / "out")])
    assert result.exit_code == 0, result.output
    shares = pd.read_csv(tmp_path / "out" / "shares.csv")
    assert list(shares)[:3] == ["condition", "strategy", "share"]
    assert shares["share"].sum() == pytest.approx(1, abs=1e-4)
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    for warning in ("only one cluster", "describe the play poorly", "not shown the other", "bots&#x27;"):
        assert warning in page
