"""`exchangelab power`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from exchangelab.cli import common

commands = typer.Typer()

_Texts = list[str] | None
_ARMS, _EFFECT = "Arms: one value for all, or one for each", "Effect: stated, or from bots"
_SIZE, _COSTS = "Sizes to try", "Pay and time"


def _option(panel: str, text: str, metavar: str | None = None, default: str | bool = True) -> Any:
    return typer.Option(help=text, rich_help_panel=panel, metavar=metavar, show_default=default)


@commands.command()
def power(
    game: common.GameName,
    out: common.OutFolder,
    level: Annotated[_Texts, _option(_ARMS, "Such as experiential,descriptive.", "L,...", "descriptive")] = None,
    condition: Annotated[_Texts, _option(_ARMS, "Network conditions, or all; otherwise labels.", "C,...")] = None,
    matching: Annotated[_Texts, _option(_ARMS, "At cultural: out_group,in_group.", "M,...", "random")] = None,
    payoffs: Annotated[_Texts, _option(_ARMS, "Repeat it for each arm.", "T,R,P,S")] = None,
    effect: Annotated[float | None, _option(_EFFECT, "Second arm's rate minus the first's, such as 0.15.")] = None,
    baseline: Annotated[float | None, _option(_EFFECT, "With --effect: the first arm's rate.", None, "0.4")] = None,
    sd: Annotated[float | None, _option(_EFFECT, "With --effect: the SD between groups.", None, "0.3")] = None,
    bots: Annotated[_Texts, _option(_EFFECT, "Who plays. Repeat it for each arm.", "SPEC", "as in pilot")] = None,
    population: Annotated[list[Path] | None, _option(_EFFECT, "From `fit`. Repeat it for each arm.", "FILE")] = None,
    outcome: Annotated[
        str | None, _option(_EFFECT, "An outcome that `fit` tests.", "NAME", "cooperation, or rewarding")
    ] = None,
    groups: Annotated[str | None, _option(_SIZE, "Groups in each arm.", "N,...", "a range")] = None,
    rounds: Annotated[str | None, _option(_SIZE, "Rounds in a match.", "N,...", "¼, ½ and all the usual")] = None,
    matches: Annotated[int, _option(_SIZE, "Matches that each person plays.")] = 1,
    pool: Annotated[int | None, _option(_SIZE, "Groups in a matching pool.", None, "as many as matches")] = None,
    studies: Annotated[int | None, _option(_SIZE, "Studies to simulate.", None, "400; 4,000 with --effect")] = None,
    endowment: Annotated[float | None, _option(_COSTS, "Points to start with.", None, "the worst outcome")] = None,
    fee: Annotated[float | None, _option(_COSTS, "Money for taking part.", None, "as in a session")] = None,
    rate: Annotated[float | None, _option(_COSTS, "Money a point.", None, "as in a session")] = None,
    seconds_a_round: Annotated[float | None, _option(_COSTS, "Time for a round.", None, "4")] = None,
    setup_minutes: Annotated[float | None, _option(_COSTS, "Time for all else in a session.", None, "15")] = None,
    seed: common.Seed = 0,
    study: common.Study = None,
    workers: common.Workers = None,
    ray_address: common.RayAddress = None,
) -> None:
    """Simulate whole studies: power against groups and rounds, with payments and duration."""
    from analysis.jobs import CHECKPOINT
    from analysis.power import Costs, estimate_power, plan_power, power_report
    from analysis.power.report import cautions, comparisons_of, findings, power_grid
    from analysis.reporting import report_folder

    report_folder(out)
    common.load_own_models(study)
    costs = {"fee": fee, "rate": rate, "seconds_a_round": seconds_a_round, "setup_minutes": setup_minutes}
    plan = plan_power(
        game,
        level=level or (),
        condition=condition or (),
        matching=matching or (),
        payoffs=payoffs or (),
        bots=bots or (),
        population=population,
        effect=effect,
        baseline=baseline,
        sd=sd,
        groups=groups,
        rounds=rounds,
        matches=matches,
        pool=pool,
        outcome=outcome,
        studies=studies,
        seed=seed,
        costs=Costs(endowment, **{name: value for name, value in costs.items() if value is not None}),
    )
    with common.progress_bar("Simulating studies") as progress:
        result = estimate_power(
            plan, workers=workers, ray_address=ray_address, checkpoint=out / CHECKPOINT, progress=progress
        )
    report = power_report(result).write(out)
    for name, rows in comparisons_of(result).items():
        common.print_table(power_grid(rows), f"Power for {name}")
    print(*findings(result), *cautions(result), f"Wrote {report} and {out / 'power.csv'}.", sep="\n")
