"""The report on a study's power."""

import numpy as np
import pandas as pd

from analysis.effects import METHOD
from analysis.effects.inference import ALPHA
from analysis.effects.outcomes import WORDS
from analysis.effects.section import comparison_name
from analysis.pilot.plan import Cell
from analysis.pilot.report import cautions as bot_cautions
from analysis.power.arms import Arm
from analysis.power.studies import Power, pay_rule
from analysis.reporting import GREY, Report, legend, line_style, listing, number

TARGET = 0.8
_IN_FINDING, _MOST_DRAWN = 7, 12


def comparisons_of(result: Power) -> dict[str, pd.DataFrame]:
    groups = result.power.groupby(["effect", "treatment", "reference"], sort=False)
    return {comparison_name(*map(str, names)): rows for names, rows in groups}


def assumption(result: Power) -> str:
    plan = result.plan
    outcome = WORDS[plan.outcome]
    if plan.stated:
        rates = listing(f"{arm.rate:.3g} in {arm.name}" for arm in plan.arms)
        return f"Assumed, as stated: {outcome} of {rates}, with an SD of {plan.arms[0].sd:.3g} between {_unit(result)}."
    longest = result.arms[result.arms["rounds"] == plan.rounds[-1]]
    rates = listing(f"{number(row.mean, 2)} (SD {number(row.sd, 2)}) in {row.arm}" for row in longest.itertuples())
    bots = listing(dict.fromkeys(map(_players, plan.arms)))
    return f"Assumed, from the play of {bots} over {plan.rounds[-1]:,} rounds: {outcome} of {rates}."


def findings(result: Power) -> list[str]:
    lines = [_finding(name, rows) for name, rows in list(comparisons_of(result).items())[:_IN_FINDING]]
    lines.append(assumption(result))
    if not result.plan.stated and not all(spec.population for arm in result.plan.arms for spec in arm.design.bots):
        lines.append(
            "Do not size a study on this alone: bots with one set of parameters tend to differ less than people, "
            "which makes power look high. State an --effect with the --sd that you expect, or give a --population."
        )
    return lines


def cautions(result: Power) -> list[str]:
    plan, table = result.plan, result.power
    lines = [note for note in table["note"].unique() if note]
    if plan.stated:
        lines.append(
            "A stated effect treats a group's moves as independent. People repeat themselves, so short games have "
            "somewhat less power than shown."
        )
    else:
        lines += bot_cautions([Cell(arm.design, arm.condition) for arm in plan.arms])
    if table["untestable"].max() > 0.01:
        lines.append(
            f"In up to {table['untestable'].max():.0%} of studies no test could be run, as the groups did not vary "
            "at all. Those count as not significant."
        )
    return lines


def power_grid(rows: pd.DataFrame) -> pd.DataFrame:
    """One comparison's power, with groups down the side and rounds across."""
    return _by_size(rows, [f"{row.power:.2f} ± {row.se:.3f}" for row in rows.itertuples()])


def _by_size(rows: pd.DataFrame, cells: list[str]) -> pd.DataFrame:
    grid = rows.assign(cell=cells).pivot(index=["groups", "participants"], columns="rounds", values="cell")
    grid.columns = [f"{rounds:,} rounds" for rounds in grid.columns]
    return grid.reset_index().rename(columns={"groups": "groups an arm"})


