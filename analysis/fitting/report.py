"""The report of a fit, and the files beside it."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from analysis import effects
from analysis.falsification import Falsification, add_falsification, failures, falsify
from analysis.fitting import boosting, findings, parameter_section
from analysis.fitting.agents import AgentScorer
from analysis.fitting.candidates import BASELINES, STATED_LAPSE
from analysis.fitting.comparison import BEST, WORSE
from analysis.fitting.findings import subjects
from analysis.fitting.results import Fit
from analysis.reporting import GREY, Report, colour, counted, listing, number
from analysis.scoring import exclusions
from model_bots.catalogue import rule_of
from model_bots.noise import AVERAGED_DRAWS
from model_bots.spec import Spec

FALSIFIED = 3
# All that `write_fit` can write.
FILES = (
    "report.html",
    "comparison.csv",
    "comparison.svg",
    "comparison_by_level.csv",
    "predictions.csv",
    "held_out.csv",
    "parameters.csv",
    "parameters.svg",
    "coefficients.csv",
    "parameter_effects.csv",
    "convergence.csv",
    "posteriors.csv",
    "individuals.csv",
    "inner.csv",
    "unfitted.csv",
    "exclusions.csv",
    "falsification*.csv",
    "falsification*.svg",
    "population.json",
    "populations/*.json",
    "replies.csv",
    *effects.FILES,
)


def write_fit(fit: Fit, out: str | Path, *, inputs: Sequence[Path] = (), agents: AgentScorer | None = None) -> Report:
    """Write the report, its tables and figures, and the populations."""
    report = fit_report(fit, agents)
    report.write(out, inputs)
    return report


def fit_report(fit: Fit, agents: AgentScorer | None = None) -> Report:
    """What the treatments changed comes first, where there are any, and the choice of model next."""
    report = Report(f"Which model describes these {subjects(fit)}?")
    behaviour = effects.effects_of(fit.trace, fit.scored)
    answer = effects.add_effects(report, behaviour)
    if behaviour.factors:
        report.title = "What did the treatments change?"
    parameter_section.add_parameter_effects(report, fit)
    _add_comparison(report, fit, folded=bool(behaviour.factors))

    best_by_level = fit.by_level["model"][(fit.by_level["verdict"] == BEST) & fit.by_level["model"].isin(fit.spaces)]
    leaders = list(dict.fromkeys([*fit.ranked[:FALSIFIED], *best_by_level]))[: FALSIFIED + 1]
    free_play = _free_play(fit, {each: _bots(fit, each) for each in leaders}, agents)
    add_falsification(report, free_play)

    parameter_section.add_parameters(report, fit)
    parameter_section.add_individuals(report, fit)
    _add_unfitted(report, fit)
    _add_data(report, fit)
    about_models = [*findings.headline(fit), failures(free_play).get(fit.best, "")]
    about_treatments = [*answer, findings.moved_parameters(fit)]
    if behaviour.factors:
        in_order = [*about_treatments, " ".join(about_models[:-1]), about_models[-1]]
    else:
        in_order = about_models + about_treatments
    report.findings = [text for text in [*in_order, " ".join(findings.cautions(fit))] if text]
    report.methods([behaviour.methods, *_methods(fit)] if answer else _methods(fit), fit.seed)
    report.attach("predictions", fit.predictions)
    report.attach("held_out", fit.held_out)
    if len(fit.inner):
        report.attach("inner", fit.inner)
    report.files["population.json"] = fit.population.text
    for label, population in fit.populations.items():
        report.files[f"populations/{re.sub(r'[^a-z0-9.=-]+', '_', label).strip('_')[:150]}.json"] = population.text
    return report


def _bots(fit: Fit, label: str) -> Spec:
    """Of the model that was fitted, which may since have been edited, or not be registered in this process."""
    model = fit.spaces[label].spec.model
    return Spec.fitted(fit.populations[label], {model.name: model})


def _free_play(fit: Fit, bots: dict[str, Spec], agents: AgentScorer | None) -> Falsification:
    if not (agents and agents.repeats):
        return falsify(fit.trace, fit.scored, bots, fit.seed)
    everyone = {**bots, **agents.specs}
    result = falsify(fit.trace, fit.scored, everyone, fit.seed, agents=agents.seating, agent_repeats=agents.repeats)
    result.notes.extend(agents.free_play_notes())
    return result


def _add_comparison(report: Report, fit: Fit, folded: bool) -> None:
    table, who = fit.comparison, subjects(fit)
    report.section("How well the models predict", folded=folded)
    report.paragraph(
        f"Each model was fitted to the {who} in all folds but one, and then predicted each move of those in the "
        "remaining fold from their earlier rounds alone. Log loss is the mean of −ln(probability given to the move "
        "made): lower is better, and extra parameters earn nothing unless they predict. "
        + findings.selection_sentence(table)
    )
    _draw_comparison(report, table)
    caption = (
        f"Held-out log loss over {counted(table['choices'].iloc[0], 'choice')}, in nats per choice. A model is called "
        "worse if the interval of its difference from the best lies above 0; intervals are not adjusted for the number "
        "of models. Share and PXP (protected exceedance probability) come from random-effects model selection."
    )
    shown = _readable(table, fit)
    rules = [(label, rule_of(space.spec.model), space.spec.model.source) for label, space in fit.spaces.items()]
    if "completeness" in table:
        caption += " Captured is a model's gain over random, as a share of boosting's."
        shown.insert(3, "Captured", ["–" if np.isnan(share) else f"{share:.0%}" for share in table["completeness"]])
        rules.append((boosting.BOOSTING, boosting.RULE, boosting.SOURCE))
    report.table("comparison", table, caption, shown=shown, digits={"Share": 2, "PXP": 2})
    if fit.people["level"].nunique() > 1:
        marks = fit.by_level["verdict"].map({BEST: " (best)", WORSE: ""}).fillna(" (tied)")
        cells = fit.by_level.assign(loss=fit.by_level["log_loss"].map(number) + marks)
        wide = cells.pivot(index="model", columns="level", values="loss")
        shown = wide.reindex(index=cells["model"][::-1].unique()[::-1], columns=cells["level"].unique()).fillna("–")
        caption = (
            "Held-out log loss at each level. A tied model is not told apart from the best, and a dash means that the "
            "level hides what the model needs. Only models that can play every level are in the overall ranking."
        )
        report.table("comparison_by_level", fit.by_level, caption, shown=shown.reset_index().rename_axis(columns=None))
    report.table(None, pd.DataFrame(rules, columns=["Model", "Rule", "Source"]), "The models.")


def _readable(table: pd.DataFrame, fit: Fit) -> pd.DataFrame:
    def interval(low: float, high: float) -> str:
        return "–" if np.isnan(low) or low == high == 0 else f"{number(low)} to {number(high)}"

    return pd.DataFrame(
        {
            "Model": [f"{label} (baseline)" if label in BASELINES else label for label in table["model"]],
            "Parameters": [str(fit.spaces[label].size) if label in fit.spaces else "–" for label in table["model"]],
            "Log loss": table["log_loss"],
            "Behind the best": table["difference"].where(table["verdict"] != BEST),
            "95% interval": list(map(interval, table["difference_low"], table["difference_high"])),
            "Verdict": table["verdict"],
            "Share": table["frequency"],
            "PXP": table["protected_exceedance"],
        }
    )


def _draw_comparison(report: Report, table: pd.DataFrame) -> None:
    caption = (
        "Held-out log loss, and each model's difference from the best, with 95% intervals over clusters. Baselines are "
        "grey. Judge by the right panel: its intervals compare the models on the same clusters."
    )
    colours = [GREY if label in BASELINES else colour(0) for label in table["model"]]
    places = np.arange(len(table))
    with report.figure("comparison", caption, panels=2, height=0.9 + 0.22 * len(table), sharey=True) as axes:
        panels = {
            "Log loss": ("log_loss", "low", "high"),
            "Behind the best": ("difference", "difference_low", "difference_high"),
        }
        for axis, (title, (value, low, high)) in zip(axes, panels.items(), strict=True):
            axis.hlines(places, table[low], table[high], colors=colours)
            axis.scatter(table[value], places, c=colours, zorder=3)
            axis.set(title=title, xlabel="Nats per choice")
        axes[1].axvline(0, color=GREY, linewidth=1)
        axes[0].set_yticks(places, [label[:45] for label in table["model"]])
        axes[0].set_ylim(len(table) - 0.5, -0.5)


def _add_unfitted(report: Report, fit: Fit) -> None:
    report.section("The papers' models with nothing fitted", folded=True)
    chance = fit.comparison.set_index("model")["log_loss"]["random"]
    report.paragraph(
        f"Here every player has the model's default parameters, and a stated lapse rate of "
        f"{STATED_LAPSE:g} (that share of moves is uniformly random). Guessing scores {number(chance)}; a model "
        "that is sure of the wrong moves scores more. Where a paper gives no value or no equation, the default is "
        "our reading of it, not its authors'."
    )
    wide = fit.unfitted.pivot(index="model", columns="level", values="log_loss")
    shown = wide.reindex(index=fit.unfitted["model"].unique(), columns=fit.people["level"].unique())
    caption = "Log loss with nothing fitted, in nats per choice, by level."
    report.table("unfitted", fit.unfitted, caption, shown=shown.reset_index().rename_axis(columns=None))


def _add_data(report: Report, fit: Fit) -> None:
    people, payoffs = fit.people, fit.population.payoffs
    levels = people["level"].unique()
    amounts = (
        f"payoffs {listing(payoffs)}" if len(listing(payoffs)) < 200 else counted(len(payoffs), "set") + " of payoffs"
    )
    report.section("The data", folded=True)
    report.paragraph(
        f"{counted(people['choices'].sum(), 'choice')} of {counted(len(people), 'player')} in "
        f"{counted(people['cluster'].nunique(), 'cluster')} were scored, at the {listing(levels)} "
        f"{'level' if len(levels) == 1 else 'levels'}, with {amounts}. A model learnt from all of a seat's moves, "
        "scored or not, and saw only what that seat's level showed."
    )
    if fit.notes:
        report.bullets(fit.notes)
    labels = {
        "replaced": "Replaced by a bot",
        "ended_by_dropout": "Ended by a dropout",
        "stopped_or_running": "Stopped or unfinished",
        "scored": "Moves scored",
        "after_replacement": "After a replacement",
        "timeouts": "Made for a late person",
        "by_takeover_bots": "By takeover bots",
        "other_unscored": "Other moves",
    }
    caption = "Attrition and exclusions by arm: first the players and how many were lost, then the moves left out."
    report.table("exclusions", exclusions(fit.trace, fit.scored), caption, labels=labels)


def _methods(fit: Fit) -> list[str]:
    return [
        "Each model's free parameters were mapped from their search ranges to the real line by the logit. On that "
        "scale a player's parameters were a linear regression plus multivariate normal effects of the cluster and of "
        "the player, apart from those marked as shared. Coefficients had wide normal priors, and the covariances Huang "
        "& Wand's (2013). The posterior was sampled by Metropolis-within-Gibbs with interweaving (Yu & Meng 2011), and "
        "checked by R-hat and the effective sample size (Vehtari et al. 2021, ArviZ). Intervals are 95% posterior "
        "intervals; those of coefficients, and all p-values, use the normal distribution with the posterior's mean "
        "and SD. The coefficients' draws were first spread out to allow for their Monte Carlo error. "
        f"Models with internal noise were averaged over {AVERAGED_DRAWS} fixed Sobol draws of it. "
        f"The effort was {fit.effort:g}.",
        f"Models were compared by cross-validation in {counted(fit.people['fold'].nunique(), 'fold')} (listed in "
        "held_out.csv). A held-out player's parameters were integrated over the population of the other folds by "
        "adaptive importance sampling, given that player's earlier rounds, so its predictions adapt to that player. "
        "Intervals on log loss treat clusters as independent (HC3, statsmodels) and the fitted populations as given. "
        "Random-effects model selection follows Stephan et al. (2009) and Rigoux et al. (2014), with each cluster's "
        "held-out log-likelihood as the evidence.",
    ]
