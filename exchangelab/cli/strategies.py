"""`exchangelab strategies`"""

from typing import Annotated

import typer

from exchangelab.cli import common
from games.tables import output_folder

commands = typer.Typer()


@commands.command()
def strategies(
    files: common.DataFiles,
    out: common.OutFolder,
    names: Annotated[
        str | None, typer.Option("--strategies", metavar="A,B,...", help="Such as ALLD,GRIM,TFT.", show_default="all")
    ] = None,
    columns: common.ColumnMap = None,
    cooperate: common.Cooperate = None,
    payoffs: Annotated[str | None, typer.Option(metavar="T,R,P,S", help="To check the data's points against.")] = None,
    level: common.DataLevel = None,
    score: common.Score = "auto",
    from_match: Annotated[int, typer.Option(min=1, help="Leave out earlier matches, in which people learn.")] = 1,
    draws: Annotated[int, typer.Option("--bootstrap", min=0, help="Bootstrap samples for the errors.")] = 1000,
    seed: common.Seed = 0,
    study: common.Study = None,
    workers: common.Workers = None,
    ray_address: common.RayAddress = None,
) -> None:
    """Estimate the shares of prisoner's dilemma strategies (SFEM), with bootstrap errors."""
    from analysis.importing import read_traces
    from analysis.jobs import CHECKPOINT
    from analysis.strategies import strategies_report, strategy_shares
    from analysis.strategies.report import cautions, findings

    output_folder(out)
    common.load_own_models(study)
    data = read_traces(files, columns=columns, payoffs=payoffs, level=level, cooperate=cooperate)
    for note in data.notes:
        print(note)
    with common.progress_bar("Bootstrap") as progress:
        result = strategy_shares(
            data,
            names,
            score=score,
            from_match=from_match,
            draws=draws,
            seed=seed,
            workers=workers,
            ray_address=ray_address,
            checkpoint=out / CHECKPOINT,
            progress=progress,
        )
    report = strategies_report(result).write(out, inputs=files)
    print(*findings(result), *cautions(result), f"Wrote {report} and {out / 'shares.csv'}.", sep="\n")
