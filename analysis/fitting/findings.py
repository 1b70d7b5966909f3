"""A fit's result in plain words."""

import math
from typing import Any

import pandas as pd

from analysis.effects.factors import value_words
from analysis.fitting.boosting import BOOSTING
from analysis.fitting.candidates import BASELINES
from analysis.fitting.comparison import BEST, TIED, UNTESTED
from analysis.fitting.likelihood import SMALLEST_PROBABILITY
from analysis.fitting.posterior import MAX_EFFORT
from analysis.fitting.results import Fit
from analysis.reporting import counted, listing, number
from analysis.scoring import independence_cautions
from games.trace import BOT, HUMAN

FEW_CLUSTERS, FEW_DRAWS = 10, 10
SIGNIFICANCE = 0.05
_MOST_NAMED = 3


def subjects(fit: Fit) -> str:
    return {HUMAN: "people", BOT: "bots"}.get(fit.score, "players")


def headline(fit: Fit) -> list[str]:
    """Which model predicts best, and whether the data can tell it from the others."""
    table = fit.comparison
    best, others = table.iloc[0], table.iloc[1:]
    tied = list(others["model"][others["verdict"] == TIED])
    unranked = [label for label in fit.spaces if label not in set(table["model"])]
    ranked = f"the {len(table)} models that can play every level" if unranked else f"{len(table)} models"
    opening = f"Of {ranked}, {best['model']} predicts these {subjects(fit)} best"
    if (others["verdict"] == UNTESTED).all():
        opening += ", but one cluster is too little to tell any two models apart."
    elif tied:
        opening += f", but the data cannot tell it apart from {listing(tied)}."
    else:
        opening += ", and reliably better than each of the others."
    losses = table.set_index("model")["log_loss"]
    detail = (
        f"On {subjects(fit)} that it was not fitted to, its log loss is {number(best['log_loss'])} nats per choice: it "
        f"gives the move actually made a probability of {math.exp(-best['log_loss']):.0%} (geometric mean), where "
        f"chance gives {math.exp(-losses['random']):.0%}. The next is {_behind(others.iloc[0])}."
    )
    if unranked:
        detail += f" The lower levels hide what is needed by {listing(unranked)}: see the ranking by level."
    elif best["model"] in BASELINES and set(fit.spaces) - set(BASELINES):
        detail += " The best is a simple baseline, so these data give no reason to prefer any of the other models."
    if best["model"] != fit.best:
        detail += f" Of the models fitted here, {fit.best} is the best."
    return [opening, detail, *filter(None, [_completeness(fit), _by_level(fit), _beaten_unfitted(fit)])]


def _completeness(fit: Fit) -> str:
    """How much of the predictable the leading models capture, if boosting was asked for."""
    if "completeness" not in fit.comparison:
        return ""
    shares = fit.comparison.set_index("model")["completeness"][fit.ranked[:_MOST_NAMED]]
    if shares.isna().any():
        return "Boosting predicts no better than chance here, so it gives no measure of what can be predicted."
    captured = listing(f"{label} captures {share:.0%}" for label, share in shares.items())
    beaten = " Over 100% means that a model predicts better than boosting." if shares.max() > 1 else ""
    return f"Of what boosting, which has no theory, can predict beyond chance, {captured}.{beaten}"


def _beaten_unfitted(fit: Fit) -> str:
    """Names the papers' models that, with nothing fitted, beat the winner over all the data."""
    rows = fit.unfitted.assign(total=fit.unfitted["log_loss"] * fit.unfitted["choices"])
    totals = rows.groupby("model", sort=False)[["total", "choices"]].sum()
    complete = totals[totals["choices"] == fit.people["choices"].sum()]
    losses = (complete["total"] / complete["choices"]).sort_values()
    better = losses[losses < fit.comparison.set_index("model")["log_loss"][fit.best]]
    if better.empty:
        return ""
    names = listing(f"{model} ({number(loss)})" for model, loss in better.items())
    return f"With nothing fitted, {names} scored better than {fit.best}: see the papers' models below."


def moved_parameters(fit: Fit) -> str:
    """Which parameters of the best model the treatments moved."""
    rows = fit.parameter_effects[fit.parameter_effects["model"] == fit.best]
    if rows.empty:
        return ""
    tests = counted(len(rows), "comparison")
    moved = rows[rows["p_holm"] < SIGNIFICANCE].sort_values("p")
    if moved.empty:
        return (
            f"In {fit.best}, the best model, no parameter differs reliably between treatments ({tests}, Holm-adjusted)."
        )
    clauses = [_moved(row) for row in moved.head(_MOST_NAMED).itertuples()]
    more = f" There are {len(moved) - len(clauses)} more in the table." if len(moved) > len(clauses) else ""
    return f"In {fit.best}, the best model, {'; '.join(clauses)}. That holds after Holm's adjustment for {tests}.{more}"


