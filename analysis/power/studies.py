"""Simulating whole studies, and running the tests of `effects` on each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.behaviour.moves import ratio
from analysis.effects.attempts import answer, attempts_for
from analysis.effects.inference import ALPHA
from analysis.effects.sample import OutcomeSample, adjusted_p
from analysis.jobs import Progress, run_jobs
from analysis.power.arms import ClusterTotals, PlannedArm
from analysis.power.assumptions import judge
from analysis.power.plan import Plan
from analysis.power.tables import arm_table, power_table
from analysis.reporting import Report, Result
from games.arrays import Bools, Floats, Ints
from games.draws import derive_seed
from games.errors import InputError
from games.factors import counterbalanced

# Studies that lose the same people can be tested together, which is many times quicker.
STUDIES_A_DROPOUT_DRAW = 10
_MOVES_A_TASK = 2_000_000
_MATCHES_A_TASK = 300_000


@dataclass(frozen=True, repr=False)
class Power(Result):
    """What a study of each size could find.

    Attributes
    ----------
    power
        A row for each test, length and size, with the study's pay and duration.
    arms
        What is assumed of each arm at each length.
    """

    plan: Plan
    power: pd.DataFrame
    arms: pd.DataFrame

    def summary(self) -> list[str]:
        from analysis.power.report import cautions, findings

        return [*findings(self), *cautions(self)]

    def report(self) -> Report:
        from analysis.power.report import power_report

        return power_report(self)


@dataclass(frozen=True)
class _Batch:
    """Sums over some studies."""

    tests: Floats  # (significant | untestable | estimate | estimated, question, length, size)
    moments: Floats  # (clusters | sum | sum of squares, row of the plan's labels, length)
    pay: Floats  # (arm, length)
    notes: list[str]  # By question


def estimate_power(
    plan: Plan,
    *,
    workers: int | None = None,
    ray_address: str | None = None,
    checkpoint: Path | None = None,
    progress: Progress | None = None,
) -> Power:
    """Every study has its own fresh players. Its smaller sizes are its first groups."""
    verdicts = judge(plan)
    if all(verdict.refused for row in verdicts for verdict in row):
        raise InputError(f"No power can be given. {verdicts[-1][0].note}")
    tasks = _tasks(plan)
    if plan.spread and len(tasks) <= 10 and not plan.dropout:
        workers = workers or 1  # Quicker than starting processes
    work = partial(_simulate, plan)
    batches = list(
        run_jobs(work, tasks, workers=workers, ray_address=ray_address, checkpoint=checkpoint, progress=progress)
    )
    clusters, total, squares = np.sum([batch.moments for batch in batches], axis=0)
    if not clusters.any():
        raise InputError(f"No move of this design counts towards {plan.measure.outcome.words} as it is measured.")
    means = ratio(total, clusters)
    sds = np.sqrt(np.maximum(0, ratio(squares, clusters) - means**2))
    significant, untestable, estimates, estimated = np.sum([batch.tests for batch in batches], axis=0) / plan.studies
    # What the bots did in the largest studies, unless the effect was stated.
    assumed = ratio(estimates[..., -1], estimated[..., -1])
    pay = np.sum([batch.pay for batch in batches], axis=0) / plan.studies
    if plan.spread:
        assumed[:] = [[weights[0] @ plan.rates] for weights in plan.weights]
        pay = np.transpose(
            [[each.stated_pay(plan.spread, plan.costs.rule, plan.seed) for each in arms] for arms in plan.by_length]
        )
    table = power_table(plan, significant, untestable, assumed, pay, verdicts, batches[0].notes)
    return Power(plan, table, arm_table(plan, means, sds, pay))


def _tasks(plan: Plan) -> list[range]:
    if plan.spread:
        most = _MATCHES_A_TASK / sum(each.arm.all_matches / (1 if plan.dropout else each.pool) for each in plan.arms)
    else:
        most = _MOVES_A_TASK / sum(each.moves_a_group for each in plan.arms)
    size = max(1, int(most / plan.groups[-1]))
    return [range(start, min(start + size, plan.studies)) for start in range(0, plan.studies, size)]


def _clusters_a_study(plan: Plan, planned: PlannedArm) -> int:
    """Whole turns through the orders of the blocks, so that each study starts with the same one."""
    orders = len(counterbalanced(len(planned.arm.blocks)))
    return math.ceil(plan.groups[-1] / planned.pool / orders) * orders


def _simulate(plan: Plan, studies: range) -> _Batch:
    by_arm = [_play(plan, number, studies) for number in range(len(plan.arms))]
    rows, arm, turn, order = _layout(plan)

    def by_observation(name: str) -> Floats:
        """(observation, length, study), where observations run by arm, block, half and cluster."""
        parts = [np.array([getattr(played, name) for played in lengths]) for lengths in by_arm]
        parts = [part.reshape(len(part), -1, len(studies), part.shape[-1] // len(studies)) for part in parts]
        return np.concatenate([part.transpose(1, 3, 0, 2).reshape(-1, len(part), len(studies)) for part in parts])

    totals, counts = by_observation("totals"), by_observation("counts")
    values = np.nan_to_num(ratio(totals, counts))
    starts = np.searchsorted(rows, np.arange(len(plan.labels)))
    moments = np.array([np.add.reduceat(each.sum(axis=2), starts) for each in (counts > 0, values, values**2)])

    tests = np.zeros((4, len(plan.questions), len(plan.groups), counts[0].size))
    totals, counts = totals.reshape(len(rows), -1), counts.reshape(len(rows), -1)
    cluster = turn * len(plan.arms) + arm
    pool = np.array([each.pool for each in plan.arms])[arm]
    notes = [""] * len(plan.questions)
    for size, groups in enumerate(plan.groups):
        included = np.flatnonzero(turn < groups // pool)
        for present, columns in _patterns(counts[included] > 0):
            kept = included[present]
            part = np.ix_(kept, columns)
            sample = plan.sample(rows[kept], cluster[kept], totals[part], counts[part])
            p, estimates, notes_here = _test(plan, sample, order[kept] if order.any() else None)
            tests[:, :, size, columns] = p < ALPHA, np.isnan(p), np.nan_to_num(estimates), ~np.isnan(estimates)
            if present.all():
                notes = notes_here
    by_length = tests.reshape(*tests.shape[:3], -1, len(studies)).sum(axis=4).swapaxes(2, 3)
    pay = np.array([[played.pay for played in lengths] for lengths in by_arm]) * len(studies)
    return _Batch(by_length, moments, pay, notes)


def _test(plan: Plan, sample: OutcomeSample, order: Ints | None) -> tuple[Floats, Floats, list[str]]:
    """Adjusted p-values and estimates, shaped (question, study), and each question's note."""
    p, estimates = np.full((2, len(plan.questions), sample.totals.shape[1]), np.nan)
    notes = [""] * len(plan.questions)
    if not len(sample.cluster):
        return p, estimates, notes
    attempts = attempts_for(sample, order)
    answers = [answer(question, attempts, sample) for question in plan.questions]
    answered = {number: found for number, found in enumerate(answers) if found}
    for (number, found), adjusted in zip(answered.items(), adjusted_p(list(answered.values())), strict=True):
        p[number] = adjusted
        estimates[number] = found.test.estimates[0]
        notes[number] = " ".join(found.notes)
    return p, estimates, notes


