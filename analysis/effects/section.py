"""Treatment effects in a report."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analysis.effects.factors import words
from analysis.effects.results import Effects, contrast_name
from analysis.reporting import GREY, Report, legend, line_style, number, p_value, sentence, shortened
from analysis.reporting.style import COLOURS, DASHES
from analysis.reporting.words import DASH
from games.trace import FACTOR

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# What `add_effects` can add to a report's folder.
FILES = ("effects.csv", "tests.csv", "arms.csv", "places.csv", "curves.csv", "units.csv", "arms.svg", "tables.tex")
_MOST_ARMS_DRAWN = 16
_MOST_PLACES_SHOWN = 24
_AXES = {"round": "Round of a match", "match": "Match"}


def effects_report(result: Effects) -> Report:
    """The report of `exchangelab effects`."""
    report = Report(f"What did the treatments do to {result.main.words}?", result.findings)
    _add_answer(report, result)
    _add_details(report, result)
    if result.notes:
        report.section("How the data were read", folded=True)
        report.bullets(result.notes)
    report.methods(result.methods, seed=None)
    report.files["methods.txt"] = result.methods + "\n"
    return report


def add_effects(report: Report, result: Effects) -> list[str]:
    """Add the sections to another report, and return their findings: none, if no treatment varies."""
    if result.contrasts.empty:
        report.attach("effects", result.contrasts)
        return []
    report.section("What the treatments changed in behaviour")
    _add_answer(report, result)
    _add_details(report, result)
    return list(result.findings)


def _add_answer(report: Report, result: Effects) -> None:
    for text in result.caveats:
        report.caution(text)
    _draw_arms(report, result)
    tables = {"effects": "contrasts", "tests": "tests", "places": "places", "curves": "curves", "units": "units"}
    for name, attribute in tables.items():
        report.attach(name, getattr(result, attribute))


def _add_details(report: Report, result: Effects) -> None:
    report.section("Behaviour in each arm", folded=True)
    caption = (
        "Each outcome over all of an arm's observations, and in brackets the standard error of its clusters' mean."
    )
    report.table("arms", result.arms, caption, shown=_arms_side_by_side(result), for_paper=True)
    places = result.places
    if places["outcome"].nunique() <= _MOST_PLACES_SHOWN:
        shown = _cells(places).pivot(index="outcome", columns="arm", values="cell")
        shown = shown.reindex(index=places["outcome"].unique(), columns=places["arm"].unique())
        shown.index = pd.Index([sentence(words(name)) for name in shown.index], name="Seat or link")
        caption = "The same by seat and by link, where AB is from A to B (places.csv)."
        report.table(None, shown.reset_index(), caption, labels={arm: arm for arm in shown})
    else:
        report.paragraph("places.csv has the same by seat and by link.")
    if result.contrasts.empty:
        return

    report.section("Main effects, interactions and contrasts", folded=True)
    for outcome in result.outcomes:
        tests, contrasts = (table[table["outcome"] == outcome.name] for table in (result.tests, result.contrasts))
        if contrasts.empty:
            continue
        report.subsection(sentence(outcome.words))
        caption = f"Main effects and interactions on {outcome.words}."
        report.table(
            None, _readable_tests(tests), caption, digits={"F": 2}, labels={"df": "df", "p": "p"}, for_paper=True
        )
        caption = f"Contrasts in {outcome.words}, with clustered standard errors. p is adjusted within an effect."
        shown = _readable_contrasts(contrasts)
        report.table(None, shown, caption, digits={"df": 1}, labels={"df": "df"}, for_paper=True)


def _cells(means: pd.DataFrame) -> pd.DataFrame:
    return means.assign(cell=[f"{number(row.rate)} ({number(row.se)})" for row in means.itertuples()])


def _arms_side_by_side(result: Effects) -> pd.DataFrame:
    cells = _cells(result.arms).pivot(index="arm", columns="outcome", values="cell")
    names = {each.name: sentence(each.words.removeprefix("the ")) for each in result.outcomes}
    sizes = result.arms.groupby("arm", sort=False)[["players", "clusters"]].max()
    return sizes.join(cells[list(names)].rename(columns=names)).reset_index()


def _with_notes(shown: dict[str, object], rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(shown | ({"Note": rows["note"].tolist()} if rows["note"].any() else {}))


def _readable_tests(rows: pd.DataFrame) -> pd.DataFrame:
    shown: dict[str, object] = {
        "Effect": [sentence(words(effect)) for effect in rows["effect"]],
        "F": rows["f"].tolist(),
        "df": [f"{row.contrasts}, {number(row.df, 1)}" for row in rows.itertuples()],
        "p": [p_value(value) for value in rows["p"]],
    }
    return _with_notes(shown, rows)


def _readable_contrasts(rows: pd.DataFrame) -> pd.DataFrame:
    def pair(first: str, second: str, link: str) -> list[str]:
        both = zip(rows[first], rows[second], strict=True)
        return [DASH if np.isnan(a) else f"{number(a)}{link}{number(b)}" for a, b in both]

    shown: dict[str, object] = {
        "Effect": [sentence(words(effect)) for effect in rows["effect"]],
        "Contrast": [contrast_name(row.effect, row.treatment, row.reference) for row in rows.itertuples()],
        "Estimate": rows["difference"].tolist(),
        "SE": rows["se"].tolist(),
        "95% interval": pair("low", "high", " to "),
        "df": rows["df"].tolist(),
        "p (Holm)": [p_value(value) for value in rows["p_holm"]],
    }
    return _with_notes(shown, rows)


def _draw_arms(report: Report, result: Effects) -> None:
    arms = result.of_main(result.arms)
    caption = (
        f"{sentence(result.main.words)} in each arm. A curve ends where few of the arm's matches or clusters are left. "
        "The last panel has the mean of each arm's clusters, with its 95% interval."
    )
    if len(arms) > _MOST_ARMS_DRAWN:
        caption += f" The first {_MOST_ARMS_DRAWN} of {len(arms):,} arms."
        arms = arms.head(_MOST_ARMS_DRAWN)
    curves = dict(list(result.curves.groupby("over", sort=False)))
    widths = [2] * len(curves) + [1]
    height = 3.2 + 0.17 * (len(arms) // 3)
    with report.figure("arms", caption, panels=len(widths), height=height, sharey=True, width_ratios=widths) as axes:
        for place, (arm, style) in enumerate(zip(arms.itertuples(), _styles(arms, result.factors), strict=True)):
            for panel, points in zip(axes, curves.values(), strict=False):
                line = points[points["arm"] == arm.arm]
                panel.plot(line["at"], line["rate"], marker="o" if len(line) == 1 else "", **style)
            axes[-1].plot([place, place], [arm.low, arm.high], **style)
            axes[-1].plot(place, arm.mean, marker="o", label=shortened(arm.arm), **style)
        _label_axes(axes, list(map(str, curves)), result, len(arms))
        if len(arms) > 1:
            legend(axes, columns=3)


def _styles(arms: pd.DataFrame, factors: tuple[str, ...]) -> list[dict[str, Any]]:
    """With several factors, the last one sets the dashes and the others the colour."""
    if len(factors) > 1:
        columns = [FACTOR + name for name in factors]
        colours = arms.groupby(columns[:-1], sort=False).ngroup()
        dashes = pd.factorize(arms[columns[-1]])[0]
        if colours.max() < len(COLOURS) and dashes.max() < len(DASHES):
            return [{"color": COLOURS[c], "linestyle": DASHES[d]} for c, d in zip(colours, dashes, strict=True)]
    return [line_style(place) for place in range(len(arms))]


def _label_axes(axes: "list[Axes]", over: list[str], result: Effects, arms: int) -> None:
    from matplotlib.ticker import MaxNLocator

    for panel, name in zip(axes, over, strict=False):
        panel.set_xlabel(_AXES[name])
        panel.xaxis.set_major_locator(MaxNLocator(nbins=7, integer=True))
    axes[-1].set(xlabel="Mean", xticks=[], xlim=(-0.7, arms - 0.3))
    axes[0].set_ylabel(sentence(result.main.words.removeprefix("the ")))
    if result.main.is_share:
        axes[0].set_ylim(-0.02, 1.02)
    elif result.of_main(result.arms)["low"].min() < 0:
        axes[-1].axhline(0, color=GREY, linewidth=1)
