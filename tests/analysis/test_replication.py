import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from analysis.behaviour.network import sensitivity
from analysis.replication import Study, paper, replicate
from analysis.replication.options import OPTIONS, READINGS
from analysis.replication.tables import score_variant
from games.errors import InputError

CELL_BOUNDS = {1: 0.012, 2: 0.012, 3: 0.06, 4: 0.08, 6: 0.06, 7: 0.015}


# No constant was chosen with these seeds.
@pytest.fixture(scope="module", params=[70101, 70102])
def result(request):
    return replicate(Study(seed=request.param))


def test_the_tables_are_within_their_bounds(result):
    ours, theirs = (each.set_index(["table", "model", "condition"]) for each in (result.tables, paper.paper_tables()))
    gaps = (ours - theirs)[paper.ACTS].abs()
    by_condition = gaps.drop("Total", level="condition")
    errors = {table: np.nanmean(by_condition.loc[table]) for table in range(1, 8)}
    assert all(errors[table] <= bound for table, bound in CELL_BOUNDS.items()), errors
    assert gaps.xs("Total", level="condition").max(axis=None) <= 0.07
    assert result.errors["cell_error"].tolist() == pytest.approx(list(errors.values()))


def test_the_indices_are_within_their_bounds(result):
    theirs = paper.paper_indices()
    theirs.loc[0, ["stable", "reciprocity"]] = 0  # The paper says so in words
    assert (result.indices["stable"] - theirs["stable"]).abs().max() <= 0.10
    assert (result.indices["reciprocity"] - theirs["reciprocity"]).abs().max() <= 0.07


def test_our_r_squared_is_that_of_statsmodels(result):
    groups = [outcome.groups for outcome in result.outcomes.values()]
    ours = [sensitivity(each[paper.ACTS].to_numpy().T, each["condition"].to_numpy()) for each in groups]
    assert result.indices["sensitivity"].tolist() == pytest.approx(ours)


def test_variants_do_what_the_paper_says_of_them():
    study = Study(seed=70103, groups=60)
    found = pd.DataFrame(score_variant(each, study.run(each.bots)) for each in (*OPTIONS[:7], *READINGS))
    assert (found[found["bots"].str.contains("reinforcement")][["stable", "reciprocity"]] < 0.01).all(axis=None)
    attention = found[found["bots"].str.contains("attention")]
    assert attention["stable"].tolist() == pytest.approx([0.5, 0.5], abs=0.1)
    assert attention["reciprocity"].tolist() == pytest.approx([0.35, 0.35], abs=0.1)
    # The report says that the printed equations do worse than the calibrated ones.
    assert (found[found["table"] == 4]["cell_error"] > CELL_BOUNDS[4]).all()


def test_the_command_writes_tables_shaped_as_the_papers_and_a_frank_report(tmp_path):
    arguments = ["replicate", "--out", tmp_path, "--groups", "2", "--rounds", "20"]
    subprocess.run([sys.executable, "-m", "exchangelab", *arguments], check=True, capture_output=True)
    for name, theirs in (("tables", paper.paper_tables()), ("indices", paper.paper_indices())):
        ours = pd.read_csv(tmp_path / f"{name}.csv")
        assert list(ours) == list(theirs)
        assert ours.select_dtypes(exclude=float).equals(theirs.select_dtypes(exclude=float))
        assert ours.notna().all(axis=None)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for words in ("<b>Table 9.</b> Shares", "do not reproduce", "an assumption of the model", "This run departs"):
        assert words in page
    cooperation = pd.read_csv(tmp_path / "ibl_curves.csv").query("family == 'assumed'").fillna("")
    means = cooperation.groupby(["level", "partner"], sort=False)["cooperation"].mean().tolist()
    assert max(means[:2]) + 0.2 <= means[2] + 0.1 <= means[3]
    assert means[4] > means[5]


@pytest.mark.parametrize("settings", [{"groups": 1}, {"window": 501}, {"window": 1}, {"groups": 10**9}])
def test_an_impossible_study_is_refused(settings):
    with pytest.raises(InputError):
        Study(**settings)
