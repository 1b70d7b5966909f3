"""From a sheet's cells to moves: each role's column found, and each value checked on its own."""

from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.importing.actions import clear_missing, game_played, has_targets, read_actions, read_intentions
from analysis.importing.cells import flag_in, heading, normal, number_in
from analysis.importing.columns import COVARIATE, any_within, choose, constant, key, recode, where_text
from analysis.importing.factors import condition_from_factors, matching_of_format_1
from analysis.importing.options import ROLES, ImportOptions
from analysis.importing.sheet import Sheet
from analysis.importing.terms import apply_options, check_chances
from games.arrays import Bools
from games.catalogue import GAMES
from games.errors import InputError
from games.levels import Level
from games.rules import SEAT_LETTERS
from games.trace import BOT, COLUMNS, FACTOR, FORMAT_VERSION, HUMAN, MISSING, TIMEOUT, UNRECORDED, factors_in

_NEEDED = ("participant", "round", "action")
_NEEDED_IN_TRACE = (*_NEEDED, "session", "group", "game", "level", "match", "seat", "controller", "payoffs")
# Without one of these, a trace of format 2 would be read as another study.
_NEEDED_FROM_FORMAT_2 = ("intended", "continuation", "horizon", "execution_noise", "practice")
_IDS = ("session", "group", "participant", "partner", "cluster", "target", "intended_target", "seed")
_FLAGS = ("timeout", "practice")
_NUMBERS = [name for name, kind in COLUMNS.items() if kind != "category" and name not in _FLAGS]
_MAX_COUNT = 10**9
_COLUMNS_NAMED = 40


def find_roles(sheet: Sheet, mapped: dict[str, str]) -> dict[str, str]:
    """The column of each role that has one."""
    ours = is_trace(sheet, mapped)
    found = {role: sheet.find(column) for role, column in mapped.items() if column}
    for role, column in found.items():
        if column is None and not ours:
            raise _no_column(sheet, f"there is no column {mapped[role]!r} for the role {role}.", mapped[role])
    roles = {role: column for role, column in found.items() if column}
    taken = {column for role, column in roles.items() if role in ROLES}
    for role in ROLES:
        column = None if role in roles or mapped.get(role) == "" else sheet.find(role)
        if column and (ours or column not in taken):
            roles[role] = column
    for column in sheet.cells.columns:
        if heading(column).startswith(FACTOR) and mapped.get(heading(column)) != "" and sheet.find(column):
            roles.setdefault(column if column.startswith(FACTOR) else heading(column), column)
    if ours:
        _check_trace_has(sheet, roles, _NEEDED_IN_TRACE)
    if missing := [role for role in _NEEDED if role not in roles]:
        example = ",".join(f"{role}=COLUMN" for role in missing)
        raise _no_column(sheet, f"say which column holds each role, as --map {example}.")
    treatment = sheet.find("treatment")
    if (
        treatment
        and "condition" not in roles
        and treatment not in roles.values()
        and len(sheet.text(treatment).unique()) > 1
    ):
        sheet.note(f"the column {treatment!r} was not used. To keep its arms apart, give --map condition={treatment}.")
    return roles


def _check_trace_has(sheet: Sheet, roles: dict[str, str], needed: Collection[str]) -> None:
    if lost := ", ".join(role for role in needed if role not in roles):
        raise sheet.error(f"this trace has lost its column {lost}. Export it again, or keep all its columns.")


def is_trace(sheet: Sheet, mapped: dict[str, str]) -> bool:
    return mapped.get("format_version") != "" and sheet.find("format_version") is not None


def _no_column(sheet: Sheet, cause: str, wanted: str = "") -> InputError:
    names = [name for name in sheet.cells.columns if name]
    hint = "".join(f" Did you mean {close!r}?" for close in get_close_matches(wanted, names, n=1))
    listed = ", ".join(name[:60] for name in names[:_COLUMNS_NAMED]) + (", ..." if len(names) > _COLUMNS_NAMED else "")
    return sheet.error(f"{cause}{hint} Its columns are: {listed}.")


