"""Numbering someone else's matches and rounds as a trace does: from 1, with practice in matches of its own."""

import numpy as np
import pandas as pd

from analysis.importing.checks import in_playing_order, person_key, starts_of
from analysis.importing.columns import (
    any_within,
    codes_of,
    key,
)
from analysis.importing.gaps import KEEP_EARLY_ROUNDS
from analysis.importing.sheet import Sheet
from games.arrays import Bools, Ints


def with_practice_apart(sheet: Sheet, moves: pd.DataFrame) -> pd.DataFrame:
    """Practice that shares its match's number with real rounds becomes a match of its own, before them."""
    practice = moves["practice"].to_numpy()
    matches = key(person_key(moves), moves["match"]) if practice.any() else None
    if matches is None or not (any_within(matches, practice) & ~practice).any():
        return moves
    sheet.note("practice rounds count as matches of their own, so matches were renumbered.")
    return moves.assign(match=(key((~practice).astype(np.int8), moves["match"]) + 1).astype(np.int32))


def number_rounds(sheet: Sheet, moves: pd.DataFrame, roles: dict[str, str]) -> pd.DataFrame:
    """The moves in playing order, with each match's `first_round`. Rounds may start anywhere, or run on."""
    unmapped = [role for role in ("match", "session") if role not in roles]
    advice = f"If rounds or ids start afresh in each {' or '.join(unmapped)}, map that role." if unmapped else ""
    moves = in_playing_order(sheet, moves, advice)
    person, match, rounds = person_key(moves), moves["match"].to_numpy(), moves["round"].to_numpy()
    starts = starts_of(person, match)
    later = starts & ~starts_of(person)
    first_round = np.full(len(moves), rounds.min())
    if 2 * np.sum(later & (rounds > np.roll(rounds, 1))) > later.sum():
        earliest = moves["round"].groupby(key(moves["session"], match)).transform("min").to_numpy()
        first_round = np.where(later, np.clip(np.roll(rounds, 1) + 1, earliest, rounds), earliest)
    elif later.any() and rounds.min() > 1:
        raise sheet.error(f"rounds start afresh in each match, but from {rounds.min()}. {KEEP_EARLY_ROUNDS}")
    if rounds.min() > 1:
        sheet.note(f"round {rounds.min()} is taken as the first that was played. {KEEP_EARLY_ROUNDS}")
    return moves.assign(first_round=first_round[starts][np.cumsum(starts) - 1])


def count_from_one(sheet: Sheet, moves: pd.DataFrame, starts: Bools, group: Ints) -> pd.DataFrame:
    """Make a match of each run of rounds that `starts` marks. The runs of a `group` begin together."""
    match, rounds = moves["match"].to_numpy(), moves["round"].to_numpy()
    began = moves["round"].groupby(group).transform("min").to_numpy()
    if (starts & ~starts_of(person_key(moves), match)).any():
        sheet.note("partners change between rounds, so each run of rounds with one partner counts as a match.")
        whole_study = (moves["horizon"] >= rounds.max()).to_numpy()
        advice = "The horizon is the number of rounds with one partner, such as 1."
        sheet.refuse(moves, whole_study, "the horizon is {horizon:g}, but partners change sooner.", advice)
        order = pd.Series(key(moves["session"], match, began))
        match = (order - order.groupby(codes_of(moves["session"])).transform("min")).to_numpy() + 1
        skipped = starts & ~starts_of(person_key(moves), moves["match"].to_numpy()) & (began > np.roll(rounds, 1) + 1)
        sheet.count(moves, skipped, "gaps between one partner and the next, which models pass over", near=True)
    else:
        began = np.minimum(began, moves["first_round"].groupby(group).transform("max").to_numpy())
        if match.min() == 0:
            sheet.note("matches were renumbered to start from 1.")
            match = match + 1
    if (began != 1).any():
        sheet.note("rounds were renumbered to start from 1 in each match.")
    return moves.assign(match=match.astype(np.int32), round=(rounds - began + 1).astype(np.int32))
