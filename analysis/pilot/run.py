"""Playing a pilot's cells, in parts of a fixed size."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.jobs import CHECKPOINT, Progress, run_jobs
from analysis.pilot.plan import expected_moves, plan_pilot
from analysis.pilot.summary import Summary
from games.arrays import Ints
from games.design import Design
from games.tables import table_path, write_parts
from games.trace import joined
from model_bots.play_trace import play_trace
from model_bots.simulator import Play, Simulation, simulate

# Rows of the trace that are held at once.
PART_MOVES = 1_000_000
# A play of fewer seats spends its time on the calls, not on the seats.
_FEWEST_GROUPS_A_TASK = 1000
# Below this, starting other processes and saving checkpoints costs more than it can save.
LONG_JOB_MOVES = 30_000_000


def pilot(design: str | Design, **options: Any) -> pd.DataFrame:
    """The trace of `plan_pilot`'s cells. `exchangelab.pilot` lists the options, and can also call agents."""
    return trace_of(plan_pilot(design, **options))


def trace_of(cells: Sequence[Simulation]) -> pd.DataFrame:
    return joined([play_trace(play) for play in play_cells(cells)])


def write_pilot(
    cells: Sequence[Simulation],
    out: str | Path,
    summary: Summary | None = None,
    *,
    workers: int | None = None,
    ray_address: str | None = None,
    progress: Progress | None = None,
) -> Summary:
    """Write the cells' trace as CSV or Parquet. A long pilot that was interrupted goes on from where it stopped."""
    out, summary = table_path(out), summary or Summary()
    checkpoint = out.with_name(f".{out.name}{CHECKPOINT}")
    total = sum(cell.groups for cell in cells)

    def parts() -> Iterator[pd.DataFrame]:
        done = 0
        for play in play_cells(cells, workers, ray_address, checkpoint):
            summary.add_play(play)
            yield play_trace(play)
            done += len(play.groups)
            if progress:
                progress(done, total)

    write_parts(parts(), out)
    return summary


def play_cells(
    cells: Sequence[Simulation],
    workers: int | None = None,
    ray_address: str | None = None,
    checkpoint: Path | None = None,
) -> Iterator[Play]:
    """Each cell's play, in order and in parts of about `PART_MOVES`."""
    tasks = [
        (cell, groups)
        for cell in cells
        for groups in cell.split(cell.all_groups, max(_groups_a_part(cell), _FEWEST_GROUPS_A_TASK))
    ]
    long = sum(map(expected_moves, cells)) >= LONG_JOB_MOVES
    results: Iterator[tuple[Ints, Ints]] = map(_play, tasks)
    if long or ray_address or (workers or 1) > 1:
        results = run_jobs(_play, tasks, workers=workers, ray_address=ray_address, checkpoint=checkpoint)
    for (cell, groups), (actions, intended) in zip(tasks, results, strict=True):
        whole = Play(cell, groups, actions, intended)
        parts = cell.split(groups, _groups_a_part(cell))
        yield from map(whole.part, parts) if len(parts) > 1 else [whole]


def _groups_a_part(cell: Simulation) -> int:
    return PART_MOVES * cell.groups // expected_moves(cell)


def _play(task: tuple[Simulation, range]) -> tuple[Ints, Ints]:
    play = simulate(*task)
    return play.actions, play.intended
