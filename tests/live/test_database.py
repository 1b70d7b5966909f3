"""One server owns a database, and outlasts its failures."""

import resource
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest

from exchangelab.live import postgresql as lease
from exchangelab.live.database import UnavailableError
from exchangelab.live.health import Health
from exchangelab.live.store import Store
from exchangelab.live.study import Study
from games.errors import InputError
from tests.live.databases import Line, pgbouncer, query
from tests.live.harness import Server, environment, eventually, play

# One design, with a model that needs no compiling, makes a server start quickly.
SETTINGS = 'SESSION_CONFIGS = [design("ipd_descriptive", "Dilemma", IPD, bot="repeat_last")]\n'
# Half the usual wait for a database that says nothing.
IMPATIENT = """
from contextvars import ContextVar
from exchangelab.live import database
database.answer_seconds = ContextVar("answer_seconds", default=database.STALL_SECONDS / 2)
from exchangelab.cli.main import main
main()
"""
DROP_CONNECTIONS = """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()"""


def small_server(folder, command=None, **env):
    server = Server(folder, command, **env)
    with (server.folder / "settings.py").open("a") as settings:
        settings.write(SETTINGS)
    return server


def serve_second(folder, **env):
    command = [sys.executable, "-m", "exchangelab", "serve", small_server(folder).folder, "--port", "0"]
    return subprocess.run(command, env=environment(**env), capture_output=True, text=True, timeout=100)


def fetch(http, address):
    """On a new connection. After a stall the server may close an idle one just as it is used, and a browser retries."""
    http.close()
    return http.get(address, timeout=60)


@contextmanager
def monitor_of(session):
    """A monitor that is already open, and so logged in."""
    with session.server.admin() as admin:
        address = f"{session.server.url}/lab/admin/session/{session.code}"
        yield lambda: " ".join(trouble["text"] for trouble in fetch(admin, address).json()["troubles"])


def reconnected(players):
    for player in players:
        player.close()
    return [player.again() for player in players]


@pytest.fixture(scope="module")
def hosted(database_server, tmp_path_factory):
    """A server that reaches PostgreSQL through pgbouncer, over a line that can stall."""
    direct = database_server.new_database()
    command = [sys.executable, "-c", IMPATIENT, "serve", ".", "--port"]
    with (
        pgbouncer(direct) as pooled,
        closing(Line(pooled)) as line,
        small_server(tmp_path_factory.mktemp("hosted") / "first", command, DATABASE_URL=line.url) as server,
    ):
        yield SimpleNamespace(server=server, line=line, direct=direct, pooled=pooled)


def rounds_stored(hosted, session):
    return query(hosted.direct, f"SELECT count(*) FROM exchangelab_games.rounds WHERE session = '{session.code}'")[0][0]


def test_a_second_study_is_refused_even_after_the_owner_s_connections_drop(hosted, tmp_path):
    session = hosted.server.session()
    players = session.players(2)
    play(players, [1])
    players[0].until(round=2)
    query(hosted.direct, DROP_CONNECTIONS)
    second = serve_second(tmp_path / "second", DATABASE_URL=hosted.pooled)
    assert second.returncode
    assert f"Another server is using this database: the study {hosted.server.folder}" in " ".join(second.stderr.split())
    assert "Traceback" not in second.stderr
    play(players, [2, 3])
    players[0].until(phase="done")
    assert rounds_stored(hosted, session) == 3


def test_dropped_idle_connections_cost_no_page_and_no_choice(hosted):
    session = hosted.server.session(people=3)
    players, reader = session.players(2), session.visitor()
    players[0].until(phase="choose")
    hosted.line.drop_connections()
    assert reader.submit(consent="yes").page == "Instructions"
    play(players, [1, 2, 3])
    assert players[0].until(phase="done")


def test_connections_that_stall_are_replaced(hosted):
    session = hosted.server.session()
    players = session.players(2)
    players[0].until(phase="choose")
    hosted.line.stall_open_connections()
    try:
        eventually(lambda: fetch(players[0].visitor.http, players[0].visitor.response.url).ok, 60)
        players = reconnected(players)
        play(players, [1, 2, 3])
        assert players[0].until(phase="done")
    finally:
        hosted.line.flow()


