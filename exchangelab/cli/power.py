"""`exchangelab power`"""

from pathlib import Path
from typing import Annotated

import typer

from exchangelab.cli import common
from exchangelab.cli.common import Texts, option
from exchangelab.cli.design import DesignRequest, with_design_options
from games.outputs import claiming

commands = typer.Typer()

_STATED, _BOTS, _TESTS = "An effect that you state", "An effect from bots", "What is tested"
_SIZE, _TIME = "Sizes to try", "Time"


@commands.command()
@with_design_options
def power(
    asked: DesignRequest,
    out: common.OutFolder,
    effect: Annotated[float | None, option(_STATED, "What each factor adds to the rate, such as 0.15.")] = None,
    baseline: Annotated[float | None, option(_STATED, "The first arm's rate.", None, "0.4")] = None,
    means: Annotated[str | None, option(_STATED, "In place of those two: each arm's rate.", "A,B,...")] = None,
    sd: Annotated[float | None, option(_STATED, "The SD between groups, or matching pools.", None, "0.3")] = None,
    correlation: Annotated[float | None, option(_STATED, "Of rates between a group's blocks.", None, "0.5")] = None,
    bots: Annotated[Texts, option(_BOTS, "Who plays. Repeat it for each arm.", "SPEC", "as in pilot")] = None,
    population: Annotated[list[Path] | None, option(_BOTS, "From `fit`. Repeat it for each arm.", "FILE")] = None,
    outcome: Annotated[str | None, option(_TESTS, "An outcome of `effects`.", "NAME", "the game's main one")] = None,
    contrast: Annotated[Texts, option(_TESTS, 'A planned one, as "b + c vs a". Repeat it for more.', "TEXT")] = None,
    from_match: Annotated[int, option(_TESTS, "Leave out earlier matches.", "N")] = 1,
    from_round: Annotated[int, option(_TESTS, "Leave out each match's earlier rounds.", "N")] = 1,
    by_time: Annotated[bool, typer.Option("--by-time", help="Also arm × time.", rich_help_panel=_TESTS)] = False,
    groups: Annotated[str | None, option(_SIZE, "Groups in each arm.", "N,...", "a range")] = None,
    rounds: Annotated[str | None, option(_SIZE, "Rounds in a match.", "N,...", "the design's, or a range")] = None,
    dropout: Annotated[float, option(_SIZE, "The chance that a person drops out.")] = 0,
    studies: Annotated[int | None, option(_SIZE, "Studies to simulate.", None, "400; 4,000 if stated")] = None,
    endowment: common.Endowment = None,
    fee: common.Fee = None,
    rate: common.Rate = None,
    seconds_a_round: Annotated[float | None, option(_TIME, "Time for a round.", None, "4")] = None,
    setup_minutes: Annotated[float | None, option(_TIME, "Time for all else in a session.", None, "15")] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="The same seed gives the same result.", show_default="the design's, or 0")
    ] = None,
    study: common.StudyOption = None,
    workers: common.Workers = None,
    ray_address: common.RayAddress = None,
    force: common.Force = False,
) -> None:
    """Simulate whole studies: power against groups and rounds, with payments and duration."""
    from analysis.jobs import CHECKPOINT
    from analysis.power import Costs
    from analysis.power import power as simulate_studies
    from analysis.power.report import FILES, leading, power_grid

    with claiming("power", force=force, inputs=population or ()) as claim:
        claim.folder(out, FILES)
        times = common.given(seconds_a_round=seconds_a_round, setup_minutes=setup_minutes)
        with common.progress_bar("Simulating studies") as progress:
            result = simulate_studies(
                asked.source,
                bots=bots,
                population=population,
                effect=effect,
                baseline=baseline,
                means=means,
                sd=sd,
                correlation=correlation,
                groups=groups,
                rounds=rounds,
                outcome=outcome,
                contrasts=contrast,
                from_match=from_match,
                from_round=from_round,
                by_time=by_time,
                dropout=dropout,
                studies=studies,
                seed=seed,
                costs=Costs(endowment, fee, rate, **times),
                workers=workers,
                ray_address=ray_address,
                checkpoint=out / CHECKPOINT,
                progress=progress,
                **asked.settings,
            )
        report = result.write(out)
    for name, rows in leading(result).items():
        common.print_table(power_grid(rows), f"Power for {name}")
    print(result, f"Wrote {report} and {out / 'power.csv'}.", sep="\n")
