"""Fitting a set of models to a trace."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from analysis.fitting import results, stages
from analysis.fitting.candidates import Models, as_published, candidates
from analysis.fitting.comparison import compare
from analysis.fitting.folds import given_folds, random_folds
from analysis.fitting.results import Fit
from analysis.fitting.space import Space
from analysis.fitting.stages import Work
from analysis.histories import Sample, game_of, samples_of
from analysis.importing import Data, Source, checked, read_folds
from analysis.jobs import Progress, run_jobs
from analysis.scoring import resolve_score, scored_moves
from games.errors import InputError

Folds: TypeAlias = pd.Series | Mapping[str, object] | Source | None
Stage = Callable[[Work], Any]

MIN_EFFORT, MAX_EFFORT = 0.1, 100
# Below this many choices times parameters, starting other processes costs more than it saves.
_LONG_JOB = 20_000


def fit(
    trace: Data,
    models: Models = None,
    *,
    folds: Folds = None,
    score: str = "auto",
    after_replacement: bool = False,
    seed: int = 0,
    effort: float = 1,
    workers: int | None = None,
    ray_address: str | None = None,
    checkpoint: Path | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Fit and compare models on a trace: a DataFrame, a file, or what `read_traces` returns.

    `models` is a SPEC, in which `default` stands for the default set; the baselines are always added. `folds` gives
    each participant's fold. `effort` multiplies the number of iterations and of draws.
    """
    check_effort(effort)
    data = checked(trace)
    trace = data.trace
    game, scored = game_of(trace), scored_moves(trace, score, after_replacement)
    samples, cautions = with_folds(samples_of(trace, scored), folds, seed)
    levels = [sample.histories.level for sample in samples]
    spaces = candidates(models, game, levels)
    fitted = {label: work_for(space, samples, seed, effort) for label, space in spaces.items()}
    unfitted = {label: work_for(space, samples, seed, effort) for label, space in as_published(game, levels).items()}

    # The longest first, so that no worker is left with one of them at the end.
    by_cost = sorted(fitted.values(), key=lambda work: (-work.space.spec.model.costly, -work.space.size))
    tasks: list[tuple[Stage, Work]] = [
        (stage, work) for work in by_cost for stage in (stages.held_out, stages.populations, stages.individuals)
    ]
    tasks += [(stages.held_out, work) for work in unfitted.values()]
    if scored.sum() * sum(space.size for space in spaces.values()) < _LONG_JOB:
        workers = workers or 1
    outputs = run_jobs(_run, tasks, workers=workers, ray_address=ray_address, checkpoint=checkpoint, progress=progress)
    done = {(stage, id(work)): output for (stage, work), output in zip(tasks, outputs, strict=True)}

    def tables(works: Mapping[str, Work], stage: Stage, table: Callable[[Work, Any], pd.DataFrame]) -> pd.DataFrame:
        parts = {label: table(work, done[stage, id(work)]) for label, work in works.items()}
        return pd.concat(parts, names=["model", None]).reset_index(level=0).reset_index(drop=True)

    people = pd.concat([sample.people for sample in samples], ignore_index=True)
    held_out = tables(fitted, stages.held_out, results.held_out_table)
    evidence = evidence_of(people, held_out)
    by_level = {level: compare(rows, evidence) for level, rows in people.groupby("level", sort=False)}
    return Fit(
        trace=trace,
        scored=scored,
        score=resolve_score(trace, score),
        seed=seed,
        effort=effort,
        spaces=spaces,
        people=people,
        comparison=compare(people, evidence),
        by_level=pd.concat(by_level, names=["level", None]).reset_index(level=0).reset_index(drop=True),
        held_out=held_out,
        predictions=tables(fitted, stages.held_out, lambda work, out: results.prediction_table(trace, work, out)),
        parameters=tables(fitted, stages.populations, results.parameter_table),
        individuals=tables(fitted, stages.individuals, lambda work, table: table),
        unfitted=results.losses(tables(unfitted, stages.held_out, results.held_out_table)),
        populations={
            label: results.population_of(work, done[stages.populations, id(work)]) for label, work in fitted.items()
        },
        cautions=cautions,
        notes=data.notes,
    )


def check_effort(effort: float) -> None:
    if not MIN_EFFORT <= effort <= MAX_EFFORT:
        raise InputError(f"The effort must be from {MIN_EFFORT} to {MAX_EFFORT}; got {effort}.")


def with_folds(samples: Sequence[Sample], folds: Folds, seed: int) -> tuple[list[Sample], list[str]]:
    """The samples with a `fold` for each person, and what a reader must know about the folds."""
    people = pd.concat([sample.people for sample in samples], keys=range(len(samples)))
    if isinstance(folds, str | Path | pd.DataFrame):
        folds = read_folds(folds)
    assigned, cautions = (random_folds(people, seed), []) if folds is None else given_folds(people, folds)
    for level, count in assigned.groupby(people["level"]).nunique().items():
        if count == 1:
            cautions.append(
                f"Everyone at the {level} level is in one fold, so nobody is left to fit to when they are held out. "
                "Their predictions start from each model's defaults, and adapt to each person as the rounds go by."
            )
    return [replace(each, people=each.people.assign(fold=assigned[n])) for n, each in enumerate(samples)], cautions


def work_for(space: Space, samples: Sequence[Sample], seed: int, effort: float) -> Work:
    game = samples[0].histories.games[0].name
    return Work(space, [each for each in samples if space.spec.suits(game, each.histories.level)], seed, effort)


def evidence_of(people: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
    """Held-out log-likelihoods by (person, model), missing where a model cannot play that person's level."""
    wide = held_out.pivot(index=["level", "participant"], columns="model", values="log_likelihood")
    ordered = wide.reindex(pd.MultiIndex.from_frame(people[["level", "participant"]]))
    return ordered[held_out["model"].unique()].set_axis(people.index)


def _run(task: tuple[Stage, Work]) -> Any:
    stage, work = task
    return stage(work)
