"""Running a fit's stages side by side, and which models are worth long chains."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.fitting.comparison import BEST, WORSE
from analysis.fitting.space import Space
from analysis.fitting.stages import Work
from analysis.jobs import Progress, run_jobs


class Jobs:
    """Runs stages in batches, under one count of progress. The `total` is a guess until the last batch."""

    def __init__(
        self, total: int, progress: Progress | None, workers: int | None, address: str | None, checkpoint: Path | None
    ) -> None:
        self._total, self._done, self._progress = total, 0, progress
        self._where: dict[str, Any] = {"workers": workers, "ray_address": address, "checkpoint": checkpoint}

    def run(
        self, batch: Sequence[tuple[Callable[[Work], Any], Mapping[str, Work]]], is_last: bool
    ) -> list[dict[str, Any]]:
        """For each stage of the batch, its results by model. Those of the first stage are started first."""
        tasks = {(n, label): (stage, work) for n, (stage, works) in enumerate(batch) for label, work in works.items()}
        if is_last:
            self._total = self._done + len(tasks)
        # The longest first, so that no worker is left with one of them at the end.
        order = sorted(tasks, key=lambda key: (-key[0], cost_of(tasks[key][1].space)), reverse=True)
        outputs = run_jobs(_run, [tasks[key] for key in order], progress=self._report, keep=not is_last, **self._where)
        done = dict(zip(order, outputs, strict=True))
        self._done += len(tasks)
        return [{label: done[n, label] for label in works} for n, (_, works) in enumerate(batch)]

    def _report(self, done: int, _: int) -> None:
        if self._progress:
            self._progress(self._done + done, self._total)


def cost_of(space: Space) -> tuple[bool, bool, int]:
    """A key that sorts models by how long they take to fit."""
    model = space.spec.model
    return model.costly, not model.linear_in, space.size


def _run(task: tuple[Callable[[Work], Any], Work]) -> Any:
    stage, work = task
    return stage(work)


def by_rank(
    works: Mapping[str, Work], named: Collection[str], comparison: pd.DataFrame, by_level: Collection[pd.DataFrame]
) -> dict[str, Work]:
    """The best model and the named ones are fitted in full. The ranking does not depend on those chains."""
    ranked = [label for label in comparison["model"] if label in works]
    best_at_a_level = {label for table in by_level for label in table["model"][table["verdict"] == BEST]}
    wanted = {*named, ranked[0], *(best_at_a_level - set(ranked))}
    # A model that the data rule out is often slow to converge, and is worth the wait only as the best one named.
    best_named = next((label for label in ranked if label in named), None)
    ruled_out = set(comparison["model"][comparison["verdict"] == WORSE]) - best_at_a_level - {ranked[0], best_named}
    return {
        label: replace(work, in_full=label in wanted, lengthens=label in wanted - ruled_out)
        for label, work in works.items()
    }
