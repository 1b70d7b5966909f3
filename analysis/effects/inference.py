"""The treatment test, on many outcomes or simulated studies at once.

Each cluster gives one mean to each cell that it is in, and a regression on the cells gives their means. Standard errors
are clustered with Bell & McCaffrey's (2002) correction (CR2). Their degrees of freedom allow for few clusters and
Welch's for unequal variances, so the smaller are used. For two arms of equal size this is Welch's t-test on the
clusters' means, and within clusters it is the paired t-test.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.effects.comparisons import Comparison
from analysis.importing.columns import first_rows, key
from games.arrays import Floats, Ints

ALPHA = 0.05
STATISTICS = (
    *("treatment_mean", "reference_mean", "difference", "se", "low", "high", "df", "p", "p_holm"),
    *("treatment_clusters", "reference_clusters"),
)
_NO_SPREAD = 1e-12


def run_tests(comparisons: Sequence[Comparison], units: pd.DataFrame, hits: Floats) -> dict[str, Floats]:
    """Each of `STATISTICS` by (comparison, column), for `hits` out of the units' `moves`, shaped (unit, column)."""
    cluster, moves = pd.factorize(units["cluster"])[0], units["moves"].to_numpy(dtype=float)
    results = {name: np.full((len(comparisons), hits.shape[1]), np.nan) for name in STATISTICS}
    for number, each in enumerate(comparisons):
        for name, values in _test(each, cluster[each.rows], moves[each.rows], hits[each.rows]).items():
            results[name][number] = values
    effects = np.array([each.effect for each in comparisons])
    for effect in set(effects):
        family = (effects == effect) & [each.testable for each in comparisons]
        results["p_holm"][family] = holm(results["p"][family])
    return results


def holm(p: Floats) -> Floats:
    """Holm's adjustment down each column."""
    order = np.argsort(p, axis=0)
    stepped = np.take_along_axis(p, order, axis=0) * np.arange(len(p), 0, -1)[:, None]
    return np.take_along_axis(np.minimum(1, np.maximum.accumulate(stepped, axis=0)), np.argsort(order, axis=0), axis=0)


def _test(comparison: Comparison, cluster: Ints, moves: Floats, hits: Floats) -> dict[str, Floats | float]:
    from statsmodels.regression.linear_model import OLS
    from statsmodels.stats.contrast import ContrastResults

    weights = comparison.weights
    pooled = key(comparison.cells, cluster)
    rates = _totals(pooled, hits) / np.bincount(pooled, moves)[:, None]
    cell, cluster = comparison.cells[first_rows(pooled)], key(cluster[first_rows(pooled)])
    sizes = np.bincount(cell)
    means = OLS(rates, np.eye(len(weights))[cell]).fit().params.reshape(len(weights), -1)
    difference = weights @ means
    found: dict[str, Floats | float] = {"difference": difference}
    for side, chosen in (("treatment", weights > 0), ("reference", weights < 0)):
        found[f"{side}_clusters"] = len(np.unique(cluster[chosen[cell]]))
        if np.isclose(weights[weights > 0].sum(), 1):  # An interaction has no two means to show.
            found[f"{side}_mean"] = np.abs(weights * chosen) @ means
    if not comparison.testable:
        return found

    # Each residual's leverage is 1/size, which makes the CR2 correction a factor.
    loads = weights / np.sqrt(sizes * (sizes - 1))
    parts = loads[cell, None] * (rates - means[cell])
    se = np.sqrt((_totals(cluster, parts) ** 2).sum(axis=0))
    se[se < _NO_SPREAD] = np.nan
    variances = _totals(cell, parts**2) / (sizes - 1)[:, None] + _NO_SPREAD**2
    df = np.minimum(*(_degrees_of_freedom(cell, cluster, each) for each in (loads[:, None] ** 2, variances)))
    test = ContrastResults(t=difference / se, effect=difference, sd=se, df_denom=df)
    low, high = test.conf_int(ALPHA).T
    return found | {"se": se, "low": low, "high": high, "df": df, "p": test.pvalue}


def _degrees_of_freedom(cell: Ints, cluster: Ints, variances: Floats) -> Floats:
    """Satterthwaite's, for independent means whose weighted `variances` are (cell, column)."""
    member = _totals(cluster, np.eye(len(variances))[cell])
    shared, sizes = member.T @ member, member.sum(axis=0)
    products = shared * (1 - 1 / sizes - 1 / sizes[:, None]) + shared**2 / np.outer(sizes, sizes)
    return ((sizes - 1) @ variances) ** 2 / (variances * (products @ variances)).sum(axis=0)


def _totals(keys: Ints, values: Floats) -> Floats:
    """Sum the rows that have the same key."""
    order = np.argsort(keys, kind="stable")
    return np.add.reduceat(values[order], np.searchsorted(keys[order], np.arange(keys.max() + 1)), axis=0)
