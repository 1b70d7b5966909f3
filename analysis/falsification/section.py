"""A falsification in words, figures and tables."""

import numpy as np
import pandas as pd

from analysis.behaviour.network import RECIPROCAL_FROM, STABLE_BELOW
from analysis.falsification.compare import Falsification
from analysis.reporting import INK, Report, colour, listing, number
from games.network import NetworkExchange

_MISSES_NAMED = 3
_LONGEST_LABEL = 28


def failures(result: Falsification) -> dict[str, str]:
    """For each model, a sentence or two on where its bots play unlike the data, worst first."""
    several_levels = len(result.studies) > 1

    def miss(row: pd.Series) -> str:
        where = f" at {row['level']}" if several_levels else ""
        bots = (
            "never arises for the bots" if np.isnan(row["simulated"]) else f"{number(row['simulated'], 2)} for the bots"
        )
        return f"{row['statistic']}{where} ({number(row['observed'], 2)} in the data, {bots})"

    sentences = {}
    for model, rows in result.statistics.groupby("model", sort=False):
        missed = rows[~rows["inside"]].sort_values("z", key=abs, ascending=False, na_position="first")
        worst = listing(miss(row) for _, row in missed.head(_MISSES_NAMED).iterrows())
        share = f"{len(rows) - len(missed) or 'none'} of the" if len(missed) else "all"
        sentences[model] = f"Playing freely, {model} matches {share} {len(rows)} statistics of the data."
        if len(missed):
            sentences[model] += f" It {'misses' if len(missed) <= _MISSES_NAMED else 'is furthest off on'} {worst}."
    return sentences


def add_falsification(report: Report, result: Falsification) -> None:
    """Add the section, with its method. Its tables are saved as falsification*.csv."""
    report.section("Where the models fail")
    repeats = listing(sorted(set(result.studies["repeats"])), "or")
    report.paragraph(
        "A model can predict each next move well and still play unlike people when left to itself. So each model's "
        f"bots played this study's own design {repeats} times, seeing none of the recorded moves: the same payoffs, "
        "levels, identities, match lengths and changes of partner, with other bots as the trace records them. A band "
        "holds 95% of those studies, and a statistic matches if the data's value lies inside it. Even the true model "
        "misses about one in twenty. The bands take the fitted parameters as known."
    )
    report.bullets(failures(result).values())
    for note in result.notes:
        report.caution(note)
    styles = {model: colour(n) for n, model in enumerate(result.statistics["model"].unique())}
    for study in result.studies.itertuples():
        statistics, curves = (table[table["level"] == study.level] for table in (result.statistics, result.curves))
        if statistics.empty:
            continue
        if len(result.studies) > 1:
            report.subsection(f"At the {study.level} level")
        _draw_curves(report, curves, study.level, styles)
        caption = (
            f"The {study.players:,} players of the data beside each model's mean and 95% band; † marks a miss. "
            "A change is from the first quarter of a player's moves to the last. A group is the players of one match."
        )
        if result.game == NetworkExchange.name:
            caption += _network_terms(study.window)
        report.table(None, _side_by_side(statistics), caption)
    report.attach("falsification", result.statistics)
    report.attach("falsification_curves", result.curves)
    shown = result.agreement.assign(measure=result.agreement["measure"] + " by " + result.agreement["over"])
    report.table(
        "falsification_agreement",
        result.agreement,
        "Agreement between the data's curves and each model's mean curve: mean squared deviation and correlation, "
        "with points weighted by their moves, and the share of points inside the band.",
        shown=shown.drop(columns=["over", *["level"] * (len(result.studies) == 1)]),
        digits={"msd": 4, "correlation": 2, "inside": 2},
        labels={"msd": "MSD", "measure": "Curve", "inside": "Inside the band"},
    )


def _network_terms(window: int) -> str:
    return (
        f" Indices, acts by neighbour and late points are over a player's last {window} rounds. The preferred "
        "neighbour is the one who can give more. Stability is the share of players whose SD of acts is below "
        f"{STABLE_BELOW}; reciprocity, of those who exchange rewards with one neighbour in {RECIPROCAL_FROM:.0%} of "
        "rounds. Sensitivity is the R² of condition, averaged over the four acts."
    )


def _side_by_side(statistics: pd.DataFrame) -> pd.DataFrame:
    data = statistics.drop_duplicates("statistic")
    columns = {
        ("", "statistic"): [name[0].upper() + name[1:] for name in data["statistic"]],
        ("", "data"): data["observed"],
    }
    for model, rows in statistics.groupby("model", sort=False):
        columns[model, "mean"] = [("" if row.inside else "† ") + number(row.simulated) for row in rows.itertuples()]
        columns[model, "band"] = [f"{number(row.low, 2)} to {number(row.high, 2)}" for row in rows.itertuples()]
    return pd.DataFrame({name: list(values) for name, values in columns.items()})


def _draw_curves(report: Report, curves: pd.DataFrame, level: str, colours: dict[str, str]) -> None:
    from matplotlib.ticker import MaxNLocator

    panels = list(curves.groupby(["model", "measure", "over"], sort=False))
    models = curves["model"].nunique()
    columns = len(panels) // models
    caption = (
        "The data (black) over the mean and 95% band of each model's studies, a row a model. Rounds and matches are "
        "in blocks, each over those who played that far. The last column is the spread between players: the share "
        "whose own rate lies in each fifth of the scale."
    )
    with report.figure(
        f"falsification_{level}",
        caption,
        panels=len(panels),
        columns=columns,
        height=1.6 + 0.9 / models,
        sharex="col",
        sharey="col",
    ) as axes:
        for place, (axis, ((model, measure, over), curve)) in enumerate(zip(axes, panels, strict=True)):
            axis.fill_between(curve["x"], curve["low"], curve["high"], color=colours[model], alpha=0.22, linewidth=0)
            axis.plot(curve["x"], curve["simulated"], color=colours[model])
            axis.plot(curve["x"], curve["observed"], "o-", color=INK, linewidth=0.9, markersize=2.5)
            axis.xaxis.set_major_locator(MaxNLocator(4, integer=over in ("round", "match"), steps=[1, 2, 2.5, 5, 10]))
            if place < columns:
                axis.set_title(measure.capitalize(), fontsize=9.5 if columns < 5 else 8.5)
            if place >= len(panels) - columns:
                axis.set_xlabel(over.capitalize())
            if place % columns == 0:
                axis.set_ylabel(model if len(model) <= _LONGEST_LABEL else model[: _LONGEST_LABEL - 1] + "…")
