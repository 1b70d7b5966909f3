"""Designs with factors, practice, noise and any network, as people play them."""

from collections import Counter

import pytest

from analysis.pilot import pilot
from exchangelab.live import feed
from exchangelab.live.play import controls
from model_bots.registry import load_models
from tests.live.tabletop import OWN_MODEL, Tabletop


def played(lab, people):
    lab.arrive(people)
    lab.play_out()
    return lab.table()


def test_crossed_factors_get_as_many_pools_each_whatever_their_size():
    partner = {"person": {"seats": "human"}, "program": {"seats": "human,allc"}}
    lab = Tabletop(rounds=1, pool=2, vary={"partner": partner, "payoffs": {"low": "5,3,1,0", "high": "5,4,1,0"}})
    trace = played(lab, 24)
    arms = trace.groupby(["factor_partner", "factor_payoffs"], observed=True)
    assert list(arms["cluster"].nunique()) == [2] * 4
    assert arms["payoffs"].first()["person", "high"] == "T=5,R=4,P=1,S=0"
    assert set(trace["factor_partner"][trace["occupant"] == "bot"]) == {"program"}


def test_two_matchings_at_the_cultural_level_do_not_double_its_share():
    lab = Tabletop(rounds=1, level="descriptive,cultural", matching="in_group,out_group")
    groups = played(lab, 16).drop_duplicates("group")
    assert Counter(groups["condition"]) == {"": 4, "in_group": 2, "out_group": 2}


def test_blocks_come_in_each_order_and_each_is_paid_at_its_rate():
    stakes = {"low": {"real_world_currency_per_point": 0.01}, "high": {"real_world_currency_per_point": 0.1}}
    lab = Tabletop(rounds=2, matches=2, practice=1, seats="human,allc", vary_within={"stakes": stakes})
    for tab in lab.arrive(2):
        for action in (1, 1, 0, 0, 1, 1):  # 20 points in practice, then 2, then 20
            tab.choose(tab.person.layout.index(action))
    session = lab.session
    paid = {session.factors(tab.person)["stakes"]: session.payment(tab.person) for tab in lab.tabs}
    # With 10 points of endowment a round, the blocks earn 22 and 40 points.
    assert {order: float(payment.bonus) for order, payment in paid.items()} == {"low > high": 4.22, "high > low": 2.60}
    assert {(payment.points, payment.matches) for payment in paid.values()} == {(22, (2, 3))}
    assert set(zip(lab.table()["match"], lab.table()["practice"], strict=True)) == {(1, 1), (2, 0), (3, 0)}


def test_a_fee_that_varies_is_never_overstated_before_consent():
    lab = Tabletop(rounds=1, endowment=0, payoffs="0,0,-1,-1", vary={"participation_fee": [8.0, 3.0]}, max_groups=2)
    played(lab, 4)
    late = lab.consent()
    assert sorted(lab.table("payments")["total"]) == [3, 3, 3, 8, 8]
    assert lab.session.design_of(late).participation_fee == 3


def test_paid_matches_are_drawn_evenly_and_only_they_count():
    lab = Tabletop(rounds=1, matches=3, practice=1, paid_matches=1, real_world_currency_per_point=1.0)
    trace = played(lab, 90).set_index(["participant", "match"])
    drawn = Counter()
    for tab in lab.tabs:
        payment = lab.session.payment(tab.person)
        (match,) = payment.matches
        drawn[match] += 1
        assert payment.bonus == 10 + trace["payoff"][f"session1-p{tab.person.number}", match]
    assert set(drawn) == {2, 3, 4}
    assert min(drawn.values()) > 18


def test_stopping_after_a_good_match_does_not_secure_it_but_being_left_costs_no_draw():
    lab = Tabletop(rounds=1, matches=4, paid_matches=1, dropout="wait", lobby="leave")
    tabs = lab.arrive(40)
    for tab in tabs:
        tab.choose(tab.person.layout.index(0))
    for tab in tabs[::2]:
        lab.lab.disconnect(tab.connection)
    for group in list(lab.session.running):
        lab.control(controls.end_group, group, lab.now)
    leavers, stayers = ([lab.session.payment(tab.person) for tab in tabs[start::2]] for start in (0, 1))
    assert {payment.endowment + payment.points for payment in leavers} == {0, 11}
    assert {payment.endowment + payment.points for payment in stayers} == {11}


