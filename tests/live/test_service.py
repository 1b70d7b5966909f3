"""A study as a service: backups, hosting, a proxy, and withdrawal with the server stopped."""

import json
import re
import resource
import shutil
import socket
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from zipfile import ZipFile

import pytest

from exchangelab.live.backup import backup
from exchangelab.live.exports import export
from exchangelab.live.register import Register
from exchangelab.live.store import Store
from exchangelab.live.study import PRIVATE, Study
from exchangelab.live.withdrawal import withdraw
from games.errors import InputError
from tests.live.browsing import await_round, go_on, press, walk_to_game
from tests.live.harness import (
    QUICK,
    Server,
    environment,
    eventually,
    free_port,
    http_session,
    play,
)

GUIDE = Path(__file__).parents[2] / "docs/how-to/online.md"
STORED = Path(__file__).parent / "format_1"
PROLIFIC_ID = "61b7c0de5f3a9c0e1b2d4e6f"


def run(folder, *command, **env):
    return subprocess.run(command, cwd=folder, env=environment(**env), capture_output=True, text=True, timeout=300)


def two_rounds_and_a_choice(session, *queries):
    players = [session.visitor(**query).walk_to("Task").connect() for query in queries]
    play(players, [1, 2])
    players[0].choose(3)
    players[0].until(phase="wait", round=3)
    return players


def finish_on(server, session, players):
    """The same browsers go to a new server, by their first links, and find the game where it was."""
    link = session.link.replace(session.server.url, server.url)
    for player in players:
        player.visitor.response = player.visitor.http.get(link)
    first, second = (player.again() for player in players)
    first.until(phase="wait", round=3)
    second.choose(3)
    first.until(phase="done")
    assert list(export(server.folder, session=session.code)["round"]) == [1, 1, 2, 2, 3, 3]
    return first, second


def holding(text, folder):
    return [file.name for file in folder.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]


def test_a_backup_made_in_mid_game_is_served_and_its_people_can_be_withdrawn_with_no_server(server, tmp_path):
    session = server.session(dropout="wait")
    queries = {"PROLIFIC_PID": PROLIFIC_ID, "SESSION_ID": "submission77"}, {"participant_label": "PC1"}
    players = two_rounds_and_a_choice(session, *queries)
    done = run(tmp_path, sys.executable, "-m", "exchangelab", "backup", server.folder, "--out", "backup.zip")
    assert not done.returncode, done.stderr
    assert not (tmp_path / "backup.zip").stat().st_mode & 0o077
    ZipFile(tmp_path / "backup.zip").extractall(tmp_path / "restored")

    with Server(tmp_path / "restored") as restored:
        first, _ = finish_on(restored, session, players)
        first.visitor.walk_to("Questions").submit(q_strategy="something private")
        with pytest.raises(InputError, match="use Withdraw in the session's Monitor tab"):
            withdraw(restored.folder, PROLIFIC_ID)
    personal = (PROLIFIC_ID, "submission77", "something private")
    assert all(holding(text, restored.folder) for text in personal)
    owed = export(restored.folder, "payments", session.code)["total"]
    done = run(tmp_path, sys.executable, "-m", "exchangelab", "withdraw", "restored", PROLIFIC_ID)
    assert f"Withdrew {session.code}-p1, whose pay was ${owed[0]:.2f}." in done.stdout, done.stderr
    assert not any(holding(text, restored.folder) for text in personal)
    assert set(export(restored.folder, session=session.code)["occupant"]) == {"unrecorded", "human"}
    with closing(Study(restored.folder).existing_store()) as store:
        assert Register(store).withdrawn_from(PROLIFIC_ID) == {session.code}
    for who, said in (
        (PROLIFIC_ID, "withdrawn already"),
        ("nobody", "Nobody in"),
        (f"{session.code}-p9", "no participant 9"),
    ):
        with pytest.raises(InputError, match=said):
            withdraw(restored.folder, who)
    assert len(withdraw(restored.folder, f"{session.code}-p2")) == 1


