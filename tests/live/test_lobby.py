"""Who plays, with whom, and under which treatment."""

import re
from collections import Counter

import pytest

from exchangelab.live.play import controls
from exchangelab.live.play.records import Person
from games.network import CONDITIONS
from tests.live.tabletop import Tabletop


def seats_of(lab):
    lab.play_out()
    trace = lab.table().astype({"participant": str, "identity": str, "seat": str})
    return trace[trace["round"] == 1]


def test_levels_and_conditions_are_balanced_and_their_order_is_random():
    orders = set()
    for seed in (1, 2):
        lab = Tabletop("network", level="nonsocial,descriptive", condition="all", rounds=1, seed=seed)
        lab.arrive(64)
        groups = seats_of(lab).drop_duplicates("group")
        cells = list(zip(groups["level"], groups["condition"], strict=True))
        assert sorted(cells) == sorted((level, c) for level in ("nonsocial", "descriptive") for c in CONDITIONS)
        orders.add(tuple(cells))
    assert len(orders) == 2


@pytest.mark.parametrize(("game", "layouts"), [("ipd", 2), ("network", 4)])
def test_button_layouts_are_counterbalanced_and_seats_do_not_follow_arrival(game, layouts):
    lab = Tabletop(game)
    people = [tab.person for tab in lab.arrive(40)]
    assert list(Counter(tuple(person.layout) for person in people).values()) == [40 // layouts] * layouts
    assert len({person.seat for person in people[::layouts]}) > 1


@pytest.mark.parametrize("game", ["ipd", "network"])
@pytest.mark.parametrize("matching", ["in_group", "out_group"])
def test_every_neighbour_in_every_match_is_new_and_of_the_right_group(game, matching):
    lab = Tabletop(game, level="cultural", matching=matching, matches=3, pool=3, rounds=1)
    rules = lab.session.design.arms[0].game
    lab.arrive(2 * 3 * len(rules.seats) + 1)  # Two pools, and one person to be joined by bots
    seats, meetings = seats_of(lab), []
    for _, table in seats.groupby(["group", "match"], observed=True):
        for seat, neighbours in enumerate(rules.neighbours):
            for own, other in ((table.iloc[seat], table.iloc[each]) for each in neighbours):
                assert (own["identity"] == other["identity"]) == (matching == "in_group")
                assert own["cluster"] == other["cluster"]
                meetings.append((own["participant"], other["participant"]))
    assert len(meetings) == len(set(meetings))
    assert set(seats[seats["occupant"] == "human"]["participant"].value_counts()) == {3}
    assert seats.groupby("cluster", observed=True)["occupant"].agg(lambda o: (o == "bot").any()).sum() == 1


def test_random_matching_gives_both_kinds_of_pair():
    lab = Tabletop(level="cultural", rounds=1)
    lab.arrive(40)
    assert set(seats_of(lab).groupby("group", observed=True)["identity"].nunique()) == {1, 2}


def test_the_lobby_fills_with_bots_only_after_its_wait():
    lab = Tabletop("network", lobby_seconds=60)
    first, _ = lab.arrive(2)
    lab.wait(59)
    assert first.state["phase"] == "starting"
    lab.wait(2)
    assert sorted(seats_of(lab)["occupant"]) == ["bot", "bot", "human", "human"]


def test_people_can_leave_with_the_fee_only_after_the_wait():
    lab = Tabletop(lobby="leave")
    (tab,) = lab.arrive()
    tab.send(do="leave")
    assert (tab.state["phase"], tab.state["may_leave"]) == ("starting", False)
    lab.control(controls.end_wait, lab.now)
    lab.wait(0.1)
    assert tab.state["may_leave"]
    tab.send(do="leave")
    assert lab.table("payments")[["ending", "total"]].to_numpy().tolist() == [["left_lobby", 5]]


def test_once_there_are_enough_groups_the_rest_are_paid_the_fee():
    lab = Tabletop(max_groups=1)
    for person in [lab.consent() for _ in range(3)]:
        lab.enter(person)
    lab.play_out()
    assert lab.table("payments")[["ending", "total"]].to_numpy().tolist()[2] == ["surplus", 5]


def test_even_a_game_against_bots_does_not_start_at_once():
    lab = Tabletop(seats="human,random", pacing=1)
    (tab,) = lab.arrive()
    lab.wait(0.9)
    assert tab.state["phase"] == "starting"
    lab.wait(5)
    assert tab.state["phase"] == "choose"


@pytest.mark.parametrize("first", ["plays with a bot", "leaves the lobby", "stops at the instructions"])
@pytest.mark.parametrize("arms", [{"level": "experiential,descriptive"}, {"level": "cultural", "matching": "in_group"}])
def test_two_who_arrive_together_play_together_whatever_became_of_the_one_before(arms, first):
    lab = Tabletop(**arms)
    if first == "stops at the instructions":
        lab.session.people[1] = Person(1)
        lab.session.admit(lab.session.people[1], lab.now)
    else:
        (tab,) = lab.arrive()
        if first == "leaves the lobby":
            lab.lab.disconnect(tab.connection)
    lab.wait(1000)
    one, other = lab.arrive(2)
    assert one.person.pool == other.person.pool is not None


def test_a_pause_stops_the_lobby_s_wait_too():
    lab = Tabletop("network", lobby_seconds=60)
    (first,) = lab.arrive()
    lab.wait(30)
    lab.control(controls.set_paused, True, lab.now)
    lab.arrive()
    lab.restart(down_for=600)
    lab.control(controls.set_paused, False, lab.now)
    lab.wait(29)
    assert first.state["phase"] == "starting"
    lab.wait(2)
    assert first.state["phase"] == "choose"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("together", [False, True])
def test_someone_who_consents_and_leaves_does_not_split_the_next_four(together, seed):
    lab = Tabletop("network", level="all", lobby="leave", dropout="end", seed=seed)
    lab.consent()
    lab.wait(11 if together else 1)
    tabs = [lab.enter(person) for person in [lab.consent() for _ in range(4)]] if together else lab.arrive(4)
    assert {tab.state["phase"] for tab in tabs} == {"choose"}


def test_a_slow_reader_whose_page_is_open_keeps_their_place():
    lab = Tabletop("network", level="all", lobby="leave", dropout="end")
    slow = lab.consent()
    for _ in range(7):
        lab.arrive()
        lab.wait(60)
        lab.session.lobby.hear_from(slow, lab.now)
    lab.enter(slow)
    assert len({pool.arm for pool in lab.session.pools.values()}) == 2
    assert not lab.session.waiting()


@pytest.mark.parametrize("seed", range(4))
def test_the_next_arrival_completes_the_group_that_lacks_only_one(seed):
    lab = Tabletop("network", level="all", lobby="leave", dropout="end", seed=seed)
    _, *staying = (lab.consent() for _ in range(5))
    for person in staying:
        lab.enter(person)
    lab.wait(20)
    (late,) = lab.arrive()
    assert late.state["phase"] == "choose"


@pytest.mark.parametrize("gap", ["away", "server down", "computer asleep"])
def test_only_time_spent_in_the_lobby_counts_as_waiting(gap):
    lab = Tabletop(lobby_seconds=60)
    (tab,) = lab.arrive()
    lab.wait(20)
    if gap == "away":
        lab.lab.disconnect(tab.connection)
        lab.wait(600)
        tab.connect()
    elif gap == "server down":
        lab.restart(down_for=600)
    else:
        lab.now += 600
        lab.lab.restart_clocks()
    lab.wait(39)
    assert tab.state["phase"] == "starting"
    assert lab.session.lobby_seconds_left(tab.person) == pytest.approx(1, abs=0.01)
    lab.wait(2)
    assert tab.state["phase"] == "choose"


def test_someone_deciding_on_consent_when_the_session_fills_is_recorded_as_they_answer():
    lab = Tabletop(max_groups=1)
    session = lab.session
    refuses, agrees, late = (session.people.setdefault(number, Person(number)) for number in (1, 2, 3))
    session.visit(refuses)
    session.visit(agrees)
    lab.arrive(2)
    for person in (refuses, agrees, late):
        session.visit(person)
    session.end(refuses, "declined")
    session.admit(agrees, lab.now)
    assert [(each.ending, session.payment(each).total, each.consented) for each in (refuses, agrees, late)] == [
        ("declined", 0, None),
        ("surplus", 5, lab.now),
        ("surplus", 5, None),
    ]


def test_a_reading_page_s_call_keeps_its_place_and_nobody_else_can_make_it(server):
    session = server.session("network_all_levels", people=9)
    reader = session.visitor().walk_to("Instructions")
    call = server.url + re.search(r'"(/lab/here/[^"]+)"', reader.response.text)[1]
    assert reader.http.post(call.replace("/1/", "/2/")).status_code == 404
    for _ in range(3):
        session.visitor().walk_to("Task").connect().until(phase="starting")
        assert reader.http.post(call).status_code == 204
    # The first block is full while the reader is there. Once they fall silent, their place goes to the next to come.
    other_level = session.visitor().walk_to("Task").connect()
    other_level.until(phase="starting")
    session.visitor().walk_to("Task").connect().until(phase="choose")
    assert sorted(Counter(session.table("participants")["level"]).values()) == [1, 5]
