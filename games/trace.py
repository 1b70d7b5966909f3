"""The trace: one row a seat a round. Live sessions, pilots and imported data all end in this table.

A (session, group, match, round) always has a row for every seat. Text is never missing, only empty.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1

# Who made a move. UNRECORDED is a partner in imported data of whom only the moves are known.
HUMAN, BOT, TIMEOUT, UNRECORDED = "human", "bot", "timeout", "unrecorded"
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
    "format_version": "int32",
}
TEXT_COLUMNS = [name for name, kind in COLUMNS.items() if kind == _TEXT]
ROUND_KEY = ["session", "group", "match", "round"]


def as_trace(rows: "pd.DataFrame | Iterable[Mapping[str, Any]]") -> "pd.DataFrame":
    """Give rows the trace's columns, order and types. Text that is not given is empty."""
    import pandas as pd  # The live server imports this module, and needs no pandas until an export.

    table = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
    table = table.reindex(columns=list(COLUMNS)).assign(format_version=FORMAT_VERSION)
    for name in TEXT_COLUMNS:
        if table[name].dtype != _TEXT or table[name].hasnans:
            table[name] = table[name].astype("str").fillna("")
    return table.astype(COLUMNS).reset_index(drop=True)
