import numpy as np
import pytest

from games.catalogue import make_game
from games.draws import seat_keys
from games.errors import InputError
from games.levels import Level
from games.network import CONDITIONS
from games.outcomes import carried_out, score, stack_of
from games.rules import ELSEWHERE, HARSH, KIND, Terms
from games.view import HiddenError, View

# Amounts by kind of link: A→B and C→D; B→A and D→C; A↔C; B↔D.
KINDS = (("AB", "CD"), ("BA", "DC"), ("AC", "CA"), ("BD", "DB"))
REWARDS = {"RH": (9, 4, 6, 1), "RL": (6, 1, 9, 4)}
PUNISHMENTS = {"PH.sa": (9, 4, 6, 1), "PL.sa": (6, 1, 9, 4), "PH.op": (4, 9, 1, 6), "PL.op": (1, 6, 4, 9)}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_the_eight_conditions(condition):
    game = make_game("network", condition=condition)
    for links, reward, punishment in zip(KINDS, REWARDS[condition[:2]], PUNISHMENTS[condition[3:]], strict=True):
        for link in links:
            assert game.amounts(*map("ABCD".index, link)) == (reward, punishment)
    assert make_game("network", game.text).condition == condition


def test_a_network_round():
    game = make_game("network", condition="RH.PH.op")
    actions = [2, 1, 0, 3]  # A rewards C, B punishes A, C rewards A, D punishes C
    assert list(score([game], np.array(actions)).payoff) == [-9 + 6, 0, 6 - 9, 0]
    assert game.describe(3, 3) == ("punish", "C")
    for_a, for_b = (View.of_seat(Terms(game), Level.EXPERIENTIAL, seat).observe_round(actions) for seat in (0, 1))
    assert for_a.other_actions.ravel().tolist() == [HARSH, KIND]
    assert for_a.received.ravel().tolist() == [-9, 6]
    assert for_a.other_payoffs.ravel().tolist() == [0, -3]
    assert for_b.other_actions.ravel().tolist() == [ELSEWHERE, ELSEWHERE]


def test_the_dilemmas_payoffs():
    game = make_game("ipd", "s=0, T=5, R=3, P=−1")
    assert score([game], np.array([[0, 1, 0, 1], [0, 0, 1, 1]])).payoff.tolist() == [[3, 5, 0, -1], [3, 0, 5, -1]]
    assert (
        make_game("ipd", game.text) == game == make_game("ipd", [5, 3, -1, 0]) == make_game("ipd", "5,3,-1,0/5,3,-1,0")
    )


def test_each_seat_of_an_asymmetric_dilemma_is_shown_both_matrices():
    briefing = View.of_seat(Terms(make_game("ipd", "5,3,1,0/9,8,7,6")), Level.DESCRIPTIVE, 1).briefing
    assert briefing.matrix[..., 0].tolist() == [[8, 6], [9, 7]]
    assert briefing.other_matrix[..., 0].tolist() == [[3, 0], [5, 1]]
    assert (briefing.worst, briefing.best) == (6, 9)


def test_several_targets_passing_and_costs():
    game = make_game("network", "AB=4,BA=3/2,BC=5/1,CB=6", acts=2, may_pass=True, act_cost=0.5)
    assert [len(acts) for acts in game.acts] == [2, 9, 2]
    mixed = game.action_of("B", "reward+punish", "C+A")
    assert game.describe(1, mixed) == ("punish+reward", "A+C")
    passing = game.action_of("C", "none", "")
    assert score([game], np.array([0, mixed, passing])).payoff.tolist() == [-2 - 0.5, 4 - 1, 5]
    assert game.payoff_ranges[:, 1].tolist() == [-1, 10]
    assert game.action_of("A", "punish", "B") is game.action_of("B", "reward", "A+A") is None
    assert make_game("network", game.text) == game


@pytest.mark.parametrize(
    ("network", "neighbours"),
    [("line:3", "B AC B"), ("ring:5", "BE AC BD CE AD"), ("star:4", "BCD A A A"), ("complete:3", "BC AC AB")],
)
def test_shapes(network, neighbours):
    game = make_game("network", "2", network=network)
    assert ["".join(game.seats[other] for other in others) for others in game.neighbours] == neighbours.split()
    assert all(game.sides[seat] != game.sides[other] for seat, others in enumerate(game.neighbours) for other in others)


