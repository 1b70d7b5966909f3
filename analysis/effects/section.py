"""Treatment effects in a report."""

from typing import Any

import numpy as np
import pandas as pd

from analysis.effects.comparisons import words
from analysis.effects.inference import ALPHA
from analysis.effects.outcomes import WORDS
from analysis.reporting import GREY, Report, colour, listing, number

METHOD = (
    "Treatments were compared on clusters (people who met, directly or through others), each of which gives one mean "
    "to each cell that it is in. The cells' means come from a least-squares regression (statsmodels), with clustered "
    "standard errors after Bell and McCaffrey (2002), and the smaller of their degrees of freedom and Welch's. "
    "Each comparison is made within the cells of the other treatments, weighted by their precision. Tests are "
    "two-sided; p-values are adjusted by Holm's method over the comparisons of one factor on one outcome, and the 95% "
    "intervals are not adjusted."
)
_NAMED_IN_FINDING = 2
_MOST_DRAWN = 30
_FEW_CLUSTERS = 5


def add_effects(report: Report, effects: pd.DataFrame) -> str:
    """Add the section for a table from `treatment_effects`, and return its finding (empty if nothing varies)."""
    report.section("Treatment effects")
    if effects.empty:
        report.paragraph(
            "There is no treatment to test: all scored moves share one information level, one condition and one kind "
            "of partner."
        )
        report.attach("effects", effects)
        return ""
    finding = _finding(effects[effects["outcome"] == effects["outcome"].iloc[0]])
    tested = effects.dropna(subset="p")
    # Further outcomes are many more chances of a false alarm, so they reach the finding only by a stricter test.
    others = tested[(tested["outcome"] != effects["outcome"].iloc[0]) & (tested["p"] * len(tested) < ALPHA)]
    if len(others):
        outcomes = listing(WORDS[name] for name in others["outcome"].unique())
        finding += (
            f" There are differences in {outcomes} that stay significant when adjusted for all {len(tested)} tests."
        )
    report.paragraph(finding)
    if (tested[["treatment_clusters", "reference_clusters"]] < _FEW_CLUSTERS).any(axis=None):
        report.caution(
            f"Some sides have fewer than {_FEW_CLUSTERS} clusters. Only very large effects can show there, so a "
            "difference that is not significant is no evidence that there is none."
        )
    if (effects["effect"] == "partner").any():
        report.caution("Bots that filled a lobby were not assigned at random: that comparison is then not causal.")
    if len(tested):
        _draw(report, effects)
    report.attach("effects", effects)
    for outcome, rows in effects.groupby("outcome", sort=False):
        caption = (
            f"Differences in {WORDS[str(outcome)]}, as shares of moves (effects.csv). Each cluster counts equally, so "
            "the means can differ from the plain shares of all moves. p is adjusted within a factor."
        )
        report.table(None, _readable(rows), caption, digits={"df": 1}, labels={"df": "df"})
    return finding


def comparison_name(effect: str, treatment: str, reference: str) -> str:
    if "×" in effect:
        return effect.replace("_power", "").replace("power_", "")
    return f"{treatment or 'no label'} − {reference or 'no label'}"


def _p(value: float) -> str:
    return "< 0.001" if value < 0.001 else number(value)


def _finding(main: pd.DataFrame) -> str:
    outcome, tested = WORDS[main["outcome"].iloc[0]], main.dropna(subset="p")
    if tested.empty:
        cause = main["note"].iloc[0].removeprefix("No test: ")
        return f"No treatment effect on {outcome} could be tested: {cause}"
    clear = tested[tested["p_holm"] < ALPHA].sort_values("p", kind="stable")
    if len(tested) == 1:
        verdict = "a significant difference" if len(clear) else "no significant difference"
        return f"The treatments show {verdict} in {outcome}: {_clause(next(tested.itertuples()))}."
    if clear.empty:
        widest = np.abs(tested[["low", "high"]].to_numpy()).max()
        return (
            f"None of {len(tested)} treatment comparisons shows a significant difference in {outcome}; their 95% "
            f"intervals leave room for differences up to {number(widest, 2)}."
        )
    named = "; ".join(map(_clause, clear.head(_NAMED_IN_FINDING).itertuples()))
    lead = ". The clearest:" if len(clear) > _NAMED_IN_FINDING else ":"
    verb = "shows" if len(clear) == 1 else "show"
    count = f"Of {len(tested)} treatment comparisons, {len(clear)} {verb}"
    return f"{count} a significant difference in {outcome}{lead} {named}."


