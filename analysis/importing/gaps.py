"""Missed choices and deleted rounds. The rule is applied on reading, so it holds for every analysis.

A missing move is never scored. Models learn from every round, so something must stand in for it: the move that the
partner's row records, or else the player's last move. A match ends where that would go too far.
"""

import numpy as np
import pandas as pd

from analysis.importing.columns import choose, constant, first_rows, key, other_of_pair, stacked
from analysis.importing.sheet import Sheet
from games.arrays import Bools, Ints
from games.trace import DROPOUT, MISSING, TIMEOUT, UNRECORDED

LONGEST_GAP = 5
_CHOICE = ("intended", "intended_target")
_OUTCOME = ("action", "target")
_TOO_MANY = (
    "more moves are missing than are recorded. Rounds must count up one at a time from the first: check the roles "
    "round and match."
)
KEEP_EARLY_ROUNDS = (
    "A choice can only be understood with the rounds before it, so keep them in the data. `effects` and `fit` "
    "take --from-round, to analyse late rounds alone."
)


def fill_gaps(sheet: Sheet, moves: pd.DataFrame) -> pd.DataFrame:
    """Give each seat of a match a move in every round. A missed move has no row, or no `intended`."""
    matches = key(moves["session"], moves["group"], moves["match"])
    seats = key(matches, moves["seat"])
    last_round = np.zeros(matches.max() + 1, dtype=np.int64)
    np.maximum.at(last_round, matches, moves["round"].to_numpy(dtype=np.int64))
    seats_match = matches[first_rows(seats)]
    short = np.bincount(seats, moves["intended"] != "") < last_round[seats_match]
    if not short.any():
        return moves
    if (earliest := moves["round"].min()) > 1:
        raise sheet.error(f"there is no move in round 1: no match begins before round {earliest}. {KEEP_EARLY_ROUNDS}")
    damaged = np.isin(matches, seats_match[short])
    last_match = moves["match"].groupby(key(moves["session"], moves["participant"])).transform("max")
    plays_on = (moves["match"] < last_match) | (moves["controller"] == UNRECORDED)
    kept = _cut_short(sheet, moves.assign(plays_on=plays_on)[damaged].reset_index(drop=True))
    if len(kept):
        kept = _with_stand_ins(sheet, _every_round(kept), moves)
    whole = stacked([moves[~damaged], kept[list(moves)]])
    if whole.empty:
        raise sheet.error(f"nothing is left to analyse: {_TOO_MANY}")
    people = whole["occupant"] != UNRECORDED
    if 2 * (people & (whole["controller"] == MISSING)).sum() > people.sum():
        raise sheet.error(_TOO_MANY)
    return whole.reset_index(drop=True)


def _cut_short(sheet: Sheet, moves: pd.DataFrame) -> pd.DataFrame:
    """End each match where a player left it, or with the first round of a long gap."""
    matches = key(moves["session"], moves["group"], moves["match"])
    seats = key(matches, moves["seat"])
    chose = (moves["intended"] != "").to_numpy()
    rounds = moves["round"].astype(np.int64)

    last_choice = rounds.where(chose, 0).groupby(seats).transform("max")
    # The others' next choice rests on known rounds alone, so it counts, unless this player had gone for good.
    end = last_choice + moves["plays_on"]
    chosen = rounds[chose].sort_values(kind="stable")
    previous = chosen.groupby(seats[chosen.index]).shift(fill_value=0)
    before_long_gap = previous[chosen - previous - 1 > LONGEST_GAP]
    end[before_long_gap.index] = before_long_gap + 1
    end = end.groupby(matches).transform("min")
    end = rounds.where(chose & (rounds <= end), 0).groupby(matches).transform("max")

    cut = (rounds > end).to_numpy()
    late = cut & chose & (moves["controller"] != UNRECORDED).to_numpy()
    left = pd.Series(~moves["plays_on"] & (last_choice == end)).groupby(matches).transform("any").to_numpy()
    lost_play = pd.Series(late).groupby(matches).transform("any").to_numpy()
    dropout = left & lost_play & (moves["ending"] == "").to_numpy()
    moves = moves.assign(ending=choose(dropout, constant(DROPOUT, len(moves)), moves["ending"]))
    sheet.count(moves, cut & ~chose & (moves["controller"] != UNRECORDED), "set aside moves with no choice")
    sheet.count(moves, late & left, "set aside moves whose partner's move is missing")
    sheet.count(moves, late & ~left, f"set aside moves after a gap of over {LONGEST_GAP} rounds or to the match's end")
    # A seat whose rows all come after the end still needs one, to say who sat there.
    first_of_seat = (rounds == rounds.groupby(seats).transform("min")).to_numpy()
    return moves.assign(end=end)[(~cut | first_of_seat) & (end > 0)].reset_index(drop=True)


