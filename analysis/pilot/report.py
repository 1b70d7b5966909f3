"""A pilot in words, tables and curves."""

from collections.abc import Sequence

import pandas as pd

from analysis.behaviour.network import RECIPROCAL_FROM, STABLE_BELOW, default_window
from analysis.pilot.plan import Cell
from analysis.pilot.summary import CELL, KEY, PAY_COLUMNS, Summary
from analysis.reporting import Report, legend, line_style, listing, number

HSI_ASSUMPTION = (
    "ibl_hsi was built to cooperate more as it is shown more, and more with its own group. That order is an assumption "
    "of the model, not a finding."
)
GAME_TITLES = {"ipd": "prisoner's dilemma", "network": "network exchange"}
_MAX_LINES = 14
_MAX_PANELS = 30


def play_table(summary: Summary) -> pd.DataFrame:
    return _without_blanks(summary.table.drop(columns=PAY_COLUMNS))


def pay_table(summary: Summary) -> pd.DataFrame:
    return _without_blanks(summary.table[[*KEY, *PAY_COLUMNS]].drop(columns="model"))


def pay_sentence(summary: Summary) -> str:
    table = summary.table
    return (
        f"Expected pay is {number(table['pay'].mean(), 2)} a person (from {number(table['lowest_pay'].min(), 2)} to "
        f"{number(table['highest_pay'].max(), 2)}), with a fee of {summary.fee:g} and {summary.rate:g} a point. "
        f"{table['at_floor'].mean():.1%} would hit the floor: they lose more than the endowment and get the fee alone. "
        f"{table['below_zero'].mean():.1%} end below zero points."
    )


def cautions(cells: Sequence[Cell]) -> list[str]:
    specs = [spec for cell in cells for spec in cell.design.bots]
    return [HSI_ASSUMPTION] if any(spec.model.name == "ibl_hsi" and not spec.population for spec in specs) else []


def pilot_report(cells: Sequence[Cell], summary: Summary, seed: int) -> Report:
    design, curves = cells[0].design, summary.curves
    measures = list(curves.columns.drop([*CELL, "round"]))
    report = Report(
        f"Pilot of the {GAME_TITLES[design.game.name]}", [_finding(curves, measures[0]), pay_sentence(summary)]
    )
    report.findings += ["These are bots: people may play differently.", *cautions(cells)]

    report.section("Play")
    for measure in measures:
        _draw(report, curves, measure)
    report.attach("curves", curves)
    rounds = sum(design.rounds)
    indices = (
        f" The rest are over the last {min(rounds, summary.window or default_window(rounds))} rounds. Act SD is the SD "
        f"of each act over rounds, averaged over the acts; a player is stable below {STABLE_BELOW}. Exchange share is "
        "the share of rounds of mutual reward with the neighbour where it is highest; reciprocity is the share of "
        f"players with {RECIPROCAL_FROM} or more."
    )
    caption = "Shares of all moves. Switching is a move that differs from the player's last."
    report.table("summary", summary.table, caption + indices * ("stable" in summary.table), shown=play_table(summary))

    report.section("Pay")
    report.table(
        None,
        pay_table(summary),
        "Mean points and pay of a player. Pay is the fee plus the endowment and points at the rate, and never less "
        "than the fee. Below zero and at floor are shares of the players.",
        digits={"points": 1, "endowment": 0, "pay": 2, "lowest_pay": 2, "highest_pay": 2},
    )
    _add_methods(report, cells, seed)
    return report


def _add_methods(report: Report, cells: Sequence[Cell], seed: int) -> None:
    design = cells[0].design
    line_ups = dict.fromkeys(", ".join(dict.fromkeys(map(str, cell.design.bots))) for cell in cells)
    payoffs = dict.fromkeys(cell.design.game.condition or cell.design.game.text for cell in cells)
    length = f"{design.rounds[0]:,} rounds"
    if len(design.rounds) > 1:
        length = f"{len(design.rounds)} matches of {length}, in matching pools of {design.pool} groups"
    each = f"In each of {len(cells)} cells, with a seed of its own, " if len(cells) > 1 else ""
    text = f"{each}{design.groups:,} groups played {length}. Bots: {'; '.join(line_ups)}. Payoffs: {listing(payoffs)}."
    report.methods(text, seed)


def _without_blanks(table: pd.DataFrame) -> pd.DataFrame:
    return table if table["condition"].str.len().any() else table.drop(columns="condition")


def _finding(curves: pd.DataFrame, measure: str) -> str:
    means = curves.groupby(CELL, sort=False)[measure].mean()
    verb = "cooperated" if measure == "cooperation" else "rewarded"
    if len(means) == 1:
        last = curves[measure].tail(default_window(len(curves)))
        return (
            f"The bots {verb} in {means.iloc[0]:.0%} of moves, and in {last.mean():.0%} in the last {len(last)} rounds."
        )
    least, most = (", ".join(filter(None, cell)) for cell in (means.idxmin(), means.idxmax()))
    return f"The bots {verb} least at {least} ({means.min():.0%} of moves) and most at {most} ({means.max():.0%})."


def _draw(report: Report, curves: pd.DataFrame, measure: str) -> None:
    """A panel for each level and a line for each condition, unless the other way round is easier to read."""
    levels, conditions = (curves[name].nunique() for name in CELL)
    crossed = curves.groupby(CELL).ngroups == levels * conditions
    curves = curves.assign(cell=(curves["level"] + ", " + curves["condition"]).str.strip(", "), everything="")
    if levels * conditions <= 7 or (not crossed and curves["cell"].nunique() <= 7):
        panel, line = "everything", "cell"
    else:
        panel, line = ("level", "condition") if conditions <= _MAX_LINES else ("condition", "level")
    panels = list(curves.groupby(panel, sort=False))
    styles = {label: line_style(n) for n, label in enumerate(curves[line].unique())}
    name = measure.replace("_", " ").capitalize()
    caption = f"{name} in each round, as a share of all players."
    if len(panels) > _MAX_PANELS:
        caption += f" The first {_MAX_PANELS} of {len(panels)} conditions; curves.csv has all."
    panels = panels[:_MAX_PANELS]
    with report.figure(
        measure, caption, panels=len(panels), height=3.4 if len(panels) < 4 else 2.4, sharey=True
    ) as axes:
        for axis, (title, rows) in zip(axes, panels, strict=True):
            for label, curve in rows.groupby(line, sort=False):
                axis.plot(curve["round"], curve[measure], label=label, linewidth=1.2, **styles[label])
            axis.set(title=title, xlabel="Round", ylim=(-0.02, 1.02))
        for axis in axes[::3]:
            axis.set_ylabel(name)
        legend(axes, columns=max(1, min(5, 100 // (max(map(len, styles)) + 8))))
