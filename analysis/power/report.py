"""The report on a study's power."""

import pandas as pd

from analysis.effects.factors import words
from analysis.effects.inference import ALPHA
from analysis.effects.questions import CROSS, PLANNED
from analysis.effects.results import METHOD, contrast_name
from analysis.pilot.report import cautions as bot_cautions
from analysis.power.arms import PlannedArm
from analysis.power.studies import Power
from analysis.reporting import GREY, Report, legend, line_style, listing, number, sentence, shortened
from model_bots.registry import FITTED

FILES = ("report.html", "power.csv", "arms.csv", "power.svg")
TARGET = 0.8
_LEADING, _MOST_NAMED = 6, 8


def comparisons_of(result: Power) -> dict[str, pd.DataFrame]:
    """The tests that were not refused: planned contrasts, then each effect as a whole, then the rest."""
    table = result.power.dropna(subset="power")
    is_joint = table["reference"] == ""
    follows_joint_test = ~is_joint & table["effect"].isin(table["effect"][is_joint])
    rank = pd.Series(1, index=table.index).mask(follows_joint_test, 2).mask(table["effect"] == PLANNED, 0)
    groups = table.loc[rank.sort_values(kind="stable").index].groupby(["effect", "treatment", "reference"], sort=False)
    return {_name(*map(str, names)): rows for names, rows in groups}


def leading(result: Power) -> dict[str, pd.DataFrame]:
    """One test for each effect. Those that a stated design assumes to be 0 are left out, unless all are."""
    plan = result.plan
    null: set[str] = set()
    if plan.spread:
        real = {
            each.effect
            for each, weights in zip(plan.questions, plan.weights, strict=True)
            if (weights @ plan.rates).round(9).any()
        }
        null = {each.effect for each in plan.questions if real} - real
    chosen: dict[str, pd.DataFrame] = {}
    answered = set()
    for name, rows in comparisons_of(result).items():
        effect, reference = rows[["effect", "reference"]].iloc[0]
        if effect not in null and effect not in answered:
            chosen[name] = rows
        if not reference:
            answered.add(effect)
    return dict(list(chosen.items())[:_LEADING])


def _name(effect: str, treatment: str, reference: str) -> str:
    if not reference:
        return f"the interaction {words(effect)}" if CROSS in effect else f"any effect of {words(effect)}"
    contrast = contrast_name(effect, treatment, reference)
    return contrast if effect == PLANNED else f"{words(effect)}: {contrast}"


def assumption(result: Power) -> str:
    plan, outcome = result.plan, result.plan.measure.outcome.words
    longest = result.arms[result.arms["rounds"] == plan.rounds[-1]]
    if plan.spread:
        rates = [f"{rate:.3g} ({name})" for rate, name in zip(plan.rates, plan.names, strict=True)]
        source, spread = "as stated", f", with an SD of {plan.spread.sd:.3g} between {_unit(result)}"
        if len(plan.blocks) > len(plan.arms):
            spread += f" and a correlation of {plan.spread.correlation:.3g} between their blocks"
    else:
        rates = [f"{number(row.mean, 2)} (SD {number(row.sd, 2)}) in {row.arm}" for row in longest.itertuples()]
        source, spread = f"from the play of {listing(dict.fromkeys(map(_players, plan.arms)))}", ""
    named = "; ".join(rates) if any("," in name for name in plan.names) else listing(rates)
    if len(rates) > _MOST_NAMED:
        named = "the rates in arms.csv"
    lost = f" Each person drops out with a chance of {plan.dropout:.3g}." if plan.dropout else ""
    return f"Assumed, {source}: {outcome} of {named}{spread}.{lost}"


def findings(result: Power) -> list[str]:
    plan = result.plan
    lines = [
        *(_finding(name, rows, _length_unit(result)) for name, rows in leading(result).items()),
        assumption(result),
    ]
    if not plan.spread and not all(each.bots[seat].population for each in plan.arms for seat in each.people):
        lines.append(
            "Do not size a study on this alone: bots with one set of parameters tend to differ less than people, "
            "which makes power look high. State an --effect with the --sd that you expect, or give a --population."
        )
    return lines