def _every_round(moves: pd.DataFrame) -> pd.DataFrame:
    """A row for each seat and round, in that order. An added one copies the seat's row before it, or its first."""
    seats = key(moves["session"], moves["group"], moves["match"], moves["seat"])
    order = np.lexsort((moves["round"], seats))
    moves, seats = moves.take(order).reset_index(drop=True), seats[order]
    first = first_rows(seats)
    lengths = moves["end"].to_numpy()[first]
    starts = lengths.cumsum() - lengths
    own_rounds = moves["round"].to_numpy()
    inside = own_rounds <= lengths[seats]
    source = np.repeat(first, lengths)
    source[(starts[seats] + own_rounds - 1)[inside]] = np.flatnonzero(inside)
    full = moves.take(np.maximum.accumulate(source)).reset_index(drop=True)
    rounds = (np.arange(len(full)) - np.repeat(starts, lengths) + 1).astype(np.int32)
    added = (full["round"] != rounds).to_numpy()
    for name in (*_CHOICE, *_OUTCOME, "partner_action", "time"):
        full[name] = choose(added, constant("", len(full)), full[name])
    full.loc[added, ["payoff", "response_ms"]] = np.nan
    return full.assign(round=rounds)


def _with_stand_ins(sheet: Sheet, moves: pd.DataFrame, everyone: pd.DataFrame) -> pd.DataFrame:
    """`moves` are as `_every_round` leaves them."""
    missed = (moves["intended"] == "").to_numpy()
    partner_row = _row_that_records_partner(moves)
    known_to_partner = missed & (partner_row >= 0)
    moves["intended"] = choose(known_to_partner, moves["partner_action"].take(partner_row), moves["intended"])
    unknown = missed & ~known_to_partner

    opening = unknown & (moves["round"] == 1).to_numpy()
    usual = _commonest_moves(sheet, moves, opening, everyone)
    latest = np.maximum.accumulate(np.where(unknown & ~opening, 0, np.arange(len(moves))))
    for choice, outcome in zip(_CHOICE, _OUTCOME, strict=True):
        moves[choice] = choose(opening, usual[choice], moves[choice]).take(latest)
        moves[outcome] = choose(missed, moves[choice], moves[outcome])

    person = (moves["occupant"] != UNRECORDED).to_numpy()
    moves["controller"] = choose(known_to_partner, constant(TIMEOUT, len(moves)), moves["controller"])
    moves["controller"] = choose(unknown, constant(MISSING, len(moves)), moves["controller"])
    repeated = "which are not scored; models take each as a repeat of that player's last move"
    sheet.count(moves, known_to_partner, "missed choices, which are not scored; the partner's row says what was played")
    sheet.count(moves, unknown & person, f"missed choices or deleted rows, {repeated}", near=True)
    sheet.count(moves, unknown & ~person, f"unknown moves of partners, {repeated}")
    return moves


def _row_that_records_partner(moves: pd.DataFrame) -> Ints:
    """For each row, one of the same round that has a `partner_action`, other than itself; or -1."""
    rounds = key(moves["session"], moves["group"], moves["match"], moves["round"])
    other = other_of_pair(rounds)
    records = (moves["partner_action"] != "") & (moves["occupant"] != UNRECORDED)
    return np.where(records.to_numpy()[other], other, -1)


def _commonest_moves(sheet: Sheet, moves: pd.DataFrame, needed: Bools, everyone: pd.DataFrame) -> pd.DataFrame:
    """For a first round, which has no last move. The player's next move would tell a model what it must predict."""
    if not needed.any():
        return moves
    place = ["game", "payoffs", "seat"]
    made = everyone.loc[everyone["intended"] != "", [*place, *_CHOICE]]
    counts = made.groupby(list(made), observed=True).size().sort_values(ascending=False, kind="stable")
    commonest = counts.index.to_frame(index=False).drop_duplicates(place).astype("str")
    usual = moves[place].astype("str").merge(commonest, how="left")
    sheet.refuse(moves, needed & usual["intended"].isna(), "no move of seat {seat} is recorded anywhere.")
    return usual.fillna("")
