"""Rounds, deadlines, takeover and pay."""

from contextlib import suppress
from random import Random
from statistics import median

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from analysis.importing import read_traces
from exchangelab.live.lab import RESTARTING
from exchangelab.live.play import controls
from games.errors import InputError
from tests.live.harness import shown_points
from tests.live.tabletop import Tabletop

EVENTS = ["choose"] * 8 + ["wait"] * 4 + ["stale", "back", "drop", "restart", "pause", "resume", "hand_over", "end"]
SHAPES = [
    {"game": "ipd"},
    {"game": "ipd", "vary": {"seats": {"people": "human", "bot": "human,random"}, "payoffs": ["5,3,1,0/9,4,2,-3"]}},
    {"game": "network"},
    {"game": "network", "network": "line:3", "payoffs": "2/1", "acts": 2, "may_pass": True, "act_cost": 1},
]
DESIGNS = st.fixed_dictionaries(
    {
        "shape": st.sampled_from(SHAPES),
        "execution_noise": st.sampled_from([0.0, 0.3]),
        "practice": st.integers(0, 1),
        "rematching": st.sampled_from(["rotation", "random"]),
        "level": st.sampled_from(["nonsocial", "descriptive", "cultural", "minimal,experiential"]),
        "dropout": st.sampled_from(["bot", "bot", "end", "wait"]),
        "lobby": st.sampled_from(["bots", "leave"]),
        "lobby_seconds": st.sampled_from([1, 50]),
        "matches": st.integers(1, 3),
        "pool": st.integers(1, 2),
        "misses": st.integers(1, 2),
        "break_seconds": st.sampled_from([0, 5]),
        "pacing": st.sampled_from([0, 1]),
        "length": st.sampled_from(["fixed", "random"]),
        "seed": st.integers(0, 99),
    }
)


def happen(lab, event, tab, number, acknowledged):
    if event == "choose":
        before = tab.state
        button = number % len(tab.person.layout)
        tab.choose(button)
        if before["phase"] == "choose" and tab.state is not before:
            acknowledged[tab.person.number, before["block"], before["round"]] = tab.person.layout[button]
    elif event == "stale":
        tab.send(do="choose", block=tab.state.get("block", 1), round=tab.state.get("round", 1) - 1, button=1)
    elif event == "wait":
        lab.wait([0.5, 7, 31, 200][number % 4])
    elif event == "back":
        tab.send(do="back")
    elif event == "drop":
        lab.lab.disconnect(tab.connection)
        lab.wait(40)
        tab.connect()
    elif event == "restart":
        lab.restart(down_for=1000)
    elif event in ("pause", "resume"):
        lab.control(controls.set_paused, event == "pause", lab.now)
    else:
        action, target = (controls.end_group, number % 3) if event == "end" else (controls.hand_over, tab.person)
        with suppress(InputError):
            lab.control(action, target, lab.now)


