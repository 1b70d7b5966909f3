"""A pilot in which some seats are agents'."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.pilot import Summary
from exchangelab.agents.calls import Calls
from exchangelab.agents.offline import AgentSeating, OfflineSeat
from exchangelab.agents.replies import reply_table
from exchangelab.live.play.bots import one_spec, reserve_for
from exchangelab.live.play.layouts import layout_of, layout_text
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.programs import presentation_for
from exchangelab.live.preparation import untried_setup
from games.design import Design
from games.draws import seat_keys
from games.trace import TIMEOUT, as_trace
from model_bots.play_trace import play_trace, session_name
from model_bots.players import values_text
from model_bots.simulator import IDENTITIES, Matches, Simulation, simulate

_MOVE = ["participant", "match", "round"]


def agents_moves(cells: Sequence[Simulation]) -> int:
    moves = 0
    for cell in cells:
        if agents := sum(spec.is_agent for spec in cell.bots):
            moves += agents * int(Matches.of(cell, cell.all_groups).lengths.sum())
    return moves


def pilot_with_agents(
    design: Design,
    cells: Sequence[Simulation],
    calls: Calls,
    study: Path,
    summary: Summary | None = None,
    seconds: float | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trace and the table of replies. `cells` are `plan_pilot`'s, and `study` has the wording."""
    ledger, traces, rows = Ledger(untried_setup(design, study)), [], []
    calls.expect(agents_moves(cells))
    for cell in cells:
        seating = _seating(ledger, cell, calls, seconds)
        play = simulate(cell, agents=seating)
        if summary:
            summary.add_play(play)
        trace, replies = _with_agents(play_trace(play), cell, seating)
        traces.append(trace)
        rows += replies
    return as_trace(pd.concat(traces, ignore_index=True)), reply_table(rows)


def _seating(ledger: Ledger, cell: Simulation, calls: Calls, seconds: float | None) -> AgentSeating:
    design = cell.arm.design
    # A cell has its arm's factors, and perhaps more for its bots.
    arm_number = next(
        number for number, arm in enumerate(ledger.design.arms) if arm.factors.items() <= cell.arm.factors.items()
    )
    presentation = presentation_for(ledger, arm_number)
    presentation = replace(
        presentation, arm=cell.arm, renamed=dict(zip(IDENTITIES.tolist(), presentation.identities, strict=False))
    )
    reserve = one_spec(reserve_for(cell.arm, ledger.setup.default_bot), design.game, None)
    return AgentSeating(calls, lambda *_: presentation, reserve, seconds or design.choice_seconds)


def _with_agents(
    trace: pd.DataFrame, cell: Simulation, seating: AgentSeating
) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """Adds the order of the agents' buttons, and marks the moves that their stand-in made."""
    session, game = session_name(cell), cell.game
    names: dict[int, tuple[str, int]] = {}
    for seat, letter in enumerate(game.seats):
        keys = seat_keys(cell.seed, np.array(cell.all_groups), seat).tolist()
        names |= {key: (f"{session}-{number}{letter}", seat) for number, key in enumerate(keys, 1)}
    trace = trace.astype(dict.fromkeys(["controller", "model", "parameters", "layout"], "str"))
    row_of = {move: row for row, move in enumerate(trace[_MOVE].itertuples(index=False, name=None))}
    groups, reserve = trace["group"].tolist(), seating.reserve
    replies: list[dict[str, Any]] = []
    missed: dict[int, str] = {}  # The stand-in's parameters, by row

    def add(agent: OfflineSeat) -> None:
        participant, seat = names[agent.key]
        rows = [row_of[participant, asked.match, asked.round] for asked in agent.asked]
        trace.loc[rows, "layout"] = layout_text(game, seat, tuple(layout_of(game, seat, agent.arrangement)))
        for row, asked in zip(rows, agent.asked, strict=True):
            place = {"session": session, "group": groups[row], "participant": participant}
            replies.extend(asked.rows(place | {"model": agent.spec.model.name}))
            if asked.replies.result()[-1].action is None:
                values = reserve.seat_values(cell.level, asked.start.factors, np.array([agent.key], dtype=np.uint64))
                missed[row] = values_text(values)

    for agent in seating.seats:
        add(agent)
    trace.loc[list(missed), ["controller", "model"]] = [TIMEOUT, reserve.model.name]
    trace.loc[list(missed), "parameters"] = list(missed.values())
    return trace, replies