def test_the_ten_seat_game_has_no_table_over_whole_groups():
    game = make_game("network", "1", network="complete:10", acts=3, may_pass=True)
    assert game.n_actions == 130
    assert score([game], np.zeros(10, dtype=int)).payoff.tolist() == [9, 1, *[0] * 8]
    stack = stack_of((game,))
    assert stack.look_up is None
    assert sum(value.nbytes for value in vars(stack).values() if isinstance(value, np.ndarray)) < 100_000


@pytest.mark.parametrize(
    ("game", "payoffs", "options", "cause"),
    [
        ("ipd", "1,2,3", {}, "four numbers"),
        ("ipd", "1,2,3,x", {}, "not a number"),
        ("ipd", "1,1,1,1", {}, "all equal"),
        ("ipd", "inf,1,0,-1", {}, "must lie between"),
        ("ipd", "nan,1,0,-1", {}, "must lie between"),
        ("ipd", "5,3,1,0", {"may_pass": True}, "`may_pass` is not a setting of the prisoner's dilemma"),
        ("pd", "", {}, "Did you mean 'ipd'"),
        ("network", "AB=1/2", {}, "Seat B has no act"),
        ("network", "AB=1,BA=1,AD=1,DA=1", {}, "Seat C has no act"),
        ("network", "AB=1,BA=1,AZ=1", {}, "AZ leads nowhere"),
        ("network", "1,AC=2", {"network": "line:3"}, "AC leads nowhere"),
        ("network", "AB=1,BA=1", {"network": "line:3"}, "BC of the network line:3 has no amounts"),
        ("network", "AA=1", {}, "to itself"),
        ("network", "AB=1,BA=1,AB=2", {}, "AB is given twice"),
        ("network", "AB=-1,BA=1", {}, "0 or more"),
        ("network", "0", {}, "all 0"),
        ("network", "5,3,1,0", {}, "Cannot read the amounts"),
        ("network", "", {"network": "ring:5"}, "needs `payoffs`"),
        ("network", "1", {"network": "ring:17"}, "from 3 to 16 seats"),
        ("network", "1", {"network": "rng:5"}, "Did you mean 'ring:N'"),
        ("network", "1/1", {"network": "complete:16", "acts": 15}, "more than 256 acts"),
        ("network", "1", {"acts": 0}, "acts must be a whole number"),
    ],
)
def test_a_wrong_game_is_refused_by_its_cause(game, payoffs, options, cause):
    with pytest.raises(InputError, match=cause):
        make_game(game, payoffs, **options)


@pytest.mark.parametrize(
    ("name", "table"), [("ipd", "matrix other_matrix"), ("network", "can_give can_take own_give own_take")]
)
def test_each_level_adds_exactly_what_it_should(name, table):
    game = make_game(name)
    added = [
        "game level n_actions has_targets gestures legal linked act_cost best worst execution_noise "
        "action intended payoff",
        "new_partner",
        "other_actions other_payoffs received",
        f"rules {table}",
        "identity other_identities in_group",
    ]
    for level in Level:
        view = View.of_seat(Terms(game), level, 0, ["x"] * len(game.seats))
        seen = view.observe_round([0] * len(game.seats))
        assert {*vars(view.briefing), *vars(seen)} == set(" ".join(added[: level + 1]).split())


def test_a_bot_is_told_of_the_length_what_a_person_is():
    game = make_game("ipd")
    terms = [Terms(game, continuation=0.75), Terms(game, horizon=8), Terms(game)]
    told = [vars(View(terms, Level.NONSOCIAL, np.array([0]), index).briefing) for index in range(3)]
    assert [(each.get("continuation"), each.get("horizon")) for each in told] == [(0.75, None), (None, 8), (None, None)]


def test_a_model_can_multiply_what_it_sees_into_large_indices():
    seen = View.of_seat(Terms(make_game("ipd")), Level.EXPERIENTIAL, 0).observe_round([1, 1], intended=1)
    assert (seen.action + seen.intended + seen.other_actions[0]) * 10**9 == 3 * 10**9


def test_asking_for_what_is_hidden_names_the_level_that_shows_it():
    with pytest.raises(HiddenError, match="from the experiential level up"):
        _ = View.of_seat(Terms(make_game("ipd")), Level.MINIMAL, 0).observe_round([0, 0]).other_actions


def test_execution_noise_puts_each_other_act_in_place_of_the_choice_equally_often():
    keys = seat_keys(3, np.arange(40_000), 0)
    happened = carried_out(np.full(len(keys), 1), 4, 0.3, keys, played=5)
    np.testing.assert_allclose(np.bincount(happened) / len(keys), [0.1, 0.7, 0.1, 0.1], atol=0.007)
    assert not carried_out(np.zeros(len(keys), dtype=int), 1, 0.3, keys, played=5).any()
