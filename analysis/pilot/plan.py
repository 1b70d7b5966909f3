"""From what a user asks for to the cells of a pilot: one for each arm, line-up of bots and swept value."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from analysis.designs import Several, bots_for, design_from, names_in, seed_for
from games.arms import Arm
from games.design import Design
from games.draws import derive_seed
from games.errors import InputError, unknown
from games.factors import MAX_CELLS, label_of
from model_bots.parameters import Value
from model_bots.population import Population
from model_bots.registry import FITTED
from model_bots.simulator import Simulation
from model_bots.spec import Spec
from model_bots.typical import ELSEWHERE, default_bot

DEFAULT_GROUPS = 100
MAX_MOVES = 10**10
# The factor that several line-ups make.
BOTS = "bots"


def plan_pilot(
    design: str | Design,
    *,
    bots: Several = (),
    groups: int | None = None,
    seed: int | None = None,
    population: Population | str | Path | None = None,
    sweep: Several | Mapping[str, Sequence[Value]] = (),
    **settings: Any,
) -> list[Simulation]:
    """Check every cell before any is played. `groups` is the number in each cell.

    `design` is a game's name or a `Design`, and `settings` are a design's, which stand in for it or overrule it.
    `bots` takes a list of line-ups, and `sweep` values for their parameters, as `{"decay": [1, 5]}` or `"decay=1,5"`.
    """
    design = design_from(design, settings, [DEFAULT_GROUPS if groups is None else groups])
    line_ups: Sequence[str | None] = list(dict.fromkeys([bots] if isinstance(bots, str) else bots)) or [None]
    swept = _sweep(sweep)
    size = len(design.arms) * len(line_ups) * math.prod(map(len, swept.values()))
    if not 1 <= size <= MAX_CELLS:
        raise InputError(f"A pilot has from 1 to {MAX_CELLS:,} cells; these settings make {size:,}.")
    if clashes := {BOTS, *swept} & design.arms[0].blocks[0].factors.keys():
        raise InputError(
            f"The design has a factor named {min(clashes)}, which a pilot uses for its bots. Rename that factor."
        )
    seed = seed_for(design, seed)
    # A population has no parameters to sweep.
    default = ELSEWHERE if swept else default_bot(design.arms)

    cells = []
    for arm, line_up, values in product(design.arms, line_ups, product(*swept.values())):
        setting = dict(zip(swept, values, strict=True))
        labels = {BOTS: str(line_up)} if len(line_ups) > 1 else {}
        labelled = _with_factors(arm, labels | {name: label_of(value) for name, value in setting.items()})
        specs = _with_values(bots_for(arm, line_up, population, default), setting)
        # With one seed for all, cells would share their luck, and tests between them would be wrong.
        own_seed = seed if size == 1 else derive_seed(seed, arm.level, labelled.condition)
        cells.append(Simulation((labelled,), specs, whole_pools(arm, groups, DEFAULT_GROUPS), own_seed))
    _check(cells, population is not None)
    return cells


def whole_pools(arm: Arm, groups: int | None, usual: int) -> int:
    """The groups that were asked for, or else about the usual number, in whole pools."""
    return math.ceil(usual / arm.design.pool) * arm.design.pool if groups is None else groups


def expected_moves(cell: Simulation) -> int:
    return math.ceil(cell.groups * (cell.arm.mean_rounds + cell.arm.practice_rounds) * len(cell.game.seats))


def _check(cells: list[Simulation], has_population: bool) -> None:
    if has_population and not any(str(spec) == FITTED for cell in cells for spec in cell.bots):
        raise InputError(f"A population was given, but no seat uses it: name `{FITTED}` among the bots.")
    if (moves := sum(map(expected_moves, cells))) > MAX_MOVES:
        raise InputError(f"This pilot has {moves:,} moves; the limit is {MAX_MOVES:,}. Use fewer groups or rounds.")


def _with_factors(arm: Arm, labels: dict[str, str]) -> Arm:
    blocks = tuple(replace(block, factors=block.factors | labels) for block in arm.blocks)
    return Arm(arm.factors | labels, blocks)


def _sweep(sweep: Several | Mapping[str, Sequence[Value]]) -> dict[str, list[Value]]:
    if isinstance(sweep, Mapping):
        return {name: list(dict.fromkeys(values)) for name, values in sweep.items()}
    swept: dict[str, list[Value]] = {}
    for text in dict.fromkeys([sweep] if isinstance(sweep, str) else sweep):
        name, _, values = (part.strip() for part in text.partition("="))
        if not name or not names_in(values) or name in swept:
            raise InputError(f"Cannot read the sweep {text!r}. Give each parameter once, as in decay=0.5,2,5.")
        swept[name] = list(dict.fromkeys(map(_value, names_in(values))))
    return swept


def _value(text: str) -> Value:
    try:
        return float(text)
    except ValueError:
        return text


def _with_values(specs: tuple[Spec, ...], values: Mapping[str, Value]) -> tuple[Spec, ...]:
    """Set each swept parameter in every seat that has it. Fitted bots keep what they were fitted to."""
    known = [name for spec in specs if not spec.population for name in spec.model.parameters()]
    for name in values:
        if not known:
            raise InputError(f"Cannot sweep {name}: fitted and typical bots take their parameters from the population.")
        if name not in known:
            raise unknown("parameter of these bots", name, dict.fromkeys(known))

    def changed(spec: Spec) -> Spec:
        declared = spec.model.parameters()
        own = {name: declared[name].check(name, value) for name, value in values.items() if name in declared}
        return spec if spec.population else replace(spec, values={**spec.values, **own})

    return tuple(map(changed, specs))