def _clause(row: Any) -> str:
    interval = f"95% interval {number(row.low, 2)} to {number(row.high, 2)}"
    p = f"p {_p(row.p_holm)}" if row.p_holm < 0.001 else f"p = {_p(row.p_holm)}"
    caveat = "; confounded with another treatment" * row.note.startswith("Confounded")
    if "×" in row.effect:
        return f"the interaction {words(row.effect)} is {number(row.difference, 2)} ({interval}, {p}{caveat})"
    return (
        f"{number(row.treatment_mean, 2)} ({_side(row.effect, row.treatment)}) against "
        f"{number(row.reference_mean, 2)} ({_side(row.effect, row.reference)}), "
        f"a difference of {number(row.difference, 2)} ({interval}, {p}{caveat})"
    )


def _side(effect: str, value: str) -> str:
    return f"{value.replace('_', '-')} partners" if effect in ("identity", "partner") else value or "no label"


def _names(rows: pd.DataFrame) -> list[str]:
    return [comparison_name(*row) for row in rows[["effect", "treatment", "reference"]].itertuples(index=False)]


def _readable(rows: pd.DataFrame) -> pd.DataFrame:
    def pair(first: str, second: str, link: str, digits: int = 3) -> list[str]:
        both = zip(rows[first], rows[second], strict=True)
        return ["–" if np.isnan(a) else f"{number(a, digits)}{link}{number(b, digits)}" for a, b in both]

    shown = {
        "Factor": ["interaction" if "×" in effect else words(effect) for effect in rows["effect"]],
        "Comparison": _names(rows),
        "Means": pair("treatment_mean", "reference_mean", ", "),
        "Clusters": pair("treatment_clusters", "reference_clusters", ", ", 0),
        "Difference": rows["difference"].to_numpy(),
        "95% interval": pair("low", "high", " to "),
        "df": rows["df"].to_numpy(),
        "p (Holm)": [_p(value) for value in rows["p_holm"]],
    }
    return pd.DataFrame(shown | ({"Note": rows["note"].tolist()} if rows["note"].any() else {}))


def _draw(report: Report, effects: pd.DataFrame) -> None:
    outcomes = [(str(name), rows.head(_MOST_DRAWN)) for name, rows in effects.groupby("outcome", sort=False)]
    names = _names(outcomes[0][1])
    caption = "Differences between treatments, with 95% intervals. A filled point is significant within its factor."
    caption += f" The first {_MOST_DRAWN} comparisons." * (len(effects) > len(outcomes) * _MOST_DRAWN)
    with report.figure("effects", caption, panels=len(outcomes), height=0.9 + 0.25 * len(names), sharey=True) as axes:
        for panel, (outcome, rows) in zip(axes, outcomes, strict=True):
            places = np.arange(len(rows))
            panel.axvline(0, color=GREY, linewidth=1)
            panel.hlines(places, rows["low"], rows["high"], color=colour(0))
            faces = np.where(rows["p_holm"] < ALPHA, colour(0), "white")
            panel.scatter(rows["difference"], places, facecolors=faces, edgecolors=colour(0), zorder=3)
            panel.set(title=WORDS[outcome][0].upper() + WORDS[outcome][1:], xlabel="Difference")
        axes[0].set_yticks(range(len(names)), [name[:60] for name in names])
        axes[0].set_ylim(len(names) - 0.5, -0.5)
