"""The public data sets, read as the manual says, show the facts that their authors' files hold."""

import pytest

from analysis.importing import read_folds, read_traces


def test_montero_porras(data, montero):
    trace = montero.trace
    assert montero.notes == []
    assert len(trace) == 9200
    assert trace[["participant", "cluster", "round"]].nunique().tolist() == [92, 46, 100]

    own = trace["action"] == "C"
    other = own.groupby([trace["group"], trace["round"]]).transform("sum") - own
    own_before, other_before = (moves.astype(float).groupby(trace["participant"]).shift() for moves in (own, other))
    assert round(own.mean(), 3) == 0.561
    assert own.groupby((trace["round"] - 1) // 25).mean().round(3).tolist() == [0.517, 0.548, 0.566, 0.613]
    assert own.groupby([own_before, other_before]).mean().round(3).tolist()[::-1] == [0.949, 0.573, 0.327, 0.104]
    assert round((own - own_before).abs().mean(), 3) == 0.139
    assert own.groupby(trace["participant"]).mean().std() == pytest.approx(0.347, abs=0.0005)

    folds = trace["participant"].astype("str").map(read_folds(data / "montero2022" / "folds.csv"))
    assert folds.nunique() == 5
    assert set(folds.groupby(trace["cluster"]).nunique()) == {1}


def test_dal_bo_and_frechette(data):
    columns = "participant=id,match=game,round=period,action=choice,partner_action=other.choice,condition=treatment"
    trace = read_traces(data / "dalbo_frechette2011" / "DF2011.csv", columns=columns).trace
    people = trace[trace["controller"] == "human"]
    assert (len(trace), len(people)) == (2 * 7358, 7358)
    assert people[["participant", "cluster", "condition"]].nunique().tolist() == [266, 266, 6]
