"""From a trace to the units of a treatment test: one row for each cluster in each combination of treatments."""

import re

import numpy as np
import pandas as pd

from analysis.effects.outcomes import outcome_tables
from analysis.histories import action_codes, game_of
from analysis.importing.columns import choose, codes_of, combined, constant, first_rows, key, labelled, recode, size_of
from games.arrays import Bools
from games.catalogue import make_game
from games.levels import Level
from games.trace import BOT, ROUND_KEY, UNRECORDED

POWER_FACTORS = ("reward_power", "punishment_power", "power_direction")
_MATCHING = re.compile(r"(?:^|\.|; )(?:in_group|out_group|random)$")
_MOLM = re.compile(r"^(R[HL])\.(P[HL])\.(op|sa)(?:; |$)")


def units_of(trace: pd.DataFrame, scored: pd.Series) -> pd.DataFrame:
    """The cluster, the treatments, the number of scored `moves`, and for each outcome the number that had it."""
    game = make_game(game_of(trace))
    seats, actions = action_codes(trace)
    rounds = key(*(trace[name] for name in ROUND_KEY))
    table = np.zeros((len(game.seats), rounds.max() + 1), dtype=np.intp)
    table[seats, rounds] = np.arange(len(trace))
    rows = np.flatnonzero(scored)
    neighbours = table[np.array(game.neighbours)[seats[rows]].T, rounds[rows]]
    profiles = game.profile(actions[table])[rounds[rows]]

    occupant, identity = trace["occupant"], codes_of(trace["identity"])
    partner = _among((occupant == BOT).to_numpy()[neighbours], ("human", "mixed", "bot"))
    unrecorded = (occupant == UNRECORDED).to_numpy()[neighbours].any(axis=0)
    in_group = _among(identity[neighbours] == identity[rows], ("out_group", "mixed", "in_group"))
    sees_identity = (trace["level"] == str(Level.CULTURAL)).to_numpy()[rows]
    moves = trace[["cluster", "level", "condition", "payoffs", "occupant"]].take(rows).astype("category")
    moves["condition"] = choose(sees_identity, recode(moves["condition"], _without_matching), moves["condition"])
    moves["partner"] = choose(unrecorded, constant("", len(rows)), partner)
    moves["identity"] = choose(sees_identity, in_group, constant("", len(rows)))

    unit = key(*(moves[name] for name in moves))
    units = moves.take(first_rows(unit)).reset_index(drop=True).rename(columns={"occupant": "player"})
    # Different payoffs are different treatments, whatever their label.
    payoffs = units.pop("payoffs")
    kinds = key(units["condition"], payoffs)
    varies = size_of(key(units["condition"].take(first_rows(kinds))))[kinds] > 1
    units["condition"] = choose(varies, combined("{}; {}", units["condition"], payoffs), units["condition"])
    units["condition"] = units["condition"].astype("str").str.removeprefix("; ")
    counts = {name: np.bincount(unit, hits[seats[rows], profiles]) for name, hits in outcome_tables(game.name).items()}
    return with_power_factors(units.astype("str")).assign(moves=np.bincount(unit), **counts)


def with_power_factors(units: pd.DataFrame) -> pd.DataFrame:
    """Split Molm's conditions into their three factors. `condition` keeps the rest of the label."""
    factors = units["condition"].str.extract(_MOLM).set_axis(POWER_FACTORS, axis=1)
    if factors.isna().any(axis=None):
        return units
    return units.assign(condition=units["condition"].str.replace(_MOLM, "", regex=True), **factors)


def _without_matching(condition: str) -> str:
    """Sessions and pilots end a label with the matching, which is tested as the partner's identity."""
    return _MATCHING.sub("", condition)


def _among(flags: Bools, none_some_all: tuple[str, str, str]) -> pd.Categorical:
    """Name how many of each move's neighbours are flagged, from (neighbour, move)."""
    return labelled(np.add(flags.any(axis=0), flags.all(axis=0), dtype=np.int8), none_some_all)
