import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from analysis.behaviour.network import sensitivity
from analysis.replication import FILES, ReplicationSettings, paper, replicate, scores
from analysis.replication.options import OPTIONS, READINGS, Variant
from analysis.replication.tables import score_variant
from analysis.replication.verdicts import INDICES, by_condition, findings, misses
from games.design import Design
from games.draws import derive_seed
from games.errors import InputError
from games.network import CONDITIONS
from model_bots.play_trace import play_trace
from model_bots.simulator import Simulation, simulate
from model_bots.spec import Spec
from tests.models.seats import played

CELL_BOUNDS = {1: 0.012, 2: 0.012, 3: 0.06, 4: 0.08, 5: 0.2, 6: 0.06, 7: 0.015}


# No constant was chosen with these seeds.
@pytest.fixture(scope="module", params=[70101, 70102])
def result(request):
    return replicate(ReplicationSettings(seed=request.param))


def test_the_tables_are_within_their_bounds(result):
    ours, theirs = (each.set_index(["table", "model", "condition"]) for each in (result.tables, paper.paper_tables()))
    gaps = (ours - theirs)[paper.ACTS].abs()
    by_condition = gaps.drop("Total", level="condition")
    errors = {table: np.nanmean(by_condition.loc[table]) for table in range(1, 8)}
    assert all(errors[table] <= bound for table, bound in CELL_BOUNDS.items()), errors
    assert gaps.xs("Total", level="condition").max(axis=None) <= 0.07
    assert result.errors["cell_error"].tolist() == pytest.approx(list(errors.values()))


def test_table_5_is_near_the_papers_in_every_condition_once_refiled(result):
    """The table is a known miss, so its own bound is too wide to notice a wrong model."""
    refiled = scores.cells(scores.refiled(result.outcomes[paper.TABLES[4]].groups))
    gaps = scores.gaps(refiled, 5).drop("Total")
    assert gaps.mean(axis=1).max() <= 0.12
    assert result.errors["refiled_error"][4] == pytest.approx(np.nanmean(gaps))
    assert np.nanmean(gaps) <= 0.055


def test_a_cell_is_the_mean_and_sd_over_its_groups(result):
    shares = result.outcomes[paper.TABLES[2]].groups.set_index("condition")["punish_c"]
    cells = result.tables.query("table == 3").set_index("condition")[["punish_c", "punish_c_sd"]]
    for condition, own in (("RL.PH.sa", shares["RL.PH.sa"]), ("Total", shares)):
        assert cells.loc[condition].tolist() == pytest.approx([np.mean(own), np.std(own, ddof=1)])


def test_each_groups_scores_equal_what_pandas_finds_in_the_trace():
    bots = "sb_cost_value_attend(lapse=0.02)"
    groups = ReplicationSettings(seed=4, groups=3, rounds=60, window=40).run(bots).groups
    arms = tuple(Design.read("network", {"condition": name, "rounds": 60}).arms[0] for name in CONDITIONS)
    spec = Spec.of("sb_cost_value_attend", lapse=0.02)
    late = play_trace(simulate(Simulation(arms, (spec,) * 4, 3, derive_seed(4, bots)))).query("round > 20")
    late = late.assign(
        group=late["group"].str[1:].astype(int) - 1, act=late["action"].str.cat(late["target"].str.lower(), sep="_")
    )
    acts = late.pivot(index=["group", "round"], columns="seat", values="act")
    points = late.pivot_table("payoff", "group", "seat", "sum")

    def exchange(one, other):
        both = (acts[one] == f"reward_{other.lower()}") & (acts[other] == f"reward_{one.lower()}")
        return both.groupby("group").mean()

    taken = pd.get_dummies(acts["A"]).groupby("group")
    expected = taken.mean().assign(
        act_sd=taken.std(ddof=0).mean(axis=1),
        stable=acts["A"].groupby("group").nunique() == 1,
        exchange_share=np.maximum(exchange("A", "B"), exchange("A", "C")),
        a_b=exchange("A", "B") >= 0.95,
        a_c=exchange("A", "C") >= 0.95,
        b_d=exchange("B", "D") >= 0.95,
        reciprocity=lambda table: table["a_b"] | table["a_c"],
        a_earnings=points["A"],
        b_earnings=points["B"],
        ends_on_b=acts["A"].groupby("group").last().str.endswith("b"),
    )
    assert (expected.nunique() > 1).all()
    np.testing.assert_allclose(groups[list(expected)].astype(float), expected.astype(float))


