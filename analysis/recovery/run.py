"""Simulating studies and fitting them as `fit` does."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import pandas as pd

from analysis.arguments import Settings, documented
from analysis.designs import design_from
from analysis.fitting.candidates import Models, candidates, suitable
from analysis.fitting.comparison import WORSE
from analysis.fitting.findings import SIGNIFICANCE
from analysis.fitting.run import check_effort
from analysis.fitting.schedule import cost_of
from analysis.fitting.space import Space
from analysis.jobs import Progress, run_jobs
from analysis.pilot.plan import expected_moves, plan_pilot, whole_pools
from analysis.recovery.studies import SimulatedStudy, run_studies
from analysis.reporting import Report, Result
from games.design import Design
from games.draws import derive_seed
from games.errors import InputError
from games.trace import HUMAN
from model_bots.population import Population
from model_bots.simulator import Simulation
from model_bots.spec import Spec

# By default, the first four of these that suit the design.
MATRIX_MODELS = "memory_one, ibl, q_learning, roth_erev"
EXCHANGE_MODELS = (
    "avoid_punishment, satisfaction_balance, sb_attend_target, identity_learning, "
    "network_reciprocity, q_learning, roth_erev, ibl_softmax"
)
DEFAULT_MODELS, DEFAULT_GROUPS, DEFAULT_ROUNDS, DEFAULT_REPEATS = 4, 20, 100, 10
MAX_REPEATS, MAX_STUDY_MOVES = 10_000, 5_000_000
# Small studies are fitted side by side, which is quicker.
_MOST_TOGETHER, _PEOPLE_TOGETHER = 10, 200


@dataclass(frozen=True, repr=False)
class Recovery(Result):
    """What a design can tell apart.

    Attributes
    ----------
    confusion
        How often each model was chosen, and was not ruled out, when each was true.
    parameters
        How well each parameter comes back, for the population and for single people.
    effects
        How often the factors' effects on parameters are covered, found, and falsely found.
    studies
        Each simulated study's comparison of the models.
    """

    cells: Sequence[Simulation]  # One for each arm
    seed: int
    spaces: Mapping[str, Space]
    # The model whose true population came from a file, if any.
    fitted: str | None
    studies: pd.DataFrame  # true_model, repeat, model, log_loss, verdict, people_won
    populations: pd.DataFrame  # model, repeat, parameter, true, median, low, high, converged
    coefficients: pd.DataFrame  # model, repeat, parameter, term, true, estimate, low, high, p
    people: pd.DataFrame  # model, repeat, parameter, true, estimate

    def summary(self) -> list[str]:
        from analysis.recovery.report import findings

        return findings(self)

    def report(self) -> Report:
        from analysis.recovery.report import recovery_report

        return recovery_report(self)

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

    @property
    def effects(self) -> pd.DataFrame:
        """For each parameter's coefficients on the factors: how often they are covered, found, and falsely found."""
        found = self.coefficients
        is_null, rejected = found["true"] == 0, (found["p"] < SIGNIFICANCE).astype(float)
        marks = found[["model", "parameter"]].assign(
            width=found["high"] - found["low"],
            coverage=found["true"].between(found["low"], found["high"]),
            detected=rejected.mask(is_null),
            false_alarms=rejected.where(is_null),
        )
        return marks.groupby(["model", "parameter"], sort=False).mean().reset_index()


@documented
def recover(
    design: str | Design,
    models: Models = None,
    *,
    population: Population | str | Path | None = None,
    groups: int | None = None,
    repeats: int = DEFAULT_REPEATS,
    seed: int = 0,
    effort: float = 0.5,
    workers: int | None = None,
    ray_address: str | None = None,
    checkpoint: Path | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> Recovery:
    """Find out which parameters and models a design can tell apart: let each model play, and fit them all.

    A model's true population is new in each study, from anywhere in its plausible range.

    Parameters
    ----------
    models
        The models to tell apart, as in `fit`. By default, four that suit the game.
    population
        A population from `fit`, or its file. It joins the models as it is.
    groups
        Groups in each arm. By default, 20.
    repeats
        Studies to simulate for each model.

    Returns
    -------
    Recovery
        How often the true model and parameters came back.
    """
    check_effort(effort)
    if not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"The number of repeats must be from 1 to {MAX_REPEATS:,}; got {repeats:,}.")
    if isinstance(design, str) and settings.get("rounds") is None:
        settings["rounds"] = DEFAULT_ROUNDS
    design = design_from(design, settings, [groups or DEFAULT_GROUPS])
    cells = plan_pilot(design, bots="random", groups=whole_pools(design.arms[0], groups, DEFAULT_GROUPS))
    _check_size(cells)
    games = list(dict.fromkeys(block.game for cell in cells for block in cell.blocks))
    lowest = min(cell.level for cell in cells)
    usual = suitable(MATRIX_MODELS if games[0].has_matrix else EXCHANGE_MODELS, games, lowest)[:DEFAULT_MODELS]
    spaces = candidates(models or list(map(str, usual)), games, lowest, baselines=False)
    truths: dict[str, Population] = {}
    if population is not None:
        spec = Spec.fitted(population)
        for cell in cells:
            spec.check(cell.game, cell.level)
        assert spec.population
        space = Space.of_population(spec)
        spaces[str(space.spec)], truths[str(space.spec)] = space, spec.population

    people = sum(cell.groups * cell.arm.occupants.count(HUMAN) for cell in cells)
    together = min(_MOST_TOGETHER, math.ceil(_PEOPLE_TOGETHER / people))
    tasks = [
        [
            SimulatedStudy(label, repeat, cells, spaces, truths.get(label), derive_seed(seed, label, repeat), effort)
            for repeat in range(first, min(first + together, repeats + 1))
        ]
        for label in sorted(spaces, key=lambda label: cost_of(spaces[label]), reverse=True)
        for first in range(1, repeats + 1, together)
    ]
    done = run_jobs(
        run_studies, tasks, workers=workers, ray_address=ray_address, checkpoint=checkpoint, progress=progress
    )
    studies = [tables for batch in done for tables in batch]
    # By repeat, and then in the order in which the models were named.
    studies.sort(key=lambda tables: (tables[0]["repeat"][0], list(spaces).index(tables[0]["true_model"][0])))
    tables = [pd.concat(parts, ignore_index=True) for parts in zip(*studies, strict=True)]
    return Recovery(cells, seed, spaces, next(iter(truths), None), *tables)


def _check_size(cells: Sequence[Simulation]) -> None:
    if (moves := sum(map(expected_moves, cells))) > MAX_STUDY_MOVES:
        raise InputError(f"One study has {moves:,} moves; the limit for recovery is {MAX_STUDY_MOVES:,}.")
    if any(cell.groups < 2 * cell.pool for cell in cells):
        raise InputError("Holding people out needs two or more groups, or matching pools, that never meet.")
    if not any(HUMAN in cell.arm.occupants for cell in cells):
        raise InputError("Recovery is about the seats that people take, but this design has no `human` seat.")
