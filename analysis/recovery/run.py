"""Simulating studies and fitting them as `fit` does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.fitting import stages
from analysis.fitting.candidates import Models, candidates
from analysis.fitting.comparison import WORSE, compare
from analysis.fitting.results import held_out_table, parameter_table
from analysis.fitting.run import check_effort, evidence_of, with_folds, work_for
from analysis.fitting.space import Space
from analysis.histories import samples_of
from analysis.jobs import Progress, run_jobs
from analysis.pilot import Cell, plan_pilot
from games.draws import derive_seed, seat_keys
from games.errors import InputError
from games.trace import BOT
from model_bots.play_trace import play_trace
from model_bots.population import Population
from model_bots.simulator import Design, simulate
from model_bots.spec import Spec

DEFAULT_MODELS = {
    "ipd": ("memory_one", "ibl", "q_learning", "roth_erev"),
    "network": ("avoid_punishment", "satisfaction_balance", "sb_attend_target", "identity_learning"),
}
DEFAULT_GROUPS, DEFAULT_ROUNDS, DEFAULT_REPEATS = 20, 100, 10
MAX_REPEATS, MAX_STUDY_MOVES = 10_000, 5_000_000


@dataclass(frozen=True)
class Recovery:
    design: Design
    seed: int
    spaces: Mapping[str, Space]
    # The model whose true population came from a file, if any.
    fitted: str | None
    studies: pd.DataFrame  # true_model, repeat, model, log_loss, verdict, people_won
    populations: pd.DataFrame  # model, repeat, parameter, true, median, low, high
    people: pd.DataFrame  # model, repeat, parameter, true, estimate

    @property
    def confusion(self) -> pd.DataFrame:
        """For each true model and candidate, the shares of studies in which it was chosen and was not ruled out."""
        marks = self.studies.assign(chosen=self.studies["verdict"] == "best", kept=self.studies["verdict"] != WORSE)
        shares = marks.groupby(["true_model", "model"], sort=False)[["chosen", "kept", "people_won"]].mean()
        return shares.rename(columns={"kept": "not_ruled_out"}).reset_index()

    @property
    def parameters(self) -> pd.DataFrame:
        """How well each parameter comes back: for the population, and (as a rank correlation) for single people."""
        found, keys = self.populations, ["model", "parameter"]
        marks = found.assign(
            error=(found["median"] - found["true"]).abs(),
            width=found["high"] - found["low"],
            coverage=found["true"].between(found["low"], found["high"]),
        )
        table = marks.groupby(keys, sort=False).agg(
            true=("true", "median"), error=("error", "median"), width=("width", "median"), coverage=("coverage", "mean")
        )
        ranks = self.people.groupby([*keys, "repeat"])[["true", "estimate"]].rank(pct=True)
        varied = ranks["true"].groupby([self.people[key] for key in keys]).corr(ranks["estimate"])
        return table.assign(rank_correlation=varied).reset_index()


def recover(
    game: str,
    models: Models = None,
    *,
    population: Population | str | Path | None = None,
    level: str = "descriptive",
    groups: int = DEFAULT_GROUPS,
    rounds: int = DEFAULT_ROUNDS,
    repeats: int = DEFAULT_REPEATS,
    seed: int = 0,
    effort: float = 0.5,
    workers: int | None = None,
    ray_address: str | None = None,
    checkpoint: Path | None = None,
    progress: Progress | None = None,
    **design: Any,
) -> Recovery:
    """Let each model play `repeats` studies, and fit every model to each. `design` is as for `plan_pilot`.

    A model's true population is new in each study, near its defaults. With `population`, that one joins as it is.
    """
    check_effort(effort)
    if not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"The number of repeats must be from 1 to {MAX_REPEATS:,}; got {repeats:,}.")
    cells = plan_pilot(game, level=level, bots="random", groups=groups, rounds=rounds, **design)
    if len(cells) > 1:
        raise InputError("Recovery is for one design: give one level, one condition and one set of payoffs.")
    _check_size(cells[0])
    played = cells[0].design
    suitable = [name for name in DEFAULT_MODELS[game] if Spec.of(name).suits(game, played.level)]
    spaces = candidates(models or suitable, game, [played.level], baselines=False)
    truths: dict[str, Population] = {}
    if population is not None:
        spec = Spec.fitted(population)
        spec.check(game, played.level)
        assert spec.population
        space = Space.of_population(spec)
        spaces[str(space.spec)], truths[str(space.spec)] = space, spec.population

    tasks = [
        _Study(label, repeat, played, spaces, truths.get(label), derive_seed(seed, label, repeat), effort)
        for repeat in range(1, repeats + 1)
        for label in spaces
    ]
    done = run_jobs(_run, tasks, workers=workers, ray_address=ray_address, checkpoint=checkpoint, progress=progress)
    studies, populations, people = (pd.concat(tables, ignore_index=True) for tables in zip(*done, strict=True))
    return Recovery(played, seed, spaces, next(iter(truths), None), studies, populations, people)


def _check_size(cell: Cell) -> None:
    if cell.moves > MAX_STUDY_MOVES:
        raise InputError(f"One study has {cell.moves:,} moves; the limit for recovery is {MAX_STUDY_MOVES:,}.")
    if cell.design.groups < 2 * cell.design.pool:
        raise InputError("Holding people out needs two or more groups, or matching pools, that never meet.")


@dataclass(frozen=True)
class _Study:
    label: str
    repeat: int
    design: Design
    spaces: Mapping[str, Space]
    truth: Population | None
    seed: int
    effort: float


def _invented(space: Space, design: Design, seed: int) -> Population:
    """People who differ by the declared spreads, around a mean that is itself one spread or so from the defaults."""
    guess = space.first_guess(design.level)
    shift = np.random.default_rng(seed).uniform(-1, 1, space.size) * np.where(space.personal, space.spreads, 0.5)
    return space.population(design.games, {design.level: guess.model_copy(update={"mean": list(guess.mean + shift)})})


def _run(study: _Study) -> Sequence[pd.DataFrame]:
    space, level = study.spaces[study.label], study.design.level
    truth = study.truth or _invented(space, study.design, study.seed)
    bot = replace(space.spec, estimated=(), population=truth)
    design = replace(study.design, bots=(bot,) * len(study.design.bots), seed=study.seed)
    trace = play_trace(simulate(design))
    samples, _ = with_folds(samples_of(trace, trace["controller"] == BOT), None, study.seed)
    works = {label: work_for(each, samples, study.seed, study.effort) for label, each in study.spaces.items()}
    held_out = pd.concat(held_out_table(work, stages.held_out(work)).assign(model=name) for name, work in works.items())
    people = samples[0].people
    evidence = evidence_of(people, held_out)
    ranking = compare(people, evidence).set_index("model").loc[list(works), ["log_loss", "verdict"]]
    ranking["people_won"] = evidence.idxmax(axis=1).value_counts(normalize=True).reindex(ranking.index, fill_value=0)

    fits = stages.populations(works[study.label])
    found = parameter_table(works[study.label], fits)[["parameter", "median", "low", "high"]]
    means = truth.levels[str(level)].mean
    found.insert(
        1, "true", [float(scale.value(np.array(mean))) for scale, mean in zip(space.scales, means, strict=True)]
    )

    # A bot's first row is in the group that it began in, and a pilot's rows run group by group.
    first_rows = samples[0].rows[0]
    keys = seat_keys(design.seed, first_rows // (len(trace) // design.groups), first_rows % len(design.bots))
    true_values = bot.seat_values(level, keys)
    estimates = space.values(fits[str(level), stages.EVERYONE].posterior_means) if fits else {}
    names = [scale.name for scale, own in zip(space.scales, space.personal, strict=True) if own]
    persons = pd.DataFrame(
        {
            "parameter": np.repeat(names, len(people)),
            "true": np.ravel([true_values[name] for name in names]),
            "estimate": np.ravel([estimates[name] for name in names]),
        }
    )
    ranking = ranking.rename_axis("model").reset_index()
    for table, name in ((ranking, "true_model"), (found, "model"), (persons, "model")):
        table.insert(0, name, study.label)
        table.insert(1, "repeat", study.repeat)
    return ranking, found, persons
