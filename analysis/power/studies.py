"""Simulating whole studies, and running `fit`'s treatment test on each."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.effects.comparisons import Comparison, comparisons_in
from analysis.effects.inference import ALPHA, run_tests
from analysis.jobs import Progress, run_jobs
from analysis.power.plan import Plan
from games.arrays import Floats
from games.draws import derive_seed
from games.pay import PayRule

_MOVES_A_TASK = 2_000_000
_CLUSTERS_A_TASK = 300_000


@dataclass(frozen=True)
class Power:
    """`power` has a row for each comparison, length and size, and `arms` one for each arm and length."""

    plan: Plan
    power: pd.DataFrame
    arms: pd.DataFrame


@dataclass(frozen=True)
class _Batch:
    """Sums over some studies."""

    tests: Floats  # (significant | untestable | estimate, comparison, length, size)
    arms: Floats  # (rate | squared rate | pay, arm, length), each a study's mean


def estimate_power(
    plan: Plan,
    *,
    workers: int | None = None,
    ray_address: str | None = None,
    checkpoint: Path | None = None,
    progress: Progress | None = None,
) -> Power:
    """Every study has its own fresh players. Its smaller sizes are its first groups."""
    clusters = plan.groups[-1] // plan.pool * len(plan.arms)
    moves = clusters * plan.arms[0].moves(plan.rounds[-1])
    size = max(1, _CLUSTERS_A_TASK // clusters if plan.stated else _MOVES_A_TASK // moves)
    tasks = [range(start, min(start + size, plan.studies)) for start in range(0, plan.studies, size)]
    units = [plan.units(groups) for groups in plan.groups]
    designs = [(each, comparisons_in(each)) for each in units]
    if plan.stated and len(tasks) <= 10:
        workers = workers or 1  # Quicker than starting processes
    tests: Floats = np.zeros(1)
    arms: Floats = np.zeros(1)
    work = partial(_simulate, plan, designs)
    for batch in run_jobs(
        work, tasks, workers=workers, ray_address=ray_address, checkpoint=checkpoint, progress=progress
    ):
        tests, arms = tests + batch.tests, arms + batch.arms
    rate, squared, pay = arms / plan.studies
    sd = np.sqrt(np.maximum(0, squared - rate**2))
    arm_rows = [
        {"arm": arm.name, "rounds": rounds, "mean": rate[a, r], "sd": sd[a, r], "mean_pay": pay[a, r]}
        for a, arm in enumerate(plan.arms)
        for r, rounds in enumerate(plan.rounds)
    ]
    table = _power_table(plan, designs[-1][1], tests / plan.studies, pay.mean(axis=0))
    return Power(plan, table, pd.DataFrame(arm_rows).round(6))


def pay_rule(plan: Plan, rounds: int) -> PayRule:
    """One rule for all arms, since a different endowment would be a treatment of its own."""
    games, costs = [arm.design.game for arm in plan.arms], plan.costs
    return PayRule.of(games, rounds * plan.matches, costs.endowment, costs.fee, costs.rate)


def _simulate(plan: Plan, designs: list[tuple[pd.DataFrame, list[Comparison]]], studies: range) -> _Batch:
    most = plan.groups[-1] // plan.pool
    played = [
        arm.play(most * len(studies), plan.rounds, plan.outcome, derive_seed(plan.seed, number, studies.start))
        for number, arm in enumerate(plan.arms)
    ]
    moves = np.array([plan.arms[0].moves(rounds) for rounds in plan.rounds])
    rates = np.array([each.hits / moves[:, None] for each in played])
    pay = [
        [pay_rule(plan, rounds).pay(points).mean() for rounds, points in zip(plan.rounds, each.points, strict=True)]
        for each in played
    ]
    arms = np.array([rates.mean(axis=2), (rates**2).mean(axis=2), pay]) * len(studies)

    by_cluster = rates.reshape(len(plan.arms), len(plan.rounds), most, len(studies)).transpose(0, 2, 1, 3)
    tests = []
    for groups, (units, comparisons) in zip(plan.groups, designs, strict=True):
        found = run_tests(
            comparisons, units.assign(moves=1), by_cluster[:, : groups // plan.pool].reshape(len(units), -1)
        )
        each_study = np.array([found["p_holm"] < ALPHA, np.isnan(found["p"]), found["difference"]])
        tests.append(each_study.reshape(3, len(comparisons), len(plan.rounds), -1).sum(axis=3))
    return _Batch(np.stack(tests, axis=-1), arms)


def _power_table(plan: Plan, comparisons: list[Comparison], tests: Floats, pay: Floats) -> pd.DataFrame:
    from statsmodels.stats.proportion import proportion_confint

    power, untestable, estimate = tests
    low, high = proportion_confint(np.rint(power * plan.studies).ravel(), plan.studies, method="wilson")
    comparison, length, size = np.indices(power.shape).reshape(3, -1)
    rounds, groups = np.array(plan.rounds)[length], np.array(plan.groups)[size]
    participants = groups * len(plan.arms) * len(plan.arms[0].design.game.seats)
    assumed = estimate[comparison, length, -1]
    if plan.stated:
        rates = np.array([arm.rate for arm in plan.arms], dtype=float)[plan.units(plan.groups[-1]).index]
        exact = [c.weights @ (np.bincount(c.cells, rates[c.rows]) / np.bincount(c.cells)) for c in comparisons]
        assumed = np.array(exact)[comparison]
    table = {
        **{name: [getattr(comparisons[c], name) for c in comparison] for name in ("effect", "treatment", "reference")},
        "assumed_effect": assumed,
        "rounds": rounds,
        "groups": groups,
        "power": power.ravel(),
        "se": (high - low) / (2 * 1.96),  # The usual formula would give 0 where every study agrees
        "low": low,
        "high": high,
        "untestable": untestable.ravel(),
        "participants": participants,
        "minutes": plan.costs.setup_minutes + rounds * plan.matches * plan.costs.seconds_a_round / 60,
        "mean_pay": pay[length],
        "total_pay": pay[length] * participants,
        "note": [comparisons[c].note for c in comparison],
    }
    return pd.DataFrame(table).round(6)
