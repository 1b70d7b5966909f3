"""`exchangelab recover`"""

from typing import Annotated

import typer

from exchangelab.cli import common
from games.tables import output_folder

commands = typer.Typer()


@commands.command()
def recover(
    game: common.GameName,
    out: common.OutFolder,
    models: Annotated[
        str | None, typer.Option(metavar="SPEC", help="The models to tell apart.", show_default="four for each game")
    ] = None,
    level: Annotated[str, typer.Option(help="The information level.")] = "descriptive",
    condition: Annotated[str | None, typer.Option(help="The network's condition.", show_default="RH.PH.op")] = None,
    payoffs: common.Payoffs = None,
    groups: Annotated[int, typer.Option(help="Groups in a study.")] = 20,
    rounds: Annotated[int, typer.Option(help="Rounds in a match.")] = 100,
    matches: Annotated[int, typer.Option(help="Matches that each player plays.")] = 1,
    pool: Annotated[int | None, typer.Option(help="Groups in a matching pool.")] = None,
    repeats: Annotated[int, typer.Option(help="Studies to simulate for each model.")] = 10,
    population: common.PopulationFile = None,
    effort: common.Effort = 0.5,
    seed: common.Seed = 0,
    study: common.Study = None,
    workers: common.Workers = None,
    ray_address: common.RayAddress = None,
) -> None:
    """Find out which parameters and models a design can tell apart."""
    from analysis import recovery
    from analysis.jobs import CHECKPOINT

    output_folder(out)
    common.load_own_models(study)
    with common.progress_bar("Simulating and fitting") as progress:
        result = recovery.recover(
            game,
            models,
            population=population,
            level=level,
            condition=condition or (),
            payoffs=payoffs or (),
            groups=groups,
            rounds=rounds,
            matches=matches,
            pool=pool,
            repeats=repeats,
            seed=seed,
            effort=effort,
            workers=workers,
            ray_address=ray_address,
            checkpoint=out / CHECKPOINT,
            progress=progress,
        )
    report = recovery.recovery_report(result)
    common.print_table(result.confusion)
    common.print_table(result.parameters)
    print(*report.findings, f"Wrote {report.write(out)}.", sep="\n\n")
