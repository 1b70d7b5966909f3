"""Walking out, coming back, being stopped and withdrawing: what is recorded, and what is owed."""

import pytest

from analysis.pilot import Summary, pilot, summarise
from analysis.pilot.report import pay_table
from exchangelab.live.play import controls
from exchangelab.live.play.currency import Currency
from exchangelab.live.web.texts import Texts
from games.design import Design
from games.errors import InputError
from tests.live.tabletop import CODE, Tabletop

PEOPLE_ONLY = {"lobby": "leave", "dropout": "wait"}


def paid(lab):
    return [(tab.person.ending, float(lab.session.payment(tab.person).total)) for tab in lab.tabs]


def cooperate(*tabs):
    for tab in tabs:
        tab.choose(tab.person.layout.index(0))


@pytest.mark.parametrize("how", ["closes the page", "sits silent", "sits silent, and the session is paused"])
def test_with_no_deadline_the_one_who_walks_out_is_a_dropout(how):
    lab = Tabletop(rounds=200, **PEOPLE_ONLY)
    stayer, leaver = lab.arrive(2)
    for _ in range(2):
        cooperate(stayer, leaver)
    cooperate(stayer)
    if how == "closes the page":
        lab.lab.disconnect(leaver.connection)
    else:
        lab.wait(91)
        lab.control(controls.set_paused, "paused" in how, lab.now)
    lab.control(controls.end_group, 0, lab.now)
    assert paid(lab) == [("partner_left", 15.01), ("dropout", 5.11)]  # 2,000 + 2 and 20 + 2 points
    assert set(lab.table()["ending"]) == {"dropout"}


@pytest.mark.parametrize("excuse", [False, True])
def test_ending_a_group_docks_nobody_who_is_still_thinking_or_is_excused(excuse):
    lab = Tabletop(rounds=200, **PEOPLE_ONLY)
    first, _ = lab.arrive(2)
    cooperate(first)
    lab.wait(600 if excuse else 20)
    lab.control(controls.end_group, 0, lab.now, excuse)
    assert paid(lab) == [("stopped", 15)] * 2


def test_ending_a_group_does_not_dock_someone_who_could_still_come_back():
    lab = Tabletop(rounds=200, misses=1, bot="allc")
    stayer, away = lab.arrive(2)
    cooperate(stayer)
    lab.wait(61)
    cooperate(stayer)
    assert away.state["phase"] == "away"
    lab.control(controls.end_group, 0, lab.now)
    assert [tab.person.ending for tab in lab.tabs] == ["stopped"] * 2
    assert lab.session.payment(away.person).endowment == 1990  # Less the one round that a bot played


def test_those_left_without_partners_by_end_group_are_recorded_as_stopped():
    lab = Tabletop(matches=2, pool=2, **PEOPLE_ONLY)
    lab.arrive(4)
    lab.control(controls.end_group, 0, lab.now)
    lab.play_out()
    assert [tab.person.ending for tab in lab.tabs] == ["stopped"] * 4


def test_the_task_goes_on_without_someone_who_is_alone_with_bots_until_their_time_to_return_is_up():
    lab = Tabletop(seats="human,allc", rounds=200, misses=1, return_seconds=60)
    (tab,) = lab.arrive()
    lab.wait(61)
    for _ in range(20):
        lab.wait(2)
    assert (tab.state["phase"], tab.state["round"]) == ("away", 22)
    tab.send(do="back")
    assert tab.state["phase"] == "choose"
    lab.wait(31)
    lab.wait(59)
    assert tab.state["phase"] == "away"
    lab.wait(2)
    assert tab.person.ending == "dropout"


@pytest.mark.parametrize(("after", "mover"), [(5, "timeout"), (25, "bot")])
def test_a_partner_s_return_never_moves_the_other_s_deadline(after, mover):
    lab = Tabletop(rounds=5, misses=1)
    stayer, away = lab.arrive(2)
    stayer.choose()
    lab.wait(61)
    lab.wait(after)
    away.send(do="back")
    lab.wait(30.1 - after)
    trace = lab.table()
    assert list(trace["controller"][(trace["round"] == 2) & (trace["seat"] == "AB"[away.person.seat])]) == [mover]
    if mover == "bot":  # Too late for that round, so back from the next
        assert away.state["phase"] == "choose"


