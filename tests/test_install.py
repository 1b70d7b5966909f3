"""Installed outside the checkout, with only its declared dependencies, the product works in an empty folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.live.harness import Server, eventually, play

ROOT = Path(__file__).parent.parent


def run(*line, folder=None):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    done = subprocess.run(list(map(str, line)), cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def uv(*arguments):
    run(sys.executable, "-m", "uv", *arguments)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, without what git ignores."""
    folder = tmp_path_factory.mktemp("repository")
    listed = subprocess.check_output(
        ["git", "ls-files", "--cached", "--others", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in filter(lambda name: (ROOT / name).exists(), listed.splitlines()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "test"],
    ):
        run("git", *step, folder=folder)
    return folder


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    uv("venv", "--python", sys.executable, folder)
    return folder / "bin"


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_serve_pilot_and_fit_work(route, repository, programs, tmp_path):
    source = f"exchangelab @ git+{repository.as_uri()}"
    if route == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path / "dist", repository)
        [source] = (tmp_path / "dist").glob("*.whl")
    uv("pip", "install", "--python", programs / "python", "--reinstall-package", "exchangelab", source)
    command = programs / "exchangelab"

    run(
        command, "pilot", "ipd", "--bots", "memory_one", "--groups", 4, "--rounds", 5, "--out", "p.csv", folder=tmp_path
    )
    run(command, "fit", "p.csv", "--models", "tft", "--effort", 0.1, "--out", "fit", folder=tmp_path)
    assert "Which model describes" in (tmp_path / "fit" / "report.html").read_text(encoding="utf-8")
    with Server(tmp_path / "study", [command, "serve", ".", "--port"]) as server:
        session = server.session("network_molm", 2, lobby="leave", dropout="end", rounds=1)
        play(session.players(2), [1])
        assert len(eventually(lambda: list(session.table()["seat"]))) == 4