@settings(max_examples=40, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(DESIGNS, st.integers(1, 9), st.lists(st.tuples(st.sampled_from(EVENTS), st.integers(0, 35)), min_size=25))
def test_whatever_happens_everyone_finishes_and_the_data_are_right(design, people, events):
    lab, acknowledged = Tabletop(**design.pop("shape"), **design), {}
    lab.arrive(people)
    for event, number in events:
        happen(lab, event, lab.tabs[number % people], number, acknowledged)
    lab.control(controls.set_paused, False, lab.now)
    lab.play_out()
    lab.wait(1000)

    session, trace, pay = lab.session, lab.table(), lab.table("payments").set_index("participant")
    assert not any(tab.closed for tab in lab.tabs)
    assert not session.running
    assert (pay["total"] >= 5).all()
    assert (pay["endowment"] + pay["points"] >= 0).all()
    if len(trace):
        # The importer checks that rounds are whole and unrepeated, and that payoffs follow from the moves.
        assert len(read_traces([trace]).trace) == len(trace)
    if not session.design.arms[0].design.bots_possible:
        assert (trace["controller"][trace["level"] != "nonsocial"] == "human").all()
    if design["dropout"] != "bot":
        left = pay.index[pay["ending"] != "replaced"]
        assert (trace["controller"][trace["participant"].isin(left)] == "human").all()
    for tab in lab.tabs:
        person = tab.person
        name = session.setup.person_id(person.number)
        rows = trace[trace["participant"] == name].sort_values(["match", "round"])
        for step, result in tab.results.items():
            assert shown_points(result["cells"][0]) == rows["payoff"].iloc[step - 1]
        assert pay["points"][name] == rows["payoff"][(rows["controller"] != "bot") & (rows["practice"] == 0)].sum()
        for row in rows.itertuples():
            if (action := acknowledged.get((person.number, row.match, row.round))) is not None:
                assert (row.controller, row.intended, row.intended_target) == (
                    "human",
                    *session.design.arms[0].game.describe(person.seat, action),
                )


def moves_of(lab, tab, column="controller"):
    trace = lab.table()
    return list(trace[column][trace["participant"] == f"session1-p{tab.person.number}"])


def test_a_model_moves_for_a_silent_player_then_takes_over_and_they_can_come_back():
    lab = Tabletop(rounds=6, misses=2, choice_seconds=10)
    stayer, silent = lab.arrive(2)
    stayer.choose()
    lab.wait(19.9)
    assert stayer.state["phase"] == "wait"  # The first round allows twice the time.
    lab.wait(0.2)
    stayer.choose()
    lab.wait(10.1)
    assert silent.state["phase"] == "away"
    stayer.choose()
    stayer.choose()
    silent.send(do="back")
    lab.play_out()
    assert moves_of(lab, silent) == ["timeout", "timeout", "bot", "bot", "human", "human"]
    assert moves_of(lab, silent, "model") == ["repeat_last"] * 4 + [""] * 2
    assert set(moves_of(lab, silent, "occupant")) == {"human"}
    assert list(lab.table("payments")["endowment"]) == [60, 40]


def test_under_end_the_group_ends_and_only_the_one_who_left_loses_endowment():
    lab = Tabletop(rounds=10, dropout="end", lobby="leave")
    stayer, silent = lab.arrive(2)
    stayer.choose(stayer.person.layout.index(0))
    silent.choose(silent.person.layout.index(1))
    stayer.choose()
    lab.wait(91)
    pay = lab.table("payments")
    assert list(pay["ending"]) == ["partner_left", "dropout"]
    assert list(pay["total"]) == [5 + 0.45, 5 + 0.10]  # (100 − 10) and (10 + 10) points at 0.005
    assert set(lab.table()["ending"]) == {"dropout"}


@pytest.mark.parametrize("settings", [{"lobby": "bots"}, {"lobby": "leave", "level": "nonsocial"}])
def test_under_end_no_bot_plays_the_later_matches_of_someone_who_left(settings):
    lab = Tabletop(dropout="end", matches=2, **settings)
    stayer, _ = lab.arrive(2)
    stayer.choose()
    lab.wait(181)
    assert list(lab.table("payments")["ending"]) == ["partner_left", "dropout"]


def test_under_wait_nothing_moves_however_long_it_takes():
    lab = Tabletop(dropout="wait")
    first, _ = lab.arrive(2)
    first.choose()
    lab.wait(86_400)
    lab.play_out()
    assert set(lab.table()["controller"]) == {"human"}


def test_time_that_the_server_was_down_or_paused_counts_against_nobody():
    lab = Tabletop(choice_seconds=10)
    first, second = lab.arrive(2)
    first.choose(1)
    lab.restart(down_for=3600)
    lab.wait(15)
    assert (first.state["chosen"], second.state["phase"]) == (1, "choose")
    lab.control(controls.set_paused, True, lab.now)
    lab.wait(3600)
    second.choose()
    assert not second.results
    lab.control(controls.set_paused, False, lab.now)
    lab.wait(15)
    lab.play_out()
    assert moves_of(lab, second) == ["human"] * 3
    assert str(moves_of(lab, second, "response_ms")[0]) == "nan"


def test_a_bot_rebuilt_after_each_round_plays_as_if_nothing_had_happened():
    traces = []
    for restarts in (False, True):
        lab = Tabletop(seats="human,ibl_hsi", level="cultural", rounds=12, matches=2)
        (tab,) = lab.arrive()
        for step in range(24):
            tab.choose(step % 3 % 2)
            if restarts:
                lab.restart()
        traces.append(lab.table())
    assert len(traces[0]) == 48
    assert list(traces[0]["action"]) == list(traces[1]["action"])


def test_a_choice_that_cannot_be_stored_is_not_acknowledged(monkeypatch):
    lab = Tabletop()
    first, second = lab.arrive(2)
    with monkeypatch.context() as broken:
        broken.setattr(lab.lab.store, "write", lambda changes: 1 / 0)
        first.choose()
    assert (first.state["phase"], first.closed, second.closed) == ("choose", RESTARTING, RESTARTING)
    first.connect()
    second.connect()
    assert "chosen" not in first.state
    lab.play_out()
    assert len(lab.table()) == 6


def test_nobody_hears_of_another_seat_s_choice_before_the_round_closes():
    lab = Tabletop("network")
    *others, last = lab.arrive(4)
    before = last.state
    for tab in others:
        tab.choose()
    assert last.state is before


def round_times(partner_is_bot):
    """A quick player's waits, in a session where other people take from 0 to 5 s."""
    lab = Tabletop(rounds=150, pacing=1, lobby_seconds=10, seed=partner_is_bot + 2)
    crowd = lab.arrive(20)
    lab.wait(6)
    watched, *partner = lab.arrive(1 if partner_is_bot else 2)
    lab.wait(11)
    times, opened, due = [], lab.now, {}
    slow, random = [*crowd, *partner], Random(partner_is_bot)
    for _ in range(4000):
        if watched.state["phase"] == "choose":
            times.append(lab.now - opened)
            opened = lab.now
            watched.choose()
        for tab in slow:
            if tab.state["phase"] == "choose" and due.setdefault(tab, lab.now + random.uniform(0, 5)) <= lab.now:
                del due[tab]
                tab.choose()
        lab.wait(0.1)
    return times[1:]


def test_pacing_makes_a_round_with_a_bot_take_as_long_as_one_with_a_person():
    with_bot, with_person = round_times(True), round_times(False)
    assert median(with_bot) > 1.5
    assert ks_2samp(with_bot, with_person).pvalue > 0.05


def test_no_bot_takes_a_seat_where_people_were_told_that_their_partners_are_people():
    lab = Tabletop(level="minimal", lobby="leave", dropout="end")
    first, _ = lab.arrive(2)
    with pytest.raises(InputError, match="no bot can take a seat"):
        lab.control(controls.hand_over, first.person, lab.now)


def test_pay_is_never_below_the_fee():
    lab = Tabletop(seats="human,alld", endowment=0)
    (tab,) = lab.arrive()
    for _ in range(3):
        tab.choose(tab.person.layout.index(0))
    assert lab.table("payments")[["points", "total"]].to_numpy().tolist() == [[-30, 5]]
