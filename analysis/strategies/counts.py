"""How often each person went against each strategy."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.behaviour.rounds import game_of
from analysis.histories import samples_of
from analysis.importing.columns import constant, first_rows, key
from games.arrays import Ints
from games.catalogue import make_game
from games.errors import InputError, unknown
from games.levels import Level
from model_bots.automata import Automaton
from model_bots.registry import all_models
from model_bots.replay import replay


def find_strategies(names: str | Sequence[str] | None) -> dict[str, type[Automaton]]:
    """Automata by their names in capitals. The default is all that are registered."""
    known = {name.upper(): model for name, model in all_models().items() if issubclass(model, Automaton)}
    if names is None:
        return known
    asked = [name.strip().upper() for name in (names.split(",") if isinstance(names, str) else names) if name.strip()]
    for name in asked:
        if name not in known:
            raise unknown("strategy", name, known)
    if len(set(asked)) < 2:
        raise InputError(f"Shares need two or more strategies. Choose from: {', '.join(known)}.")
    return {name: known[name] for name in asked}


def count_misses(
    trace: pd.DataFrame, scored: pd.Series, strategies: Sequence[type[Automaton]]
) -> tuple[pd.DataFrame, Ints]:
    """A row for each person in each arm, with their number of `choices`, and their misses: (row, strategy)."""
    usual = make_game(game_of(trace))
    if not usual.has_matrix:
        raise InputError("Strategy shares are for the prisoner's dilemma. For the network game, use `fit`.")
    # Automata read moves alone, so any payoffs do, and data that state none can be used.
    moves_only = trace.assign(
        level=constant(str(Level.EXPERIENTIAL), len(trace)), payoffs=constant(usual.text, len(trace))
    )
    (sample,) = samples_of(moves_only, scored)
    histories = sample.histories
    moves = trace[["level", "condition", "participant", "cluster"]].take(sample.rows[histories.scored])
    person = key(moves["level"], moves["condition"], moves["participant"])
    steps = list(histories.steps(np.arange(histories.people)))
    missed = (replay(model, {}, steps)[histories.scored] < 0.5 for model in strategies)
    misses = np.column_stack([np.bincount(person, each) for each in missed]).astype(int)
    people = moves.take(first_rows(person)).astype("str").assign(choices=np.bincount(person))
    return people.reset_index(drop=True), misses
