"""oTree's own exports of someone else's game: one app a row a round, or all apps in one row a participant."""

import re

import numpy as np
import pandas as pd

from analysis.importing.cells import flag_in, heading
from analysis.importing.columns import constant, stacked, where_text
from analysis.importing.sheet import Sheet

ROLES = {
    "session": "session.code",
    "participant": "participant.code",
    "round": "subsession.round_number",
    "group": "group.id_in_subsession",
    "payoff": "player.payoff",
}
_IS_DEMO, _IS_BOT = "session.is_demo", "participant._is_bot"
_WIDE = re.compile(r"(?P<app>\w+)\.(?P<round>\d+)\.(?P<field>(?:player|group|subsession)\.\w+)")
_FIELD = re.compile(r"(?:(?P<app>\w+)\.(?:\d+\.)?)??(?P<field>(?:player|group|subsession)\.\w+)")
_TIMEOUT_FLAG = re.compile(r"player\.(?:is_)?timed?_?out(?:_happened)?")
_ABOUT_TIMEOUTS = re.compile(r"player\.\w*(?:timed?_?out|drop_?out|dropped)\w*")
_BUILT_IN = ("player.id_in_group", "player.role", "player.payoff")


def is_export(sheet: Sheet) -> bool:
    return all(sheet.find(name) for name in (ROLES["participant"], ROLES["session"]))


def as_long_table(sheet: Sheet, mapped: dict[str, str]) -> dict[str, str]:
    """Leave one row a move of the real sessions in the sheet, and return the map with oTree's columns added."""
    names = [heading(name) for name in sheet.cells.columns]
    wide = list(filter(None, map(_WIDE.fullmatch, names)))
    fields = list(dict.fromkeys(each["field"] for each in wide)) or names
    given = {role: _field(column, fields) for role, column in mapped.items()}
    if "action" not in given and "player.action" in fields:
        given["action"] = "player.action"
    if "action" not in given and "action" not in names:
        own = [field for field in fields if field.startswith("player.") and field not in _BUILT_IN]
        raise sheet.error(f"say which field holds the choice, as --map action=FIELD. The fields are: {', '.join(own)}.")
    _drop_demos(sheet)
    if wide:
        named = _FIELD.fullmatch(heading(mapped.get("action", "")))
        app = _app_of(sheet, wide, named["app"] if named else None, given.get("action", ""))
        fields = list(dict.fromkeys(each["field"] for each in wide if each["app"] == app))
    if "timeout" not in given and "controller" not in given:
        given |= _timeout_role(sheet, fields)
    if wide:
        _lengthen(sheet, wide, app, [*given.values()])
    found = {role: column for role, column in ROLES.items() if sheet.find(column)}
    if "payoff" in found and "payoff" not in given and not np.nansum(np.abs(_numbers(sheet, found["payoff"]))):
        sheet.note("player.payoff is 0 throughout, so it was not used.")
        found["payoff"] = ""
    bots = _flag(sheet, _IS_BOT)
    if bots.any() and "controller" not in given:
        sheet.cells = sheet.cells.assign(controller=pd.Categorical.from_codes(bots.astype(int), ["human", "bot"]))
        sheet.note("moves of oTree's test bots count as bots' moves.")
    return found | given


def _timeout_role(sheet: Sheet, fields: list[str]) -> dict[str, str]:
    """oTree's exports do not mark a timeout, unless the app kept it in a field."""
    flags = list(filter(_TIMEOUT_FLAG.fullmatch, fields))
    if len(flags) == 1:
        sheet.note(f"{flags[0]} was taken to mark timeouts. If it means something else, give --map timeout=")
        return {"timeout": flags[0]}
    likely = ", ".join(filter(_ABOUT_TIMEOUTS.fullmatch, fields))
    hint = f", perhaps one of {likely}" if likely else ""
    sheet.note(
        "oTree fills in 0 or False after a timeout and does not mark it, so any such move counts as a choice. "
        f"If a field records timeouts{hint}, give --map timeout=FIELD."
    )
    return {}


def _field(column: str, fields: list[str]) -> str:
    """`choice`, `player.choice`, `app.player.choice` and `app.1.player.choice` are the same field."""
    name = heading(column)
    found = _FIELD.fullmatch(name)
    short = (f"{owner}.{name}" for owner in ("player", "group", "subsession"))
    return found["field"] if found else next((field for field in (name, *short) if field in fields), column)


def _numbers(sheet: Sheet, name: str) -> np.ndarray:
    return sheet.numbers(sheet.find(name) or name)[0]


def _flag(sheet: Sheet, name: str) -> np.ndarray:
    column = sheet.find(name)
    if column is None:
        return np.zeros(len(sheet.cells), dtype=bool)
    return where_text(sheet.text(column), lambda text: bool(flag_in(text)))


def _drop_demos(sheet: Sheet) -> None:
    demo = _flag(sheet, _IS_DEMO)
    sheet.set_aside(pd.DataFrame({"row": sheet.cells.index}), demo, "rows of demo sessions")
    sheet.cells = sheet.cells[~demo]


def _app_of(sheet: Sheet, wide: list[re.Match[str]], app: str | None, action: str) -> str:
    apps = list(dict.fromkeys(found["app"] for found in wide if found["field"] == action))
    chosen = [each for each in apps if app in (None, each)]
    if len(chosen) != 1:
        choices = dict.fromkeys(
            f"{found['app']}.{found['field']}"
            for found in wide
            if found["field"].startswith("player.") and found["field"] not in _BUILT_IN
        )
        raise sheet.error(f"name one app's choice, as --map action=APP.player.FIELD, from: {', '.join(choices)}.")
    return chosen[0]


def _lengthen(sheet: Sheet, wide: list[re.Match[str]], app: str, mapped: list[str]) -> None:
    spelling = {heading(name): name for name in sheet.cells.columns}
    wanted = {*mapped, *ROLES.values(), _IS_BOT}
    by_round: dict[int, dict[str, pd.Categorical]] = {}
    for found in wide:
        if found["app"] == app and found["field"] in wanted:
            by_round.setdefault(int(found["round"]), {})[found["field"]] = sheet.text(spelling[found.string])
    fixed = {name: sheet.text(spelling[name]) for name in map(heading, wanted) if name in spelling}
    # A treatment is often stored by another app, in its only round.
    for field in wanted.difference(*by_round.values(), fixed):
        elsewhere = [found.string for found in wide if found["field"] == field]
        if len(elsewhere) == 1:
            fixed[field] = sheet.text(spelling[elsewhere[0]])
    rows = sheet.cells.index.to_numpy()
    empty = dict.fromkeys(set().union(*by_round.values()), constant("", len(rows)))
    rounds = [pd.DataFrame(empty | fixed | fields | {ROLES["round"]: number}) for number, fields in by_round.items()]
    sheet.cells = stacked(rounds).set_axis(np.tile(rows, len(rounds)))
    sheet.guarded = False
    sheet.note(f"read the app {app!r}.")
