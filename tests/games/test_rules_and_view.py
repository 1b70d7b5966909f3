import numpy as np
import pytest

from games.catalogue import make_game
from games.errors import InputError
from games.levels import Level
from games.network import CONDITIONS, LINKS
from games.rules import ELSEWHERE, HARSH, KIND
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
            assert (game.rewards[LINKS.index(link)], game.punishments[LINKS.index(link)]) == (reward, punishment)
    assert make_game("network", game.text).condition == condition


def test_a_network_round():
    game = make_game("network", condition="RH.PH.op")
    profile = game.profile(np.array([2, 1, 0, 3]))  # A rewards C, B punishes A, C rewards A, D punishes C
    assert list(game.payoffs[:, profile]) == [-9 + 6, 0, 6 - 9, 0]
    assert game.describe(3, 3) == ("punish", "C")
    for_a, for_b = (View.of_seat(game, Level.EXPERIENTIAL, seat).observe(profile) for seat in (0, 1))
    assert for_a.other_actions.ravel().tolist() == [HARSH, KIND]
    assert for_a.received.ravel().tolist() == [-9, 6]
    assert for_a.other_payoffs.ravel().tolist() == [0, -3]
    assert for_b.other_actions.ravel().tolist() == [ELSEWHERE, ELSEWHERE]


def test_the_dilemmas_payoffs():
    game = make_game("ipd", "s=0, T=5, R=3, P=−1")
    assert game.payoffs.tolist() == [[3, 5, 0, -1], [3, 0, 5, -1]]
    assert make_game("ipd", game.text) == game == make_game("ipd", [5, 3, -1, 0])


@pytest.mark.parametrize(
    ("game", "payoffs"),
    [
        ("ipd", "1,2,3"),
        ("ipd", "1,2,3,x"),
        ("ipd", "1,1,1,1"),
        ("ipd", "inf,1,0,-1"),
        ("network", "AB=1/2"),
        ("pd", ""),
    ],
)
def test_wrong_payoffs_are_refused(game, payoffs):
    with pytest.raises(InputError):
        make_game(game, payoffs)


@pytest.mark.parametrize(("name", "table"), [("ipd", "matrix"), ("network", "can_give can_take own_give own_take")])
def test_each_level_adds_exactly_what_it_should(name, table):
    game = make_game(name)
    added = [
        "game level n_actions best worst action payoff",
        "",
        "other_actions other_payoffs received",
        f"rules {table}",
        "identity other_identities in_group",
    ]
    for level in Level:
        view = View.of_seat(game, level, 0, ["x"] * len(game.seats))
        assert {*vars(view.briefing), *vars(view.observe(0))} == set(" ".join(added[: level + 1]).split())


def test_asking_for_what_is_hidden_names_the_level_that_shows_it():
    with pytest.raises(HiddenError, match="from the experiential level up"):
        _ = View.of_seat(make_game("ipd"), Level.MINIMAL, 0).observe(0).other_actions
