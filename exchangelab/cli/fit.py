"""`exchangelab fit`"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from exchangelab.cli import agents, common
from exchangelab.cli.data import AfterReplacement, DataSource, OneGame, folders_by_game, reads_data
from games.errors import InputError
from games.outputs import claiming
from games.tables import write_table

commands = typer.Typer()


@commands.command()
@reads_data
def fit(
    source: DataSource,
    out: common.OutFolder,
    models: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="The models; `default` is the default set, and `boosting` a yardstick."),
    ] = None,
    formula: Annotated[
        common.Texts,
        typer.Option(
            metavar="TEXT",
            help='What parameters depend on, as in "cc + dd ~ level + age". It may repeat.',
            show_default="the design's factors",
        ),
    ] = None,
    people: Annotated[Path | None, typer.Option(metavar="FILE", help="A table of covariates by participant.")] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Predictions to rank too, shaped like predictions.csv.")
    ] = None,
    folds: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of participant,fold.", show_default="5, by cluster")
    ] = None,
    game: OneGame = None,
    score: common.Score = "auto",
    after_replacement: AfterReplacement = False,
    from_round: Annotated[int, typer.Option(min=1, help="Score each match from this round on.")] = 1,
    from_match: Annotated[int, typer.Option(min=1, help="Score from this match on.")] = 1,
    effort: common.Effort = 1,
    seed: common.Seed = 0,
    agent_repeats: Annotated[
        int, typer.Option(min=0, help="Times that an agent plays the study freely.", rich_help_panel="Agents")
    ] = 5,
    max_calls: agents.MaxCalls = agents.MAX_CALLS,
    parallel: agents.Parallel = agents.PARALLEL,
    call_seconds: agents.CallSeconds = None,
    study: common.StudyOption = None,
    workers: common.Workers = None,
    ray_address: common.RayAddress = None,
    force: common.Force = False,
) -> None:
    """Fit models to people's choices, compare them on held-out people, and write a report."""
    from analysis import fitting
    from analysis.jobs import CHECKPOINT, release_workers

    common.load_own_models(study)
    models, called = agents.split_off(models)
    if agent_repeats == 1:
        raise InputError("Bands need --agent-repeats of 2 or more. Give 0 for no free play.")
    with claiming("fit", force=force, inputs=[*source.files, folds, people, predictions]) as claim:
        data = source.read()
        folders = folders_by_game(claim, out, fitting.FILES, [game] if game else data.games)
        for name, folder in folders.items():
            with common.progress_bar(f"Fitting {name}") as progress, ExitStack() as stack:
                scored_agents = None
                if called:
                    from exchangelab.agents.scoring import ScoredAgents

                    calls = stack.enter_context(
                        agents.calling(folder / agents.CALLS_FILE, max_calls, parallel, progress)
                    )
                    scored_agents = ScoredAgents(called, calls, common.study_folder(study), agent_repeats, call_seconds)
                result = fitting.fit(
                    data.of_game(name),
                    models,
                    formula=formula,
                    people=people,
                    predictions=predictions,
                    agents=scored_agents,
                    folds=folds,
                    score=score,
                    after_replacement=after_replacement,
                    from_round=from_round,
                    from_match=from_match,
                    seed=seed,
                    effort=effort,
                    workers=workers,
                    ray_address=ray_address,
                    checkpoint=folder / CHECKPOINT,
                    progress=progress,
                )
                release_workers()
                report = fitting.write_fit(result, folder, agents=scored_agents)
                if scored_agents:
                    write_table(replies := scored_agents.replies(), folder / "replies.csv")
                    report.findings.append(agents.summary_of(replies))
            common.print_table(result.comparison[["model", "log_loss", "difference", "verdict"]])
            print(*report.findings, "", sep="\n\n", end="")
    for folder in folders.values():
        print(f"Wrote {folder / 'report.html'}.")
