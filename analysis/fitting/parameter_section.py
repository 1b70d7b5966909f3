"""The parts of a fit's report that are about parameters."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from analysis.effects.factors import words
from analysis.fitting.arms import EVERYONE
from analysis.fitting.findings import digits_for, subjects
from analysis.fitting.posterior import EFFECTIVE_DRAWS, R_HAT, SD_R_HAT
from analysis.fitting.results import Fit
from analysis.reporting import Report, colour, listing, number, p_value, shortened
from model_bots.population import Scale

WEAK_RELIABILITY = 0.25
# An interval that covers this share of the search range says next to nothing.
_UNINFORMED = 0.5
_MODELS_SHOWN, _MOST_EFFECTS_SHOWN = 3, 20


def _range(low: float, high: float, missing: str = "–") -> str:
    ends = (number(end, digits_for(low, high)) for end in (low, high))
    return missing if np.isnan(low) else "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}".join(ends)


def _numbers(rows: pd.DataFrame, column: str) -> list[str]:
    return [number(value, digits_for(low, high)) for value, low, high in rows[[column, "low", "high"]].to_numpy()]


def add_parameter_effects(report: Report, fit: Fit) -> None:
    """For the best model, and folded away for the others that were fitted in full."""
    report.attach("coefficients", fit.coefficients)
    report.attach("parameter_effects", fit.parameter_effects)
    in_full = fit.convergence["model"][fit.convergence["in_full"]]
    for label in dict.fromkeys([fit.best, *in_full]):
        effects = fit.parameter_effects[fit.parameter_effects["model"] == label]
        slopes = fit.coefficients[(fit.coefficients["model"] == label) & (fit.coefficients["term"] != "Intercept")]
        if slopes.empty:
            continue
        report.section(f"What moved the parameters of {label}", folded=label != fit.best)
        if label == fit.best and len(effects):
            _draw_labels(report, fit, label)
        if len(effects):
            _add_effects(report, effects, label)
        if label == fit.best and len(effects):
            report.section(f"The regression of {label}", folded=True)
        _add_coefficients(report, fit, slopes, label)


def _draw_labels(report: Report, fit: Fit, label: str) -> None:
    rows = fit.parameters[(fit.parameters["model"] == label) & ~fit.parameters["by"].isin([EVERYONE, "arm"])]
    moved = fit.parameter_effects["parameter"][fit.parameter_effects["model"] == label]
    parameters = list(rows[rows["parameter"].isin(moved)].groupby("parameter", sort=False))
    first = parameters[0][1]
    names = first["level"].where(first["condition"] == EVERYONE, first["condition"])
    colours = [colour(place) for place in pd.factorize(first["by"])[0]]
    caption = (
        f"The median of each parameter of {label}, with its 95% interval, had everyone had that label (parameters.csv)."
    )
    height = 0.75 + 0.17 * len(names)
    with report.figure("parameters", caption, panels=len(parameters), columns=4, height=height, sharey=True) as axes:
        for axis, (name, values) in zip(axes, parameters, strict=True):
            axis.hlines(range(len(values)), values["low"], values["high"], colors=colours)
            axis.scatter(values["median"], range(len(values)), s=14, c=colours, zorder=3)
            axis.set_title(str(name))
        axes[0].set_yticks(range(len(names)), [shortened(name, 30) for name in names])
        axes[0].set_ylim(len(names) - 0.5, -0.5)


def _add_effects(report: Report, effects: pd.DataFrame, label: str) -> None:
    rows = effects.sort_values("p", kind="stable") if len(effects) > _MOST_EFFECTS_SHOWN else effects
    shown = {
        "Parameter": list(rows["parameter"]),
        "Factor": list(map(words, rows["factor"])),
        "Comparison": [f"{row.label} − {row.reference}" for row in rows.itertuples()],
        "Difference": _numbers(rows, "difference"),
        "95% interval": list(map(_range, rows["low"], rows["high"])),
        "p (Holm)": list(map(p_value, rows["p_holm"])),
    }
    caption = f"Differences in the median of each parameter of {label}, averaged over the other factors and covariates."
    report.table(None, pd.DataFrame(shown), caption, max_rows=_MOST_EFFECTS_SHOWN, for_paper=True)


def _add_coefficients(report: Report, fit: Fit, slopes: pd.DataFrame, label: str) -> None:
    formulas = pd.Series(fit.formulas[label])
    report.bullets(f"{' + '.join(same.index)} ~ {terms}" for terms, same in formulas.groupby(formulas, sort=False))
    shown = {
        "Parameter": list(slopes["parameter"]),
        "Term": list(slopes["term"]),
        "Estimate": _numbers(slopes, "estimate"),
        "95% interval": list(map(_range, slopes["low"], slopes["high"])),
        "p": list(map(p_value, slopes["p"])),
    }
    caption = (
        "Coefficients on the real line, not adjusted for their number (coefficients.csv). Beside an interaction, a "
        "factor's own term holds at the other factor's first label."
    )
    report.table(None, pd.DataFrame(shown), caption, labels={"p": "p"})


def add_parameters(report: Report, fit: Fit) -> None:
    report.section("Population estimates", folded=True)
    report.paragraph(
        "The median is the typical player's value, and its interval says how well the data fix it. The middle 80% "
        f"says how much {subjects(fit)} in one arm differ. Reliability is the share of that variance which one "
        "player's own choices resolve. parameters.csv has every model and arm, and posteriors.csv every player."
    )
    report.attach("parameters", fit.parameters)
    report.attach("posteriors", fit.posteriors)
    leaders = [label for label in fit.ranked if fit.spaces[label].size][:_MODELS_SHOWN]
    for label in leaders:
        rows = fit.parameters[(fit.parameters["model"] == label) & (fit.parameters["by"] == EVERYONE)]
        declared = fit.spaces[label].spec.model.parameters()
        deciles = rows[["tenth_percentile", "ninetieth_percentile"]].to_numpy()
        shown = {
            "Parameter": list(rows["parameter"]),
            "Meaning": [declared[name].meaning for name in rows["parameter"]],
            "Median": _numbers(rows, "median"),
            "95% interval": list(map(_range, rows["low"], rows["high"])),
            "Middle 80%": [_range(low, high, "shared") for low, high in deciles],
            "Reliability": list(rows["reliability"]),
        }
        caption = " ".join([f"{label}, over all {subjects(fit)}.", *_limits(fit, label, rows)])
        report.table(None, pd.DataFrame(shown), caption, digits=2)
    caption = (
        f"A fit has converged when its coefficients have an R-hat below {R_HAT} and "
        f"{EFFECTIVE_DRAWS} effective draws, and its SDs an R-hat below {SD_R_HAT}. The best "
        "model, and any that --models names, is sampled in full: until it converges or cannot within a limit. The "
        "others get a brief run. Intervals are widened where few draws are effective."
    )
    labels = {"r_hat": "R-hat", "sd_r_hat": "R-hat of SDs"}
    digits = {"r_hat": 2, "sd_r_hat": 2, "effective_draws": 0}
    report.table("convergence", fit.convergence, caption, labels=labels, digits=digits)


def is_loose(scale: Scale, low: float, high: float) -> bool:
    return scale.position_of(high) - scale.position_of(low) > _UNINFORMED


def _named(parameters: Iterable[str], conjunction: str = "and") -> str:
    return listing((f"“{name}”" for name in parameters), conjunction)


def _limits(fit: Fit, label: str, rows: pd.DataFrame) -> list[str]:
    ends = zip(fit.spaces[label].scales, rows["low"], rows["high"], strict=True)
    said = [] if rows["converged"].all() else ["These estimates have not converged."]
    if loose := _named(scale.name for scale, low, high in ends if is_loose(scale, low, high)):
        said.append(f"The data hardly constrain the median of {loose}.")
    if traded := _named(rows["parameter"][rows["trades_off_with"] != ""]):
        said.append(f"The estimates of {traded} trade off.")
    if weak := _named(rows["parameter"][rows["reliability"] < WEAK_RELIABILITY], "or"):
        said.append(f"One player's choices say little about their own {weak}.")
    return said


def add_individuals(report: Report, fit: Fit) -> None:
    report.section("Each player on their own", folded=True)
    report.paragraph(
        "Maximum likelihood for each player, with no pooling and nothing held out. One player's choices fix "
        "parameters poorly, a flexible model can mimic almost any one record, and an estimate on a bound of its range "
        "makes AIC and BIC unreliable, so prefer posteriors.csv and the held-out comparison. BIC punishes "
        "parameters hard, and often favours a simpler model than prediction does."
    )
    rows = fit.individuals[fit.individuals["model"].isin(fit.ranked)]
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
        shown=shown.loc[fit.ranked].reset_index(),
        digits={"log_likelihood": 0, "aic": 0, "bic": 0, "best_by_aic": 2, "best_by_bic": 2, "on_bound": 2},
        labels=labels,
    )
