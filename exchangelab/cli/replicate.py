"""`exchangelab replicate`"""

from typing import Annotated

import typer

from exchangelab.cli import common
from games.outputs import claiming

commands = typer.Typer()


@commands.command()
def replicate(
    out: common.OutFolder,
    seed: common.Seed = 0,
    groups: Annotated[int, typer.Option(help="Groups in each of the eight conditions.")] = 200,
    rounds: Annotated[int, typer.Option(help="Rounds that each group plays.")] = 500,
    window: Annotated[
        int | None, typer.Option(help="The last rounds, which are scored.", show_default="a fifth")
    ] = None,
    force: common.Force = False,
) -> None:
    """Run Burke & Gray's (1997) study, and write its tables beside the paper's."""
    from analysis import replication
    from analysis.behaviour.network import default_window

    study = replication.ReplicationSettings(seed, groups, rounds, default_window(rounds) if window is None else window)
    with claiming("replicate", force=force) as claim:
        claim.folder(out, replication.FILES)
        with common.progress_bar("Replicating"):
            result = replication.replicate(study)
            report = replication.replication_report(result)
        path = report.write(out)
    common.print_table(result.indices.assign(error=result.errors["cell_error"]))
    print(*report.findings, f"Wrote {path}.", sep="\n")