def _layout(plan: Plan) -> Ints:
    """For each observation: its row of the plan's labels, its arm, its cluster's turn and its block's place."""
    halves = 2 if plan.measure.by_time else 1
    parts: list[tuple[Ints, ...]] = []
    for number, planned in enumerate(plan.arms):
        turns = np.arange(_clusters_a_study(plan, planned))
        places = np.argsort(counterbalanced(len(planned.arm.blocks)), axis=1)
        for place in places[turns % len(places)].T.repeat(halves, axis=0):
            parts.append(np.broadcast_arrays(len(parts), number, turns, place))
    return np.hstack(parts)


def _patterns(present: Bools) -> Iterator[tuple[Bools, Ints]]:
    """Which observations some studies have, and those studies."""
    if present.all():
        yield present[:, 0], np.arange(present.shape[1])
        return
    alike: dict[bytes, list[int]] = {}
    for study, pattern in enumerate(present.T):
        alike.setdefault(pattern.tobytes(), []).append(study)
    for studies in alike.values():
        yield present[:, studies[0]], np.array(studies)


def _play(plan: Plan, number: int, studies: range) -> list[ClusterTotals]:
    """One arm at each length. Its clusters run study after study."""
    arms = [each[number] for each in plan.by_length]
    longest = arms[-1]
    seed = derive_seed(plan.seed, number, studies.start)
    rng = np.random.default_rng(seed)
    most = _clusters_a_study(plan, longest)
    clusters = most * len(studies)
    dropouts = None
    if plan.dropout:
        draws = math.ceil(len(studies) / STUDIES_A_DROPOUT_DRAW)
        leaves = np.zeros((len(longest.arm.game.seats), draws, most, longest.pool), dtype=bool)
        leaves[longest.people] = rng.random(leaves[longest.people].shape) < plan.dropout
        dropouts = leaves[:, np.arange(len(studies)) // STUDIES_A_DROPOUT_DRAW].reshape(len(leaves), clusters, -1)
    if plan.spread:
        normal = rng.standard_normal((len(longest.rates), clusters))
        if len(normal) > 1:
            shared = plan.spread.correlation
            normal = math.sqrt(1 - shared) * normal + math.sqrt(shared) * rng.standard_normal(clusters)
        rates = longest.cluster_rates(normal, plan.spread)
        return [each.draw(rates, seed, plan.measure, dropouts) for each in arms]
    # Bots that are not told when their one match ends play a short one as the start of a long one.
    if len(arms) > 1 and longest.arm.all_matches == 1 and longest.arm.blocks[0].length == "hidden":
        cuts = [each.arm.blocks[0].rounds for each in arms]
        return longest.play(clusters, seed, plan.measure, plan.costs.rule, dropouts, cuts)
    return [each.play(clusters, seed, plan.measure, plan.costs.rule, dropouts, [None])[0] for each in arms]
