import os
import subprocess
import sys
import time
from functools import partial
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from analysis.fingerprint import fingerprint
from analysis.jobs import release_workers, run_jobs
from games.errors import InputError
from games.ipd import dilemma
from model_bots import registry
from model_bots.spec import Spec
from tests.live.harness import eventually

MODEL = """
from model_bots import Model, Number, cooperate_with

SCALE = {scale}

def chance(model):
    return model.bias * SCALE {operator} 0.1

class Own(Model):
    name = "own"
    bias = Number("chance", {default})

    def start(self):
        super().start()

    def probabilities(self, noise):
        return cooperate_with(chance(self)) if self.name in {{"own", "mine", "ours"}} else None
"""
JOB = """
import pathlib, sys, time
from analysis.jobs import run_jobs
from games.design import Design
from model_bots.registry import load_models
from model_bots.simulator import Simulation, simulate
from model_bots.spec import Spec

def play(design):
    print("playing", design.seed, file=sys.stderr, flush=True)
    if design.seed == 3 and pathlib.Path("hang").exists():
        time.sleep(120)
    return simulate(design)

load_models(".")
arms = Design.read("ipd", {"rounds": 9}).arms
designs = [Simulation(arms, (Spec.of("own"),) * 2, 3, seed) for seed in range(6)]
for result in run_jobs(play, designs, workers=1, checkpoint=pathlib.Path("saved")):
    print(result.actions.tolist())
"""


def write_model(folder, scale=1, operator="+", default=0.5):
    (folder / "models").mkdir(exist_ok=True)
    (folder / "models" / "own.py").write_text(MODEL.format(scale=scale, operator=operator, default=default))


def interrupted(function, tasks, folder, after):
    job = run_jobs(function, tasks, workers=1, checkpoint=folder)
    for _ in range(after):
        next(job)
    job.close()


def test_results_come_in_order_and_do_not_depend_on_the_workers():
    def work(seed):
        time.sleep(0.3 * (seed == 0))
        values = np.random.default_rng(seed).normal(size=200_000)
        return seed, values @ values[::-1].copy(), os.getpid()

    steps = []
    one = list(run_jobs(work, range(5), workers=1))
    two = list(run_jobs(work, range(5), workers=2, progress=lambda *step: steps.append(step)))
    assert [result[:2] for result in one] == [result[:2] for result in two]
    assert [result[0] for result in two] == list(range(5))
    assert steps == [(done, 5) for done in range(6)]
    assert {result[2] for result in one} == {os.getpid()}
    assert len({result[2] for result in two} - {os.getpid()}) == 1


def test_released_workers_end_and_the_next_job_starts_others():
    def process_of(_):
        time.sleep(0.1)
        return os.getpid()

    for _ in range(2):
        (worker,) = set(run_jobs(process_of, range(2), workers=2)) - {os.getpid()}
        process = psutil.Process(worker)
        release_workers()
        eventually(lambda process=process: not process.is_running())


def test_one_task_starts_no_pool_and_none_gives_nothing():
    assert list(run_jobs(lambda _: os.getpid(), [0], workers=2)) == [os.getpid()]
    assert list(run_jobs(abs, [])) == []


def test_a_users_error_in_a_worker_reaches_the_caller():
    with pytest.raises(InputError, match="four numbers"):
        list(run_jobs(dilemma, ["4,3,1,0", "4,3"], workers=2))


def test_a_killed_job_resumes_where_it_stopped_with_the_same_output(tmp_path):
    write_model(tmp_path)
    command = [sys.executable, "-c", JOB]
    run = partial(subprocess.run, command, cwd=tmp_path, capture_output=True, text=True, check=True)
    whole = run()
    (tmp_path / "hang").touch()
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as job:
        assert "playing 3\n" in job.stderr
        job.kill()
    (tmp_path / "hang").unlink()
    resumed = run()
    assert resumed.stderr.split()[1::2] == ["3", "4", "5"]
    assert resumed.stdout == whole.stdout
    assert not (tmp_path / "saved").exists()


