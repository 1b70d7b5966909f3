"""Reading traces and other people's data into one checked trace."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from analysis.importing import otree_exports
from analysis.importing.actions import has_targets
from analysis.importing.checks import check_rules, check_seats_kept, person_key, starts_of
from analysis.importing.columns import key
from analysis.importing.factors import implied_factors
from analysis.importing.files import MAX_BYTES, MAX_ROWS, Source, check_size, open_sheet, sheet_of
from analysis.importing.joining import Part, join
from analysis.importing.links import as_acts
from analysis.importing.moves import find_roles, is_trace, read_moves
from analysis.importing.numbering import count_from_one, number_rounds, with_practice_apart
from analysis.importing.options import ROLES, Columns, ImportOptions, Payoffs
from analysis.importing.pairing import pair_up
from analysis.importing.people import check_covariate, read_folds, read_people
from analysis.importing.sheet import Sheet
from analysis.importing.terms import read_games
from analysis.reporting.words import counted, listing
from games.catalogue import GAMES
from games.errors import InputError
from games.levels import Level
from games.trace import UNRECORDED

__all__ = [
    "MAX_BYTES",
    "MAX_ROWS",
    "Data",
    "Imported",
    "check_covariate",
    "check_table",
    "checked",
    "read_folds",
    "read_people",
    "read_traces",
]


@dataclass(frozen=True, repr=False)
class Imported:
    """Data that have been read and checked.

    Attributes
    ----------
    trace
        A row for each move, ordered by session, group, match, round and seat.
    notes
        All that was set aside or assumed.
    """

    trace: pd.DataFrame
    notes: list[str]

    def __repr__(self) -> str:
        moves = counted(len(self.trace), "move")
        players = counted(self.trace["participant"].nunique(), "player")
        titles = listing(GAMES[name].title for name in self.games)
        return "\n".join([f"{moves} by {players}, in the {titles}.", *self.notes])

    def _repr_html_(self) -> str:
        lines = "".join(f"<p>{escape(line)}</p>" for line in repr(self).splitlines())
        return lines + self.trace.to_html(max_rows=10, notebook=True)

    @property
    def games(self) -> list[str]:
        return sorted(self.trace["game"].unique())

    def of_game(self, game: str) -> "Imported":
        """One game's part, for a study that ran both."""
        if game not in self.games:
            raise InputError(f"The data hold no rounds of {game!r}, only of {' and '.join(self.games)}.")
        wanted = self.trace["game"] == game
        if wanted.all():
            return self
        note = f"Set aside {(~wanted).sum():,} rows of the other game."
        part = self.trace[wanted].reset_index(drop=True)
        return Imported(part.assign(**implied_factors(part)), [*self.notes, note])


Data: TypeAlias = Imported | Source


def checked(data: Data) -> Imported:
    """What an analysis is given. A DataFrame may have been filtered or joined since it was read, so it is checked."""
    return data if isinstance(data, Imported) else read_traces(data)


def read_traces(
    files: Source | Sequence[Source],
    *,
    columns: Columns = None,
    payoffs: Payoffs = None,
    level: str | Level | None = None,
    cooperate: object = None,
    network: str | None = None,
    acts: int | None = None,
    may_pass: bool = False,
    act_cost: float | None = None,
    continuation: float | None = None,
    horizon: int | None = None,
    execution_noise: float | None = None,
) -> Imported:
    """Read and check traces, long tables and oTree exports. Options are for data that do not state them.

    Parameters
    ----------
    files
        One or more files or DataFrames. DataFrames are left unchanged.
    columns
        Which column holds each role, as in {"participant": "subject", "action": "coop"}.
    payoffs
        T,R,P,S, or a network's amounts, or a mapping of them by condition.
    level
        What people saw.
    cooperate
        The value that stands for cooperation, if it is not C.
    network
        The network's shape, such as "ring:6".
    acts
        The most neighbours addressed in a round. By default, 1.
    may_pass
        Whether people could address nobody.
    act_cost
        What each neighbour addressed cost the actor.
    continuation
        The chance of a further round, as people were told it.
    horizon
        The rounds in a match, as people were told them.
    execution_noise
        The chance that a move was changed.

    Returns
    -------
    Imported
        The trace with its notes, which every analysis takes.
    """
    shape = {"network": network, "acts": acts, "may_pass": may_pass, "act_cost": act_cost}
    terms = {"continuation": continuation, "horizon": horizon, "execution_noise": execution_noise}
    options = ImportOptions.parse(columns, payoffs, level, cooperate, shape, terms)
    sources = [files] if isinstance(files, str | Path | pd.DataFrame) else list(files)
    if not sources:
        raise InputError("Give at least one data file.")
    expected = [*ROLES, *otree_exports.ROLES.values(), *filter(None, options.columns.values())]
    parts, notes, rows = [], [], 0
    for number, source in enumerate(sources, 1):
        if isinstance(source, pd.DataFrame):
            sheet = sheet_of(source, "table" if len(sources) == 1 else f"table {number}", first_row=0)
        else:
            sheet = open_sheet(source, expected)
        rows += len(sheet.cells)
        check_size("The data", rows=rows)
        parts.append(_read_sheet(sheet, options))
        notes += sheet.notes
    return Imported(join(parts, notes), notes)


def check_table(table: pd.DataFrame, **options: Any) -> Imported:
    """`read_traces` for a DataFrame, which is left unchanged. Errors name rows by their position, from 0."""
    return read_traces(table, **options)


def _read_sheet(sheet: Sheet, options: ImportOptions) -> Part:
    if sheet.cells.empty:
        raise sheet.error("there are no rows below the column names.")
    mapped = options.columns
    ours = is_trace(sheet, mapped)
    from_otree = not ours and otree_exports.is_export(sheet)
    if from_otree:
        mapped = otree_exports.as_long_table(sheet, mapped)
    roles = find_roles(sheet, mapped)
    moves = read_moves(sheet, roles, options)
    exchange = has_targets(moves)
    if exchange and not ours:
        moves = as_acts(sheet, moves, roles, options)
    read_games(sheet, moves, options, ours)
    if ours:
        check_seats_kept(sheet, moves)
    else:
        moves = number_rounds(sheet, with_practice_apart(sheet, moves), roles)
        moves = _in_their_groups(sheet, moves) if exchange else pair_up(sheet, moves, roles)
    moves = check_rules(sheet, moves)
    practice = moves["practice"] & (moves["occupant"] != UNRECORDED)
    sheet.count(moves, practice, "practice moves, which are not scored")
    return Part(sheet.name, moves, has_session_codes=ours or from_otree)


def _in_their_groups(sheet: Sheet, moves: pd.DataFrame) -> pd.DataFrame:
    starts = starts_of(person_key(moves), moves["match"].to_numpy())
    moves = count_from_one(sheet, moves, starts, key(moves["session"], moves["group"], moves["match"]))
    check_seats_kept(sheet, moves)
    return moves
