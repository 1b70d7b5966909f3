"""`exchangelab power`"""

from pathlib import Path
from typing import Annotated

import typer

from exchangelab.cli import common
from exchangelab.cli.common import Texts, option
from games.tables import output_folder

commands = typer.Typer()

_ARMS, _EFFECT = "Arms: one value for all, or one for each", "Effect: stated, or from bots"
_SIZE, _TIME = "Sizes to try", "Time"


@commands.command()
def power(
    game: common.GameName,
    out: common.OutFolder,
    level: Annotated[Texts, option(_ARMS, "Such as experiential,descriptive.", "L,...", "descriptive")] = None,
    condition: Annotated[Texts, option(_ARMS, "Network conditions, or all; otherwise labels.", "C,...")] = None,
    matching: Annotated[Texts, option(_ARMS, "At cultural: out_group,in_group.", "M,...", "random")] = None,
    payoffs: Annotated[Texts, option(_ARMS, "Repeat it for each arm.", "T,R,P,S")] = None,
    effect: Annotated[float | None, option(_EFFECT, "Second arm's rate minus the first's, such as 0.15.")] = None,
    baseline: Annotated[float | None, option(_EFFECT, "With --effect: the first arm's rate.", None, "0.4")] = None,
    sd: Annotated[float | None, option(_EFFECT, "With --effect: the SD between groups.", None, "0.3")] = None,
    bots: Annotated[Texts, option(_EFFECT, "Who plays. Repeat it for each arm.", "SPEC", "as in pilot")] = None,
    population: Annotated[list[Path] | None, option(_EFFECT, "From `fit`. Repeat it for each arm.", "FILE")] = None,
    outcome: Annotated[
        str | None, option(_EFFECT, "An outcome that `fit` tests.", "NAME", "cooperation, or rewarding")
    ] = None,
    groups: Annotated[str | None, option(_SIZE, "Groups in each arm.", "N,...", "a range")] = None,
    rounds: Annotated[str | None, option(_SIZE, "Rounds in a match.", "N,...", "¼, ½ and all the usual")] = None,
    matches: Annotated[int, option(_SIZE, "Matches that each person plays.")] = 1,
    pool: Annotated[int | None, option(_SIZE, "Groups in a matching pool.", None, "as many as matches")] = None,
    studies: Annotated[int | None, option(_SIZE, "Studies to simulate.", None, "400; 4,000 with --effect")] = None,
    endowment: common.Endowment = None,
    fee: common.Fee = None,
    rate: common.Rate = None,
    seconds_a_round: Annotated[float | None, option(_TIME, "Time for a round.", None, "4")] = None,
    setup_minutes: Annotated[float | None, option(_TIME, "Time for all else in a session.", None, "15")] = None,
    seed: common.Seed = 0,
    study: common.Study = None,
    workers: common.Workers = None,
    ray_address: common.RayAddress = None,
) -> None:
    """Simulate whole studies: power against groups and rounds, with payments and duration."""
    from analysis.jobs import CHECKPOINT
    from analysis.power import Costs, estimate_power, plan_power, power_report
    from analysis.power.report import cautions, comparisons_of, findings, power_grid

    output_folder(out)
    common.load_own_models(study)
    costs = common.given(fee=fee, rate=rate, seconds_a_round=seconds_a_round, setup_minutes=setup_minutes)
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
        costs=Costs(endowment, **costs),
    )
    with common.progress_bar("Simulating studies") as progress:
        result = estimate_power(
            plan, workers=workers, ray_address=ray_address, checkpoint=out / CHECKPOINT, progress=progress
        )
    report = power_report(result).write(out)
    for name, rows in comparisons_of(result).items():
        common.print_table(power_grid(rows), f"Power for {name}")
    print(*findings(result), *cautions(result), f"Wrote {report} and {out / 'power.csv'}.", sep="\n")
