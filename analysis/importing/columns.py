"""Columns of text, held as categories so that the work grows with the distinct values and not with the rows.

pandas can do most of this with `groupby`, `map` and `where`, but takes from 2 to 50 times as long on a million rows.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from games.arrays import Bools, Ints

# How R, Stata, pandas and spreadsheets write a missing value.
MISSING_SPELLINGS = frozenset({"", "na", "nan", "n/a", "#n/a", "null", "none", ".", "<na>"})
# Before the name of a column that has no role, until the trace is made, so that it can clash with no working column.
COVARIATE = "covariate "
_FEW_LABELS = 40


def labelled(codes: Ints, labels: Any) -> pd.Categorical:
    """The text `labels[code]` for each code. Labels may repeat."""
    if len(labels) <= _FEW_LABELS:
        merged, dtype = _few_categories(tuple(labels.tolist() if hasattr(labels, "tolist") else labels))
    else:
        merged, dtype = _categories(labels)
    codes = merged[codes] if merged.any() else np.zeros(len(codes), dtype=merged.dtype)
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)


def _categories(labels: Any) -> tuple[Ints, pd.CategoricalDtype]:
    """Each label's place among the distinct labels, which are sorted."""
    merged, distinct = pd.factorize(pd.Index(labels, dtype="str"), sort=True)
    return merged.astype(np.min_scalar_type(-len(distinct) - 1)), pd.CategoricalDtype(distinct)


# Most columns have the same few labels, and making their type takes longer than filling them.
_few_categories = lru_cache(maxsize=512)(_categories)


def constant(text: str, rows: int) -> pd.Categorical:
    return labelled(np.zeros(rows, dtype=np.int8), [text])


def _categorical(column: Any) -> pd.Categorical:
    values = getattr(column, "array", column)
    return values if isinstance(values, pd.Categorical) else pd.Categorical(values)


def codes_of(column: Any) -> Ints:
    return np.asarray(_categorical(column).codes)


def recode(column: Any, change: Callable[[str], str]) -> pd.Categorical:
    column = _categorical(column)
    texts = column.categories.tolist()
    changed = [change(text) for text in texts]
    return column if changed == texts else labelled(column.codes, changed)


def without_unused(column: Any) -> pd.Categorical:
    """As `remove_unused_categories`, which takes many times longer."""
    column = _categorical(column)
    used = np.zeros(len(column.categories), dtype=bool)
    used[column.codes if len(used) > 1 else 0] = True
    if used.all():
        return column
    codes = (np.cumsum(used) - 1).astype(column.codes.dtype)[column.codes]
    return pd.Categorical.from_codes(codes, column.categories[used], validate=False)


def where_text(column: Any, test: Callable[[str], bool]) -> Bools:
    column = _categorical(column)
    return np.array([bool(test(text)) for text in column.categories.tolist()], dtype=bool)[column.codes]


def choose(condition: Bools, chosen: Any, otherwise: Any) -> pd.Categorical:
    """`np.where` for two columns of text."""
    chosen, otherwise = _categorical(chosen), _categorical(otherwise)
    if np.all(condition) or not np.any(condition):
        return chosen if np.all(condition) else otherwise
    codes = np.where(condition, chosen.codes, otherwise.codes.astype(np.int32) + len(chosen.categories))
    return labelled(codes, chosen.categories.append(otherwise.categories))


def combined(template: str, *columns: Any) -> pd.Categorical:
    """The template filled in from each row."""
    keys = key(*columns)
    first = first_rows(keys)
    return labelled(keys, [template.format(*row) for row in zip(*(c.take(first) for c in columns), strict=True)])


def key(*columns: Any) -> Ints:
    """Number the distinct combinations of values from 0, in sorted order. Columns are categories or whole numbers."""
    keys: Ints = np.zeros(len(columns[0]), dtype=np.int64)
    size = 1
    for column in columns:
        values = codes_of(column) if column.dtype == "category" else np.asarray(column)
        low, high = (int(values.min()), int(values.max())) if len(values) else (0, 0)
        if size * (high - low + 1) >= 2**62:
            keys, size = _dense(keys, size), len(keys)
        if high > low:
            keys, size = keys * (high - low + 1) + values - low, size * (high - low + 1)
    return _dense(keys, size)


def _dense(keys: Ints, size: int) -> Ints:
    if size > 8 * len(keys):
        return np.unique(keys, return_inverse=True)[1]
    used = np.zeros(size, dtype=bool)
    used[keys] = True
    return (np.cumsum(used, dtype=np.int32) - 1)[keys].astype(np.int64)


def first_rows(keys: Ints) -> Ints:
    """The position of the first row with each key."""
    first = np.zeros(keys.max(initial=-1) + 1, dtype=np.int64)
    first[keys[::-1]] = np.arange(len(keys))[::-1]
    return first


def any_within(keys: Ints, flags: Bools) -> Bools:
    """Whether any row with the same key is flagged."""
    return (np.bincount(keys, weights=flags) > 0)[keys]


def size_of(keys: Ints) -> Ints:
    """How many rows have each row's key."""
    return np.bincount(keys)[keys]


def other_of_pair(keys: Ints) -> Ints:
    """The position of the other row with each row's key, or -1 unless there are exactly two."""
    positions = np.arange(len(keys))
    sums = np.bincount(keys, positions).astype(np.int64)
    return np.where(size_of(keys) == 2, sums[keys] - positions, -1)


def stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """`pd.concat` that keeps categories, and keeps them sorted."""
    if len(tables) == 1:
        return tables[0]
    columns = {
        name: pd.api.types.union_categoricals([table[name] for table in tables], sort_categories=True)
        if column.dtype == "category"
        else np.concatenate([table[name] for table in tables])
        for name, column in tables[0].items()
    }
    return pd.DataFrame(columns, copy=False)