def test_two_coin_models_are_scored_on_their_own_probabilities():
    outcome = ReplicationSettings(groups=2, rounds=30, window=10).run("avoid_punishment(theta=0.1)")
    late, first = outcome.example.tail(10), outcome.groups.iloc[0]
    assert late.to_numpy().min() > 0
    assert [*first[paper.ACTS], first["act_sd"]] == pytest.approx([*late.mean(), late.std(ddof=0).mean()])


def test_a_variant_is_scored_as_a_table_is(result):
    table = paper.TABLES[3]
    scored = score_variant(Variant("Calibrated", table.bots, 4), result.outcomes[table])
    expected = {**result.indices.loc[3, list(INDICES)], "cell_error": result.errors["cell_error"][3]}
    assert {name: scored[name] for name in expected} == pytest.approx(expected)


def test_the_error_by_chance_is_what_the_papers_own_model_would_leave():
    """Two samples of groups with the paper's SDs, one of them rounded as in print."""
    rng, groups = np.random.default_rng(0), 50
    sd = scores.paper_cells(3).drop("Total").filter(like="_sd").stack().dropna().to_numpy()
    ours, theirs = (rng.normal(0.5, sd / np.sqrt(size), (2000, len(sd))) for size in (groups, paper.GROUPS))
    found = ReplicationSettings(groups=groups, rounds=5, window=2).run("random").groups
    errors = scores.errors(found, 3)
    assert errors["chance_error"] == pytest.approx(np.abs(ours - theirs.round(2)).mean(), rel=0.02)
    gaps = found[paper.ACTS].mean() - scores.paper_cells(3).loc["Total", paper.ACTS]
    assert errors["total_error"] == pytest.approx(gaps.abs().max())


def test_verdicts_follow_from_the_numbers():
    errors = pd.DataFrame({"cell_error": [0.126, 0.04, 0.079], "chance_error": [0.03, 0.01, 0.06]}, index=[3, 4, 5])
    assert by_condition(errors) == (
        "Near the paper by condition, with a mean error of .05 or less: Table 4 (.040). "
        "Further off, but in a run too small to tell that from chance: Table 5 (.079). "
        "Not reproduced by condition: Table 3 (.126)."
    )


def test_only_what_misses_is_listed_as_a_miss(result):
    listed = " ".join(misses(result, pd.Series([0.21, 0.26])))
    for words in ("chance explains in Tables 2 (", "“Stable” is off by more than .05 in Table", "A earns 7"):
        assert words in listed
    assert "“Reciprocity” is off by more than .05 in Table 2" not in listed
    assert re.search(r"error falls in Tables [^;]*5 \(\.0[^;]*; it does not fall in Tables [^;]*6 \(", listed)


def test_the_command_keeps_a_file_that_it_did_not_write(tmp_path):
    (tmp_path / "tables.csv").write_text("mine")
    command = [sys.executable, "-m", "exchangelab", "replicate", "--out", tmp_path]
    assert "--force" in subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert (tmp_path / "tables.csv").read_text() == "mine"


def test_the_indices_are_within_their_bounds(result):
    theirs = paper.paper_indices()
    theirs.loc[0, ["stable", "reciprocity"]] = 0  # The paper says so in words
    assert (result.indices["stable"] - theirs["stable"]).abs().max() <= 0.10
    assert (result.indices["reciprocity"] - theirs["reciprocity"]).abs().max() <= 0.07


