"""A design's factors: from what `vary` and `vary_within` say to labelled cells."""

import math
import re
from collections.abc import Collection, Mapping
from itertools import product
from typing import Any

from games.errors import InputError, refuse_unknown

MAX_CELLS = 1000
MAX_LABEL_LENGTH = 1000

# The settings of each of a factor's values, by its label.
Factor = dict[str, dict[str, Any]]
# One label of each factor, by the factor's name.
Cell = dict[str, str]


def read_factors(given: Mapping[str, Any], settings: Collection[str]) -> dict[str, Factor]:
    """A factor's values are a list, a dict of labels, or a dict of labels for bundles of `settings`."""
    return {name: _read_factor(name, values, settings) for name, values in given.items()}


def _read_factor(name: str, values: Any, settings: Collection[str]) -> Factor:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise InputError(f"the factor {name!r} needs a name of letters, digits and underscores.")
    if not isinstance(values, Mapping | list | tuple) or not values:
        raise InputError(f"the factor {name} needs a list of values, or a dict of them by label.")
    pairs = values.items() if isinstance(values, Mapping) else [(value, value) for value in values]
    factor: Factor = {}
    for key, value in pairs:
        if isinstance(key, Mapping):
            raise InputError(f'each bundle of the factor {name} needs a label, as in {{"low": {{...}}}}.')
        label = label_of(key)
        if label in factor or not 0 < len(label) <= MAX_LABEL_LENGTH:
            raise InputError(f"the factor {name} needs a label of its own for each value; got {label[:50]!r}.")
        factor[label] = dict(value) if isinstance(value, Mapping) else {name: value}
        refuse_unknown(f"setting that the factor {name} can vary:", factor[label], settings)
    return factor


def plain(value: Any) -> Any:
    """With Python's own numbers and lists in place of NumPy's and pandas', and of ranges, at any depth."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {plain(key): plain(part) for key, part in value.items()}
    if isinstance(value, list | range):
        return list(map(plain, value))
    return tuple(map(plain, value)) if isinstance(value, tuple) else value


def label_of(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(label_of, value))
    return f"{value:.15g}" if isinstance(value, float) else str(value).strip()


def check_apart(factors: Mapping[str, Factor]) -> None:
    """Refuse two factors that give the same setting, since one would overrule the other."""
    owners: dict[str, str] = {}
    for name, factor in factors.items():
        for setting in {setting for bundle in factor.values() for setting in bundle}:
            if owners.setdefault(setting, name) != name:
                raise InputError(f"The factors {owners[setting]} and {name} clash: both set `{setting}`.")
    if (size := math.prod(map(len, factors.values()))) > MAX_CELLS:
        raise InputError(f"The factors {', '.join(factors)} make {size:,} cells; the limit is {MAX_CELLS:,}.")


def crossed(factors: Mapping[str, Factor]) -> list[tuple[Cell, dict[str, Any]]]:
    """Every combination of the factors' labels, with its settings."""
    cells = []
    for labels in product(*factors.values()):
        cell = dict(zip(factors, labels, strict=True))
        settings = {setting: value for name, label in cell.items() for setting, value in factors[name][label].items()}
        cells.append((cell, settings))
    return cells


def describe(cell: Mapping[str, str]) -> list[str]:
    """A cell's labels for people to read. One that is only a number or a truth value gets its factor's name."""
    return [
        f"{name}={label}" if re.fullmatch(r"[-+.\d,e]+|True|False", label) else label
        for name, label in cell.items()
        if label
    ]


def counterbalanced(size: int) -> list[list[int]]:
    """Orders of `size` blocks in which each is in each place, and follows each other, equally often (Williams 1949)."""
    # 0, 1, size - 1, 2, size - 2, ...
    first = [(step + 1) // 2 if step % 2 else -(step // 2) % size for step in range(size)]
    orders = [[(block + shift) % size for block in first] for shift in range(size)]
    if size % 2 and size > 1:
        orders += [order[::-1] for order in orders]
    return orders
