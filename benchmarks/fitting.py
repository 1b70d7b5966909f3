"""`fit` and `recover` beside 0.1.0's, and their new options. This is the slow part."""

import json
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from shlex import split
from typing import Any

import numpy as np

import exchangelab as xl
from analysis.fitting import stages
from analysis.fitting.formulas import variables_of
from analysis.fitting.run import with_folds, work_for
from analysis.fitting.space import Space
from analysis.histories import samples_of
from analysis.scoring import scored_moves
from analysis.typical.experiments import SOURCES
from benchmarks import commands, features
from benchmarks.timing import cpu_seconds
from benchmarks.versions import REPOSITORY, Versions
from model_bots.spec import Spec
from validation.nuts.moves import moves_of

MONTERO = "participant=player,partner=opponent,action=action_player,partner_action=action_opponent"
MATRICES = 40


def measure(versions: Versions, data: Path | None, nuts_python: str) -> Iterator[str]:
    yield "Wall seconds and peak memory"
    if data:
        yield from _public_data(versions, data.resolve())
        yield from _beside_nuts(versions, data.resolve(), nuts_python)
    yield from _changing_payoffs(versions)
    yield versions.row("recover with its defaults", "recover", "ipd", "--out", "recovery")
    two_models = "fit --models memory_one,q_learning --out fit"
    yield from commands.rows(versions, "fit, two models", two_models, commands.traces(versions))
    two_studies = "recover ipd --models memory_one,roth_erev --repeats 2 --out recovery"
    yield from commands.rows(versions, "recover, two models", two_studies, commands.sizes(20, 100))
    yield from _new_options(versions)


def _public_data(versions: Versions, data: Path) -> Iterator[str]:
    studies = {
        "Montero-Porras et al.": (data / "montero2022" / "fix.csv", ["--payoffs", "4,3,1,0", "--map", MONTERO]),
        "Dal Bó & Fréchette": (data / "dalbo_frechette2011" / "all.csv", []),
    }
    for name, (file, options) in studies.items():
        arguments = ["fit", file, "--level", "descriptive", "--folds", file.with_name("folds.csv"), *options]
        yield versions.row(f"default fit, {name}", *arguments, "--out", file.parent.name)


def _beside_nuts(versions: Versions, data: Path, nuts_python: str) -> Iterator[str]:
    """In CPU seconds, without imports. NumPyro's include its compilation, and leave out the held-out predictions."""
    trace, model = SOURCES["fixed pairs"].read(data).trace, "memory_one"
    scored = scored_moves(trace)
    samples, _ = with_folds(samples_of(trace, scored), None, 0)
    work = work_for(Space.of(Spec.of(model)), samples, variables_of(trace, scored), (), seed=0, effort=1)
    seconds, (_, estimates) = cpu_seconds(lambda: (stages.held_out(work), stages.estimates(work)))
    whole, _ = cpu_seconds(lambda: xl.fit(trace, model, workers=1))
    moves = versions.scratch / "moves.npz"
    np.savez(moves, fold=work.people["fold"].to_numpy(dtype=str), **moves_of(trace))
    nuts = json.loads(subprocess.check_output([nuts_python, "-m", "benchmarks.nuts", model, moves], cwd=REPOSITORY))
    theirs = nuts["seconds"]
    yield f"{model} with five folds: {seconds:.1f} CPU s; NumPyro {theirs:.0f}; ratio {theirs / seconds:.0f}"
    yield f"  the whole of xl.fit, with its baselines and tables: {whole:.1f} CPU s; ratio {theirs / whole:.0f}"
    effective, mean = estimates.convergence.effective_draws, estimates.draws.coefficients[:, 0, 0].mean()
    yield f"  effective draws {effective:.0f}; NumPyro {nuts['effective_draws']:.0f}"
    yield f"  mean of the first parameter {mean:.2f}; NumPyro {nuts['mean']:.2f}"


def write_changing_payoffs(path: Path, matrices: int) -> None:
    """96 bots' choices in 100 matches of 3 rounds. The choices are the same however many `matrices` they are given."""
    trace = xl.pilot("ipd", groups=48, matches=100, rounds=3, pool=8, rematching="random", payoffs="50,32,25,12")
    rng = np.random.default_rng(0)
    dilemmas = [",".join(map(str, sorted(rng.choice(100, 4, replace=False), reverse=True))) for _ in range(matrices)]
    table = trace[["cluster", "group", "participant", "match", "round", "action"]].rename(
        columns={"cluster": "session"}
    )
    table["payoffs"] = np.take(dilemmas, trace["match"] % matrices)
    table.to_csv(path, index=False)


def _changing_payoffs(versions: Versions) -> Iterator[str]:
    costs = []
    for matrices in (1, MATRICES):
        path = versions.scratch / f"matrices{matrices}.csv"
        write_changing_payoffs(path, matrices)
        costs.append(versions.new.command("fit", path, "--level", "descriptive", "--out", path.stem))
    one, many = costs
    yield f"{'default fit, one payoff matrix':<44}{one}"
    yield f"{f'default fit, {MATRICES} payoff matrices':<44}{many}; {many.wall / one.wall:.2f} times as long"


def _new_options(versions: Versions) -> Iterator[str]:
    new = versions.new
    options: dict[str, dict[str, Any]] = {
        "fit --formula": {"models": "memory_one", "formula": "cc + dd ~ level"},
        "fit, boosting": {"models": "boosting"},
    }
    for size, factor in features.SIZES.items():
        trace = new.folder / "levels.csv"
        design = split("--level experiential,descriptive --bots memory_one --rounds 100")
        new.command("pilot", "ipd", *design, "--groups", 20 * factor, "--out", trace)
        for work, settings in options.items():
            arguments = ["fit", trace, *features.as_options(settings), "--out", "options"]
            yield features.row(f"{work}, {size}", new, arguments, partial(xl.fit, trace, **settings))
