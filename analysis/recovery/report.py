"""The report of a recovery study."""

import numpy as np
import pandas as pd

from analysis.fitting.parameter_section import is_loose
from analysis.recovery.run import Recovery
from analysis.recovery.truths import MARGIN, REACH, SPREADS
from analysis.reporting import GREY, Report, colour, counted, listing

# A rival counts as told apart if it is ruled out in this share of studies, and a person's value as recovered from this
# rank correlation up.
POWER, CORRELATION = 0.8, 0.7
# All that the report can write.
FILES = (
    "report.html",
    "confusion.csv",
    "confusion.svg",
    "studies.csv",
    "parameters.csv",
    "populations.csv",
    "people.csv",
    "effects.csv",
    "coefficients.csv",
    "recovery_*.svg",
)


def _size(result: Recovery) -> str:
    cells = result.cells
    groups = f"{cells[0].groups:,} groups" + (f" in each of {len(cells)} arms" if len(cells) > 1 else "")
    rounds = counted(round(np.mean([cell.arm.mean_rounds for cell in cells])), "round")
    return f"{groups} and {rounds} at the {listing(dict.fromkeys(cell.level for cell in cells), 'or')} level"


def _studies(result: Recovery) -> str:
    return counted(int(result.studies["repeat"].max()), "simulated study", "simulated studies")


def findings(result: Recovery) -> list[str]:
    repeats = result.studies["repeat"].max()
    lines = [_about_models(result, _size(result)), *_about_parameters(result)]
    lines.append(
        f"This rests on {_studies(result)} a model, so a share has a simulation error of up to "
        f"{0.5 / np.sqrt(repeats):.2f}. It is a best case: real people follow none of the models exactly."
    )
    settled = result.populations.groupby(["model", "repeat"])["converged"].first()
    if not settled.all():
        lines.append(
            f"Of {len(settled):,} fits, {len(settled) - settled.sum():,} had not converged, so their intervals were "
            "widened. `fit` runs longer chains, and gives somewhat narrower ones. Raise --effort to come nearer them."
        )
    return lines


def recovery_report(result: Recovery) -> Report:
    report = Report("What can this design find out?", findings(result))
    studies, size = _studies(result), _size(result)
    _add_models(report, result)
    _add_parameters(report, result)
    if len(result.coefficients):
        _add_effects(report, result)
    source = f" {result.fitted} kept the population that was given for it." if result.fitted else ""
    report.methods(
        f"Each model played the people's seats in {studies} of {size}. In each study, each parameter's true median was "
        f"drawn evenly from the middle {1 - 2 * MARGIN:.0%} of its search range, within {REACH} declared spreads of "
        f"its default, and its SD between people from {SPREADS[0]} to {SPREADS[1]} of that spread.{source} Every "
        "model was then fitted and compared by cross-validation over whole clusters, as `fit` does. A person's "
        "estimate is their posterior median.",
        result.seed,
    )
    return report


def _about_models(result: Recovery, size: str) -> str:
    table = result.confusion
    own = table["true_model"] == table["model"]
    if own.all():
        return f"With {size}, there is one model, and so no choice between models to test."
    opening = f"With {size}, the true model is chosen in {table['chosen'][own].mean():.0%} of studies"
    confused = table[~own & (table["not_ruled_out"] > 1 - POWER + 1e-9)]
    if confused.empty:
        return f"{opening}, and the design tells every pair of models apart."
    pairs = [
        f"{true} from {listing(rivals['model'], 'or')}" for true, rivals in confused.groupby("true_model", sort=False)
    ]
    return f"{opening}. The design cannot reliably tell {'; nor '.join(pairs)} (true model first)."


def _about_parameters(result: Recovery) -> list[str]:
    if result.populations.empty:
        return ["No model has a parameter to recover."]
    loose, weak = [], []
    for label, rows in result.parameters.groupby("model", sort=False):
        found = result.populations[result.populations["model"] == label].set_index("parameter")
        names = [
            scale.name
            for scale in result.spaces[str(label)].scales
            if np.mean([is_loose(scale, *ends) for ends in found.loc[[scale.name], ["low", "high"]].to_numpy()]) > 0.5
        ]
        unsure = list(rows["parameter"][rows["rank_correlation"] < CORRELATION])
        if names:
            loose.append(f"{listing(names)} of {label}")
        if unsure:
            weak.append(f"{listing(unsure)} of {label}")
    return [
        f"Even for the population, it says little about {'; '.join(loose)}."
        if loose
        else "It narrows down the population's value of every parameter.",
        f"It cannot tell people apart by {'; '.join(weak)} (rank correlation with the truth below {CORRELATION})."
        if weak
        else f"It ranks people by every personal parameter with a correlation of {CORRELATION} or more.",
    ]