def test_in_an_outage_the_server_answers_and_says_why_and_no_deadline_passes(hosted):
    session = hosted.server.session(choice_seconds=2)
    players = session.players(2)
    visitor = players[0].visitor
    with monitor_of(session) as troubles:
        play(players, [1])
        players[0].until(round=2)
        hosted.line.stall_all()
        try:
            eventually(lambda: "database is failing: the database gave no answer" in troubles(), 60)
            page = fetch(visitor.http, visitor.response.url)
            assert (page.status_code, page.headers["refresh"], "database" in page.text) == (503, "5", False)
        finally:
            hosted.line.flow()
        assert rounds_stored(hosted, session) == 1
        # Nobody reconnects, so only a deadline that runs again can close the round.
        eventually(lambda: rounds_stored(hosted, session) > 1)
        assert "It works again" in troubles()


def test_a_commit_that_arrives_after_the_server_gave_up_on_it_is_read_back(hosted):
    session = hosted.server.session()
    players = session.players(2)
    with monitor_of(session) as troubles:
        hosted.line.stall_at_commit_of(b"INSERT INTO exchangelab_games.rounds")
        play(players, [1])
        try:
            eventually(lambda: players[0].next(60) is None)
            assert "database is failing" in troubles()
            assert players[0].again().next() is None
        finally:
            hosted.line.flow()
        eventually(lambda: players[0].again().next())
    players = reconnected(players)
    # On a slow machine PostgreSQL may have given up on the commit too. Either way, screens and disk must agree.
    states = [player.until() for player in players]
    assert {state["round"] for state in states} == {rounds_stored(hosted, session) + 1}
    for player, state in zip(players, states, strict=True):
        if state["round"] == 1 and state["phase"] == "choose":
            player.choose(1)
    play(players, [2, 3])
    players[0].until(phase="done")
    assert rounds_stored(hosted, session) == 3


def test_an_owner_that_falls_silent_is_replaced_and_can_then_write_nothing(postgresql, tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.5)
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.05)
    with closing(Line(postgresql)) as line, closing(Store(line.url, tmp_path / "first")) as first:
        line.stall_at_commit_of(b"set_config")
        line.held.wait(30)
        query(postgresql, DROP_CONNECTIONS)
        with closing(Store(postgresql, tmp_path / "second")) as second:
            with pytest.raises(UnavailableError):
                first.delete(["any"])
            line.flow()
            eventually(lambda: "taken over" in first.database.outage)
            second.delete(["any"])
    assert query(postgresql, "SELECT place FROM exchangelab_games.owner") == [(None,)]


def test_two_folders_that_link_to_one_sqlite_file_cannot_both_own_it(tmp_path):
    with closing(Store(f"sqlite:///{tmp_path}/lab.sqlite3", tmp_path)):
        (tmp_path / "link.sqlite3").symlink_to(tmp_path / "lab.sqlite3")
        with pytest.raises(InputError, match="Another server is using"):
            Store(f"sqlite:///{tmp_path}/link.sqlite3", tmp_path / "second")
    Store(f"sqlite:///{tmp_path}/link.sqlite3", tmp_path / "second").close()


def test_a_disk_that_takes_no_more_shows_in_the_monitor_and_play_then_goes_on(tmp_path):
    with small_server(tmp_path / "study") as server:
        session = server.session()
        players = session.players(2)
        play(players, [1])
        players[0].until(round=2)
        log = Study(server.folder).database_file.with_suffix(".sqlite3-wal")
        with monitor_of(session) as troubles:
            assert "database" not in troubles()
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (log.stat().st_size, resource.RLIM_INFINITY))
            players[0].choose(2)
            eventually(lambda: players[0].next() is None)
            assert "The database is failing: disk I/O error" in troubles()
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
            creator = server.admin_socket("/create_session")
            creator.send({"session_config": "ipd_descriptive", "num_participants": "2"})
            assert eventually(lambda: creator.next().get("error")).endswith("is failing: disk I/O error")
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            players = reconnected(players)
            play(players, [2, 3])
            players[0].until(phase="done")
            assert "It works again" in troubles()
        assert set(session.table()["controller"]) == {"human"}


def test_a_disk_that_is_nearly_full_shows_beforehand(tmp_path, monkeypatch):
    with closing(Store(f"sqlite:///{tmp_path}/lab.sqlite3")) as store:
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=42_000_000))
        (trouble,) = Health(store.database).troubles("any")
    assert "42 MB left" in trouble["text"]
