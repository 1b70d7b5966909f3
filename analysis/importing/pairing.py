"""Putting the moves of someone else's prisoner's dilemma into groups, seats and matches."""

import numpy as np
import pandas as pd

from analysis.importing.checks import check_no_gaps, in_playing_order, person_key, starts_of
from analysis.importing.columns import (
    any_within,
    choose,
    codes_of,
    combined,
    constant,
    key,
    labelled,
    size_of,
    stacked,
)
from analysis.importing.sheet import Sheet
from games.arrays import Bools, Ints
from games.trace import DROPOUT, UNRECORDED

_ALONE = -1
_PERSONAL = ("model", "identity", "layout", "parameters")


def number_rounds(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str]) -> pd.DataFrame:
    """The moves in playing order, checked for repeats and gaps. Rounds may start anywhere, or run on over matches."""
    unmapped = [role for role in ("match", "session") if role not in roles]
    advice = f"If rounds or ids start afresh in each {' or '.join(unmapped)}, map that role." if unmapped else ""
    moves = in_playing_order(sheet, moves, advice)
    person, match, rounds = person_key(moves), moves["match"].to_numpy(), moves["round"].to_numpy()
    starts = starts_of(person, match)
    later = starts & ~starts_of(person)
    first_round = np.full(len(moves), rounds.min())
    if 2 * np.sum(later & (rounds > np.roll(rounds, 1))) > later.sum():
        earliest = moves["round"].groupby(key(moves["session"], match)).transform("min").to_numpy()
        first_round = np.where(later & (rounds == np.roll(rounds, 1) + 1), rounds, earliest)
    check_no_gaps(sheet, moves, starts, first_round)
    return moves


def count_from_one(sheet: Sheet, moves: pd.DataFrame, starts: Bools) -> pd.DataFrame:
    """Make a match of each run of rounds that `starts` marks."""
    match, rounds = moves["match"].to_numpy(), moves["round"].to_numpy()
    began = rounds[starts][np.cumsum(starts) - 1]
    if (starts & ~starts_of(person_key(moves), match)).any():
        sheet.note("partners change between rounds, so each run of rounds with one partner counts as a match.")
        order = pd.Series(key(moves["session"], match, began))
        match = (order - order.groupby(codes_of(moves["session"])).transform("min")).to_numpy() + 1
    elif match.min() == 0:
        sheet.note("matches were renumbered to start from 1.")
        match = match + 1
    if (began != 1).any():
        sheet.note("rounds were renumbered to start from 1 in each match.")
    return moves.assign(match=match.astype(np.int32), round=rounds - began + 1)


def pair_up(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str]) -> pd.DataFrame:
    """Give moves in playing order a group and a seat, and add a row for each partner known only by their moves."""
    if not {"partner", "group", "partner_action"} & set(roles):
        raise sheet.error("the other player's moves are needed. Map one of the roles partner, group or partner_action.")
    mate = _mates(sheet, moves, roles)
    paired = mate != _ALONE
    person, match = person_key(moves), moves["match"].to_numpy()
    if "partner" in roles:
        company = codes_of(moves["partner"])
    else:
        # A round in which the other made no choice belongs to the run of rounds before it.
        moves["partner"] = choose(paired, moves["participant"].take(mate), constant("", len(moves)))
        known = pd.Series(np.where(paired, person[mate], np.nan)).groupby(key(person, match, moves["group"])).ffill()
        company = known.fillna(_ALONE).to_numpy()
    starts = starts_of(person, match, company)
    run = np.cumsum(starts) - 1
    unanswered = ~paired & ((moves["partner_action"] == "").to_numpy() | any_within(run, paired))
    resumed = ~unanswered & np.roll(unanswered, 1) & ~starts
    sheet.refuse(
        moves, np.roll(resumed, -1), "the partner of {participant!r} has no move in round {round}, yet play goes on."
    )

    moves = count_from_one(sheet, moves, starts)
    if "ending" not in roles:
        moves["ending"] = labelled(any_within(run, unanswered).astype(int), ["", DROPOUT])
        moves["ending"] = choose(
            paired & (moves["ending"] == "").to_numpy(), moves["ending"].take(mate), moves["ending"]
        )
    moves = sheet.set_aside(moves.assign(paired=paired), unanswered, "moves whose partner's move is missing")
    return _seated(sheet, moves, roles)


