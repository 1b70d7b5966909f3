"""`xl.pilot`, and what it shares with the command. Unlike `analysis.pilot`, it can call agents."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from analysis.arguments import Settings, documented
from analysis.designs import Several, design_from, seed_for
from analysis.pilot.plan import DEFAULT_GROUPS, plan_pilot
from analysis.pilot.run import trace_of
from exchangelab.cli.agents import CALLS_FILE, MAX_CALLS, MAX_PARALLEL, PARALLEL
from exchangelab.cli.common import study_folder
from games.design import Design
from games.errors import InputError
from games.tables import table_path, write_table
from model_bots.parameters import Value
from model_bots.population import Population
from model_bots.simulator import Simulation

FEW_GROUPS = 4


@documented
def pilot(
    design: str | Design,
    *,
    bots: Several = (),
    groups: int | None = None,
    seed: int | None = None,
    population: Population | str | Path | None = None,
    sweep: Several | Mapping[str, Sequence[Value]] = (),
    calls: str | Path = f"pilot-{CALLS_FILE}",
    replies: str | Path | None = None,
    max_calls: int = MAX_CALLS,
    parallel: int = PARALLEL,
    call_seconds: float | None = None,
    study: str | Path | None = None,
    **settings: Unpack[Settings],
) -> pd.DataFrame:
    """Let bots or agents play a design. `analysis.pilot.write_pilot` is for a trace too large to hold in memory.

    Parameters
    ----------
    bots
        Who plays the people: one model for all seats, or one for each, as in "tft,ibl(decay=5)". A list compares
        line-ups.
    groups
        Groups in each arm, in whole pools. By default, about 100, or about 4 with agents.
    seed
        The same seed gives the same result. By default, the design's, or 0.
    population
        A population from `fit`, or its file, for `fitted` bots.
    sweep
        Values to try for the bots' parameters, as in {"decay": [1, 5]}.
    calls
        With agents, the file that keeps their replies, so that none is asked for twice.
    replies
        With agents, a .csv or .parquet file to write the table of their prompts and replies to.
    max_calls
        Stop after this many new calls to agents.
    parallel
        Calls to make side by side.
    call_seconds
        The deadline of a call. By default, the design's `choice_seconds`.
    study
        The study whose wording agents read. By default, this folder or ./study, or else the built-in wording.

    Returns
    -------
    pandas.DataFrame
        The trace, with a row for each move.
    """
    options: dict[str, Any] = {"bots": bots, "population": population, "sweep": sweep}
    design, _, cells = plan(design, settings, groups, seed, **options)
    if not has_agents(cells):
        return trace_of(cells)

    from exchangelab.agents.calls import Calls
    from exchangelab.agents.pilot import pilot_with_agents

    if max_calls < 0 or not 1 <= parallel <= MAX_PARALLEL or (call_seconds is not None and call_seconds <= 0):
        raise InputError(f"Give max_calls from 0 up, parallel from 1 to {MAX_PARALLEL}, and call_seconds above 0.")
    folder = study_folder(None if study is None else Path(study))
    replies_file = None if replies is None else table_path(replies)
    with Calls(Path(calls), max_calls, parallel, design.bot_megabytes) as calling:
        trace, table = pilot_with_agents(design, cells, calling, folder, seconds=call_seconds)
    if replies_file:
        write_table(table, replies_file)
    return trace


def plan(
    source: str | Design,
    settings: Mapping[str, Any],
    groups: int | None,
    seed: int | None,
    few: bool = False,
    **options: Any,
) -> tuple[Design, int, list[Simulation]]:
    """The design, the seed and the cells. Unless `groups` is given, there are only a few with `few` or with agents."""
    design = design_from(source, settings, [groups or (FEW_GROUPS if few else DEFAULT_GROUPS)])
    if groups is None and few:  # A live pilot has as many groups in each arm.
        pools = math.lcm(*(arm.design.pool for arm in design.arms))
        groups = math.ceil(FEW_GROUPS / pools) * pools
    seed = seed_for(design, seed)
    cells = plan_pilot(design, groups=groups, seed=seed, **options)
    if groups is None and has_agents(cells):
        return plan(source, settings, groups, seed, few=True, **options)
    return design, seed, cells


def has_agents(cells: Sequence[Simulation]) -> bool:
    return any(spec.is_agent for cell in cells for spec in cell.bots)
