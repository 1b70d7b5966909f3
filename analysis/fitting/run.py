"""Fitting a set of models to a trace."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from analysis.arguments import documented
from analysis.behaviour.rounds import game_of
from analysis.effects import observed_arms
from analysis.fitting import arms, results, stages, summaries
from analysis.fitting.agents import AgentScorer
from analysis.fitting.boosting import BOOSTING, boosted_chances, completeness
from analysis.fitting.candidates import Models, as_published, candidates, named, one_hidden_match, without_boosting
from analysis.fitting.comparison import compare
from analysis.fitting.folds import given_folds, random_folds
from analysis.fitting.formulas import Formula, Variables, parse_formulas, variables_of, with_named_personal
from analysis.fitting.given import MOVE, given_predictions
from analysis.fitting.posterior import MAX_EFFORT, MIN_EFFORT
from analysis.fitting.regression import regression_of
from analysis.fitting.results import Fit, stacked
from analysis.fitting.schedule import Jobs, by_rank
from analysis.fitting.space import Space
from analysis.fitting.stages import Work
from analysis.histories import Sample, games_in, samples_of
from analysis.importing import Data, Source, checked, read_folds, read_people
from analysis.jobs import Progress
from analysis.scoring import resolve_score, scored_moves
from games.errors import InputError

Folds: TypeAlias = pd.Series | Mapping[str, object] | Source | None

# Below this many choices times parameters, starting other processes costs more than it saves.
_LONG_JOB = 20_000


@documented
def fit(
    data: Data,
    models: Models = None,
    *,
    formula: str | Iterable[str] | None = None,
    people: Source | None = None,
    predictions: Source | None = None,
    agents: AgentScorer | None = None,
    folds: Folds = None,
    score: str = "auto",
    after_replacement: bool = False,
    from_round: int = 1,
    from_match: int = 1,
    seed: int = 0,
    effort: float = 1,
    workers: int | None = None,
    ray_address: str | None = None,
    checkpoint: Path | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Fit models to people's choices, and compare them on held-out people.

    Parameters
    ----------
    models
        A list with commas, as in "memory_one,ibl(decay=5)". `default` stands for the default set, and `boosting` for
        gradient boosting. The baselines are always added.
    formula
        What parameters depend on: one or more like "cc + dd ~ level + age". By default, the design's factors.
    predictions
        Someone else's, shaped like `Fit.predictions`, to rank beside the models'.
    folds
        Each participant's fold. By default, five folds of whole clusters.
    from_round
        Score each match from this round on. Models still learn from the earlier ones.
    from_match
        Score from this match on.

    Returns
    -------
    Fit
        The comparison, the estimates, and a population of bots for each model.
    """
    check_effort(effort)
    formulas, data = parse_formulas(formula), checked(data)
    trace = data.trace
    game_of(trace)
    scored = _late(trace, scored_moves(trace, score, after_replacement), from_round, from_match)
    samples, cautions = with_folds(samples_of(trace, scored), folds, seed)
    games, level = games_in(samples), samples[-1].histories.level
    models, boosts = without_boosting(models)
    spaces = with_named_personal(candidates(models, games, level, one_match=one_hidden_match(samples)), formulas)
    variables = variables_of(trace, scored, formulas, None if people is None else read_people(people))
    by_name = named(models)
    fitted = {
        label: replace(work_for(space, samples, variables, formulas, seed, effort), in_full=label in by_name)
        for label, space in spaces.items()
    }
    unfitted = {
        label: work_for(space, samples, variables, (), seed, effort)
        for label, space in as_published(games, level).items()
    }
    moves = trace[MOVE].reset_index(drop=True).iloc[np.flatnonzero(scored)]
    given = {} if predictions is None else given_predictions(predictions, moves, [*spaces, BOOSTING])
    if agents:
        given |= agents.predict(trace, scored)
        cautions += agents.cautions
    if boosts:
        given[BOOSTING] = boosted_chances(samples, seed)

    is_long = scored.sum() * sum(space.size for space in spaces.values()) >= _LONG_JOB
    total = 2 * len(fitted) + len(unfitted) + len(by_name) + 1
    jobs = Jobs(total, progress, workers or (None if is_long or ray_address else 1), ray_address, checkpoint)
    [first_runs] = jobs.run([(stages.held_out, fitted)], is_last=False)
    predicted = {label: each.predictions for label, each in first_runs.items()}
    scores = {label: results.held_out_table(work.samples, predicted[label]) for label, work in fitted.items()}
    scores |= {name: results.held_out_table(samples, results.as_predictions(samples, p)) for name, p in given.items()}
    held_out = stacked(scores)
    players = pd.concat([sample.people for sample in samples], ignore_index=True)
    evidence = evidence_of(players, held_out)
    comparison = compare(players, evidence)
    if boosts:
        losses = comparison.set_index("model")["log_loss"]
        comparison["completeness"] = completeness(comparison["log_loss"], losses["random"], losses[BOOSTING])
    by_level = {str(name): compare(rows, evidence) for name, rows in players.groupby("level", sort=False)}

    fitted = by_rank(fitted, by_name, comparison, by_level.values())
    rough = {label: each.rough for label, each in first_runs.items() if each.rough and not fitted[label].in_full}
    unestimated = {label: work for label, work in fitted.items() if label not in rough}
    sampled, individuals, published = jobs.run(
        [(stages.estimates, unestimated), (stages.individuals, fitted), (stages.held_out, unfitted)], is_last=True
    )
    estimates = {label: rough.get(label) or sampled[label] for label in fitted}

    unfitted_scores = {
        label: results.held_out_table(work.samples, published[label].predictions) for label, work in unfitted.items()
    }

    def summarised(table: Callable[..., pd.DataFrame]) -> dict[str, pd.DataFrame]:
        return {label: table(work.space, work.regression, estimates[label].draws) for label, work in fitted.items()}

    observed = observed_arms(trace, scored)
    notes = dict.fromkeys(note for work in fitted.values() if work.space.size for note in work.regression.notes)
    return Fit(
        trace=trace,
        scored=scored,
        score=resolve_score(trace, score),
        seed=seed,
        effort=effort,
        spaces=spaces,
        formulas={label: work.regression.formulas for label, work in fitted.items()},
        people=players,
        comparison=comparison,
        by_level=stacked(by_level, key="level"),
        held_out=held_out,
        predictions=stacked(
            {label: results.prediction_table(trace, work, predicted[label]) for label, work in fitted.items()}
        ),
        parameters=stacked(
            {label: arms.parameter_table(trace, work, estimates[label]) for label, work in fitted.items()},
            arms.PARAMETER_COLUMNS,
        ),
        coefficients=stacked(summarised(summaries.coefficient_table), summaries.COEFFICIENT_COLUMNS),
        parameter_effects=stacked(summarised(summaries.effect_table), summaries.EFFECT_COLUMNS),
        posteriors=stacked({label: each.people for label, each in estimates.items()}, summaries.PERSON_COLUMNS),
        convergence=pd.DataFrame(
            {"model": label, **asdict(each.convergence), "in_full": fitted[label].in_full}
            for label, each in estimates.items()
        ),
        inner=stacked({label: results.with_moves(trace, each.inner) for label, each in estimates.items()}, MOVE),
        individuals=stacked(individuals),
        unfitted=results.losses(stacked(unfitted_scores)),
        populations={
            label: arms.population_of(trace, work, estimates[label], observed) for label, work in fitted.items()
        },
        cautions=[*cautions, *variables.notes, *notes],
        notes=data.notes,
        agents=list(agents.specs) if agents else [],
    )