def test_our_r_squared_is_that_of_statsmodels(result):
    groups = [outcome.groups for outcome in result.outcomes.values()]
    ours = [sensitivity(each[paper.ACTS].to_numpy().T, each["condition"].to_numpy()) for each in groups]
    assert result.indices["sensitivity"].tolist() == pytest.approx(ours)
    assert result.indices["sensitivity"][1] > 0.5


def test_the_summary_gives_the_largest_gaps_rounded_up(result):
    stated = [float(number) for number in re.findall(r"within (\.\d+)", findings(result)[0])]
    gaps = [(result.indices[name] - paper.paper_indices()[name]).abs().max() for name in ("stable", "reciprocity")]
    for bound, gap in zip(stated, [result.errors["total_error"].max(), *gaps], strict=True):
        assert bound - 0.01 < gap <= bound + 1e-9


def test_variants_do_what_the_paper_says_of_them():
    study = ReplicationSettings(seed=70103, groups=60)
    found = pd.DataFrame(score_variant(each, study.run(each.bots)) for each in (*OPTIONS[:7], *READINGS))
    assert (found[found["bots"].str.contains("reinforcement")][["stable", "reciprocity"]] < 0.01).all(axis=None)
    attention = found[found["bots"].str.contains("attention")]
    assert attention["stable"].tolist() == pytest.approx([0.5, 0.5], abs=0.1)
    assert attention["reciprocity"].tolist() == pytest.approx([0.35, 0.35], abs=0.1)
    # The report says that the printed equations do worse than the calibrated ones.
    assert (found[found["table"] == 4]["cell_error"] > CELL_BOUNDS[4]).all()


def test_the_command_writes_tables_shaped_as_the_papers_and_a_frank_report(tmp_path):
    (tmp_path / "tables.csv").write_text("mine")
    arguments = ["replicate", "--out", tmp_path, "--groups", "2", "--rounds", "20", "--force"]
    subprocess.run([sys.executable, "-m", "exchangelab", *arguments], check=True, capture_output=True)
    for name, theirs in (("tables", paper.paper_tables()), ("indices", paper.paper_indices())):
        ours = pd.read_csv(tmp_path / f"{name}.csv")
        assert list(ours) == list(theirs)
        assert ours.select_dtypes(exclude=float).equals(theirs.select_dtypes(exclude=float))
        assert ours.notna().all(axis=None)
    assert {file.name for file in tmp_path.glob("[!.]*")} == set(FILES)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for words in ("<b>Table 9.</b> Shares", "too small to tell", "an assumption of the model", "This run departs"):
        assert words in page
    cooperation = pd.read_csv(tmp_path / "ibl_curves.csv").query("family == 'assumed'").fillna("")
    means = cooperation.groupby(["level", "partner"], sort=False)["cooperation"].mean().tolist()
    assert max(means[:2]) + 0.2 <= means[2] + 0.1 <= means[3]
    assert means[4] > means[5]

    mechanisms = pd.read_csv(tmp_path / "ibl_mechanisms.csv", index_col="setting")
    assert mechanisms["change"].tolist() == pytest.approx((mechanisms["with"] - mechanisms["without"]).tolist())
    # The interval's width, against the spread of pairs in a run of our own.
    plain, caring = Spec.of("ibl_nonsocial"), Spec.of("ibl_nonsocial", other_weight=1)
    pairs = [1 - played(spec, "ipd", 300).actions.mean(axis=(0, 1)) for spec in (plain, caring)]
    row = mechanisms.loc["other_weight=1"]
    assert row["change"] == pytest.approx(pairs[1].mean() - pairs[0].mean(), abs=0.05)
    assert row["high"] - row["low"] == pytest.approx(2 * 1.96 * np.sqrt(np.var(pairs, axis=1).sum() / 500), rel=0.2)


@pytest.mark.parametrize("settings", [{"groups": 1}, {"window": 501}, {"window": 1}, {"groups": 10**9}])
def test_an_impossible_study_is_refused(settings):
    with pytest.raises(InputError):
        ReplicationSettings(**settings)