def _moved(row: Any) -> str:
    digits = digits_for(row.low, row.high)
    label, reference = (value_words(row.factor, value) for value in (row.label, row.reference))
    return (
        f"“{row.parameter}” is {number(row.median, digits)} with {label} and {number(row.reference_median, digits)} "
        f"with {reference} (difference {number(row.difference, digits)}, 95% interval {number(row.low, digits)} to "
        f"{number(row.high, digits)})"
    )


def digits_for(low: float, high: float) -> int:
    """Enough decimals to tell the ends of a range apart."""
    return 2 if math.isnan(low) else min(max(math.ceil(-math.log10(max(high - low, 1e-9))) + 1, 2), 4)


def _behind(row: Any) -> str:
    text = f"{row['model']}, at {number(row['log_loss'])}"
    if math.isnan(row["difference_low"]):
        return text
    digits = 4 if abs(row["difference_low"]) < 0.0005 else 3  # Whether it reaches 0 is what matters.
    interval = f"{number(row['difference_low'], digits)} to {number(row['difference_high'], digits)}"
    return f"{text} (worse by {number(row['difference'])}, 95% interval {interval})"


def _by_level(fit: Fit) -> str:
    if fit.people["level"].nunique() == 1:
        return ""
    if set(fit.by_level["model"][fit.by_level["verdict"] == BEST]) == {fit.comparison["model"].iloc[0]}:
        return "It has the lowest log loss at every level."
    clauses = []
    for level, rows in fit.by_level.groupby("level", sort=False):
        tied = rows["model"][rows["verdict"].isin([TIED, UNTESTED])]
        clause = f"{rows['model'].iloc[0]} at {level}"
        rivals = listing(tied) if len(tied) < 3 else f"{len(tied)} others"
        clauses.append(f"{clause} (not told apart from {rivals})" if rivals else clause)
    return f"By level, the best is {listing(clauses)}."


def cautions(fit: Fit) -> list[str]:
    """What limits the finding."""
    said = [*fit.cautions, *independence_cautions(fit.trace)]
    if fit.score == BOT:
        none = not (fit.trace["controller"] == HUMAN).any()
        said.insert(0, "The data hold no human moves, so the bots' moves were scored." if none else "Bots were scored.")
    clusters = fit.people["cluster"].nunique()
    if 1 < clusters < FEW_CLUSTERS:
        said.append(f"There are only {clusters} independent clusters, so the ranking and the intervals are rough.")
    if (first := fit.trace["match"].min()) > 1:
        said.append(
            f"The data begin at match {first:,} or later. Models start without the experience of earlier matches, "
            "which is unfair to those that learn."
        )
    if fit.effort < 1:
        said.append(f"This is a quick fit (effort {fit.effort:g}), so its log losses are rough.")
    unsettled = fit.convergence["model"][fit.convergence["in_full"] & ~fit.convergence["converged"]]
    if len(unsettled):
        said.append(
            f"The estimates of {listing(unsettled)} have not converged, so they are rough. Before you report them, fit "
            f"again with --effort {min(4 * max(fit.effort, 1), MAX_EFFORT):g}."
        )
    if given := [label for label in fit.comparison["model"] if label not in [*fit.spaces, *fit.agents, BOOSTING]]:
        said.append(
            f"The predictions of {listing(given)} were given. The ranking is fair only if they too were made from "
            "earlier rounds and other people alone."
        )
    impossible = fit.held_out.groupby("model", sort=False)["impossible_moves"].sum()
    if impossible.any():
        which = listing(f"{model} ({count:,})" for model, count in impossible[impossible > 0].items())
        said.append(
            f"Some moves are all but impossible under {which}. Each was scored as {SMALLEST_PROBABILITY:g}, on which "
            "those losses then depend. Let the model lapse: lapse=fit."
        )
    depleted = (fit.held_out["effective_draws"] < FEW_DRAWS).groupby(fit.held_out["model"], sort=False).mean()
    if (depleted > 0.1).any():
        said.append(
            f"For over a tenth of the {subjects(fit)}, the predictions of {listing(depleted.index[depleted > 0.1])} "
            f"came to rest on fewer than {FEW_DRAWS} effective draws, which may overstate the loss. Raise --effort."
        )
    return said


def selection_sentence(table: pd.DataFrame) -> str:
    first = table.loc[table["protected_exceedance"].idxmax()]
    sure = first["protected_exceedance"] >= 0.95
    return (
        f"If different clusters follow different models, {first['model']} is the most common, with an estimated "
        f"share of {first['frequency']:.0%} and a protected exceedance probability of "
        + number(first["protected_exceedance"], 2)
        + ("." if sure else ", which is too low to be sure of it.")
    )
