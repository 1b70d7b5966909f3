"""Which comparisons a design allows, each as weights on the means of its cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd

from analysis.effects.units import POWER_FACTORS
from analysis.importing.columns import first_rows, key
from analysis.reporting.words import listing
from games.arrays import Floats, Ints
from games.levels import Level

FACTORS = ("level", *POWER_FACTORS, "condition", "identity", "partner")
# A comparison is made within the cells of these, so that their effects are not taken for its own.
_HELD_FIXED = ("level", *POWER_FACTORS, "condition", "partner", "player")
# The first value of a factor is its reference. Other values of these factors are not compared.
_ORDER = {
    "level": tuple(map(str, Level)),
    "reward_power": ("RL", "RH"),
    "punishment_power": ("PL", "PH"),
    "power_direction": ("sa", "op"),
    "identity": ("out_group", "mixed", "in_group"),
    "partner": ("human", "mixed", "bot"),
}
# With more values than this, each is compared with the first alone.
_ALL_PAIRS_UP_TO = 8
FEWEST_CLUSTERS = 2


@dataclass(frozen=True)
class Comparison:
    """`treatment` minus `reference`: the sum of `weights` times the cells' means."""

    effect: str
    treatment: str
    reference: str
    rows: Ints  # The units that take part
    cells: Ints  # The cell of each of them
    weights: Floats
    testable: bool
    note: str


def comparisons_in(units: pd.DataFrame) -> list[Comparison]:
    """Main effects for each factor that varies, and the interactions of the power design."""
    design = units[[name for name in ("cluster", *FACTORS, "player") if name in units]].astype("category")
    found = []
    for factor in (factor for factor in FACTORS if factor in design):
        values = values_of(design, factor)
        pairs = combinations(values, 2) if len(values) <= _ALL_PAIRS_UP_TO else product(values[:1], values[1:])
        found += [_compare(design, {factor: pair}) for pair in pairs]
    return found + list(_interactions(design))


def values_of(design: pd.DataFrame, factor: str) -> list[str]:
    present = set(design[factor].unique())
    return [value for value in _ORDER.get(factor, sorted(present)) if value in present]


def _interactions(design: pd.DataFrame) -> Iterator[Comparison]:
    for size in (2, 3):
        for factors in combinations([name for name in POWER_FACTORS if name in design], size):
            if key(*(design[name] for name in factors)).max() + 1 == 2**size:
                yield _compare(design, {name: _ORDER[name] for name in factors})


def _compare(design: pd.DataFrame, pairs: dict[str, Sequence[str]]) -> Comparison:
    rows = np.flatnonzero(np.all([design[name].isin(pair) for name, pair in pairs.items()], axis=0))
    part = design.take(rows)
    treated = np.array([part[name] == pair[1] for name, pair in pairs.items()])
    corner, corners = 2 ** np.arange(len(pairs)) @ treated, 2 ** len(pairs)
    signs = np.array([(-1.0) ** (len(pairs) - number.bit_count()) for number in range(corners)])
    held = [name for name in _HELD_FIXED if name in part and name not in pairs and part[name].nunique() > 1]
    cluster = key(part["cluster"])

    def clusters_in_cells(stratum: Ints) -> Ints:
        cells = stratum * corners + corner
        counts = np.bincount(cells[first_rows(key(cells, cluster))], minlength=(stratum.max() + 1) * corners)
        return counts.reshape(-1, corners)

    stratum = key(np.zeros(len(part), dtype=int), *(part[name] for name in held))
    sizes, note = clusters_in_cells(stratum), ""
    if (sizes.min(axis=1) < FEWEST_CLUSTERS).all() and held:
        note = _unadjusted(part, held, corner, corners)
        stratum = np.zeros(len(part), dtype=int)
        sizes = clusters_in_cells(stratum)
    usable = sizes.min(axis=1) >= FEWEST_CLUSTERS
    testable = bool(usable.any())
    if not testable:
        usable[:] = True
        note = f"No test: it takes {FEWEST_CLUSTERS} or more independent clusters a side, and one side has only one."
    kept = usable[stratum]
    if lost := cluster.max() + 1 - len(np.unique(cluster[kept])):
        note = f"Leaves out {lost:,} of {cluster.max() + 1:,} clusters, which have too few counterparts with the same "
        note += f"{listing(map(words, held))}."

    precision = 1 / (1 / sizes[usable]).sum(axis=1)
    weights = np.outer(precision / precision.sum(), signs).ravel()
    cells = (np.cumsum(usable) - 1)[stratum[kept]] * corners + corner[kept]
    reference, treatment = (" × ".join(pair[side] for pair in pairs.values()) for side in (0, 1))
    return Comparison(" × ".join(pairs), treatment, reference, rows[kept], cells, weights, testable, note)


def _unadjusted(part: pd.DataFrame, held: list[str], corner: Ints, corners: int) -> str:
    def shared(names: list[str]) -> bool:
        stratum = key(*(part[name] for name in names))
        return bool((np.bincount(stratum[first_rows(key(stratum, corner))]) == corners).any())

    if shared(held):
        return f"Not adjusted for {listing(map(words, held))}: too few clusters share them."
    confounded = [name for name in held if not shared([name])] or held
    return f"Confounded: the sides also differ in {listing(map(words, confounded))}."


def words(factor: str) -> str:
    return {"player": "kind of player", "partner": "kind of partner"}.get(factor, factor.replace("_", " "))
