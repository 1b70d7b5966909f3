"""`exchangelab pilot`"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from exchangelab.cli import common
from exchangelab.cli.common import Texts, option
from games.errors import InputError
from games.tables import output_folder, table_path, write_table

if TYPE_CHECKING:
    import pandas as pd

    from analysis.pilot import Cell, Summary

commands = typer.Typer()

_LIVE_GROUPS = 4
_IN_THE_REPORT_ALONE = ["act_sd", "exchange_share", "below_zero", "lowest_pay", "highest_pay"]


@commands.command()
def pilot(
    game: common.GameName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The trace: a .csv or .parquet file.")],
    level: Annotated[Texts, option("Design", "One or more levels, or all.", metavar="L", default="descriptive")] = None,
    condition: Annotated[
        Texts,
        option("Design", "Network conditions, or all; otherwise a label.", metavar="C", default="RH.PH.op"),
    ] = None,
    bots: Annotated[
        Texts,
        option(
            "Design",
            "One model for all seats, or one a seat. Repeat it to compare line-ups.",
            metavar="SPEC",
            default="ibl_hsi; satisfaction_balance in the network",
        ),
    ] = None,
    groups: Annotated[int | None, option("Design", "Groups in each cell.", default="100; 4 if live")] = None,
    rounds: Annotated[int | None, option("Design", "Rounds in a match.", default="200; 500 in the network")] = None,
    payoffs: Annotated[
        Texts,
        option("Design", "In the network, AB=reward/punishment,... Repeat it to compare.", metavar="T,R,P,S"),
    ] = None,
    matches: Annotated[int, option("Design", "Matches that each bot plays.")] = 1,
    pool: Annotated[
        int | None, option("Design", "Groups in a matching pool.", default="enough for new partners")
    ] = None,
    matching: Annotated[
        Texts,
        option("Design", "At cultural: random, in_group, out_group, or all.", metavar="M", default="random"),
    ] = None,
    sweep: Annotated[
        Texts, option("Design", "Values to try for a parameter of the bots.", metavar="NAME=A,B,...")
    ] = None,
    endowment: common.Endowment = None,
    fee: common.Fee = None,
    rate: common.Rate = None,
    live: Annotated[Path | None, option("Live", "Play through this study's running server.", metavar="STUDY")] = None,
    pacing: Annotated[
        bool, typer.Option("--pacing", help="Keep the session's pacing.", rich_help_panel="Live")
    ] = False,
    report: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write a report with curves.")] = None,
    window: Annotated[
        int | None, typer.Option(min=1, help="Last rounds for the network's indices.", show_default="a fifth")
    ] = None,
    seed: common.Seed = 0,
    population: common.PopulationFile = None,
    study: common.Study = None,
    workers: common.Workers = None,
    ray_address: common.RayAddress = None,
) -> None:
    """Let bots play a design: write the trace and print a summary."""
    from analysis.pilot import Summary, plan_pilot, summarise, write_pilot
    from analysis.pilot.report import pilot_report

    table_path(out)
    if report:
        output_folder(report)
    common.load_own_models(study or live)
    given = common.given(
        level=level,
        condition=condition,
        bots=bots,
        groups=_LIVE_GROUPS if live and groups is None else groups,
        payoffs=payoffs,
        matching=matching,
        sweep=sweep,
    )
    cells = plan_pilot(game, rounds=rounds, seed=seed, population=population, matches=matches, pool=pool, **given)
    summary = Summary(**common.given(endowment=endowment, fee=fee, rate=rate, window=window))
    if live:
        trace = _play_live(live, cells, population, pacing)
        write_table(trace, out)
        summarise(trace, summary)
    elif pacing:
        raise InputError("--pacing is for a pilot with --live.")
    else:
        with common.progress_bar("Playing") as progress:
            write_pilot(cells, out, summary, workers=workers, ray_address=ray_address, progress=progress)
    _print_summary(cells, summary)
    print(f"Wrote the trace to {out}.")
    if report:
        print(f"Wrote {pilot_report(cells, summary, seed).write(report)}.")


def _play_live(study: Path, cells: "Sequence[Cell]", population: Path | None, pacing: bool) -> "pd.DataFrame":
    design = cells[0].design
    if len(cells) > 1 or len(design.rounds) > 1 or design.matching != "random":
        raise InputError("A live pilot plays one match of one design: leave out sweeps, --matches and --matching.")
    from exchangelab.live.pilot import run_live_pilot

    return run_live_pilot(
        study,
        design.game.name,
        level=str(design.level),
        condition=cells[0].condition or None,
        bots=",".join(map(str, design.bots)),
        groups=design.groups,
        rounds=design.rounds[0],
        seed=design.seed,
        payoffs=design.game.text,
        population=population,
        pacing=pacing,
    )


def _print_summary(cells: "Sequence[Cell]", summary: "Summary") -> None:
    from analysis.pilot.report import cautions, pay_sentence, pay_table, play_table, shared

    design = cells[0].design
    size = f"{design.groups:,} groups, {sum(design.rounds):,} rounds" + " in each cell" * (len(cells) > 1)
    print(", ".join(filter(None, [design.game.name, *shared(summary).values(), size])))
    pay = pay_table(summary).round({"points": 0, "endowment": 0}).astype({"points": int, "endowment": int})
    for table in (play_table(summary), pay):
        narrow = table.drop(columns=_IN_THE_REPORT_ALONE, errors="ignore")
        common.print_table(narrow.rename(columns=lambda name: name.replace("_", " ")))
    print(pay_sentence(summary), *cautions(cells), sep="\n")
