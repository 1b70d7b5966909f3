"""Simulation, likelihood and commands beside their peers."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np

from analysis.histories import samples_of
from analysis.pilot import pilot, plan_pilot
from analysis.replication import replicate
from analysis.scoring import scored_moves
from benchmarks import plain_burke_gray
from benchmarks.timing import cpu_seconds
from benchmarks.versions import Versions
from model_bots.replay import replay
from model_bots.simulator import simulate
from model_bots.spec import Spec

ROUNDS, PEOPLE = 200, 100
IBL = "ibl(decay=5,noise=1.5,distribution=logistic)"


def _line(work: str, ours: float, peer: str, theirs: float) -> str:
    return f"{work}: {ours:,.0f} decisions a CPU second; {peer} {theirs:,.0f}; ratio {ours / theirs:.0f}"


def _simulation(bots: str, pairs: int) -> tuple[float, float]:
    [simulation] = plan_pilot("ipd", bots=bots, groups=pairs, rounds=ROUNDS)
    seconds, play = cpu_seconds(lambda: simulate(simulation))
    return 2 * pairs * ROUNDS / seconds, 1 - play.actions.mean()


def measure(versions: Versions, peers_python: str) -> Iterator[str]:
    trace = pilot("ipd", bots=IBL, groups=PEOPLE // 2, rounds=ROUNDS)
    people = [rows[["action", "payoff"]].to_numpy().tolist() for _, rows in trace.groupby("participant", observed=True)]
    pairs = {"pyibl_pairs": 100, "speedyibl_pairs": 200, "axelrod_pairs": 2000}
    jobs = {name: {"pairs": count, "rounds": ROUNDS} for name, count in pairs.items()}
    likelihood = {"pyibl_likelihood": {"people": people, "decay": 2, "slope": 5 / 20}}
    script = Path(__file__).with_name("peers.py")
    peers = json.loads(subprocess.check_output([peers_python, script], input=json.dumps(jobs | likelihood), text=True))
    rates = {name: 2 * count * ROUNDS / peers[name]["seconds"] for name, count in pairs.items()}
    yield f"Peers: {peers['versions']}"

    ours, kind = _simulation(IBL, 5000)
    yield _line("IBL pairs", ours, "PyIBL", rates["pyibl_pairs"])
    yield _line("IBL pairs", ours, "SpeedyIBL", rates["speedyibl_pairs"])
    yield f"  cooperation {kind:.3f}; PyIBL {peers['pyibl_pairs']['value']:.3f}"
    new, old = versions.costs("pilot", "ipd", "--bots", IBL, "--groups", 50_000, "--workers", 1, "--out", "big.parquet")
    yield _line("pilot, 50,000 pairs to Parquet", 100_000 * ROUNDS / new.cpu, "PyIBL", rates["pyibl_pairs"])
    yield f"  {old.cpu / new.cpu:.2f} times as fast as 0.1.0"

    histories, spec = samples_of(trace, scored_moves(trace))[0].histories, Spec.of("ibl_softmax", decay=2)
    seconds, total = cpu_seconds(
        lambda: np.log(replay(spec.model, spec.values, histories.steps(np.arange(PEOPLE)))).sum(), 21
    )
    theirs = peers["pyibl_likelihood"]
    yield _line("IBL likelihood", PEOPLE * ROUNDS / seconds, "PyIBL", PEOPLE * ROUNDS / theirs["seconds"])
    yield f"  log-likelihood {total:.9f}; PyIBL {theirs['value']:.9f}"

    ours, kind = _simulation("memory_one(first=1)", 50_000)
    yield _line("Memory-one pairs", ours, "Axelrod", rates["axelrod_pairs"])
    yield f"  cooperation {kind:.3f}; Axelrod {peers['axelrod_pairs']['value']:.3f}"

    ours, plain = cpu_seconds(replicate)[0], cpu_seconds(plain_burke_gray.run_study, 1)[0]
    yield f"Burke & Gray's study: {ours:.2f} CPU s; plain Python {plain:.1f}; ratio {plain / ours:.0f}"
    yield f"exchangelab --help: {median(versions.new.command('--help').wall for _ in range(9)):.2f} s"
