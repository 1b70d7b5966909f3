"""`exchangelab pilot`"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from exchangelab.cli import agents, common
from exchangelab.cli.common import Texts, option
from exchangelab.cli.design import DesignRequest, with_design_options
from games.errors import InputError
from games.outputs import claiming
from games.tables import table_path, write_table

if TYPE_CHECKING:
    import pandas as pd

    from analysis.pilot import Summary
    from model_bots.simulator import Simulation

commands = typer.Typer()

_IN_THE_REPORT_ALONE = ["act_sd", "exchange_share", "below_zero", "lowest_pay", "highest_pay"]


@commands.command()
@with_design_options
def pilot(
    asked: DesignRequest,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The trace: a .csv or .parquet file.")],
    bots: Annotated[
        Texts,
        option(
            "Bots",
            "Who plays the people: one model for all seats, or one for each. Repeat it to compare line-ups.",
            metavar="SPEC",
            default="typical within its data; else ibl_hsi, or satisfaction_balance on the square",
        ),
    ] = None,
    groups: Annotated[
        int | None, option("Bots", "Groups in each arm.", default="100; 4 if live or with agents")
    ] = None,
    sweep: Annotated[
        Texts, option("Bots", "Values to try for a parameter of the bots.", metavar="NAME=A,B,...")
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
    seed: Annotated[
        int | None, typer.Option(min=0, help="The same seed gives the same result.", show_default="the design's, or 0")
    ] = None,
    max_calls: agents.MaxCalls = agents.MAX_CALLS,
    parallel: agents.Parallel = agents.PARALLEL,
    call_seconds: agents.CallSeconds = None,
    population: common.PopulationFile = None,
    study: common.StudyOption = None,
    workers: common.Workers = None,
    ray_address: common.RayAddress = None,
    force: common.Force = False,
) -> None:
    """Let bots play a design: write the trace and print a summary."""
    from analysis.pilot import Summary, summarise, write_pilot
    from analysis.pilot.forecast import forecasts
    from analysis.pilot.report import FILES, pilot_report
    from exchangelab.piloting import has_agents, plan

    if pacing and not live:
        raise InputError("--pacing is for a pilot with --live.")
    if live and (sweep or len(bots or ()) > 1):
        raise InputError("A live pilot has one line-up of bots: leave out --sweep, and give --bots once.")

    options: dict[str, Any] = {"bots": bots or (), "population": population, "sweep": sweep or ()}
    design, seed, cells = plan(asked.source, asked.settings, groups, seed, few=bool(live), **options)
    summary = Summary(endowment, fee, rate, window)

    with claiming("pilot", force=force, inputs=[population]) as claim:
        claim.file(table_path(out))
        if report:
            claim.folder(report, FILES)
        if live:
            from exchangelab.live.pilot import run_live_pilot

            if has_agents(cells):
                _check_live_calls(cells, max_calls)
            trace = run_live_pilot(live, design, cells, seed=seed, pacing=pacing)
            write_table(trace, out)
            summarise(trace, summary, design.arms)
        elif has_agents(cells):
            from exchangelab.agents.pilot import pilot_with_agents

            replies_file = claim.file(out.with_stem(f"{out.stem}-replies"))
            calls_file = out.with_name(f"{out.stem}-{agents.CALLS_FILE}")
            with (
                common.progress_bar("Calling agents") as progress,
                agents.calling(calls_file, max_calls, parallel, progress, megabytes=design.bot_megabytes) as calls,
            ):
                trace, replies = pilot_with_agents(
                    design, cells, calls, common.study_folder(study), summary, call_seconds
                )
            write_table(trace, out)
            write_table(replies, replies_file)
            print(f"{agents.summary_of(replies)} They are in {replies_file}.")
        else:
            with common.progress_bar("Playing") as progress:
                write_pilot(cells, out, summary, workers=workers, ray_address=ray_address, progress=progress)
        forecast = forecasts(cells)
        _print_summary(cells, summary, forecast)
        page = pilot_report(cells, summary, seed, forecast).write(report) if report else None
    print(f"Wrote the trace to {out}.")
    if page:
        print(f"Wrote {page}.")


def _check_live_calls(cells: "Sequence[Simulation]", max_calls: int) -> None:
    """The server makes the calls, and a session cannot stop half-way and go on later."""
    from exchangelab.agents.pilot import agents_moves

    moves = agents_moves(cells)
    if moves > max_calls:
        raise InputError(f"This pilot needs about {moves:,} calls to agents. Make it smaller, or raise --max-calls.")
    print(f"This needs about {moves:,} calls. `exchangelab export --table replies` will have them.", flush=True)


def _print_summary(cells: "Sequence[Simulation]", summary: "Summary", forecast: "pd.DataFrame") -> None:
    from analysis.pilot.forecast import forecast_sentence
    from analysis.pilot.report import cautions, forecast_table, pay_sentence, pay_table, play_table, shared, size_of

    print(", ".join(filter(None, [cells[0].game.name, *shared(summary).values(), size_of(cells)])))
    pay = pay_table(summary).round({"points": 0, "endowment": 0}).astype({"points": int, "endowment": int})
    pay["pay"] = pay["pay"].map("{:.2f}".format)
    for table in (play_table(summary), pay):
        narrow = table.drop(columns=_IN_THE_REPORT_ALONE, errors="ignore")
        common.print_table(narrow.rename(columns=lambda name: name.replace("_", " ")))
    print(pay_sentence(summary))
    if len(forecast) > 1:
        common.print_table(forecast_table(summary, forecast).rename(columns={"within_data": "within data"}))
    if len(forecast):
        print(forecast_sentence(forecast, cells[0].game))
    for caution in cautions(cells):
        print(caution)
