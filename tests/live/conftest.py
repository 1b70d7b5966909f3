import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.live.databases import PostgreSQL
from tests.live.harness import Server

OWN_FILES = Path(__file__).parent / "own_study"
OWN_DESIGN = """
PARTICIPANT_FIELDS = ["age"]
SESSION_CONFIGS += [
    {"name": "no_game", "app_sequence": ["before"], "num_demo_participants": 1},
    design("with_factors", "With factors", IPD, matches=2, practice=1, vary_within={"rounds": [1, 2]},
           vary={"payoffs": {"R32": "50,32,25,12", "R48": "50,48,25,12"}}),
    design("by_chance", "By chance", IPD, continuation=0.5),
    design("listed", "Listed lengths", IPD, lengths=[2, 3]),
    design("with_link", "With a link", IPD, completion_url="https://example.org/it's-done"),
    design("with_own_apps", "Own", IPD, app_sequence=["before", "ipd_hsi", "after"], own_settings=["gift"], gift=100)
]
ROOMS += [
    {"name": "credit", "display_name": "Course credit"},
    {"name": "listed", "display_name": "Listed", "participant_label_file": "computers.txt"},
    {"name": "signed", "display_name": "Signed", "participant_label_file": "computers.txt", "use_secure_urls": True},
]
ROOMS_REQUIRING_ID = ["credit"]
"""


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for many tests, on the ready-made study with a researcher's own apps, models and wording added."""
    server = Server(tmp_path_factory.mktemp("live") / "study")
    shutil.copytree(OWN_FILES, server.folder, dirs_exist_ok=True)
    with (server.folder / "settings.py").open("a", encoding="utf-8") as settings:
        settings.write(OWN_DESIGN)
    with server:
        yield server
    # The one bot that is meant to fail is the only error allowed.
    log = server.log.read_text()
    errors = re.findall(r"^\w+(?:\.\w+)*(?:Error|Exception)\b.*", log, re.MULTILINE)
    assert set(errors) <= {"ZeroDivisionError: a slip in a researcher's model"}


@pytest.fixture(scope="session")
def database_server():
    with PostgreSQL() as running:
        yield running


@pytest.fixture
def postgresql(database_server):
    """The URL of a new, empty database."""
    return database_server.new_database()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # The whole browser would build a window for each participant, which doubles the time.
        yield playwright.chromium.launch(executable_path=shutil.which("chromium-headless-shell"))


@pytest.fixture
def new_page(browser):
    contexts, errors = [], []

    def new_page(**options):
        contexts.append(browser.new_context(**options))
        contexts[-1].set_default_timeout(20_000)
        contexts[-1].on("weberror", lambda error: errors.append(error.error))
        return contexts[-1].new_page()

    yield new_page
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture(autouse=True)
def _no_database_server(monkeypatch):
    monkeypatch.delenv("DATABASE_URL", raising=False)
