"""oTree's own exports of someone else's game: one app a row a round, or all apps in one row a participant."""

import re

import numpy as np
import pandas as pd

from analysis.importing.columns import constant, stacked, where_text
from analysis.importing.sheet import Sheet, heading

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
        _lengthen(sheet, wide, named["app"] if named else None, given.get("action", ""), [*given.values()])
    found = {role: column for role, column in ROLES.items() if sheet.find(column)}
    if "payoff" in found and "payoff" not in given and not np.nansum(np.abs(_numbers(sheet, found["payoff"]))):
        sheet.note("player.payoff is 0 throughout, so it was not used.")
        found["payoff"] = ""
    bots = _flag(sheet, _IS_BOT)
    if bots.any() and "controller" not in given:
        sheet.cells = sheet.cells.assign(controller=pd.Categorical.from_codes(bots.astype(int), ["human", "bot"]))
        sheet.note("moves of oTree's test bots count as bots' moves.")
    return found | given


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
    return where_text(sheet.text(column), lambda text: text.lower() in ("1", "1.0", "true"))


def _drop_demos(sheet: Sheet) -> None:
    demo = _flag(sheet, _IS_DEMO)
    sheet.set_aside(pd.DataFrame({"row": sheet.cells.index}), demo, "rows of demo sessions")
    sheet.cells = sheet.cells[~demo]


def _lengthen(sheet: Sheet, wide: list[re.Match[str]], app: str | None, action: str, mapped: list[str]) -> None:
    apps = list(dict.fromkeys(found["app"] for found in wide if found["field"] == action))
    chosen = [each for each in apps if app in (None, each)]
    if len(chosen) != 1:
        choices = dict.fromkeys(
            f"{found['app']}.{found['field']}"
            for found in wide
            if found["field"].startswith("player.") and found["field"] not in _BUILT_IN
        )
        raise sheet.error(f"name one app's choice, as --map action=APP.player.FIELD, from: {', '.join(choices)}.")
    spelling = {heading(name): name for name in sheet.cells.columns}
    wanted = {*mapped, *ROLES.values(), _IS_BOT}
    by_round: dict[int, dict[str, pd.Categorical]] = {}
    for found in wide:
        if found["app"] == chosen[0] and found["field"] in wanted:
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
    sheet.note(f"read the app {chosen[0]!r}.")