@pytest.mark.parametrize("restart", [False, True])
def test_the_slowest_table_too_sees_a_match_s_last_result(restart):
    lab = Tabletop(rounds=1, matches=2, pool=2, break_seconds=5)
    for tab in lab.arrive(4):
        tab.choose()
    if restart:
        lab.restart(down_for=600)
        assert lab.lab.store.running_codes() == [CODE]
    lab.wait(4.9)
    assert {(tab.state["block"], tab.state["phase"] == "choose", len(tab.results)) for tab in lab.tabs} == {
        (1, False, 1)
    }
    lab.wait(0.2)
    assert {(tab.state["block"], tab.state["phase"]) for tab in lab.tabs} == {(2, "choose")}


@pytest.mark.parametrize("length", [{"rounds": 150}, {"rounds": 200}, {"rounds": 9, "length": "random", "matches": 3}])
def test_the_endowment_is_the_same_by_the_round_whatever_the_length(length):
    lab = Tabletop(**length)
    person = lab.arrive(2)[0].person
    assert lab.session.round_endowment(person) == 10
    assert lab.session.payment(person).endowment == 10 * sum(lab.session.pools[0].lengths)


def test_withdrawal_leaves_no_label_and_no_personal_identity_in_the_database():
    lab = Tabletop(level="cultural", identity="age", matching="in_group", seats="human,allc")
    person = lab.consent()
    person.identity = person.answers["age"] = "50 or over"
    lab.enter(person)
    with pytest.raises(InputError, match="still playing"):
        lab.control(controls.withdraw, person)
    lab.play_out()
    lab.control(controls.withdraw, person)

    assert set(lab.table()["identity"]) == {"masked 1"}
    stored = lab.lab.store.ledger(CODE)
    records = repr([stored.people, stored.pools, stored.groups])
    assert "50 or over" not in records
    assert "id1" not in records


@pytest.mark.parametrize(
    ("sample", "text"),
    [("$1234.00", "$5678.13"), ("1.234,00 €", "5.678,13 €"), ("1234 円", "5678 円"), ("Rp 1,234", "Rp 5,678")],
)
def test_a_currency_writes_any_amount_like_its_sample(sample, text):
    assert Currency.from_sample("XXX", sample).text(5678.125) == text


@pytest.mark.parametrize(
    ("matching", "ages", "left"),
    [
        ("in_group", ["50 or over", "50 or over"], {"masked 1"}),
        ("out_group", ["50 or over", "Under 25"], {"masked 1", "masked 2"}),
        ("random", ["50 or over", "Under 25"], {"", "Under 25"}),
    ],
)
def test_the_trace_does_not_imply_a_withdrawn_person_s_label_and_partners_keep_their_answers(matching, ages, left):
    lab = Tabletop(level="cultural", identity="age", matching=matching)
    people = [lab.consent() for _ in ages]
    for person, age in zip(people, ages, strict=True):
        person.identity = person.answers["age"] = age
        lab.enter(person)
    lab.play_out()
    lab.control(controls.withdraw, people[0])
    assert set(lab.table()["identity"]) == left
    assert lab.table("participants")["answer_age"].fillna("").tolist() == ["", ages[1]]


def test_the_auto_endowment_is_the_same_in_every_arm_and_in_a_pilot_s_forecast():
    vary = {"payoffs": {"mild": "3,2,0,-1", "harsh": "10,1,-1,-7"}}
    lab = Tabletop(vary=vary)
    lab.arrive(4)
    lab.play_out()
    assert [lab.session.payment(tab.person).endowment for tab in lab.tabs] == [3 * 7] * 4
    design = lab.session.design
    forecast = pay_table(summarise(pilot(design, groups=2), Summary(), design.arms))
    assert set(forecast["endowment"]) == {3 * 7}


def test_arms_that_count_points_on_another_scale_have_their_own_endowment():
    large = {"payoffs": "1000,100,-100,-1000", "real_world_currency_per_point": 0.00005}
    design = Design.read("ipd", {"vary": {"scale": {"small": {"payoffs": "10,1,-1,-10"}, "large": large}}})
    assert [arm.round_endowment for arm in design.arms] == [10, 1000]


@pytest.mark.parametrize("level", ["nonsocial", "minimal", "experiential", "descriptive"])
def test_the_instructions_depend_on_the_payoffs_only_where_those_are_shown(level):
    read = set()
    for payoffs in ("10,1,-1,-10", "10,1,-1,-7"):
        lab = Tabletop(level=level, payoffs=payoffs)
        read.add(Texts(lab.session, lab.consent()).instructions())
    assert len(read) == (2 if level == "descriptive" else 1)
