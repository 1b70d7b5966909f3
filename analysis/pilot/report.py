"""A pilot in words, tables and curves."""

import math
import textwrap
from collections.abc import Sequence

import pandas as pd

from analysis.behaviour.network import RECIPROCAL_FROM, STABLE_BELOW, default_window
from analysis.pilot.forecast import forecast_sentence, forecasts, outside_caution, typical_in
from analysis.pilot.summary import CELL, PAY_COLUMNS, Summary
from analysis.reporting import COLOURS, Report, legend, line_style, listing, number
from games.arms import SEPARATOR, Arm
from games.catalogue import GAMES
from model_bots.simulator import Simulation

HSI_ASSUMPTION = (
    "ibl_hsi was built to cooperate more as it is shown more, and more with its own group. That order is an assumption "
    "of the model, not a finding."
)
FILES = ("report.html", "summary.csv", "curves.csv", "matches.csv", "forecast.csv", "*cooperation*", "*reward*")
_MAX_POINTS, _MAX_PANELS, _MAX_LEGEND = 100, 40, 28
_LEAST_SHARE = 0.05


def shared(summary: Summary) -> dict[str, str]:
    """The level, condition and model, where all rows have the same. The tables leave those out."""
    table = summary.table
    return {name: table[name].iloc[0] for name in (*CELL, "model") if table[name].nunique() == 1}


def play_table(summary: Summary) -> pd.DataFrame:
    return summary.table.drop(columns=[*PAY_COLUMNS, *shared(summary)])


def pay_table(summary: Summary) -> pd.DataFrame:
    return summary.pay.drop(columns=list(shared(summary)), errors="ignore")


def pay_sentence(summary: Summary) -> str:
    table = summary.pay
    return (
        f"Expected pay is {number(table['pay'].mean(), 2)} a person (from {number(table['lowest_pay'].min(), 2)} to "
        f"{number(table['highest_pay'].max(), 2)}), with a fee of {_either(summary.fees)} and "
        f"{_either(summary.rates)} for each point. "
        f"Of all players, {table['below_zero'].mean():.1%} end below zero points and {table['at_floor'].mean():.1%} "
        "would hit the floor, where losses exceed the endowment and pay is the fee alone."
    )


def _either(values: set[float]) -> str:
    return " or ".join(f"{value:g}" for value in sorted(values))


def size_of(cells: Sequence[Simulation]) -> str:
    groups = _either({cell.groups for cell in cells})
    lengths = dict.fromkeys(_length_of(cell.arm) for cell in cells)
    size = f"{groups} groups, {' or '.join(lengths)}"
    return f"{size} in each cell" if len(cells) > 1 else size


def _length_of(arm: Arm) -> str:
    rounds = f"{_either({round(block.mean_rounds, 1) for block in arm.blocks})} rounds"
    if any(block.continuation is not None or block.design.lengths for block in arm.blocks):
        rounds += " on average"
    return f"{arm.matches} matches of {rounds}" if arm.matches > 1 else rounds


def cautions(cells: Sequence[Simulation]) -> list[str]:
    specs = [spec for cell in cells for spec in cell.bots]
    assumed = any(spec.model.name == "ibl_hsi" and not spec.population for spec in specs)
    return ([HSI_ASSUMPTION] if assumed else []) + outside_caution(cells)


def forecast_table(summary: Summary, forecast: pd.DataFrame) -> pd.DataFrame:
    table = forecast.assign(within_data=forecast["within_data"].map({True: "yes", False: "no"}))
    return table.drop(columns=list(shared(summary)), errors="ignore")


def pilot_report(
    cells: Sequence[Simulation], summary: Summary, seed: int, forecast: pd.DataFrame | None = None
) -> Report:
    """`forecast` is the table of `forecasts`, if that has been made already."""
    forecast = forecasts(cells) if forecast is None else forecast
    curves, by_match = summary.curves("round"), summary.curves("match")
    measures = list(curves.columns.drop([*CELL, "round", "moves"]))
    report = Report(
        f"Pilot of the {GAMES[cells[0].game.name].title}", [_finding(cells, curves, measures[0]), pay_sentence(summary)]
    )
    setting = "".join(f" The {name} is {value}." for name, value in shared(summary).items() if value)
    report.findings += [f"These are bots, and people may play differently.{setting}", *cautions(cells)]

    if len(forecast):
        sentence = forecast_sentence(forecast, cells[0].game)
        if len(forecast) == 1:
            report.findings.insert(0, sentence)
        report.section("Forecast")
        report.table("forecast", forecast, sentence, shown=forecast_table(summary, forecast))

    report.section("Play")
    for measure in measures:
        _draw(report, cells, curves, measure, "round")
    report.attach("curves", curves)
    if by_match["match"].nunique() > 1:
        _draw(report, cells, by_match, measures[0], "match")
        report.attach("matches", by_match)
    rounds = round(cells[0].arm.mean_rounds)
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
        caption + indices if "stable" in summary.table else caption,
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