def cautions(result: Power) -> list[str]:
    plan, table, lines = result.plan, result.power, []
    for note, rows in table[table["note"] != ""].groupby("note", sort=False):
        tests = rows[["effect", "treatment", "reference"]].drop_duplicates()
        names = [_name(*row) for row in tests.itertuples(index=False)]
        named = (
            listing(names)
            if len(names) <= 2
            else f"{len(names)} tests of {listing(map(words, rows['effect'].unique()))}"
        )
        if rows["rounds"].nunique() < len(plan.rounds):
            named += f" at {listing(rows['rounds'].unique())} rounds"
        lines.append(f"{'No power is given for' if rows['power'].isna().all() else 'For'} {named}: {note}")
    if plan.spread:
        lines.append(
            "A stated effect treats a group's moves as independent. People repeat themselves, so short games have "
            "somewhat less power than shown."
        )
    else:
        lines += bot_cautions([each.simulation(1, plan.seed) for each in plan.arms])
    if table["untestable"].max() > 0.01:
        lines.append(
            f"In up to {table['untestable'].max():.0%} of studies no test could be run, as the {_unit(result)} were "
            "too few or did not vary. Those count as not significant."
        )
    return lines


def power_grid(rows: pd.DataFrame) -> pd.DataFrame:
    """One test's power, with groups down the side and rounds across."""
    return _by_size(rows, [f"{_shown(row.power)} ± {row.se:.3f}" for row in rows.itertuples()])


def _shown(power: float) -> str:
    return f"{power:.2f}"


def _by_size(rows: pd.DataFrame, cells: list[str]) -> pd.DataFrame:
    grid = rows.assign(cell=cells).pivot(index=["groups", "participants"], columns="rounds", values="cell")
    grid.columns = [f"{rounds:,} rounds" for rounds in grid.columns]
    return grid.reset_index().rename(columns={"groups": "groups in each arm"})


def power_report(result: Power) -> Report:
    plan, comparisons = result.plan, comparisons_of(result)
    report = Report("How large must the study be?", findings(result))
    for text in cautions(result):
        report.caution(text)
    _draw(report, leading(result))

    report.section("Power of each test", folded=True)
    report.attach("power", result.power)
    for name, rows in comparisons.items():
        caption = f"{sentence(name)}. Power ± its simulation error (one SE)"
        effects = rows.drop_duplicates("rounds").dropna(subset="assumed_effect")
        if len(effects):
            sizes = listing(f"{number(row.assumed_effect)} at {row.rounds:,} rounds" for row in effects.itertuples())
            caption += f", for an assumed effect of {sizes}"
        report.table(None, power_grid(rows), f"{caption}. See power.csv.")

    report.section("What was assumed", folded=True)
    report.bullets(
        f"{name}: {_players(each)} at the {each.arm.level} level, with payoffs {block.game.text}"
        for name, (each, block) in zip(plan.names, plan.blocks, strict=True)
    )
    outcome = plan.measure.outcome.words
    caption = f"Simulated {outcome} in each arm, its SD between {_unit(result)}, and a participant's pay."
    report.table("arms", result.arms, caption, digits={"mean_pay": 2}, labels={"sd": "SD"})

    report.section("Payments and duration", folded=True)
    rows, costs = result.power.drop_duplicates(["rounds", "groups"]), plan.costs
    sessions = rows.drop_duplicates("rounds")[["rounds", "minutes", "mean_pay"]]
    fees = {costs.rule.fee_in(each.arm) for each in plan.arms}
    rates = {rate for each in plan.arms for rate in costs.rule.rates_in(each.arm, each.arm.game.name)}
    caption = (
        f"One session, at {costs.seconds_a_round:g} seconds a round and {costs.setup_minutes:g} minutes for the rest. "
        f"Pay is a fee of {_either(fees)} plus {_either(rates)} for each point, the endowment included."
    )
    hourly = sessions.assign(pay_an_hour=sessions["mean_pay"] / sessions["minutes"] * 60)
    report.table(None, hourly, caption, digits={"rounds": 1, "minutes": 0, "mean_pay": 2, "pay_an_hour": 2})
    totals = _by_size(rows, [number(pay, 0) for pay in rows["total_pay"]])
    report.table(None, totals, "Expected payments for the whole study, if everyone is paid in full.")
    report.methods([_method(result), METHOD], plan.seed)
    return report


def _either(values: set[float]) -> str:
    return listing((f"{value:g}" for value in sorted(values)), "or")


