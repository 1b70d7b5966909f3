"""The table of treatment effects in a trace."""

import numpy as np
import pandas as pd

from analysis.effects.comparisons import comparisons_in
from analysis.effects.inference import STATISTICS, run_tests
from analysis.effects.outcomes import WORDS
from analysis.effects.units import units_of
from analysis.importing import Data, checked
from analysis.scoring import scored_moves

COLUMNS = ("outcome", "effect", "treatment", "reference", *STATISTICS, "note")
_NO_SPREAD = "No test: the clusters do not vary at all, so there is no standard error."


def treatment_effects(trace: Data, *, score: str = "auto", after_replacement: bool = False) -> pd.DataFrame:
    """One row for each outcome and comparison that the design allows, and none if no treatment varies.

    `difference` is treatment minus reference, with its 95% interval from `low` to `high`. Where a test cannot be run,
    `p` is missing and `note` says why. The moves are those that `fit` scores with the same options.
    """
    trace = checked(trace).trace
    return effects_in(units_of(trace, scored_moves(trace, score, after_replacement)))


def effects_in(units: pd.DataFrame) -> pd.DataFrame:
    outcomes = [name for name in WORDS if name in units]
    comparisons = comparisons_in(units)
    results = run_tests(comparisons, units, units[outcomes].to_numpy(dtype=float))
    rows = [
        {
            "outcome": outcome,
            "effect": each.effect,
            "treatment": each.treatment,
            "reference": each.reference,
            **{name: values[number, column] for name, values in results.items()},
            "note": _NO_SPREAD if each.testable and np.isnan(results["se"][number, column]) else each.note,
        }
        for column, outcome in enumerate(outcomes)
        for number, each in enumerate(comparisons)
    ]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"treatment_clusters": int, "reference_clusters": int})