def test_a_backup_is_refused_inside_its_study_and_over_someone_else_s_file(server, tmp_path):
    with pytest.raises(InputError, match="inside the study folder"):
        backup(server.folder, server.folder / "backup.zip")
    (tmp_path / "thesis.zip").write_text("mine")
    done = run(tmp_path, sys.executable, "-m", "exchangelab", "backup", server.folder, "--out", "thesis.zip")
    assert ("--force" in done.stderr, (tmp_path / "thesis.zip").read_text()) == (True, "mine")


def test_a_study_is_zipped_deployed_on_a_temporary_disk_and_restored_from_a_dump(
    server, database_server, tmp_path, monkeypatch
):
    server.session().visitor(participant_label="zipped-label")
    assert not run(server.folder, "otree", "zip").returncode
    packed = Path(shutil.move(server.folder / "study.otreezip", tmp_path))

    def deployed(name, url):
        """As a host does it: a fresh copy of the code, its Procfile's command, and the rest from the environment."""
        with tarfile.open(packed) as archive:
            archive.extractall(tmp_path / name, filter="data")
        line = re.search("web: (.*)", (tmp_path / name / "Procfile").read_text())[1]
        secrets = {"OTREE_SECRET_KEY": "a long secret", "OTREE_ADMIN_PASSWORD": "a password"}
        command = ["sh", "-c", f"PORT=$0 exec {line}"]
        return Server(tmp_path / name, command, DATABASE_URL=url, DYNO="web.1", **secrets)

    first = deployed("first", database_server.new_database())
    for private in ("zipped-label", *Study(server.folder).secrets.values()):
        assert not holding(private, first.folder)
    refused = run(first.folder, "otree", "prodserver1of2", DYNO="web.1", PORT=str(first.port))
    assert "Set DATABASE_URL, OTREE_ADMIN_PASSWORD, OTREE_SECRET_KEY" in refused.stderr

    with first:
        assert http_session().get(f"http://127.0.0.2:{first.port}/login").ok  # A server on 127.0.0.1 would refuse.
        admin = http_session()
        first.admin_post(admin, "/login", username="admin", password="a password")
        session = first.session(dropout="wait")
        players = two_rounds_and_a_choice(session, {}, {"participant_label": "PC1"})
        monkeypatch.setenv("DATABASE_URL", first._env["DATABASE_URL"].replace("lab@", "lab:pass%40word@"))
        backup(first.folder, tmp_path / "backup.zip")
    ZipFile(tmp_path / "backup.zip").extractall(tmp_path / "study")
    url = database_server.new_database()
    monkeypatch.setenv("DATABASE_URL", url)
    restore = re.search(r"\$ (pg_restore .*)", GUIDE.read_text(encoding="utf-8"))[1]
    done = run(tmp_path, "sh", "-c", restore, DATABASE_URL=url)
    assert not done.returncode, done.stderr
    with deployed("second", url) as second:
        assert admin.get(f"{second.url}/sessions").url.endswith("/sessions")
        finish_on(second, session, players)


def test_a_crashed_study_of_release_0_1_0_moves_whole_to_where_otree_zip_leaves_it(tmp_path):
    earlier = tmp_path / "earlier"
    earlier.mkdir()
    with closing(sqlite3.connect(earlier / "lab.sqlite3")) as database:
        database.executescript("PRAGMA journal_mode=WAL;" + (STORED / "lab.sql").read_text(encoding="utf-8"))
        study = Study(shutil.copytree(earlier, tmp_path / "study"))  # All its rows are still in the log.
    names = ("admin_password", "secret_key", "pilot_key", "demo_key")
    (study.folder / "secrets.json").write_text(json.dumps(dict.fromkeys(names, "kept")))
    study.claim()
    study.release()
    assert study.secrets["admin_password"] == "kept"
    assert {path.name for path in study.folder.iterdir()} <= {PRIVATE, "server.lock"}
    assert len(export(study.folder)) == 16
    stored = study.database_file.read_bytes()
    label = export(study.folder, "payments")["label"][0]
    assert study.database_file.read_bytes() == stored
    with closing(Store(study.database_url, owner=study.folder)) as store:
        assert [place.number for place in Register(store).places_of_label(label)] == [1]

    shutil.copy(earlier / "lab.sqlite3", study.folder)
    with pytest.raises(InputError, match="two databases"):
        export(study.folder)


