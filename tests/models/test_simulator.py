import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from games.catalogue import make_game
from games.errors import InputError
from games.levels import Level
from model_bots.play_trace import play_trace
from model_bots.simulator import Design, simulate
from model_bots.spec import parse_bots

IPD = make_game("ipd")


def design(bots, game=IPD, groups=12, rounds=(10,), **more):
    return Design((game,), Level.CULTURAL, parse_bots(bots, game, Level.CULTURAL), groups, rounds, **more)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**12), size=st.integers(1, 12), pool=st.sampled_from([1, 2, 3]))
def test_splitting_the_groups_changes_no_result(seed, size, pool):
    whole = design("ibl_hsi,identity,ibl_hsi,q_learning", make_game("network"), rounds=(6, 6), seed=seed, pool=pool)
    parts = [simulate(whole, groups).profiles for groups in whole.split(whole.all_groups, size)]
    assert np.array_equal(np.hstack(parts), simulate(whole).profiles)


def test_memory_one_pairs_reach_the_markov_chains_stationary_state():
    mine, theirs = np.array([0.9, 0.2, 0.6, 0.3]), np.array([0.9, 0.6, 0.2, 0.3])
    moves = np.array([mine * theirs, mine * (1 - theirs), (1 - mine) * theirs, (1 - mine) * (1 - theirs)]).T
    expected = np.linalg.matrix_power(moves, 200)[0]
    own, other = simulate(design("memory_one(cc=.9,cd=.2,dc=.6,dd=.3)", groups=2000, rounds=(130,))).actions[:, 30:]
    np.testing.assert_allclose(np.bincount((2 * own + other).ravel()) / own.size, expected, atol=0.01)


def test_the_trace_holds_the_play():
    trace = play_trace(simulate(design("tit_for_tat,alld", groups=1, rounds=(3,))))
    assert "".join(trace["action"]) == "CDDDDD"
    assert list(trace["payoff"]) == [-10, 10, -1, -1, -1, -1]
    assert list(trace["round"]) == [1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize(("matching", "labels"), [("in_group", {1}), ("out_group", {2}), ("random", {1, 2})])
def test_matches_bring_new_partners_from_the_same_pool_and_identities_stay(matching, labels):
    trace = play_trace(simulate(design("random", rounds=(1, 1, 1), pool=3, matching=matching)))
    pairs = trace.groupby(["group", "match"], observed=True)
    assert pairs["participant"].apply(lambda ids: " ".join(ids)).is_unique
    assert set(pairs["identity"].nunique()) == labels
    assert (trace.groupby("participant", observed=True)[["cluster", "identity", "seat"]].nunique() == 1).all(axis=None)


@pytest.mark.parametrize(
    "wrong", [{"groups": 0}, {"groups": 10**9}, {"rounds": (0,)}, {"rounds": (10**6,)}, {"pool": 5}]
)
def test_an_impossible_design_is_refused(wrong):
    with pytest.raises(InputError, match=r"groups|rounds"):
        design("random", **wrong)