def _method(result: Power) -> str:
    plan, measure, arm = result.plan, result.plan.measure, result.plan.arms[0].arm
    parts = [f"{plan.studies:,} whole studies were simulated."]
    if plan.spread:
        parts.append("Each cluster had a rate from a beta distribution with the stated mean and SD, and moved at it.")
    else:
        parts.append("Each had its own bots, who played as in a pilot.")
    if arm.matches * arm.design.pool > 1:
        parts.append(f"Each player had {arm.matches} matches, in pools of {arm.design.pool} groups.")
    if max(measure.from_match, measure.from_round) > 1:
        parts.append(f"Moves counted from match {measure.from_match}, and from round {measure.from_round} of each.")
    if plan.dropout:
        parts.append("A match with a person who dropped out gave no data, as if they had left before the first round.")
    parts.append("Smaller sizes are the first groups of the same studies.")
    return " ".join([*parts, f"Power is the share of studies whose test gave an adjusted p under {ALPHA}."])


def _unit(result: Power) -> str:
    return "groups" if all(each.pool == 1 for each in result.plan.arms) else "matching pools"


def _players(planned: PlannedArm) -> str:
    names = (f"fitted {spec.model.name}" if str(spec) == FITTED else str(spec) for spec in planned.bots)
    return " with ".join(dict.fromkeys(names)) or "a stated rate"


def _length_unit(result: Power) -> str:
    blocks = [block for _, block in result.plan.blocks]
    is_random = any(block.continuation is not None or block.design.lengths for block in blocks)
    if is_random or len({block.rounds for block in blocks}) > 1:
        return "rounds a match on average"
    return "rounds a match"


def _finding(name: str, rows: pd.DataFrame, length_unit: str) -> str:
    # The sentence must agree with the table, which is rounded.
    enough = rows[rows["power"].map(_shown).astype(float) >= TARGET]
    row = next((enough.sort_values(["total_pay", "groups"]) if len(enough) else rows.iloc[::-1]).itertuples())
    size = f"{row.groups:,} groups in each arm ({row.participants:,} participants) and {row.rounds:,} {length_unit}"
    power = f"{float(_shown(row.power)):.0%} (simulation error {row.se:.1%})"
    lead = f"For {name},"
    if pd.notna(row.assumed_effect):
        in_data = f" ({number(row.effect_in_data)} in the population's data)" if pd.notna(row.effect_in_data) else ""
        lead += f" with an assumed effect of {number(row.assumed_effect)}{in_data},"
    if enough.empty:
        return f"{lead} no size tried reaches {TARGET:.0%} power: {size} give {power}."
    text = (
        f"{lead} the cheapest size tried with {TARGET:.0%} power is {size}. It gives {power}, takes about "
        f"{row.minutes:,.0f} minutes for each session and pays {number(row.total_pay, 0)} in all."
    )
    fewest = next(enough.sort_values(["groups", "total_pay"]).itertuples())
    if fewest.groups < row.groups:
        text += f" With {fewest.rounds:,} rounds, {fewest.groups:,} groups do, but pay {number(fewest.total_pay, 0)}."
    return text


def _draw(report: Report, drawn: dict[str, pd.DataFrame]) -> None:
    caption = f"Power, with 95% simulation intervals. The dashed lines are {TARGET:.0%} and {ALPHA:.0%}."
    height = 3.6 if len(drawn) == 1 else 2.6
    with report.figure("power", caption, panels=len(drawn), columns=2, height=height, sharey=True) as axes:
        lengths = sorted({rounds for rows in drawn.values() for rounds in rows["rounds"]})
        for panel, (name, rows) in zip(axes, drawn.items(), strict=True):
            for rounds, line in rows.groupby("rounds"):
                style = line_style(lengths.index(rounds))
                panel.plot(line["groups"], line["power"], marker="o", label=f"{rounds:,} rounds", **style)
                panel.fill_between(line["groups"], line["low"], line["high"], color=style["color"], alpha=0.15, lw=0)
            for share in (TARGET, ALPHA):
                panel.axhline(share, color=GREY, linestyle="--", linewidth=1)
            title, effects = shortened(sentence(name), 48), rows["assumed_effect"].dropna()
            if len(effects):
                ends = dict.fromkeys(number(value, 2) for value in (effects.min(), effects.max()))
                title += f"\nassumed effect {' to '.join(ends)}"
            panel.set(title=title, xlabel="Groups in each arm", ylim=(0, 1.02))
            panel.set_xlim(left=0)
        for panel in axes[::2]:
            panel.set_ylabel("Power")
        legend(axes)
