"""`exchangelab fit`"""

from pathlib import Path
from typing import Annotated

import typer

from exchangelab.cli import common
from games.tables import output_folder

commands = typer.Typer()


@commands.command()
def fit(
    files: common.DataFiles,
    out: common.OutFolder,
    models: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="The models; `default` is the default set. Baselines are always added."),
    ] = None,
    folds: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of participant,fold.", show_default="5, by cluster")
    ] = None,
    game: Annotated[
        str | None,
        typer.Option(metavar="ipd|network", help="For data with both games.", show_default="each, in a sub-folder"),
    ] = None,
    score: common.Score = "auto",
    after_replacement: Annotated[
        bool, typer.Option("--after-replacement", help="Also score moves made after a bot took over a partner's seat.")
    ] = False,
    columns: common.ColumnMap = None,
    payoffs: common.Payoffs = None,
    level: common.DataLevel = None,
    cooperate: common.Cooperate = None,
    effort: common.Effort = 1,
    seed: common.Seed = 0,
    study: common.Study = None,
    workers: common.Workers = None,
    ray_address: common.RayAddress = None,
) -> None:
    """Fit models to people's choices, compare them on held-out people, and write a report."""
    from analysis import fitting
    from analysis.importing import read_traces
    from analysis.jobs import CHECKPOINT

    output_folder(out)
    common.load_own_models(study)
    data = read_traces(files, columns=columns, payoffs=payoffs, level=level, cooperate=cooperate)
    for note in data.notes:
        print(note)
    games = [game] if game else data.games
    for name in games:
        folder = out / name if len(games) > 1 else out
        with common.progress_bar(f"Fitting {name}") as progress:
            result = fitting.fit(
                data.of_game(name),
                models,
                folds=folds,
                score=score,
                after_replacement=after_replacement,
                seed=seed,
                effort=effort,
                workers=workers,
                ray_address=ray_address,
                checkpoint=folder / CHECKPOINT,
                progress=progress,
            )
            report = fitting.write_fit(result, folder, inputs=[*files, *filter(None, [folds])])
        common.print_table(result.comparison[["model", "log_loss", "difference", "verdict"]])
        print(*report.findings, f"Wrote {folder / 'report.html'}.", sep="\n\n")