def read_moves(sheet: Sheet, roles: dict[str, str], options: ImportOptions) -> pd.DataFrame:
    """A column for every role, factor and covariate, and `row`. Rows of rounds that were not played are set aside."""
    ours = "format_version" in roles
    cooperate = "" if ours else options.cooperate
    moves = _cells_by_role(sheet, roles)
    if ours:
        _check_format(sheet, moves, roles)
    if "game" not in roles:
        moves["game"] = constant(game_played(moves, roles, cooperate), len(moves))
    exchange = has_targets(moves)
    clear_missing(moves, may_be_pass=exchange)
    moves = sheet.set_aside(moves, _unplayed(moves), "moves with no choice")

    _read_ids(sheet, moves, roles)
    _read_counts(sheet, moves, roles)
    _read_words(sheet, moves, roles, "game", GAMES)
    if "condition" not in roles and factors_in(moves):
        moves["condition"] = condition_from_factors(moves)
    apply_options(sheet, moves, options, ours)
    check_chances(sheet, moves, {role: _unmap(role, roles) for role in _NUMBERS}, ours)
    _read_words(sheet, moves, roles, "level", ("", *map(str, Level)))
    read_actions(sheet, moves, cooperate, exchange)
    read_intentions(sheet, moves, roles)
    _read_controllers(sheet, moves, roles)
    if (moves["format_version"] == 1).all() and ours and not factors_in(moves):
        moves = moves.assign(**matching_of_format_1(moves))
    return moves.drop(columns=["format_version", "timeout"])


def _cells_by_role(sheet: Sheet, roles: dict[str, str]) -> pd.DataFrame:
    texts = {role: constant("", len(sheet.cells)) for role in ROLES if role not in _NUMBERS}
    for role, column in roles.items():
        if role not in _NUMBERS:
            texts[role] = sheet.ids(column) if role in _IDS else sheet.text(column)
    moves = pd.DataFrame({"row": sheet.cells.index.to_numpy(), **texts, **_covariates(sheet, roles)}, copy=False)
    for role in _NUMBERS:
        moves[role] = _numbers(sheet, moves, roles, role)
    for role in _FLAGS:
        moves[role] = _flags(sheet, moves, roles, role)
    return moves


def _covariates(sheet: Sheet, roles: dict[str, str]) -> dict[str, object]:
    """The columns that have no role. One that has a role's name, or shares its name, could not be told apart later."""
    names = sheet.cells.columns
    free = [name for name in names[~names.duplicated(keep=False)] if name and name not in roles.values()]
    kept = [name for name in free if heading(name) not in ROLES and not heading(name).startswith(FACTOR)]
    return {COVARIATE + name: sheet.values(name) for name in kept if sheet.holds_single_values(name)}


def _check_format(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str]) -> None:
    version = moves["format_version"]
    sheet.refuse(moves, version.isna(), "the row is cut short, or is not a move of the trace.")
    advice = f"This exchangelab reads formats 1 to {FORMAT_VERSION}. A newer trace needs a newer exchangelab."
    sheet.refuse(moves, ~version.isin(range(1, FORMAT_VERSION + 1)), "the format is {format_version:g}.", advice)
    if (version > 1).any():
        _check_trace_has(sheet, roles, _NEEDED_FROM_FORMAT_2)


def _unplayed(moves: pd.DataFrame) -> Bools:
    """Rows with no choice, except those of a round that the person missed while others played, and came back after."""
    empty = ((moves["action"] == "") & (moves["intended"] == "")).to_numpy()
    if not empty.any():
        return empty
    when = moves.groupby(["match", "round"]).ngroup().fillna(-1).astype(int)
    last_choice = when.mask(empty, -1).groupby(key(moves["session"], moves["participant"])).transform("max")
    others_chose = any_within(key(moves["session"], moves["group"], when), ~empty)
    has_company = (moves["partner"] != "") | (moves["group"] != "") | (moves["target"] != "")
    played = (others_chose & has_company) | (moves["partner_action"] != "")
    return empty & ~(played & (when >= 0) & (when < last_choice)).to_numpy()


