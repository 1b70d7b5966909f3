"""The arms that a planned study compares, each with its bots or its stated rates."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from analysis.designs import bots_for, design_from, names_in
from analysis.power.arms import PlannedArm, Spread
from analysis.power.options import as_list
from games.arms import Arm
from games.catalogue import family_of
from games.design import Design
from games.errors import InputError
from games.levels import Level
from games.network import parts_of_condition
from model_bots.registry import FITTED

DEFAULT_BASELINE = 0.4
# A little under the SD between the pairs of Montero-Porras et al. (2022).
DEFAULT_SD = 0.3
DEFAULT_CORRELATION = 0.5
# What `all` stands for where settings are listed arm by arm.
_MATCHINGS_COMPARED = ("out_group", "in_group")


def usual_lengths(game: str | Design, settings: Mapping[str, Any]) -> Sequence[int | None]:
    """A range, unless the design or the settings say how long matches are."""
    about_length = ("continuation", "lengths", "vary", "vary_within")
    if isinstance(game, Design) or any(settings.get(name) is not None for name in about_length):
        return [None]
    longest = family_of(game).rounds
    return [longest // 4, longest // 2, longest]


def arms_of(game: str | Design, settings: Mapping[str, Any], groups: Sequence[int], fewest: int) -> list[Arm]:
    """The design's arms. A design with one cell is repeated for each set of bots or stated rate."""
    lists = {} if isinstance(game, Design) else _lists(game, settings)
    if len(lists) > 1 or any(len(set(values)) < len(values) for values in lists.values()):
        count = max(map(len, lists.values()))
        _check_one_for_each(lists, count, " To cross two settings, give one of them with --vary.")
        chosen = [{name: values[number] for name, values in lists.items()} for number in range(count)]
        designs = [design_from(game, {**settings, **each}, groups) for each in chosen]
        if any(design.factors for design in designs):
            raise InputError("Settings that are listed arm by arm cannot be crossed with --vary. Put all in --vary.")
        return _numbered([design.arms[0] for design in designs], [", ".join(each.values()) for each in chosen])
    design = design_from(game, {**settings, **lists}, groups)
    if len(design.arms) > 1 or design.within:
        return list(design.arms)
    if fewest == 1:
        raise InputError(
            "A study needs two or more arms. Give one value for each, as in --level experiential,descriptive, "
            "or state the effect, as in --effect 0.15."
        )
    return _numbered([design.arms[0]] * fewest, [""] * fewest)


def _lists(game: str, settings: Mapping[str, Any]) -> dict[str, list[str]]:
    """The settings that have several values."""
    everything = {
        "level": list(map(str, Level)),
        "condition": family_of(game).conditions,
        "matching": _MATCHINGS_COMPARED,
    }
    lists = {name: names_in(settings.get(name) or (), known) for name, known in everything.items()}
    lists["payoffs"] = [text for text in as_list(settings.get("payoffs")) if isinstance(text, str)]
    return {name: values for name, values in lists.items() if len(values) > 1}


def _check_one_for_each(lists: Mapping[str, Sequence[object]], count: int, hint: str = "") -> None:
    for name, values in lists.items():
        if len(values) not in (0, 1, count):
            raise InputError(f"Give --{name} one value for all {count} arms, or one for each; got {len(values)}.{hint}")


def _numbered(arms: list[Arm], descriptions: list[str]) -> list[Arm]:
    """Arms that no factor tells apart are conditions that a session would have to label."""
    numbered = []
    for number, (arm, description) in enumerate(zip(arms, descriptions, strict=True), 1):
        label = {"condition": f"arm {number}: {description}" if description else f"arm {number}"}
        numbered.append(Arm(label, tuple(replace(block, factors=block.factors | label) for block in arm.blocks)))
    return numbered


def with_bots(arms: list[Arm], line_ups: list[str], populations: list[Any], default: str) -> tuple[PlannedArm, ...]:
    _check_one_for_each({"bots": line_ups, "population": populations}, len(arms))
    planned = []
    for number, arm in enumerate(arms):
        line_up = line_ups[number % len(line_ups)] if line_ups else None
        population = populations[number % len(populations)] if populations else None
        planned.append(PlannedArm(arm, bots_for(arm, line_up, population, default)))
    if populations and not any(str(spec) == FITTED for each in planned for spec in each.bots):
        raise InputError(f"A population was given, but no seat uses it: name `{FITTED}` among the bots.")
    return tuple(planned)


def with_rates(arms: list[Arm], rates: list[float] | None, effect: float, baseline: float) -> tuple[PlannedArm, ...]:
    cells = [block.factors for arm in arms for block in arm.blocks]
    if rates is None:
        rates = [baseline + effect * steps for steps in _steps(cells)]
    if len(rates) != len(cells):
        order = "; ".join(", ".join(filter(None, cell.values())) for cell in cells)
        raise InputError(f"--means needs {len(cells)} rates, in this order: {order}.")
    for rate, cell in zip(rates, cells, strict=True):
        if not 0 < rate < 1:
            raise InputError(
                f"The rate of {', '.join(cell.values())} would be {rate:g}. Keep --means, or --baseline plus --effect, "
                "inside 0 to 1."
            )
    remaining = iter(rates)
    return tuple(PlannedArm(arm, rates=tuple(next(remaining) for _ in arm.blocks)) for arm in arms)


def _steps(cells: list[dict[str, str]]) -> list[float]:
    """For each cell, the sum over the factors of its value's place, from 0 for the first to 1 for the last."""
    names = list(cells[0])
    if parts_of_condition(names):
        names.remove("condition")
    values = {name: list(dict.fromkeys(cell[name] for cell in cells if cell[name])) for name in names}
    return [
        sum(values[name].index(cell[name]) / max(1, len(values[name]) - 1) for name in names if cell[name])
        for cell in cells
    ]


def spread_of(arms: Sequence[PlannedArm], sd: float | None, correlation: float | None) -> Spread:
    spread = Spread(DEFAULT_SD if sd is None else sd, DEFAULT_CORRELATION if correlation is None else correlation)
    for rate in (rate for each in arms for rate in each.rates):
        widest = math.sqrt(rate * (1 - rate))
        if not 0 <= spread.sd < widest:
            raise InputError(
                f"Rates with a mean of {rate:g} need an --sd from 0 to under {widest:.3f}; got {spread.sd:g}."
            )
    if not 0 <= spread.correlation <= 1:
        raise InputError(f"--correlation must be from 0 to 1; got {spread.correlation}.")
    return spread
