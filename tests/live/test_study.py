"""What a researcher does from the study folder, against a real server."""

import io
import re
import subprocess
import sys

import pandas as pd
import pytest

from analysis.importing import read_traces
from exchangelab.live.exports import export, export_to
from exchangelab.live.store import Store
from exchangelab.live.study import Study
from games.errors import InputError
from tests.live.harness import Visitor, environment, eventually, http_session, play

AMOUNTS = "AB=20/2,AC=3/1,BA=7/5,BD=1/6,CA=6/1,CD=9/4,DB=1/6,DC=4/9"


def command(*arguments):
    line = [sys.executable, "-m", "exchangelab", *map(str, arguments)]
    return subprocess.run(line, env=environment(), capture_output=True, text=True, timeout=120)


def test_molm_s_design_with_own_payoffs_and_wording(server):
    session = server.session("network_molm", payoffs=AMOUNTS, condition="steep", wording="german.toml")
    visitor = session.visitor()
    assert "Sie erhalten $5.00. &lt;script&gt;" in visitor.response.text
    assert "Ihre Nachbarn sind Anna und Bo." in visitor.walk_to("Instructions").text
    players = [visitor.walk_to("Task").connect(), *session.players(1)]
    board = players[0].until(phase="choose")["board"]
    assert "Anna etwas geben" in board
    assert "+20" in board
    play(players, range(1, 4))
    players[0].until(phase="done")
    visitor.walk_to("Questions").submit(q_mood="gut")

    trace = session.table()
    assert list(trace["model"][:4]) == ["", "", "reciprocator", "reciprocator"]
    assert (set(trace["payoffs"]), set(trace["condition"])) == ({AMOUNTS}, {"steep"})
    people = session.table("participants")
    assert people["answer_mood"][0] == "gut"
    assert len(trace.merge(people, on="participant")) == 6


def test_own_amounts_are_not_labelled_as_one_of_molm_s_conditions(server):
    for amounts, condition in ((AMOUNTS, "custom"), ("", "RH.PH.op")):
        session = server.session("network_descriptive", 1, payoffs=amounts, seats="human,saint,saint,saint")
        play(players := session.players(1), [1])
        players[0].until(round=2)
        assert set(session.table()["condition"]) == {condition}


def test_a_study_of_both_games_exports_each_on_its_own(server):
    for game, seats in (("ipd", "human,saint"), ("network", "human,saint,saint,saint")):
        play(players := server.session(f"{game}_descriptive", 1, seats=seats).players(1), [1])
        players[0].until(round=2)
    assert [set(export(server.folder, game=game)["game"]) for game in ("ipd", "network")] == [{"ipd"}, {"network"}]
    with pytest.raises(InputError, match="Did you mean 'network'"):
        export(server.folder, game="netwrok")


def test_a_study_can_do_without_an_endowment_a_check_and_a_questionnaire(server):
    (server.folder / "bare.toml").write_text("questions = {}\nchecks = {}\n")
    visitor = server.session(people=1, seats="human,saint", payoffs="5,3,1,0", rounds=1, wording="bare.toml").visitor()
    assert "for staying" not in visitor.walk_to("Instructions").text
    assert visitor.submit().page == "Task"
    player = visitor.connect()
    player.choose(1)
    player.until(phase="done")
    assert "Your payment Points from the rounds" in visitor.submit().text


def test_a_mistyped_link_gets_a_proper_page(server):
    for path in ("/InitializeParticipant/nobody", "/p/nobody/task/Task/5", "/room/lbb", "/join/nothing"):
        visitor = Visitor(server.url + path)
        assert (visitor.response.status_code, "This link is not valid" in visitor.text) == (404, True), path


def test_own_apps_go_before_and_after_and_their_pay_counts(server):
    session = server.session("with_own_apps", 1, seats="human,saint", level="cultural", identity="age", rounds=1)
    visitor = session.visitor()
    assert visitor.page == "Survey"
    assert "This is your group" in visitor.walk_to("Profile").text
    player = visitor.walk_to("Task").connect()
    player.choose(1)
    player.until(phase="done")
    gift = visitor.walk_to("Gift").response.url
    # Nobody submits it: oTree's worker for page timeouts must.
    code = gift.split("/")[4]
    eventually(lambda: session.table("participants")["finished"][0])
    visitor = Visitor(f"{server.url}/InitializeParticipant/{code}")
    assert "Other parts of the study $0.50" in visitor.text

    trace, pay = session.table(), session.table("payments").iloc[0]
    assert (trace["identity"][0], trace["model"][1], trace["action"][1]) == ("50 or over", "saint", "C")
    assert pay["total"] == pytest.approx(5.5 + (10 + pay["points"]) * 0.005, abs=0.0051)
    assert code not in trace.to_csv() + session.table("participants").to_csv()