def test_people_share_a_screen_only_if_all_that_it_shows_is_the_same():
    lab = Tabletop(level="cultural", seats="human,random", vary={"payoffs": ["5,3,1,0", "9,4,2,-3"]})
    tabs = lab.arrive(24)
    boards = [next(state["board"] for state in tab.heard if "board" in state) for tab in tabs]
    for tab, board in zip(tabs, boards, strict=True):
        feed._screens.clear()
        assert feed.Feed(lab.session, tab.person).update(lab.now)["board"] == board
    assert 4 < len(set(boards)) < len(boards)


def test_noise_changes_what_happens_at_its_rate_and_the_choice_is_kept_across_a_restart():
    lab = Tabletop(rounds=400, execution_noise=0.25, seats="human,tit_for_tat")
    (tab,) = lab.arrive()
    for step in range(400):
        tab.choose(tab.person.layout.index(0))
        if step == 200:
            lab.restart()
    own, other = (rows for _, rows in lab.table().groupby("seat", observed=True))
    assert set(own["intended"]) == {"C"}
    assert (own["action"] == "D").mean() == pytest.approx(0.25, abs=0.065)  # Three standard errors
    assert list(other["intended"][1:]) == list(own["action"][:-1])
    points = {"CC": 1, "CD": -10, "DC": 10, "DD": -1}
    assert list(own["payoff"]) == [points[a + b] for a, b in zip(own["action"], other["action"], strict=True)]


@pytest.mark.parametrize("rematching", ["rotation", "random", "fixed"])
def test_people_meet_whom_a_pilot_s_bots_meet_for_as_long(rematching):
    settings = {"matches": 4, "pool": 3, "continuation": 0.6, "rematching": rematching, "practice": 1}
    lab = Tabletop(**settings)
    live = played(lab, 12)
    people = {f"session1-p{tab.person.number}": tab.person for tab in lab.tabs}
    homes = [
        f"{3 * people[name].pool + people[name].home + 1}{'AB'[people[name].seat]}" for name in live["participant"]
    ]
    offline = pilot("ipd", bots="random", groups=6, seed=1, **settings)
    key = ["group", "match", "round", "seat"]
    assert sorted(zip(*(live[name] for name in key), homes, strict=True)) == sorted(
        zip(*(offline[name] for name in key), (name.split("-")[-1] for name in offline["participant"]), strict=True)
    )


def test_sixteen_people_play_and_each_has_a_button_for_each_of_their_own_acts():
    lab = Tabletop("network", network="star:16", payoffs="1", acts=2, may_pass=True, rounds=2)
    trace = played(lab, 16)
    assert sorted(len(set(tab.person.layout)) for tab in lab.tabs) == [2] * 15 + [15 + 15 * 14 // 2 + 1]
    assert (len(trace), set(trace["controller"]), trace["response_ms"].notna().all()) == (32, {"human"}, True)


@pytest.mark.parametrize("seed", range(3))
def test_out_group_matching_fills_a_network_whose_sides_differ_in_size(seed):
    lab = Tabletop("network", network="star:4", payoffs="1", level="cultural", matching="out_group", seed=seed)
    tabs = [lab.enter(person) for person in [lab.consent() for _ in range(16)]]
    assert {tab.state["phase"] for tab in tabs} == {"choose"}
    assert set(Counter(tab.person.identity for tab in tabs).values()) == {8}


@pytest.mark.parametrize("later", [OWN_MODEL.format(defects=0), "not Python", None], ids=["edited", "broken", "gone"])
def test_a_session_keeps_its_own_model_whatever_becomes_of_the_file(tmp_path, later):
    file = tmp_path / "models" / "own.py"
    file.parent.mkdir()
    file.write_text(OWN_MODEL.format(defects=1))
    load_models(tmp_path)
    lab = Tabletop(folder=tmp_path, seats="human,stubborn")
    lab.arrive()[0].choose()
    if later:
        file.write_text(later)
    else:
        file.unlink()
    load_models(tmp_path)
    lab.restart()
    bots = played(lab, 1).query("seat == 'B'")
    assert set(zip(bots["action"], bots["model"], strict=True)) == {("D", "stubborn")}
    assert all("defects=1" in text for text in bots["parameters"])
