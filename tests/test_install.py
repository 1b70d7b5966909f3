"""Installed outside the checkout, with only its declared dependencies, the product works in an empty folder."""

import ast
import os
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.installing import ROOT, copy_checkout, new_environment, run, uv
from tests.live.harness import Server, eventually, play

PACKAGES = ("games", "model_bots", "analysis", "exchangelab", "ipd_hsi", "network_exchange")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = copy_checkout(tmp_path_factory.mktemp("repository"))
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "test"],
    ):
        run("git", *step, folder=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--wheel", "--out-dir", folder, repository)
    [built] = folder.glob("*.whl")
    return built


def test_a_git_address_installs_the_same_files_as_the_wheel(repository, wheel, tmp_path):
    def installed(source, folder):
        uv("pip", "install", "--python", sys.executable, "--no-deps", "--target", folder, source)
        parts = (*PACKAGES, "bin", "*.dist-info/METADATA")
        files = [file for part in parts for found in folder.glob(part) for file in (found, *found.rglob("*"))]
        return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files if file.is_file()}

    from_git = installed(f"exchangelab @ git+{repository.as_uri()}", tmp_path / "git")
    assert {"bin/exchangelab", "exchangelab/live/template/wording.toml"} <= from_git.keys()
    assert from_git == installed(wheel, tmp_path / "wheel")


def test_serve_pilot_and_fit_work(wheel, tmp_path):
    command = new_environment(tmp_path / "environment", wheel) / "exchangelab"
    run(
        command, "pilot", "ipd", "--bots", "memory_one", "--groups", 4, "--rounds", 5, "--out", "p.csv", folder=tmp_path
    )
    run(command, "fit", "p.csv", "--models", "tft", "--effort", 0.1, "--out", "fit", folder=tmp_path)
    assert "Which model describes" in (tmp_path / "fit" / "report.html").read_text(encoding="utf-8")
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "analysis.py").write_text("raise SystemExit('The server ran a study\\'s script.')")
    with Server(tmp_path / "study", [command, "serve", ".", "--port"]) as server:
        session = server.session("network_molm", 2, lobby="leave", dropout="end", rounds=1)
        play(session.players(2), [1])
        assert len(eventually(lambda: list(session.table()["seat"]))) == 4


def test_ibl_plays_where_compiled_code_cannot_be_kept(tmp_path):
    """A file in the way of each cache stops root too, as a read-only folder would not."""
    installed = copy_checkout(tmp_path / "installed")
    (installed / "model_bots" / "ibl" / "__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull)
    pilot = ["pilot", "ipd", "--bots", "ibl", "--groups", 2, "--rounds", 3, "--out", "p.csv"]
    run(sys.executable, "-m", "exchangelab", *pilot, folder=tmp_path, PYTHONPATH=str(installed), **nowhere)
    assert (tmp_path / "p.csv").exists()
    assert not list(tmp_path.rglob("*.nbi"))


def imports_in(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


def test_every_imported_package_is_declared_with_a_lower_bound():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
    lines = re.findall(r"^\w.*", (ROOT / "requirements.txt").read_text(encoding="utf-8"), re.MULTILINE)
    lines += [line for extra, listed in extras.items() if extra != "dev" for line in listed]
    bounded = {canonicalize_name(Requirement(line).name) for line in lines if re.match(r"[\w-]+[>=]=", line)}
    files = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py")]
    modules = {name.partition(".")[0] for file in files for name in imports_in(file)}
    providers = packages_distributions()
    outside = modules - {*PACKAGES, *sys.stdlib_module_names}
    assert {name for name in outside if bounded.isdisjoint(map(canonicalize_name, providers[name]))} == set()