def test_prolific_ids_go_through_a_room_to_the_bonus_list_and_never_into_the_trace(server, tmp_path):
    fields = {"rounds": 1, "pacing": 0, "endowment": 1000, "payoffs": "3,2,1,0", "real_world_currency_per_point": 0.01}
    order = {"session_config_name": "ipd_minimal", "num_participants": 4, "modified_session_config_fields": fields}
    code = server.rest("/api/sessions", room_name="online", **order).json()["code"]
    ids, link = ["5f3a9c0e1b2d4e6f7a8b9c0d", "60aa11bb22cc33dd44ee55ff"], f"{server.url}/room/online?welcome_page_ok=1"
    players = [Visitor(link, {"PROLIFIC_PID": each}).walk_to("Task").connect() for each in ids]
    assert Visitor(link, {"PROLIFIC_PID": ids[0]}).page == "Task"  # The same person, on another device
    play(players, [1])
    points = [player.until(phase="done") and player.points_seen()[0] for player in players]

    assert not command(
        "export", server.folder, "--session", code, "--table", "bonuses", "--out", tmp_path / "b.csv"
    ).returncode
    assert (tmp_path / "b.csv").read_text() == "".join(
        f"{i},{10 + p / 100:.2f}\n" for i, p in zip(ids, points, strict=True)
    )
    assert ids[0] not in export(server.folder).to_csv() + export(server.folder, "participants").to_csv()


def test_the_experimenter_hands_over_a_seat_ends_a_group_and_carries_out_a_withdrawal(server):
    session = server.session(rounds=10, people=2)
    stayer, other = players = session.players(2)
    play(players, [1])
    stayer.choose(2)
    stayer.until(phase="wait", round=2)
    states = {seat["person"]: seat["state"] for seat in session.monitor()["groups"][0]["seats"]}
    assert states == {1: "chosen", 2: "choosing"}
    assert session.control("hand_over", 2).ok
    other.until(phase="done")
    other.visitor.walk_to("Questions").submit(q_strategy="something private")
    stayer.until(round=3)
    assert "still playing" in session.control("withdraw", 2).text
    assert session.control("end_group", 0).ok
    stayer.until(phase="done")
    assert list(session.table("participants")["ending"]) == ["stopped", "replaced"]
    assert {curve["who"] for curve in session.monitor()["curves"]} == {"people", "bots"}

    owed = list(session.table("payments")["total"])
    assert session.control("withdraw", 2).ok
    trace = session.table()
    assert sorted(trace["controller"]) == ["human"] * 2 + ["unrecorded"] * 2
    assert trace["response_ms"].notna().sum() == 2
    assert len(read_traces([trace]).trace) == 4
    wide = server.admin().get(f"{server.url}/ExportWide?session_code={session.code}").text
    everything = wide + "".join(session.table(name).to_csv() for name in ("trace", "participants", "payments"))
    assert "id0" in everything
    assert not re.search(r"\bid1\b|something private", everything)
    assert list(session.table("payments")["total"]) == owed
    assert not any(b"something private" in file.read_bytes() for file in server.folder.rglob("*.sqlite3*"))


def test_the_printed_links_seat_you_against_bots_and_demo_play_is_not_exported(server):
    links = re.findall(r"^Try \w+: +(\S+)", server.log.read_text(), re.MULTILINE)
    assert len(links) == 2
    for link in links:
        player = Visitor(link).connect()
        player.choose(1)
        player.until(round=2)
        assert export(server.folder, session=player.url.split("/")[-2]).empty
    assert "Did you mean 'cultural'" in http_session().get(links[0], params={"level": "culture"}).text


def test_the_printed_links_also_take_a_participant_s_whole_path(server):
    links = re.findall(r"\S+\?from=start", server.log.read_text())
    assert len(links) == 2
    for link in links:
        visitor = Visitor(link)
        assert visitor.page == "Consent"
        player = visitor.walk_to("Instructions").walk_to("Check").walk_to("Task").connect()
        player.choose(1)
        player.until(round=2)


def test_the_admin_s_download_is_the_exported_trace(server, tmp_path):
    session = server.session()
    players = session.players(2)
    play(players, [1])
    players[0].until(round=2)
    export_to(server.folder, tmp_path / "trace.csv", session=session.code)
    download = server.admin().get(f"{server.url}/lab/admin/export/trace.csv?session={session.code}")
    assert download.content == (tmp_path / "trace.csv").read_bytes()
    assert list(pd.read_csv(io.BytesIO(download.content))["ending"]) == ["running"] * 2


def test_mistakes_at_the_command_line_get_a_message_and_no_traceback(server, tmp_path):
    Study(tmp_path / "slip").create()
    (tmp_path / "slip/settings.py").write_text("SESSION_CONFIGS = [oops]\n")
    for arguments, said in [
        (["serve", server.folder, "--port", server.port], "already being served"),
        (["serve", tmp_path / "other", "--port", server.port], "Try another --port"),
        (["serve", tmp_path / "slip", "--port", "0"], "settings.py, line 1"),
        (["export", tmp_path, "--out", tmp_path / "trace.csv"], "has no lab.sqlite3"),
    ]:
        done = command(*arguments)
        assert (done.returncode, said in done.stderr, "Traceback" in done.stderr) == (1, True, False), done.stderr
    with pytest.raises(InputError, match="is a study already"):
        Study(server.folder / "study").create()


def test_every_commit_is_synced_to_the_disk(tmp_path):
    engine = Store(Study(tmp_path).database_url)._engine
    assert (engine.scalar("PRAGMA journal_mode"), engine.scalar("PRAGMA synchronous")) == ("wal", 2)
