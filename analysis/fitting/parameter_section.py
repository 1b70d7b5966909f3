"""The parts of a fit's report that are about parameters."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from analysis.fitting.findings import subjects
from analysis.fitting.results import Fit
from analysis.fitting.stages import EVERYONE
from analysis.reporting import Report, listing, number
from model_bots.population import Scale

WEAK_RELIABILITY = 0.25
# An interval that covers this share of the search range says next to nothing.
_UNINFORMED = 0.5
_MODELS_SHOWN = 3


def _digits(low: float, high: float) -> int:
    """Enough decimals to tell the ends of a range apart."""
    return 2 if np.isnan(low) else int(np.clip(np.ceil(-np.log10(max(high - low, 1e-9))) + 1, 2, 4))


def _range(low: float, high: float, missing: str = "–") -> str:
    ends = (number(end, _digits(low, high)) for end in (low, high))
    return missing if np.isnan(low) else "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}".join(ends)


def add_parameters(report: Report, fit: Fit) -> None:
    report.section("Population estimates")
    report.paragraph(
        f"The median is the typical player's value, and its interval says how well the data fix it. The middle 80% "
        f"says how much {subjects(fit)} differ; the prior keeps it from closing up entirely, even if they do not. "
        "Reliability is the share of that variance which one player's own "
        "choices resolve. parameters.csv has every model, overall and by level and condition."
    )
    report.attach("parameters", fit.parameters)
    leaders = [label for label in fit.comparison["model"] if fit.spaces[label].size][:_MODELS_SHOWN]
    for label in leaders:
        rows = fit.parameters[fit.parameters["model"] == label]
        overall = rows[rows["condition"] == EVERYONE]
        overall = overall[overall["level"] == overall["level"].iloc[0]]
        declared = fit.spaces[label].spec.model.parameters()
        shown = {
            "Parameter": list(overall["parameter"]),
            "Meaning": [declared[name].meaning for name in overall["parameter"]],
            "Median": [number(row.median, _digits(row.low, row.high)) for row in overall.itertuples()],
            "95% interval": list(map(_range, overall["low"], overall["high"])),
            "Middle 80%": [
                _range(low, high, "shared")
                for low, high in overall[["tenth_percentile", "ninetieth_percentile"]].to_numpy()
            ],
            "Reliability": list(overall["reliability"]),
        }
        report.table(
            None, pd.DataFrame(shown), f"{label}, over all {subjects(fit)}.{_limits(fit, label, overall)}", digits=2
        )
        if label == leaders[0] and len(rows) > len(overall):
            _add_by_arm(report, label, rows.drop(overall.index))


def is_loose(scale: Scale, low: float, high: float) -> bool:
    return scale.position_of(high) - scale.position_of(low) > _UNINFORMED


def _named(parameters: Iterable[str], conjunction: str = "and") -> str:
    return listing((f"“{name}”" for name in parameters), conjunction)


def _limits(fit: Fit, label: str, rows: pd.DataFrame) -> str:
    ends = zip(fit.spaces[label].scales, rows["low"], rows["high"], strict=True)
    loose = [scale.name for scale, low, high in ends if is_loose(scale, low, high)]
    weak = rows["parameter"][rows["reliability"] < WEAK_RELIABILITY]
    text = f" The data hardly constrain the median of {_named(loose)}." * bool(loose)
    traded = rows["parameter"][rows["trades_off_with"] != ""]
    if len(traded):
        text += f" The estimates of {_named(traded)} trade off, so their separate intervals may be too narrow."
    return text + f" One player's choices say little about their own {_named(weak, 'or')}." * bool(len(weak))


def _add_by_arm(report: Report, label: str, rows: pd.DataFrame) -> None:
    arms = rows["level"].where(rows["condition"] == EVERYONE, rows["condition"].replace("", "no label"))
    names = list(arms.unique())
    parameters = list(rows.groupby("parameter", sort=False))
    caption = f"{label} fitted to each level or condition on its own: medians with 95% intervals (parameters.csv)."
    height = 0.75 + 0.17 * len(names)
    with report.figure("parameters", caption, panels=len(parameters), columns=4, height=height, sharey=True) as axes:
        for axis, (name, values) in zip(axes, parameters, strict=True):
            axis.hlines(range(len(values)), values["low"], values["high"])
            axis.scatter(values["median"], range(len(values)), s=14, zorder=3)
            axis.set_title(str(name))
        axes[0].set_yticks(range(len(names)), [name[:30] for name in names])
        axes[0].set_ylim(len(names) - 0.5, -0.5)


def add_individuals(report: Report, fit: Fit) -> None:
    report.section("Each player on their own")
    report.paragraph(
        "Maximum likelihood for each player, with no pooling and nothing held out. One player's choices fix "
        "parameters poorly, a flexible model can mimic almost any one record, and an estimate on a bound of its range "
        "makes AIC and BIC unreliable, so prefer the held-out comparison. BIC punishes parameters hard, and often "
        "favours a simpler model than prediction does."
    )
    rows = fit.individuals[fit.individuals["model"].isin(fit.comparison["model"])]
    models = rows.assign(on_bound=rows["on_bound"] != "").groupby("model")
    shown = models[["log_likelihood", "aic", "bic"]].sum()
    for criterion in ("aic", "bic"):
        lowest = rows[criterion] <= rows.groupby(["level", "participant"])[criterion].transform("min") + 1e-6
        shares = lowest / lowest.groupby([rows["level"], rows["participant"]]).transform("sum")
        shown[f"best_by_{criterion}"] = shares.groupby(rows["model"]).mean()
    shown["on_bound"] = models["on_bound"].mean()
    labels = {
        "aic": "AIC",
        "bic": "BIC",
        "best_by_aic": "Best by AIC",
        "best_by_bic": "Best by BIC",
        "on_bound": "On a bound",
    }
    report.table(
        "individuals",
        fit.individuals,
        "Sums over players; then the shares of players whom a model fits best, and who have an estimate on a bound.",
        shown=shown.loc[fit.comparison["model"]].reset_index(),
        digits={"log_likelihood": 0, "aic": 0, "bic": 0, "best_by_aic": 2, "best_by_bic": 2, "on_bound": 2},
        labels=labels,
    )
