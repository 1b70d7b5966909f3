"""The trace: a row for each seat in each round. Live sessions, pilots and imported data all end in this table.

A (session, group, match, round) always has a row for every seat. Text is never missing, only empty.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2
# A column of this name and the factor's holds each row's label on that factor.
FACTOR = "factor_"
# What sets arms apart in data that declare no factor for it.
SETTING_COLUMNS = ("payoffs", "continuation", "horizon", "execution_noise")

# Who made a move. UNRECORDED is a partner in imported data of whom only the moves are known.
HUMAN, BOT, TIMEOUT, UNRECORDED = "human", "bot", "timeout", "unrecorded"
# An imported move that nobody recorded. The player's last move stands in for it, and it is never scored.
MISSING = "missing"
# How a group's match ended.
COMPLETED, DROPOUT, STOPPED, RUNNING = "completed", "dropout", "stopped", "running"

_TEXT = "category"
COLUMNS = {
    "session": _TEXT,
    "group": _TEXT,
    "participant": _TEXT,
    "cluster": _TEXT,
    "game": _TEXT,
    "level": _TEXT,
    "condition": _TEXT,
    "match": "int32",
    "round": "int32",
    "seat": _TEXT,
    "controller": _TEXT,
    "model": _TEXT,
    "action": _TEXT,
    "target": _TEXT,
    "payoff": "float64",
    "response_ms": "float64",
    "time": _TEXT,  # ISO 8601, UTC
    "occupant": _TEXT,  # Whose seat it is, whoever made this move: HUMAN, BOT or UNRECORDED
    "ending": _TEXT,
    "identity": _TEXT,
    "layout": _TEXT,  # What each of a person's buttons meant, in screen order
    "parameters": _TEXT,  # Of the model that moved, as `name=value,...`
    "payoffs": _TEXT,  # `Game.text`
    "seed": _TEXT,
    "intended": _TEXT,  # The choice, where `action` and `target` are what happened
    "intended_target": _TEXT,
    "continuation": "float64",  # As players were told; missing if they were not
    "horizon": "float64",
    "execution_noise": "float64",
    "practice": "int32",
    "format_version": "int32",
}
TEXT_COLUMNS = [name for name, kind in COLUMNS.items() if kind == _TEXT]
ROUND_KEY = ["session", "group", "match", "round"]


def factors_in(columns: Iterable[str]) -> list[str]:
    """The `factor_NAME` columns of a table, or among the names of its columns."""
    return [name for name in columns if name.startswith(FACTOR)]


def as_trace(rows: "pd.DataFrame | Iterable[Mapping[str, Any]]") -> "pd.DataFrame":
    """Give rows the trace's columns, order and types. Factors and any other columns follow the trace's own.

    Text that is not given is empty. Without the columns that format 2 added, every move happened as it was chosen,
    none was practice, and nothing is known of what players were told of the length. So this also reads format 1.
    """
    import pandas as pd  # The live server imports this module, and needs no pandas until an export.

    given = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
    factors = factors_in(given)
    others = [name for name in given if name not in COLUMNS and name not in factors]
    table = given.reindex(columns=[*COLUMNS, *factors, *others]).assign(format_version=FORMAT_VERSION)
    if "intended" not in given:
        table["intended"], table["intended_target"] = table["action"], table["target"]
    table = table.fillna({"execution_noise": 0, "practice": 0})
    for name in (*TEXT_COLUMNS, *factors):
        if table[name].dtype != _TEXT or table[name].hasnans:
            table[name] = table[name].astype("str").fillna("")
    return table.astype(COLUMNS | dict.fromkeys(factors, _TEXT)).reset_index(drop=True)


def joined(parts: "Sequence[pd.DataFrame]") -> "pd.DataFrame":
    """Traces that have the same columns, one below the other."""
    import pandas as pd
    from pandas.api.types import union_categoricals

    columns = {
        name: union_categoricals([part[name] for part in parts])
        if column.dtype == _TEXT
        else pd.concat([part[name] for part in parts], ignore_index=True)
        for name, column in parts[0].items()
    }
    return pd.DataFrame(columns, copy=False)