def _add_methods(report: Report, cells: Sequence[Simulation], seed: int) -> None:
    line_ups = dict.fromkeys(", ".join(dict.fromkeys(map(str, cell.bots))) for cell in cells)
    payoffs = dict.fromkeys(block.game.text for cell in cells for block in cell.blocks)
    sentences = [f"The pilot had {size_of(cells)}."]
    if len(cells) > 1:
        sentences.append(f"Each of the {len(cells)} cells had a seed of its own.")
    if any(cell.pool > 1 for cell in cells):
        sentences.append(f"Partners came from matching pools of {_either({cell.pool for cell in cells})} groups.")
    if any(cell.arm.design.practice for cell in cells):
        sentences.append("Practice is left out.")
    sentences.append(f"Bots: {'; '.join(line_ups)}. Payoffs: {listing(payoffs)}.")
    if typical := typical_in(cells):
        sentences.append(f"Typical is {typical.population.model}, fitted to the data of {'; '.join(typical.credit)}.")
    report.methods(" ".join(sentences), seed)


def _name_parts(cells: Sequence[Simulation], curves: pd.DataFrame) -> pd.Series:
    """For each row, the labels that tell its cell from the others."""
    parts = {block.condition: block.condition_parts for cell in cells for block in cell.blocks}
    by_condition = curves["condition"].nunique() > 1
    by_level = curves["level"].nunique() > 1 or not by_condition

    def labels(level: str, condition: str) -> tuple[str, ...]:
        of_level = [level] if by_level else []
        of_condition = parts[condition] if by_condition else []
        return (*of_level, *of_condition)

    return pd.Series(map(labels, curves["level"], curves["condition"]), index=curves.index)


def _finding(cells: Sequence[Simulation], curves: pd.DataFrame, measure: str) -> str:
    totals = curves[["moves"]].assign(hits=curves[measure] * curves["moves"])
    by_cell = totals.groupby(_name_parts(cells, curves).map(SEPARATOR.join), sort=False).sum()
    means = by_cell["hits"] / by_cell["moves"]
    verb = "cooperated" if measure == "cooperation" else "rewarded"
    if len(means) == 1:
        last = totals.tail(default_window(len(curves)))
        late = last["hits"].sum() / last["moves"].sum()
        return f"The bots {verb} in {means.mean():.0%} of moves, and {late:.0%} in the last {len(last)} rounds."
    return (
        f"The bots {verb} least in the cell “{means.idxmin()}” ({means.min():.0%} of moves), and most in "
        f"“{means.idxmax()}” ({means.max():.0%})."
    )


def _draw(report: Report, cells: Sequence[Simulation], curves: pd.DataFrame, measure: str, over: str) -> None:
    """A line for each cell. Where those are many, a line for each value of the last setting, in panels for the rest."""
    # Matches of random length leave few moves in the late rounds, and so a ragged line.
    usual = curves.groupby(CELL)["moves"].transform("max")
    curves = curves[curves["moves"] >= _LEAST_SHARE * usual].reset_index(drop=True)
    parts = _name_parts(cells, curves)
    first_of_line = -1 if parts.nunique() > len(COLOURS) else 0
    width = math.ceil(curves[over].max() / _MAX_POINTS)
    curves = curves.assign(
        panel=[SEPARATOR.join(name[:first_of_line]) for name in parts],
        line=[SEPARATOR.join(name[first_of_line:]) for name in parts],
        block=(curves[over] - 1) // width,
    )
    panels = list(curves.groupby("panel", sort=False))
    styles = {label: line_style(n) for n, label in enumerate(curves["line"].unique())}
    title = measure.replace("_", " ").capitalize()
    caption = f"{title} as a share of all players' moves, by {over}"
    caption += f", in blocks of {width}." if width > 1 else "."
    if len(panels) > _MAX_PANELS:
        caption += f" The first {_MAX_PANELS} of {len(panels)} panels; curves.csv has all."
    panels = panels[:_MAX_PANELS]
    name = measure if over == "round" else f"{measure}_by_{over}"
    columns = 3 if len(panels) in (3, 5, 6, 9) else 4
    height = 3.2 if len(panels) <= columns else 2.1
    with report.figure(name, caption, panels=len(panels), columns=columns, height=height, sharey=True) as axes:
        for axis, (panel, rows) in zip(axes, panels, strict=True):
            for label, curve in rows.groupby("line", sort=False):
                blocks = curve.groupby("block")[[over, measure]].mean()
                axis.plot(*blocks.to_numpy().T, label=label, marker="o" if len(blocks) < 10 else "", **styles[label])
            axis.set(
                title=textwrap.fill(panel, 90 // len(axes[:columns])), xlabel=over.capitalize(), ylim=(-0.02, 1.02)
            )
            axis.locator_params(axis="x", integer=True)
        for axis in axes[::columns]:
            axis.set_ylabel(title)
        if 1 < len(styles) <= _MAX_LEGEND:
            legend(axes, columns=max(1, min(5, 100 // (max(map(len, styles)) + 8))))
