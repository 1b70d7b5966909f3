"""`exchangelab effects`"""

from pathlib import Path
from typing import Annotated

import typer

from exchangelab.cli import common
from exchangelab.cli.common import Texts, option
from exchangelab.cli.data import AfterReplacement, DataSource, OneGame, folders_by_game, reads_data
from games.outputs import claiming

commands = typer.Typer()

_TESTS, _LATE = "What to test", "Late play alone"
_PRINTED = {
    "arm": "arm",
    "players": "players",
    "clusters": "clusters",
    "rate": "all moves",
    "mean": "mean of clusters",
    "se": "its SE",
}


@commands.command()
@reads_data
def effects(
    source: DataSource,
    out: common.OutFolder,
    outcomes: Annotated[
        Texts, option(_TESTS, "The first is the main one.", "NAME,...", "all that the game has")
    ] = None,
    factors: Annotated[Texts, option(_TESTS, "Columns of the data or of --people.", "NAME,...", "the design's")] = None,
    contrast: Annotated[Texts, option(_TESTS, 'A planned one, as "b + c vs a". Repeat it for more.', "TEXT")] = None,
    people: Annotated[Path | None, option(_TESTS, "A table with a row for each participant.", "FILE")] = None,
    covariates: Annotated[Texts, option(_TESTS, "Columns of --people or of the data.", "NAME,...")] = None,
    cluster: Annotated[
        str, option(_TESTS, "Larger clusters, such as session.", "COLUMN", "people who met")
    ] = "cluster",
    weights: Annotated[str, option(_TESTS, "What counts equally.", "clusters|moves")] = "clusters",
    from_match: Annotated[int | None, option(_LATE, "Leave out earlier matches.", "N")] = None,
    last_matches: Annotated[int | None, option(_LATE, "Only each cluster's last matches.", "N")] = None,
    from_round: Annotated[int | None, option(_LATE, "Leave out each match's earlier rounds.", "N")] = None,
    last_rounds: Annotated[int | None, option(_LATE, "Only each match's last rounds.", "N")] = None,
    game: OneGame = None,
    score: common.Score = "auto",
    after_replacement: AfterReplacement = False,
    force: common.Force = False,
) -> None:
    """Test what the treatments changed in behaviour, with no model fitted, and write tables for a paper."""
    from analysis.effects import FILES, estimate_effects

    with claiming("effects", force=force, inputs=[*source.files, people]) as claim:
        data = source.read()
        names = ("report.html", "methods.txt", *FILES)
        folders = folders_by_game(claim, out, names, [game] if game else data.games)
        for name, folder in folders.items():
            result = estimate_effects(
                data.of_game(name),
                outcomes=outcomes or (),
                factors=factors or (),
                contrasts=contrast or (),
                people=people,
                covariates=covariates or (),
                from_match=from_match,
                last_matches=last_matches,
                from_round=from_round,
                last_rounds=last_rounds,
                cluster=cluster,
                weights=weights,
                score=score,
                after_replacement=after_replacement,
            )
            result.write(folder)
            common.print_table(result.of_main(result.arms)[list(_PRINTED)].rename(columns=_PRINTED))
            print(result, end="\n\n")
    for folder in folders.values():
        print(f"Wrote {folder / 'report.html'}, with tables for a paper in tables.tex.")