def power_report(result: Power) -> Report:
    plan, comparisons = result.plan, comparisons_of(result)
    report = Report("Power of a planned study", findings(result))
    report.section("What was assumed")
    for text in cautions(result):
        report.caution(text)
    players = {
        arm.name: f"{_players(arm)} at the {arm.design.level} level, with payoffs {arm.design.game.text}"
        for arm in plan.arms
    }
    report.bullets(f"{name}: {text}" for name, text in players.items())
    caption = f"Simulated {WORDS[plan.outcome]} in each arm, its SD between {_unit(result)}, and a participant's pay."
    report.table("arms", result.arms, caption, digits={"mean_pay": 2}, labels={"sd": "SD"})

    report.section("Power")
    _draw(report, comparisons)
    report.attach("power", result.power)
    for name, rows in comparisons.items():
        effects = rows.drop_duplicates("rounds")
        sizes = listing(f"{number(row.assumed_effect)} at {row.rounds:,} rounds" for row in effects.itertuples())
        caption = f"{name}: power ± its simulation error (one SE), for an assumed effect of {sizes}. See power.csv."
        report.table(None, power_grid(rows), caption)

    report.section("Payments and duration")
    rows = next(iter(comparisons.values()))
    costs, rule = plan.costs, pay_rule(plan, plan.rounds[-1])
    sessions = rows.drop_duplicates("rounds")[["rounds", "minutes", "mean_pay"]]
    caption = (
        f"One session, at {costs.seconds_a_round:g} seconds a round and {costs.setup_minutes:g} minutes for the rest. "
        f"Pay is a fee of {rule.fee:g} plus {rule.rate:g} a point, from an endowment of {rule.endowment:,.0f} points "
        "in the longest game."
    )
    hourly = sessions.assign(pay_an_hour=sessions["mean_pay"] / sessions["minutes"] * 60)
    report.table(None, hourly, caption, digits={"minutes": 0, "mean_pay": 2, "pay_an_hour": 2})
    totals = _by_size(rows, [number(pay, 0) for pay in rows["total_pay"]])
    report.table(None, totals, "Expected payments for the whole study, with no dropouts.")
    source = (
        "Each cluster had a rate from a beta distribution with the stated mean and SD, and moved at that rate."
        if plan.stated
        else "Each had its own bots, who played as in a pilot."
    )
    design = f" Each player had {plan.matches} matches, in pools of {plan.pool} groups." * (
        plan.matches * plan.pool > 1
    )
    report.methods(
        [
            f"{plan.studies:,} whole studies were simulated. {source}{design} Smaller sizes are the first groups "
            f"of the same studies. Power is the share of studies whose test gave an adjusted p under {ALPHA}.",
            METHOD,
        ],
        plan.seed,
    )
    return report


def _unit(result: Power) -> str:
    return "groups" if result.plan.pool == 1 else "matching pools"


def _players(arm: Arm) -> str:
    if arm.rate is not None:
        return f"a stated rate of {arm.rate:.3g}"
    names = (f"fitted {spec.model.name}" if spec.population else str(spec) for spec in arm.design.bots)
    return " with ".join(dict.fromkeys(names))


def _finding(name: str, rows: pd.DataFrame) -> str:
    enough = rows[rows["power"] >= TARGET]
    row = next((enough.sort_values(["total_pay", "groups"]) if len(enough) else rows.iloc[::-1]).itertuples())
    size = f"{row.groups:,} groups an arm ({row.participants:,} participants) and {row.rounds:,} rounds"
    power = f"{row.power:.0%} (simulation error {row.se:.1%})"
    lead = f"For {name}, with an assumed effect of {number(row.assumed_effect)},"
    if enough.empty:
        return f"{lead} no size tried reaches {TARGET:.0%} power: {size} give {power}."
    return (
        f"{lead} the cheapest size tried with {TARGET:.0%} power is {size}. It gives {power}, takes about "
        f"{row.minutes:,.0f} minutes a session and pays {number(row.total_pay, 0)} in all."
    )


def _draw(report: Report, comparisons: dict[str, pd.DataFrame]) -> None:
    drawn = list(comparisons.items())[:_MOST_DRAWN]
    caption = f"Power, with 95% simulation intervals. The dashed lines are {TARGET:.0%} and {ALPHA:.0%}."
    height = 3.6 if len(drawn) == 1 else 2.6
    with report.figure("power", caption, panels=len(drawn), columns=2, height=height, sharey=True) as axes:
        for panel, (name, rows) in zip(axes, drawn, strict=True):
            for index, (rounds, line) in enumerate(rows.groupby("rounds")):
                style = line_style(index)
                panel.plot(line["groups"], line["power"], marker="o", label=f"{rounds:,} rounds", **style)
                panel.fill_between(line["groups"], line["low"], line["high"], color=style["color"], alpha=0.15, lw=0)
            for share in (TARGET, ALPHA):
                panel.axhline(share, color=GREY, linestyle="--", linewidth=1)
            effects = np.array([rows["assumed_effect"].min(), rows["assumed_effect"].max()])
            effect = " to ".join(dict.fromkeys(number(value, 2) for value in effects))
            panel.set(title=f"{name[:50]}\nassumed effect {effect}", xlabel="Groups an arm", ylim=(0, 1.02))
            panel.set_xlim(left=0)
        for panel in axes[::2]:
            panel.set_ylabel("Power")
        legend(axes)
