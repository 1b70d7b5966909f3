"""One trace from several files, with ids that are unique over their sessions."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.importing.cells import cell_text
from analysis.importing.clusters import find_clusters
from analysis.importing.columns import (
    COVARIATE,
    choose,
    codes_of,
    combined,
    constant,
    first_rows,
    key,
    labelled,
    recode,
    size_of,
    stacked,
    without_unused,
)
from analysis.importing.factors import implied_factors
from games.errors import InputError
from games.trace import COLUMNS, FACTOR, UNRECORDED, as_trace, factors_in


@dataclass
class Part:
    """One file's checked moves, ordered by session, group, match, round and seat."""

    name: str
    moves: pd.DataFrame
    # Traces and oTree's exports have session codes, which mean the same session in any file.
    has_session_codes: bool


def join(parts: list[Part], notes: list[str]) -> pd.DataFrame:
    if len(parts) > 1:
        _refuse_copies(parts)
        _keep_sessions_apart(parts, notes)
    moves = stacked(_with_the_same_columns(parts, notes))
    for role in ("participant", "cluster"):
        moves[role] = _unique_over_sessions(moves, role, notes)
    moves["cluster"] = find_clusters(moves, notes)
    moves = moves.assign(**implied_factors(moves))
    for name, kind in moves.dtypes.items():
        if kind == "category":
            moves[name] = without_unused(moves[name])
    if len(parts) > 1:
        moves = moves.take(np.argsort(key(moves["session"], moves["group"], moves["match"]), kind="stable"))
    return as_trace(moves.rename(columns=lambda name: name.removeprefix(COVARIATE)))


def _with_the_same_columns(parts: list[Part], notes: list[str]) -> list[pd.DataFrame]:
    """The trace's columns, and the factors and covariates of any part. One that is text in any part is text in all."""
    names = dict.fromkeys(name for part in parts for name in part.moves)
    kept = [name for name in names if name in COLUMNS or name.startswith((FACTOR, COVARIATE))]
    texts = {name for part in parts for name, kind in part.moves.dtypes.items() if kind == "category"}
    tables = []
    for part in parts:
        table = part.moves.reindex(columns=kept)
        for name in factors_in(table):
            setting = name.removeprefix(FACTOR)
            if name not in part.moves and setting in ("level", "condition"):
                table[name] = table[setting]
            elif name not in part.moves:
                table[name] = constant("", len(table))
                notes.append(f"{Path(part.name).name} has no column {name}, so its rows have no label on that factor.")
        for name in texts.intersection(kept):
            if table[name].dtype != "category":
                codes, numbers = pd.factorize(table[name], use_na_sentinel=False)
                table[name] = labelled(codes, [cell_text(number) for number in numbers])
        tables.append(table)
    return tables


def _refuse_copies(parts: list[Part]) -> None:
    found_in: dict[Hashable, Part] = {}
    for part in parts:
        for session, contents in _contents(part):
            earlier = found_in.setdefault(contents, part)
            if earlier is not part:
                raise InputError(
                    f"{earlier.name} and {part.name} both hold session {session!r}. Give each session once."
                )


def _contents(part: Part) -> list[tuple[Any, Hashable]]:
    """What a copy would share, each with its session: a person's match if sessions have codes, else all its moves."""
    moves = part.moves
    if part.has_session_codes:
        seats = moves[["session", "game", "participant", "match"]]
        distinct = seats.take(first_rows(key(*(seats[name] for name in seats))))
        return [(seat[0], seat) for seat in distinct.itertuples(index=False, name=None)]
    hashes = pd.util.hash_pandas_object(moves[["participant", "match", "round", "action"]], index=False)
    return list(hashes.groupby(moves["session"]).sum().items())


def _keep_sessions_apart(parts: list[Part], notes: list[str]) -> None:
    """Session 1 of one study is not session 1 of another."""
    sessions = [set(part.moves["session"].unique()) for part in parts]
    stems = [Path(part.name).stem for part in parts]
    for number, part in enumerate(parts):
        shared = sessions[number] & set().union(*sessions[:number], *sessions[number + 1 :])
        if shared and not part.has_session_codes:
            prefix = stems[number] if stems.count(stems[number]) == 1 else f"file{number + 1}"
            names = {name: f"{prefix}/{name}" for name in shared}
            part.moves["session"] = part.moves["session"].cat.rename_categories(names)
            notes.append(f"{Path(part.name).name}: sessions named as in another file count as others: {prefix}/...")
        elif shared & set().union(*sessions[:number]):
            # Group names may have been made up file by file.
            part.moves["group"] = recode(part.moves["group"], f"file{number + 1}/{{}}".format)


def _unique_over_sessions(moves: pd.DataFrame, role: str, notes: list[str]) -> pd.Categorical:
    ids = key(moves[role], moves["session"])
    distinct = moves[[role, "session", "occupant"]].take(first_rows(ids))
    reused = (size_of(key(distinct[role])) > 1) & (distinct[role] != "").to_numpy()
    if not reused.any():
        return pd.Categorical(moves[role])
    if (reused & (distinct["occupant"] != UNRECORDED)).any():
        notes.append(f"A {role} id that recurs in several sessions counts as a different {role} in each: SESSION/ID.")
    names = choose(reused, combined("{}/{}", distinct["session"], distinct[role]), distinct[role])
    if key(names).max() < key(distinct[role], np.where(reused, codes_of(distinct["session"]), -1)).max():
        raise InputError(f"Some {role} ids recur in several sessions, and others already read SESSION/ID. Rename them.")
    return names.take(ids)