def check_effort(effort: float) -> None:
    if not MIN_EFFORT <= effort <= MAX_EFFORT:
        raise InputError(f"The effort must be from {MIN_EFFORT} to {MAX_EFFORT}; got {effort}.")


def _late(trace: pd.DataFrame, scored: pd.Series, from_round: int, from_match: int) -> pd.Series:
    late = scored & (trace["round"] >= from_round) & (trace["match"] >= from_match)
    if not late.any():
        raise InputError(
            f"No move is left to score from round {from_round:,} and match {from_match:,}. The data go up to round "
            f"{trace['round'].max():,} and match {trace['match'].max():,}."
        )
    return late


def with_folds(samples: Sequence[Sample], folds: Folds, seed: int) -> tuple[list[Sample], list[str]]:
    """The samples with a `fold` for each person, and what a reader must know about the folds."""
    people = pd.concat([sample.people for sample in samples], keys=range(len(samples)))
    if isinstance(folds, str | Path | pd.DataFrame):
        folds = read_folds(folds)
    assigned, cautions = (random_folds(people, seed), []) if folds is None else given_folds(people, folds)
    if assigned.nunique() == 1:
        cautions.append(
            "Everyone is in one fold, so nobody is left to fit to when they are held out. Their predictions start from "
            "each model's defaults, and adapt to each person as the rounds go by."
        )
    return [replace(each, people=each.people.assign(fold=assigned[n])) for n, each in enumerate(samples)], cautions


def work_for(
    space: Space, samples: Sequence[Sample], variables: Variables, formulas: Sequence[Formula], seed: int, effort: float
) -> Work:
    games = games_in(samples)
    playable = [each for each in samples if all(space.spec.suits(game, each.histories.level) for game in games)]
    return Work(space, playable, regression_of(space, playable, variables, formulas), seed, effort)


def evidence_of(people: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
    """Held-out log-likelihoods by (person, model), missing where a model cannot play that person's level."""
    wide = held_out.pivot(index=["level", "participant"], columns="model", values="log_likelihood")
    ordered = wide.reindex(pd.MultiIndex.from_frame(people[["level", "participant"]]))
    return ordered[held_out["model"].unique()].set_axis(people.index)
