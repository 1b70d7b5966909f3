"""A pilot in words, tables and curves."""

import textwrap
from collections.abc import Sequence

import pandas as pd

from analysis.behaviour.network import RECIPROCAL_FROM, STABLE_BELOW, default_window
from analysis.pilot.plan import SEPARATOR, Cell
from analysis.pilot.summary import CELL, PAY_COLUMNS, Summary
from analysis.reporting import COLOURS, Report, legend, line_style, listing, number

HSI_ASSUMPTION = (
    "ibl_hsi was built to cooperate more as it is shown more, and more with its own group. That order is an assumption "
    "of the model, not a finding."
)
GAME_TITLES = {"ipd": "prisoner's dilemma", "network": "network exchange"}
_MAX_POINTS, _MAX_PANELS, _MAX_LEGEND = 100, 40, 28


def shared(summary: Summary) -> dict[str, str]:
    """The level, condition and model, where all rows have the same. The tables leave those out."""
    table = summary.table
    return {name: table[name].iloc[0] for name in (*CELL, "model") if table[name].nunique() == 1}


def play_table(summary: Summary) -> pd.DataFrame:
    return summary.table.drop(columns=[*PAY_COLUMNS, *shared(summary)])


def pay_table(summary: Summary) -> pd.DataFrame:
    return summary.table[[*CELL, "seat", *PAY_COLUMNS]].drop(columns=list(shared(summary)), errors="ignore")


def pay_sentence(summary: Summary) -> str:
    table = summary.table
    return (
        f"Expected pay is {number(table['pay'].mean(), 2)} a person (from {number(table['lowest_pay'].min(), 2)} to "
        f"{number(table['highest_pay'].max(), 2)}), with a fee of {summary.fee:g} and {summary.rate:g} a point. "
        f"Of all players, {table['below_zero'].mean():.1%} end below zero points and {table['at_floor'].mean():.1%} "
        "would hit the floor, where losses exceed the endowment and pay is the fee alone."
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
    setting = "".join(f" The {name} is {value}." for name, value in shared(summary).items() if value)
    report.findings += [f"These are bots, and people may play differently.{setting}", *cautions(cells)]

    report.section("Play")
    for measure in measures:
        _draw(report, curves, measure)
    report.attach("curves", curves)
    rounds = sum(design.rounds)
    indices = (
        " To preferred is a move addressed to the neighbour who can give more. The rest are over the last "
        f"{min(rounds, summary.window or default_window(rounds))} rounds. Act SD is the SD of each act over rounds, "
        f"averaged over the acts; a player is stable below {STABLE_BELOW}. Exchange share is the share of rounds of "
        "mutual reward with the neighbour where it is highest; reciprocity is the share of players with "
        f"{RECIPROCAL_FROM} or more."
    )
    caption = "Shares of all moves. Switching is a move that differs from the player's last."
    report.table(
        "summary",
        summary.table,
        caption + indices * ("stable" in summary.table),
        shown=play_table(summary),
        labels={"act_sd": "Act SD"},
    )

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


def _names(curves: pd.DataFrame) -> pd.Series:
    """Each row's cell, by what varies between cells."""
    varying = [name for name in CELL if curves[name].nunique() > 1] or CELL[:1]
    cells = curves[varying].drop_duplicates()
    names = cells.assign(name=[SEPARATOR.join(filter(None, cell)) for cell in cells.itertuples(index=False)])
    return curves[varying].merge(names, how="left")["name"]


def _finding(curves: pd.DataFrame, measure: str) -> str:
    means = curves[measure].groupby(_names(curves), sort=False).mean()
    verb = "cooperated" if measure == "cooperation" else "rewarded"
    if len(means) == 1:
        last = curves[measure].tail(default_window(len(curves)))
        return f"The bots {verb} in {means.mean():.0%} of moves, and {last.mean():.0%} in the last {len(last)} rounds."
    return (
        f"The bots {verb} least in the cell “{means.idxmin()}” ({means.min():.0%} of moves), and most in "
        f"“{means.idxmax()}” ({means.max():.0%})."
    )


def _draw(report: Report, curves: pd.DataFrame, measure: str) -> None:
    """A line for each cell. Where those are many, a line for each value of the last setting, in panels for the rest."""
    names = _names(curves)
    parts = names.str.rpartition(SEPARATOR)
    many = names.nunique() > len(COLOURS)
    width = -(-curves["round"].max() // _MAX_POINTS)
    curves = curves.assign(
        panel=parts[0] if many else "", line=parts[2] if many else names, block=(curves["round"] - 1) // width
    )
    panels = list(curves.groupby("panel", sort=False))
    styles = {label: line_style(n) for n, label in enumerate(curves["line"].unique())}
    title = measure.replace("_", " ").capitalize()
    caption = f"{title} as a share of all players' moves, by {'round' if width == 1 else f'blocks of {width} rounds'}."
    if len(panels) > _MAX_PANELS:
        caption += f" The first {_MAX_PANELS} of {len(panels)} panels; curves.csv has all."
    panels = panels[:_MAX_PANELS]
    columns = 3 if len(panels) in (3, 5, 6, 9) else 4
    height = 3.2 if len(panels) <= columns else 2.1
    with report.figure(measure, caption, panels=len(panels), columns=columns, height=height, sharey=True) as axes:
        for axis, (panel, rows) in zip(axes, panels, strict=True):
            for label, curve in rows.groupby("line", sort=False):
                blocks = curve.groupby("block")[["round", measure]].mean()
                axis.plot(*blocks.to_numpy().T, label=label, marker="o" if len(blocks) < 10 else "", **styles[label])
            axis.set(title=textwrap.fill(panel, 90 // len(axes[:columns])), xlabel="Round", ylim=(-0.02, 1.02))
        for axis in axes[::columns]:
            axis.set_ylabel(title)
        if 1 < len(styles) <= _MAX_LEGEND:
            legend(axes, columns=max(1, min(5, 100 // (max(map(len, styles)) + 8))))