def _add_models(report: Report, result: Recovery) -> None:
    table, labels = result.confusion, list(result.spaces)
    report.section("Model recovery")
    report.paragraph(
        "A model is chosen if it has the lowest held-out log loss, and ruled out if it is reliably worse than that. "
        f"Two models count as told apart if the wrong one is ruled out in {POWER:.0%} of studies."
    )
    titles = {"chosen": "Chosen", "not_ruled_out": "Not ruled out"}
    caption = "The confusion matrix: shares of studies, with a row for each true model."
    with report.figure("confusion", caption, panels=2, height=2.2 + 0.35 * len(labels), sharey=True) as axes:
        for axis, (column, title) in zip(axes, titles.items(), strict=True):
            shares = table.pivot(index="true_model", columns="model", values=column).loc[labels, labels].to_numpy()
            axis.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
            for (row, place), share in np.ndenumerate(shares):
                ink = "white" if share > 0.6 else "black"
                axis.text(place + 0.5, row + 0.5, f"{share:.2f}", ha="center", va="center", color=ink)
            middles, names = np.arange(len(labels)) + 0.5, [label[:30] for label in labels]
            axis.set_xticks(middles, names, rotation=30, ha="right")
            axis.set_yticks(middles, names)
            axis.set(title=title, xlabel="Fitted model", ylim=(len(labels), 0))
            axis.grid(False)
        axes[0].set_ylabel("True model")
    caption = "The same, with the share of single players whom the fitted model predicts best."
    report.table("confusion", table, caption, digits=2, labels={"people_won": "Players won"})
    report.attach("studies", result.studies)


def _add_parameters(report: Report, result: Recovery) -> None:
    report.section("Parameter recovery", folded=True)
    labels = {"true": "Typical value", "error": "Error", "width": "Interval's width"}
    report.table(
        "parameters",
        result.parameters,
        "For the population's median: the typical true value, absolute error and width of the 95% interval, and how "
        "often the interval covers the truth. For single players: the rank correlation of estimate and truth.",
        digits={"coverage": 2, "rank_correlation": 2},
        labels=labels,
    )
    report.attach("populations", result.populations)
    report.attach("people", result.people)
    for number, (label, space) in enumerate(result.spaces.items(), 1):
        if not space.size:
            continue
        caption = f"{label}: estimate against truth, for players (grey) and for populations (with 95% intervals)."
        with report.figure(f"recovery_{number}", caption, panels=space.size, columns=5, height=2.1) as axes:
            for axis, scale in zip(axes, space.scales, strict=True):
                people, found = (_rows(each, label, scale.name) for each in (result.people, result.populations))
                axis.scatter(people["true"].head(400), people["estimate"].head(400), s=4, color=GREY, alpha=0.5, lw=0)
                axis.vlines(found["true"], found["low"], found["high"], color=colour(0), linewidth=1)
                axis.scatter(found["true"], found["median"], s=12, color=colour(0), zorder=3)
                kind = "log" if scale.log else "linear"
                axis.set(title=scale.name, xlabel="True", xscale=kind, yscale=kind)
                ends = pd.concat([people["true"], found["true"]]).agg(["min", "max"])
                axis.plot(ends, ends, color="black", linewidth=0.7)
            axes[0].set_ylabel("Estimated")


def _add_effects(report: Report, result: Recovery) -> None:
    report.section("Treatment effects on parameters", folded=True)
    caption = (
        "Coefficients on the real line: the mean width of the 95% interval, how often it covers the truth, and how "
        "often it excludes 0 when there is an effect, and when there is none. Unless a population was given, each "
        "label moved each parameter in half the studies, by a normal draw whose SD was its declared spread."
    )
    report.table("effects", result.effects, caption, digits=2)
    report.attach("coefficients", result.coefficients)


def _rows(table: pd.DataFrame, model: str, parameter: str) -> pd.DataFrame:
    return table[(table["model"] == model) & (table["parameter"] == parameter)]
