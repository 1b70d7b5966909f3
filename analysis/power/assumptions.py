"""Whether bots can stand in for people on each question. Where they cannot, their power would be a made-up number."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.effects.factors import text_of, words
from analysis.effects.questions import PLANNED, EffectQuestion
from analysis.power.arms import Measure, PlannedArm
from analysis.power.plan import Plan
from analysis.reporting import number
from games.arms import Arm, Block
from games.arrays import Floats
from games.draws import derive_seed
from games.trace import SETTING_COLUMNS
from model_bots.population import ObservedArm
from model_bots.simulator import simulate
from model_bots.typical import TYPICAL, Typical

# Bots reproduce an effect if they miss it by no more than the largest of these and its standard error.
_SMALL_MISS, _SMALL_SHARE = 0.05, 0.25
_CHECKED_GROUPS = 1000
_PROBE_MOVES, _PROBE_MATCHES, _PROBE_ROUNDS = 50_000, 3, (10, 200)
_SEEN_BY_TYPICAL = ("payoffs", "continuation")
_OUTSIDE = "The population's data have no such arms, so this effect is the model's own prediction."
_NO_RATES = "The population does not record its data's rates, so this effect could not be checked. Fit it again."


@dataclass(frozen=True)
class Verdict:
    refused: bool = False
    note: str = ""
    in_the_data: float = math.nan


def judge(plan: Plan) -> list[list[Verdict]]:
    """For each length of play, and each of the plan's questions."""
    if plan.spread:
        return [[Verdict()] * len(plan.questions)] * len(plan.by_length)
    halves = len(plan.labels) // len(plan.blocks)
    playing_alike = [(kind, half) for kind in _kinds_of_play(plan) for half in range(halves)]
    set_alike = [(_setup(each, block), half) for each, block in plan.blocks for half in range(halves)]
    observed = [_observed(plan, cell) for cell in range(len(plan.blocks))]
    verdicts = []
    for arms in plan.by_length:
        played = _means(plan, arms) if any(observed) else None
        row = []
        for question, weights in zip(plan.questions, plan.weights, strict=True):
            # Arms that were set up alike on purpose show how often the test errs.
            if _cancel(weights, playing_alike) and not _cancel(weights, set_alike):
                row.append(_cannot_see(question, plan))
            else:
                by_cell = weights.reshape(len(weights), -1, halves).mean(axis=2) * halves
                row.append(_against_data(plan, by_cell.round(9), observed, played))
        verdicts.append(row)
    return verdicts


def _cancel(weights: Floats, kinds: Sequence[Hashable]) -> bool:
    """Whether the contrasts must be 0 if cells of one kind have one mean."""
    return all(np.allclose(weights[:, [each == kind for each in kinds]].sum(axis=1), 0) for kind in set(kinds))


def _cannot_see(question: EffectQuestion, plan: Plan) -> Verdict:
    subject = "this contrast" if question.effect == PLANNED else f"this difference in {words(question.effect)}"
    cause = f"The bots cannot see {subject}: with the same random draws, it changes none of their moves."
    advice = "State the effect that you expect and the SD between groups, as in --effect 0.1 --sd 0.2"
    untried = not any(spec.typical for each in plan.arms for spec in each.bots)
    if untried and question.effect in _SEEN_BY_TYPICAL and plan.arms[0].arm.game.has_matrix:
        advice += f", or give --bots {TYPICAL}, which reacts to it"
    return Verdict(refused=True, note=f"{cause} {advice}.")


def _setup(planned: PlannedArm, block: Block) -> Hashable:
    return _line_up(planned), block.design.model_dump_json(exclude={"condition"}), block.game


def _line_up(planned: PlannedArm) -> Hashable:
    return tuple((str(spec), spec.population and spec.population.text) for spec in planned.bots)


def _kinds_of_play(plan: Plan) -> list[Hashable]:
    """Cells are of one kind if the same bots, given the same seed and lengths, make the very same choices in them."""
    if len({_line_up(each) for each in plan.arms}) == len(plan.blocks):
        return list(range(len(plan.blocks)))
    hidden = int(np.clip(max(block.mean_rounds for _, block in plan.blocks), *_PROBE_ROUNDS))
    lengths = [round(block.mean_rounds) if block.length == "fixed" else hidden for _, block in plan.blocks]
    steps = None if len(set(lengths)) == 1 else min(lengths)
    kinds: list[Hashable] = []
    for (planned, block), rounds in zip(plan.blocks, lengths, strict=True):
        matches = planned.arm.matches // len(planned.arm.blocks)
        short = (rounds,) * min(matches, _PROBE_MATCHES)
        design = block.design.model_copy(update={"lengths": short, "matches": len(short), "practice": 0})
        probe = PlannedArm(Arm(planned.arm.factors, (Block(block.factors, design),)), planned.bots)
        clusters = math.ceil(_PROBE_MOVES / (max(lengths) * len(short) * len(block.game.seats) * probe.pool))
        choices = simulate(probe.simulation(clusters, plan.seed)).intended[:, :steps]
        # More experience is a treatment that no bot needs to be told of.
        experience = matches, block.mean_rounds if block.length == "hidden" else None
        kinds.append((_line_up(planned), experience, choices.tobytes()))
    return kinds


