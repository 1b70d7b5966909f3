"""`fit` and `recover` beside 0.1.0's, and their new options. This is the slow part."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from shlex import split
from typing import Any

import numpy as np

import exchangelab as xl
from benchmarks import commands, features
from benchmarks.versions import Versions

MONTERO = "participant=player,partner=opponent,action=action_player,partner_action=action_opponent"
MATRICES = 40


def measure(versions: Versions, data: Path | None) -> Iterator[str]:
    yield "Wall seconds and peak memory"
    if data:
        yield from _public_data(versions, data.resolve())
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
