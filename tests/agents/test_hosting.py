"""Own models and agents in a session: their code runs elsewhere, and a stand-in moves when they do not."""

import shutil
import threading
from pathlib import Path

import psutil
import pytest

from analysis.importing import checked
from exchangelab.agents import host
from exchangelab.live.monitor import overview
from games.errors import InputError
from model_bots.players import Bot
from model_bots.registry import all_models
from tests.live.harness import eventually
from tests.live.tabletop import Tabletop

UNRULY = Path(__file__).parent / "unruly.py"


@pytest.fixture
def lab_with(tmp_path):
    (tmp_path / "models").mkdir()
    shutil.copy(UNRULY, tmp_path / "models")
    labs = []

    def lab_with(**settings):
        labs.append(Tabletop(folder=tmp_path, **{"bot": "allc"} | settings))
        return labs[-1]

    yield lab_with
    for lab in labs:
        lab.lab.close()


def moves(lab, seat):
    trace = checked(lab.table()).trace
    return list(trace[trace["seat"] == seat][["controller", "model", "action"]].itertuples(index=False, name=None))


def warnings(lab):
    return " ".join(overview(lab.session, lab.now)["failures"])


def workers():
    return {child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE}


def test_each_fault_costs_only_its_own_seat_a_move_and_is_named(lab_with, monkeypatch):
    faults = ["none", "crash", "eat", "exit", "spin"]
    seats = ["human", *(f"unruly(fault={fault},after=2)" for fault in faults)]
    settings = {"network": "complete:6", "payoffs": "1", "bot": "random", "bot_megabytes": 400, "pacing": 1}
    monkeypatch.setattr("exchangelab.agents.trial.CHECK_SECONDS", 0)
    lab = lab_with(game="network", seats=seats, **settings)
    assert "unruly" not in all_models()
    [tab] = lab.arrive()
    lab.wait(10)
    for _ in range(2):
        tab.choose()
        lab.patient = tab.state["round"] == 1
        lab.wait(20)
    tab.choose()
    eventually(lambda: lab.wait(0) or all(word in warnings(lab) for word in ("2 crashed", "1 error")), 120)
    assert tab.state["phase"] == "wait"
    assert overview(lab.session, lab.now)["groups"][0]["seats"][5]["state"] == "bot, thinking"
    lab.wait(31)
    assert tab.state["phase"] == "done"

    assert [move[:2] for move in moves(lab, "B")] == [("bot", "unruly")] * 3
    for seat in "CDEF":
        assert [move[:2] for move in moves(lab, seat)] == [("bot", "unruly")] * 2 + [("timeout", "random")]
    replies = lab.table("replies").set_index("seat")
    assert replies["outcome"].to_dict() == {"C": "crashed", "D": "crashed", "E": "error", "F": "late"}
    assert "bot_megabytes=400" in replies["detail"]["D"]
    lab.restart()
    assert "1 late" in warnings(lab)


def test_a_model_that_hangs_is_stopped_and_after_its_misses_rounds_stop_waiting(lab_with, monkeypatch):
    before = workers()
    lab = lab_with(seats="human,unruly(fault=hang,after=13)", rounds=18, choice_seconds=0.5, misses=2)
    [tab] = lab.arrive()
    for _ in range(12):
        tab.choose()
    assert workers() - before
    monkeypatch.setattr(host, "_GRACE_SECONDS", 0)
    for _ in range(3):
        tab.choose()
    assert not workers() - before
    assert "taken over" in overview(lab.session, lab.now)["groups"][0]["seats"][1]["state"]
    lab.patient = False
    for _ in range(3):
        tab.choose()
    assert moves(lab, "B") == [("bot", "unruly", "D")] * 13 + [("timeout", "allc", "C")] * 5
    assert "2 late" in warnings(lab)


def test_an_agent_is_a_seat_a_stand_in_and_a_factors_value(lab_with):
    vary = {"partner": {"seat": {"seats": "human,echo"}, "stand-in": {"seats": "human,alld", "bot": "echo"}}}
    lab = lab_with(vary=vary, level="experiential")
    tabs = lab.arrive(2)
    player = next(tab for tab in tabs if lab.session.factors(tab.person)["partner"] == "seat")
    for action in (1, 0, 1):
        player.choose(player.person.layout.index(action))
    assert len(lab.table("replies")) == 3
    for _ in range(4):
        lab.wait(61)
    trace = lab.table().query("model == 'echo'")
    assert trace.groupby("factor_partner", observed=True)["action"].agg("".join).to_dict() == {
        "seat": "CDC",
        "stand-in": "CDD",
    }
    assert set(trace.query("factor_partner == 'stand-in'")["controller"]) == {"timeout"}


@pytest.mark.parametrize(
    ("seats", "cause"),
    [("unruly(fault=crash)", "failed when it was tried"), ("unrully", "unruly"), ("unruly(fault=exit)", "SystemExit")],
)
def test_a_model_that_fails_at_once_is_refused_with_the_session(lab_with, monkeypatch, seats, cause):
    monkeypatch.setattr("exchangelab.agents.trial.CHECK_SECONDS", 60)
    with pytest.raises(InputError, match=cause):
        lab_with(seats=f"human,{seats}")


def test_a_file_that_hangs_as_it_loads_stops_only_the_sessions_that_need_it(lab_with, tmp_path, monkeypatch):
    (tmp_path / "models" / "stuck.py").write_text("name = 'stuck'\nimport time\ntime.sleep(1e6)\n")
    lab_with(seats="human,unruly")
    monkeypatch.setattr("exchangelab.agents.trial.LOADING_SECONDS", 0.2)
    monkeypatch.setattr(host, "_GRACE_SECONDS", 0)
    with pytest.raises(InputError, match="It hung"):
        lab_with(seats="human,stuck")


def test_a_stand_in_learns_a_long_past_in_another_thread_and_then_moves_as_it_would_have(lab_with, monkeypatch):
    lab = lab_with(seats="human,unruly(fault=exit,after=13)", bot="grim", rounds=14)
    [tab] = lab.arrive()
    learn, threads = Bot.learn, set()
    monkeypatch.setattr(Bot, "learn", lambda *given: threads.add(threading.current_thread()) or learn(*given))
    for number in range(14):
        tab.choose(tab.person.layout.index(int(number == 2)))
    assert moves(lab, "B")[-1] == ("timeout", "grim", "D")
    assert threads and threading.current_thread() not in threads


@pytest.mark.parametrize(("people", "bot"), [(4, "typical"), (16, "typical"), (201, "ibl_hsi")])
def test_bots_go_on_after_a_restart_as_they_would_have(people, bot):
    def played(restart):
        lab = Tabletop(seats=f"human,{bot}", rounds=7, matches=2, execution_noise=0.1, dropout="wait")
        tabs = lab.arrive(people)
        for step in range(14):
            if restart and step == 9:
                lab.restart()
                lab.wait(0)
                assert len(lab.session.moving_bots._progress) == people
            for number, tab in enumerate(tabs):
                tab.choose(step * number // 3 % 2)
        return lab.table()[["participant", "match", "round", "action", "intended"]]

    assert played(restart=True).equals(played(restart=False))
