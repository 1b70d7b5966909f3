import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from analysis.jobs import run_jobs
from exchangelab.cli.main import app
from games.errors import InputError
from model_bots import registry

# A researcher's own model, which only the machine that starts the job has a file for.
OWN_MODEL = """
import os, pathlib
from model_bots import Model, Number, cooperate_with

class Coin(Model):
    name = "coin"
    bias = Number("chance of cooperating", 0.5)

    def probabilities(self, noise):
        pathlib.Path(%r, os.environ.get("RAY_RAYLET_PID", "local")).touch()
        return cooperate_with(self.bias)
"""
PILOT = "pilot ipd --bots coin --groups 6 --rounds 10 --out trace.csv"
COMMANDS = {
    "power ipd --bots coin --bots coin(bias=0.51) --groups 10,50 --rounds 100 --studies 250": "power.csv",
    "fit trace.csv --models coin --effort 0.1": "posteriors.csv",
    "recover ipd --models coin,repeat_last --groups 4 --rounds 10 --repeats 2 --effort 0.1": "confusion.csv",
}


@pytest.fixture
def cluster():
    # Ray's socket paths must be short, which pytest's own folders are not.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        environment = os.environ | {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_MODE": "disabled",
            "RAY_TMPDIR": folder,
        }
        command = [sys.executable, str(Path(__file__).with_name("loopback_cluster.py"))]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=environment, **pipes) as process:
            address = next(line for line in process.stdout if line.startswith("address ")).split()[1]
            assert address.startswith("127.0.0.1:")
            yield address, environment


def test_one_worker_two_workers_and_two_ray_nodes_write_the_same_files(tmp_path, cluster, monkeypatch):
    address, environment = cluster
    (tmp_path / "study" / "models").mkdir(parents=True)
    (tmp_path / "nodes").mkdir()
    (tmp_path / "study" / "models" / "coin.py").write_text(OWN_MODEL % str(tmp_path / "nodes"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_models", registry.all_models())
    assert CliRunner().invoke(app, PILOT.split()).exit_code == 0
    for line, expected in COMMANDS.items():
        name, *_ = arguments = line.split()
        for workers in ("1", "2"):
            assert CliRunner().invoke(app, [*arguments, "--workers", workers, "--out", name + workers]).exit_code == 0
        for node in (tmp_path / "nodes").iterdir():
            node.unlink()
        command = [sys.executable, "-m", "exchangelab", *arguments, "--ray", address, "--out", f"{name}_ray"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240)
        assert done.returncode == 0, done.stderr
        outputs = [
            {file.name: file.read_bytes() for file in Path(name + where).glob("[!.]*.*")}
            for where in ("1", "2", "_ray")
        ]
        assert {expected, "report.html"} <= set(outputs[0])
        assert outputs[0] == outputs[1] == outputs[2]
        nodes = {file.name for file in (tmp_path / "nodes").iterdir()} - {"local"}
        assert len(nodes) >= (2 if name == "power" else 1)


def test_an_address_that_does_not_answer_is_refused():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Ray cluster answers at {address}"):
            list(run_jobs(abs, [1], ray_address=address))


@pytest.mark.parametrize("address", ["auto", "127.0.0.1:port", "127.0.0.1:99999"])
def test_an_address_needs_a_host_and_a_port(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        list(run_jobs(abs, [1], ray_address=address))


def test_without_ray_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match="pip install ray"):
        list(run_jobs(abs, [1], ray_address="127.0.0.1:1"))