def _observed(plan: Plan, cell: int) -> list[ObservedArm]:
    """The arms of the population's data that are most like this cell, if any agrees in what the plan varies."""
    planned = plan.blocks[cell][0]
    populations = [planned.bots[seat].population for seat in planned.people]
    if populations[0] is None or any(each != populations[0] for each in populations):
        return []
    settings = {str(name): text_of(value) for name, value in plan.settings.iloc[cell].items()}
    varied = ["level", *(name for name in SETTING_COLUMNS if plan.settings[name].nunique(dropna=False) > 1)]
    arms = [arm for arm in populations[0].observed if _shared(arm, settings, varied) == len(varied)]
    arms = [arm for arm in arms if plan.measure.outcome.name in arm.means]
    most = max((_shared(arm, settings, list(settings)) for arm in arms), default=0)
    return [arm for arm in arms if _shared(arm, settings, list(settings)) == most]


def _shared(arm: ObservedArm, settings: Mapping[str, str], names: Sequence[str]) -> int:
    return sum(arm.settings.get(name) == settings[name] for name in names)


def _means(plan: Plan, arms: Sequence[PlannedArm]) -> Floats:
    """The bots' mean over all of play in each cell, and its squared simulation error."""
    means = []
    for number_of_arm, each in enumerate(arms):
        clusters = max(50, _CHECKED_GROUPS // each.pool)
        seed = derive_seed(plan.seed, "check", number_of_arm)
        played = each.play(clusters, seed, Measure(plan.measure.outcome), plan.costs.rule, None, [None])[0]
        for totals, counts in zip(played.totals[:, 0], played.counts[:, 0], strict=True):
            values = totals[counts > 0] / counts[counts > 0]
            means.append((values.mean(), values.var() / len(values)) if len(values) else (np.nan, np.nan))
    return np.transpose(means)


def _against_data(plan: Plan, weights: Floats, observed: list[list[ObservedArm]], played: Floats | None) -> Verdict:
    cells = np.flatnonzero(weights.any(axis=0))
    populations = [spec.population for cell in cells for spec in plan.blocks[cell][0].bots if spec.population]
    if not populations:
        return Verdict()
    if typical := next((spec.typical for cell in cells for spec in plan.blocks[cell][0].bots if spec.typical), None):
        return _forecast_by(typical, [plan.blocks[cell][0].arm for cell in cells], weights[:, cells])
    if not all(population.observed for population in populations):
        return Verdict(note=_NO_RATES)
    weights = weights[:, cells]
    sources = [str(observed[cell]) for cell in cells]
    if played is None or not all(observed[cell] for cell in cells) or _cancel(weights, sources):
        return Verdict(note=_OUTSIDE)

    means, variances = np.transpose([_pooled(observed[cell], plan.measure.outcome.name) for cell in cells])
    in_data, by_bots = weights @ means, weights @ played[0, cells]
    allowed = np.maximum.reduce([_SMALL_SHARE * np.abs(in_data), np.sqrt(weights**2 @ variances)]).clip(_SMALL_MISS)
    misses = np.abs(by_bots - in_data) - allowed - 2 * np.sqrt(weights**2 @ played[1, cells])
    worst = int(misses.argmax())
    shown = float(in_data[0]) if len(weights) == 1 else math.nan
    if not misses[worst] > 0:
        return Verdict(in_the_data=shown)
    note = (
        f"The fitted bots do not reproduce this effect: they give {number(by_bots[worst], 2)} where their data had "
        f"{number(in_data[worst], 2)}. State it with --effect or --means, or use a population that fits these arms."
    )
    return Verdict(refused=True, note=note, in_the_data=shown)


def _forecast_by(typical: Typical, arms: Sequence[Arm], weights: Floats) -> Verdict:
    """At a level without data it still plays, but what it then does differently was never fitted to anyone."""
    levels = [str(arm.level) for arm in arms]
    unseen = [level for level in levels if level not in typical.scope.levels]
    if unseen and not _cancel(weights, levels):
        note = f"`{TYPICAL}` has no data at the {unseen[0]} level, so it cannot say what that level changes."
        return Verdict(refused=True, note=f"{note} State the effect with --effect, or give a --population.")
    note = f"This effect is what `{TYPICAL}` forecasts, and the power takes it as true."
    if reasons := typical.outside(arms):
        note += f" The design lies outside its data: {'; '.join(reasons)}."
    return Verdict(note=note)


def _pooled(arms: list[ObservedArm], outcome: str) -> tuple[float, float]:
    """The mean of all their clusters, and its squared standard error."""
    clusters = sum(arm.clusters for arm in arms)
    mean = sum(arm.clusters * arm.means[outcome] for arm in arms) / clusters
    return mean, sum(arm.clusters * arm.sds.get(outcome, 0) ** 2 for arm in arms) / clusters**2