def _flags(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str], role: str) -> Bools:
    """A column of yes and no, in which an empty cell is no."""
    unread = where_text(moves[role], lambda text: flag_in(text) is None)
    sheet.refuse(moves, unread, f"the {role} {{{role}!r}} is neither 1 nor 0.", _unmap(role, roles))
    return where_text(moves[role], lambda text: bool(flag_in(text)))


def _unmap(role: str, roles: dict[str, str]) -> str:
    """Advice for a column that may only happen to have a role's name."""
    optional = role in roles and role not in _NEEDED and "format_version" not in roles
    return f"If the column {roles[role]!r} means something else, leave it out with --map {role}=" if optional else ""


def _numbers(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str], role: str) -> np.ndarray:
    if role not in roles:
        return np.full(len(moves), 1.0 if role == "match" else np.nan)
    values, unreadable = sheet.numbers(roles[role])
    if unreadable.any():
        cell = sheet.text(roles[role])
        sheet.refuse(moves, unreadable, f"the {role} {{cell!r}} is not a number.", _unmap(role, roles), cell=cell)
    return values


def _read_ids(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str]) -> None:
    moves["seat"] = recode(moves["seat"], _seat_letter)
    for role in ("participant", "session", "group"):
        if role in roles and not (role == "group" and "partner" in roles):
            sheet.refuse(moves, moves[role] == "", f"the {role} is empty.", _unmap(role, roles))
    if "session" not in roles:
        moves["session"] = constant(Path(sheet.name).stem, len(moves))


def _seat_letter(text: str) -> str:
    """Seat 1, as oTree counts, is seat A."""
    number = number_in(text)
    return SEAT_LETTERS[int(number) - 1] if number in range(1, len(SEAT_LETTERS) + 1) else text.upper()


def _read_counts(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str]) -> None:
    lowest = 1 if "format_version" in roles else 0
    for role in ("match", "round"):
        values = moves[role].to_numpy()
        sheet.refuse(moves, np.isnan(values), f"the {role} is missing.", _unmap(role, roles))
        wrong = (values < lowest) | (values > _MAX_COUNT) | (values != np.floor(values))
        sheet.refuse(moves, wrong, f"the {role} {{{role}:g}} is not a whole number from {lowest} to {_MAX_COUNT:,}.")
        moves[role] = values.astype(np.int32)


def _read_words(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str], role: str, words: Collection[str]) -> None:
    known = {normal(word): word for word in words}
    unknown = where_text(moves[role], lambda text: normal(text) not in known)
    advice = f"Choose from: {', '.join(filter(None, words))}. {_unmap(role, roles)}"
    sheet.refuse(moves, unknown, f"the {role} {{{role}!r}} is unknown.", advice)
    moves[role] = recode(moves[role], lambda text: known.get(normal(text), ""))


def _read_controllers(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str]) -> None:
    if "controller" in roles:
        _read_words(sheet, moves, roles, "controller", (HUMAN, BOT, TIMEOUT, UNRECORDED, MISSING))
    else:
        moves["controller"] = constant(HUMAN, len(moves))
    moves["controller"] = choose(moves["timeout"].to_numpy(), constant(TIMEOUT, len(moves)), moves["controller"])
    sheet.count(moves, moves["timeout"], "timed-out choices, which are not scored")
    if "occupant" in roles:
        _read_words(sheet, moves, roles, "occupant", (HUMAN, BOT, UNRECORDED))
    else:
        by_person = moves["controller"].isin([HUMAN, TIMEOUT, MISSING])
        human = any_within(key(moves["session"], moves["participant"]), by_person)
        moves["occupant"] = choose(human, constant(HUMAN, len(moves)), moves["controller"])
