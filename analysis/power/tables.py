"""The tables of a power analysis."""

import math

import numpy as np
import pandas as pd

from analysis.power.assumptions import Verdict
from analysis.power.plan import Plan
from games.arrays import Floats

_Z = 1.959964


def arm_table(plan: Plan, means: Floats, sds: Floats, pay: Floats) -> pd.DataFrame:
    halves = [", early", ", late"] if plan.measure.by_time else [""]
    names = [name + half for name in plan.names for half in halves]
    arms = [number for number, each in enumerate(plan.arms) for _ in range(len(each.arm.blocks) * len(halves))]
    rows = [
        {"arm": name, "rounds": rounds, "mean": means[row, at], "sd": sds[row, at], "mean_pay": pay[arms[row], at]}
        for row, name in enumerate(names)
        for at, rounds in enumerate(plan.rounds)
    ]
    return pd.DataFrame(rows).round(6)


def _wilson_interval(share: float, trials: int) -> tuple[float, float]:
    """Written out, since importing a library for it would take a third of a quick run."""
    added = _Z**2 / trials
    centre, margin = share + added / 2, math.sqrt(added * share * (1 - share) + added**2 / 4)
    return (centre - margin) / (1 + added), (centre + margin) / (1 + added)


def power_table(
    plan: Plan,
    significant: Floats,
    untestable: Floats,
    assumed: Floats,
    pay: Floats,
    verdicts: list[list[Verdict]],
    notes: list[str],
) -> pd.DataFrame:
    """`significant` and `untestable` are shares of the studies, shaped (question, length, size)."""
    rows = []
    for number, length, size in np.ndindex(significant.shape):
        question, verdict = plan.questions[number], verdicts[length][number]
        power = np.nan if verdict.refused else float(significant[number, length, size])
        low, high = _wilson_interval(power, plan.studies)
        people = plan.participants(plan.groups[size])
        total_pay = pay[:, length] @ people
        rounds = np.mean([each.arm.mean_rounds + each.arm.practice_rounds for each in plan.by_length[length]])
        rows.append(
            {
                "effect": question.effect,
                "treatment": question.treatment,
                "reference": question.reference,
                "assumed_effect": np.nan if question.joint else assumed[number, length],
                "effect_in_data": verdict.in_the_data,
                "rounds": plan.rounds[length],
                "groups": plan.groups[size],
                "power": power,
                "se": (high - low) / (2 * _Z),  # The usual formula would give 0 where every study agrees
                "low": low,
                "high": high,
                "untestable": np.nan if verdict.refused else untestable[number, length, size],
                "participants": sum(people),
                "minutes": plan.costs.setup_minutes + rounds * plan.costs.seconds_a_round / 60,
                "mean_pay": total_pay / sum(people),
                "total_pay": total_pay,
                "note": " ".join(filter(None, [verdict.note, notes[number]])),
            }
        )
    return pd.DataFrame(rows).round(6)
