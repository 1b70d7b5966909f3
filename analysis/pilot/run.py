"""Playing a pilot's cells, in parts of a fixed size."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import union_categoricals

from analysis.behaviour.moves import Moves
from analysis.jobs import CHECKPOINT, Progress, run_jobs
from analysis.pilot.plan import Cell, plan_pilot
from analysis.pilot.summary import Summary
from games.arrays import Ints
from games.tables import table_path, write_parts
from games.trace import COLUMNS, TEXT_COLUMNS
from model_bots.play_trace import play_trace
from model_bots.simulator import Design, Play, simulate

# Rows of the trace that are held at once.
PART_MOVES = 1_000_000
# A play of fewer seats spends its time on the calls, not on the seats.
_FEWEST_GROUPS_A_TASK = 1000
# Below this, starting other processes and saving checkpoints costs more than it can save.
LONG_JOB_MOVES = 30_000_000


def pilot(game: str, **settings: Any) -> pd.DataFrame:
    """The trace of a pilot with `plan_pilot`'s settings. `write_pilot` is for one too large to hold in memory."""
    parts = [play_trace(play, condition=cell.condition) for cell, play in play_cells(plan_pilot(game, **settings))]
    columns = {
        name: union_categoricals([part[name] for part in parts])
        if name in TEXT_COLUMNS
        else pd.concat([part[name] for part in parts], ignore_index=True)
        for name in COLUMNS
    }
    return pd.DataFrame(columns, copy=False)


def write_pilot(
    cells: Sequence[Cell],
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
    total = sum(cell.moves for cell in cells)

    def parts() -> Iterator[pd.DataFrame]:
        done = 0
        for cell, play in play_cells(cells, workers, ray_address, checkpoint):
            add_play(summary, play, cell.condition)
            part = play_trace(play, condition=cell.condition)
            yield part
            done += len(part)
            if progress:
                progress(done, total)

    write_parts(parts(), out)
    return summary


def add_play(summary: Summary, play: Play, condition: str) -> None:
    design = play.design
    for seat, (name, spec) in enumerate(zip(design.game.seats, design.bots, strict=True)):
        summary.add(str(design.level), condition, name, spec.model.name, Moves.of_play(play, seat))


def play_cells(
    cells: Sequence[Cell], workers: int | None = None, ray_address: str | None = None, checkpoint: Path | None = None
) -> Iterator[tuple[Cell, Play]]:
    """Each cell's play, in order and in parts of about `PART_MOVES`."""
    sizes = [PART_MOVES * cell.design.groups // cell.moves for cell in cells]
    tasks = [
        (cell, size, groups)
        for cell, size in zip(cells, sizes, strict=True)
        for groups in cell.design.split(cell.design.all_groups, max(size, _FEWEST_GROUPS_A_TASK))
    ]
    work = [(cell.design, groups) for cell, _, groups in tasks]
    long = sum(cell.moves for cell in cells) >= LONG_JOB_MOVES
    results: Iterator[Ints] = map(_play, work)
    if long or ray_address or (workers or 1) > 1:
        results = run_jobs(_play, work, workers=workers, ray_address=ray_address, checkpoint=checkpoint)
    for (cell, size, groups), profiles in zip(tasks, results, strict=True):
        for part in cell.design.split(groups, size):
            columns = slice(part.start - groups.start, part.stop - groups.start)
            yield cell, Play(cell.design, part, profiles[:, columns], None)


def _play(task: tuple[Design, range]) -> Ints:
    return simulate(*task).profiles
