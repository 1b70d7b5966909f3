"""`serve` and `export`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from exchangelab.cli.common import DEFAULT_STUDY

commands = typer.Typer()


@commands.command()
def serve(
    study: Annotated[Path, typer.Argument(metavar="[STUDY]", help="The study folder.")] = DEFAULT_STUDY,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free port.")] = 8000,
    host: Annotated[str, typer.Option(metavar="H", help="0.0.0.0 lets other computers in.")] = "127.0.0.1",
) -> None:
    """Run the lab. Creates the study folder on first use."""
    from exchangelab.live.server import serve as run_server

    run_server(study, host, port, announce=partial(print, flush=True))


@commands.command()
def export(
    study: Annotated[Path, typer.Argument(metavar="STUDY", help="The study folder.")],
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="A .csv or .parquet file.")],
    table: Annotated[str, typer.Option(help="trace, participants, payments, or bonuses for Prolific.")] = "trace",
    session: Annotated[str | None, typer.Option(metavar="CODE", help="Only this session.")] = None,
    game: Annotated[str | None, typer.Option(metavar="ipd|network", help="Only this game's sessions.")] = None,
) -> None:
    """Write a study's trace or another of its tables, whether or not its server is running."""
    from exchangelab.live.exports import export_to

    rows = export_to(study, out, table, session, game)
    print(f"Wrote {rows:,} rows to {out}." + ("" if rows else " Demo play is left out."))