# macOS's limit on open files, and the event loop that uvicorn chooses on Windows, which here fails past 1,024.
SMALL_COMPUTER = """
import resource, types, uvicorn.loops.asyncio
resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
uvicorn.loops.asyncio.platform = types.SimpleNamespace(system=lambda: "Windows")
from exchangelab.cli.main import main
main()
"""


@pytest.fixture(scope="module")
def small_server(tmp_path_factory):
    command = [sys.executable, "-c", SMALL_COMPUTER, "serve", ".", "--port"]
    with Server(tmp_path_factory.mktemp("small") / "study", command) as running:
        yield running


def test_a_game_goes_on_beside_more_sockets_than_windows_and_macos_start_with(small_server):
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, 2048), ceiling))
    with ExitStack() as idle:
        for _ in range(1100):
            idle.enter_context(socket.create_connection(("127.0.0.1", small_server.port), timeout=30))
        assert http_session().get(f"{small_server.url}/login", timeout=30).ok
        two_rounds_and_a_choice(small_server.session(), {}, {})


def test_a_second_study_on_the_host_costs_a_browser_neither_its_place_nor_its_login(server, small_server):
    browser, first_pages = http_session(), {}
    for each in (server, small_server):
        each.admin_post(browser, "/login", username="admin", password=Study(each.folder).secrets["admin_password"])
        link = each.session().link
        first_pages[link] = browser.get(link).url
    assert {link: browser.get(link).url for link in first_pages} == first_pages
    assert all(browser.get(f"{each.url}/sessions").url.endswith("/sessions") for each in (server, small_server))


NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        {from_the_guide}
    }}
}}
"""


@contextmanager
def nginx(server, folder):
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    assert program, "this test needs nginx"
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out certificate.pem"
    assert not run(folder, *certify.split()).returncode
    block = re.search(r"```nginx\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)[1]
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX.format(port=port, from_the_guide=block.replace("8000", str(server.port))))
    process = subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])

    def listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    try:
        eventually(listening)
        yield f"https://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


def test_a_game_plays_through_behind_nginx_with_tls(server, new_page, tmp_path):
    settings = QUICK | {"seats": "human,allc"}
    order = {"session_config_name": "ipd_descriptive", "num_participants": 1, "room_name": "online"}
    server.admin_post(server.admin(), "/CloseRoom/online")
    with nginx(server, tmp_path) as address:
        page, addresses = new_page(ignore_https_errors=True), []
        page.on("request", lambda request: addresses.append(request.url))
        page.on("websocket", lambda opened: addresses.append(opened.url))
        page.goto(f"{address}/room/online?participantId=7B1F0C2A9D3E4F5A8B6C7D8E9F0A1B2C")
        go_on(page)
        code = server.rest("/api/sessions", modified_session_config_fields=settings, **order).json()["code"]
        page.wait_for_url("**/Consent/*")
        walk_to_game(page, page.url)
        for number in range(3):
            await_round(page, number)
            press(page, 0)
        go_on(page)
        go_on(page)
        assert "Your payment" in page.inner_text("main")
        assert {each.split("/lab/")[0] for each in addresses if "/lab/" in each} == {address, "wss" + address[5:]}
        assert all(each.startswith(("https:", "wss:")) for each in addresses)

        page.goto(f"{address}/sessions")
        page.fill("[name=username]", "admin")
        page.fill("[name=password]", Study(server.folder).secrets["admin_password"])
        page.press("[name=password]", "Enter")
        page.wait_for_url("**/sessions")
        page.goto(f"{address}/room_with_session/online")
        assert f"{address}/room/online" in page.content()
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True, True]
    paid = export(server.folder, "payments", code).iloc[0]
    assert (paid["label"], paid["ending"]) == ("7B1F0C2A9D3E4F5A8B6C7D8E9F0A1B2C", "completed")