def _mates(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str]) -> Ints:
    """The position of the partner's row for the same round."""
    when = key(moves["session"], moves["match"], moves["round"])
    mate = np.full(len(moves), _ALONE)
    if "partner" in roles:
        people = moves["participant"].cat.categories
        own = codes_of(moves["participant"])
        named = people.get_indexer(moves["partner"].cat.categories)[codes_of(moves["partner"])]
        sheet.refuse(moves, named == own, "{participant!r} is their own partner.")
        mate = np.where(named < 0, _ALONE, pd.Index(when * len(people) + own).get_indexer(when * len(people) + named))
    elif "group" in roles:
        tables = key(when, moves["group"])
        size = size_of(tables)
        advice = "If it is a matching group or a treatment, map it to cluster or condition, and give --map group="
        sheet.refuse(moves, size > 2, "group {group!r} has {size} players in round {round}, not 2.", advice, size=size)
        positions = np.arange(len(moves))
        mate = np.where(size == 2, np.bincount(tables, positions)[tables].astype(np.int64) - positions, _ALONE)
    paired, other = mate != _ALONE, moves[["row", "participant", "partner", "action"]].take(mate)
    sheet.refuse(
        moves,
        paired & (mate[mate] != np.arange(len(moves))),
        "the partner of {participant!r} is {partner!r}, whose row {other} names {named!r}.",
        other=other["row"],
        named=other["partner"],
    )
    said_c, said_d = ((moves["partner_action"] == move).to_numpy() for move in "CD")
    sheet.refuse(
        moves,
        paired & np.where((other["action"] == "C").to_numpy(), said_d, said_c),
        "the partner's move is {partner_action}, but the partner's own row {other} says {played}.",
        other=other["row"],
        played=other["action"],
    )
    return mate


def _seated(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str]) -> pd.DataFrame:
    paired = moves.pop("paired").to_numpy()
    if not paired.all():
        _name_absent_partners(sheet, moves, ~paired, roles)
    both = stacked([moves[["participant"]], moves[["partner"]].set_axis(["participant"], axis=1)])
    own, other = codes_of(both["participant"]).reshape(2, -1)
    groups = key(moves["session"], np.minimum(own, other), np.maximum(own, other))
    moves["group"] = labelled(groups, [f"g{number + 1}" for number in range(groups.max() + 1)])
    moves["seat"] = labelled((paired & (own > other)).astype(int), ["A", "B"])
    moves["target"] = constant("", len(moves))
    absent = moves[~paired]
    if absent.empty:
        return moves
    absent = absent.assign(
        **dict.fromkeys(_PERSONAL, constant("", len(absent))),
        **dict.fromkeys(("controller", "occupant"), constant(UNRECORDED, len(absent))),
        participant=absent["partner"],
        action=absent["partner_action"],
        seat=constant("B", len(absent)),
        payoff=np.nan,
        response_ms=np.nan,
    )
    return stacked([moves, absent])


def _name_absent_partners(sheet: Sheet, moves: pd.DataFrame, alone: Bools, roles: dict[str, str]) -> None:
    # A name such as "computer", which faces several people at once, is not one player.
    crowded = size_of(key(moves["session"], moves["match"], moves["round"], moves["partner"])) > 1
    unknown = alone & (
        (moves["partner"] == "").to_numpy() | any_within(key(moves["session"], moves["partner"]), crowded)
    )
    sheet.note(
        f"in {alone.sum():,} rounds the partner has no row, so their move is from partner_action and not scored."
    )
    if not unknown.any():
        return
    stand_ins = combined("partner of {} in match {}", moves["participant"], moves["match"])
    moves["partner"] = choose(unknown, stand_ins, moves["partner"])
    if "cluster" in roles:
        sheet.note("who met whom is not recorded, so people in different clusters are assumed not to have met.")
    elif "session" in roles:
        sheet.note("who met whom is not recorded, so each such session counts as one cluster.")
        moves["cluster"] = choose(any_within(key(moves["session"]), unknown), moves["session"], moves["cluster"])
    else:
        sheet.note(
            "who met whom is not recorded and there is no session, so each person counts as independent. "
            "If they played each other, standard errors are too small: map the role session or cluster."
        )
