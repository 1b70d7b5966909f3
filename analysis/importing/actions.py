"""The words for moves, and what was chosen against what happened."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from analysis.importing.cells import normal, number_in
from analysis.importing.columns import MISSING_SPELLINGS, choose, recode
from analysis.importing.sheet import Sheet
from games.catalogue import GAMES, make_game
from games.ipd import IPD
from games.network import NETWORK
from games.rules import JOINER, PASS

MOVE_ROLES = ("action", "intended", "partner_action")
_DILEMMA = {
    **dict.fromkeys(("c", "cooperate", "cooperation"), "C"),
    **dict.fromkeys(("d", "defect", "defection"), "D"),
}
_EXCHANGE = {"reward": "reward", "punish": "punish", PASS: PASS, "pass": PASS}


def game_played(moves: pd.DataFrame, roles: dict[str, str], cooperate: str) -> str:
    """For a table that does not say."""
    words = {word for text in moves["action"].cat.categories for word in normal(text).split(JOINER)}
    if cooperate:
        return NETWORK if "target" in roles and not {"partner", "partner_action"} & set(roles) else IPD
    return NETWORK if words & {"reward", "punish"} else IPD


def has_targets(moves: pd.DataFrame) -> bool:
    """Whether seats choose whom to address in any of the moves' games. Names of no game are refused elsewhere."""
    names = set(map(normal, moves["game"].unique()))
    return any(make_game(name).has_targets for name in names & GAMES.keys())


def clear_missing(moves: pd.DataFrame, may_be_pass: bool) -> None:
    """`none` is a missing value in a dilemma, and a move in an exchange."""
    missing = MISSING_SPELLINGS - {PASS} if may_be_pass else MISSING_SPELLINGS
    for role in MOVE_ROLES:
        moves[role] = recode(moves[role], lambda text: "" if text.lower() in missing else text)
    people = set(moves["participant"].cat.categories)
    for role in ("partner", "target", "intended_target"):
        moves[role] = recode(
            moves[role], lambda text: "" if text.lower() in MISSING_SPELLINGS and text not in people else text
        )


def read_actions(sheet: Sheet, moves: pd.DataFrame, cooperate: str, exchange: bool) -> None:
    """Spell moves as the trace does. A move that is unknown is empty."""
    spellings = _DILEMMA | _EXCHANGE
    advice = "Moves are C or D; or reward, punish or none. If they are spelt otherwise, give --cooperate VALUE."
    if cooperate:
        other = _other_move(sheet, moves, cooperate)
        kind, otherwise = ("reward", PASS) if exchange else ("C", "D")
        spellings = {_plain(other): otherwise, _plain(cooperate): kind}
        advice = f"There can be two moves: {cooperate!r} to cooperate and {other!r} not to."
    for role in MOVE_ROLES:
        read = recode(moves[role], _speller(spellings))
        unread = (read == "") & (moves[role] != "")
        if role != "partner_action":
            unread &= ~moves["timeout"]  # oTree fills in 0, which need not be a move.
        sheet.refuse(moves, unread, f"the {role} {{{role}!r}} is not a move.", advice)
        moves[role] = read


def _plain(text: str) -> str:
    text = {"true": "1", "false": "0"}.get(normal(text), normal(text))
    return text if np.isnan(number_in(text)) else repr(number_in(text))


def _speller(spellings: dict[str, str]) -> Callable[[str], str]:
    def spell(text: str) -> str:
        parts = [text] if _plain(text) in spellings else text.split(JOINER)
        words = [spellings.get(_plain(part), "") for part in parts]
        return JOINER.join(words) if text and all(words) else ""

    return spell


def _other_move(sheet: Sheet, moves: pd.DataFrame, cooperate: str) -> str:
    """The commonest move but `cooperate`."""
    counts = moves["action"][~moves["timeout"]].value_counts()
    seen = [text for text, count in counts.items() if count and text]
    seen += [text for role in ("partner_action", "intended") for text in moves[role].unique() if text]
    others = [text for text in seen if _plain(text) != _plain(cooperate)]
    if len(others) == len(seen):
        listed = ", ".join(map(repr, list(dict.fromkeys(seen))[:10]))
        raise sheet.error(f"no move is {cooperate!r}, as --cooperate says. The moves are: {listed}.")
    return others[0] if others else ""


def read_intentions(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str]) -> None:
    """Afterwards `intended` is empty only where there was no move, and `action` also where the outcome is unknown."""
    noisy = (moves["execution_noise"] > 0).to_numpy()
    happened, stated = (moves["action"] != "").to_numpy(), (moves["intended"] != "").to_numpy()
    if "intended" in roles:
        moves["timeout"] |= noisy & happened & ~stated
    elif noisy.any():
        sheet.note("there is execution noise but no role `intended`, so what happened is taken as what was chosen.")
    moves["intended"] = choose(stated, moves["intended"], moves["action"])
    own_target = stated & ("intended_target" in roles)
    moves["intended_target"] = choose(own_target, moves["intended_target"], moves["target"])
    for outcome, choice in (("action", "intended"), ("target", "intended_target")):
        moves[outcome] = choose(happened | noisy, moves[outcome], moves[choice])