def test_damaged_results_are_worked_out_again(tmp_path, capsys):
    def work(task):
        print(task)
        return "x" * task

    interrupted(work, [10, 20, 30, 40], tmp_path, after=3)
    short, middle, _ = sorted(tmp_path.iterdir(), key=lambda file: file.stat().st_size)
    short.write_bytes(short.read_bytes()[:-3])
    middle.write_bytes(middle.read_bytes().replace(b"xxxx", b"xxyx"))
    capsys.readouterr()
    assert list(run_jobs(work, [10, 20, 30, 40], workers=1, checkpoint=tmp_path)) == ["x" * n for n in (10, 20, 30, 40)]
    assert capsys.readouterr().out.split() == ["10", "20", "40"]


def test_results_of_other_work_are_not_reused_and_only_results_are_cleared(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    interrupted(partial(pow, 2), [1, 2, 3], tmp_path, after=2)
    assert list(run_jobs(partial(pow, 3), [1, 2, 3], workers=1, checkpoint=tmp_path, keep=True)) == [3, 9, 27]
    assert len(list(tmp_path.iterdir())) == 6
    assert list(run_jobs(partial(pow, 2), [2, 5], workers=1, checkpoint=tmp_path)) == [4, 32]
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_work_that_cannot_be_described_still_runs(tmp_path):
    with (tmp_path / "log").open("w") as log:
        assert list(run_jobs(lambda task: log.write(task), ["ab", "c"], workers=1, checkpoint=tmp_path)) == [2, 1]


def test_the_fingerprint_follows_a_researchers_code(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_models", registry.all_models())

    def of(**changes):
        write_model(tmp_path, **changes)
        registry.load_models(tmp_path)
        return fingerprint(Spec.of("own"))

    assert of() == of()
    assert len({of(), of(scale=0.9), of(operator="-"), of(default=0.4)}) == 4


def test_the_fingerprint_follows_data_but_not_caches():
    game = dilemma()
    before = fingerprint(game)
    assert game.payoff_ranges.any()
    assert fingerprint(game) == before != fingerprint(dilemma("9,1,-1,-10"))
    assert fingerprint(np.arange(5000)) != fingerprint(np.where(np.arange(5000) == 2500, 0, np.arange(5000)))


READER = """
import functools, pathlib
import numpy as np
from model_bots import Model, cooperate_with

def rate():
    return float(np.loadtxt(pathlib.Path(__file__).with_name("rate.txt")))

class Reader(Model):
    name = "reader"

    def probabilities(self, noise):
        return cooperate_with(np.full(self.n, rate()))
"""


@pytest.fixture
def reading_job(tmp_path, monkeypatch):
    """A job whose results are the number that its model reads from a file."""
    monkeypatch.setattr(registry, "_models", registry.all_models())
    (tmp_path / "models").mkdir()

    def chance(model, task):
        print(task)
        return model.probabilities(SimpleNamespace(n=1), None)[0, 0]

    def start(rate, source=READER, workers=1):
        (tmp_path / "models" / "rate.txt").write_text(rate)
        (tmp_path / "models" / "reader.py").write_text(source)
        registry.load_models(tmp_path)
        work = partial(chance, registry.find_model("reader"))
        return run_jobs(work, range(4), workers=workers, checkpoint=tmp_path / "saved", keep=True)

    return start


@pytest.mark.parametrize(
    ("source", "workers"), [(READER, 1), (READER, 2), (READER.replace("def rate", "@functools.cache\ndef rate"), 1)]
)
def test_a_resumed_job_never_mixes_two_versions_of_a_file_that_its_model_reads(reading_job, capsys, source, workers):
    assert list(reading_job("0.25", source, workers)) == [0.25] * 4
    capsys.readouterr()
    assert list(reading_job("0.25", source)) == [0.25] * 4
    assert capsys.readouterr().out == ""
    assert list(reading_job("0.75", source)) == [0.75] * 4


def test_a_file_that_changes_under_a_running_job_stops_it(reading_job, tmp_path):
    job = reading_job("0.25")
    next(job)
    (tmp_path / "models" / "rate.txt").write_text("0.75")
    with pytest.raises(InputError, match=r"rate\.txt, which a model reads, changed"):
        next(job)
