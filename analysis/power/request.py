"""From what a researcher asks for to a checked plan."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from analysis.arguments import documented
from analysis.designs import seed_for
from analysis.effects.outcomes import find_outcome, outcomes_for
from analysis.jobs import Progress
from analysis.power.arms import FIRST_ROUND, Measure, PlannedArm
from analysis.power.comparison import DEFAULT_BASELINE, arms_of, spread_of, usual_lengths, with_bots, with_rates
from analysis.power.options import (
    OwnOptions,
    PowerOptions,
    as_list,
    check_options,
    read_counts,
    read_rates,
    states_rates,
)
from analysis.power.plan import Costs, Plan
from analysis.power.studies import Power, estimate_power
from games.design import Design
from games.errors import InputError
from games.factors import plain
from model_bots.typical import default_bot

MAX_BLOCKS = 64
MAX_CLUSTERS = 10_000
MAX_STUDIES = 1_000_000
MAX_MOVES = 10**11
_CLUSTERS_WITH_BOTS, _STUDIES_WITH_BOTS = (4, 6, 8, 12, 16, 24, 32), 400
_CLUSTERS_IF_STATED, _STUDIES_IF_STATED = (5, 10, 20, 30, 40, 50, 60, 80, 100, 125, 150, 200, 300), 4000
# The sizes that are tried by default go up to this many groups in the whole study.
_GROUPS_WITH_BOTS, _GROUPS_IF_STATED = 256, 2400


@documented
def power(
    design: str | Design,
    *,
    workers: int | None = None,
    ray_address: str | None = None,
    checkpoint: Path | None = None,
    progress: Progress | None = None,
    **options: Unpack[PowerOptions],
) -> Power:
    """Simulate whole studies, for their power, pay and duration. State an effect, or let bots play.

    Parameters
    ----------
    design
        "ipd" or "network", or a `Design` from `read_design`. Settings given here overrule it.

    Returns
    -------
    Power
        The power of each test at each size.
    """
    plan = plan_power(design, **options)
    return estimate_power(plan, workers=workers, ray_address=ray_address, checkpoint=checkpoint, progress=progress)


def plan_power(game: str | Design, **options: Unpack[PowerOptions]) -> Plan:
    """Check a study before any of it is simulated, and give the plan for `estimate_power`.

    The options are those of `power`.
    """
    given: dict[str, Any] = {name: value for name, value in plain(options).items() if value is not None}
    check_options(given)
    stated = states_rates(given)
    sizes = read_counts("groups", given.get("groups"))
    by_length = _arms_by_length(game, given, sizes)
    longest = by_length[-1]
    plan = Plan(
        by_length=by_length,
        groups=_sizes(sizes, longest, stated),
        measure=_measure(longest, given),
        spread=spread_of(longest, given.get("sd"), given.get("correlation")) if stated else None,
        contrasts=tuple(as_list(given.get("contrasts"))),
        dropout=given.get("dropout", 0),
        studies=given.get("studies", _STUDIES_IF_STATED if stated else _STUDIES_WITH_BOTS),
        seed=seed_for(longest[0].arm.design, given.get("seed")),
        costs=given.get("costs", Costs()),
    )
    _check_size(plan)
    return plan


def _arms_by_length(
    game: str | Design, given: Mapping[str, Any], sizes: Sequence[int]
) -> tuple[tuple[PlannedArm, ...], ...]:
    settings = {name: value for name, value in given.items() if name not in OwnOptions.__annotations__}
    line_ups = as_list(given.get("bots"))
    populations = as_list(given.get("population"))
    rates = read_rates(given["means"]) if "means" in given else None
    fewest_arms = max(len(line_ups), len(populations), len(rates or ()), 2 if states_rates(given) else 1)

    lengths = read_counts("rounds", given.get("rounds")) or usual_lengths(game, settings)
    by_length = [arms_of(game, settings | {"rounds": length}, sizes, fewest_arms) for length in lengths]
    if states_rates(given):
        effect, baseline = given.get("effect", 0), given.get("baseline", DEFAULT_BASELINE)
        return tuple(with_rates(arms, rates, effect, baseline) for arms in by_length)
    default = default_bot([arm for arms in by_length for arm in arms])
    return tuple(with_bots(arms, line_ups, populations, default) for arms in by_length)


def _measure(arms: Sequence[PlannedArm], given: Mapping[str, Any]) -> Measure:
    games = [block.game for each in arms for block in each.arm.blocks]
    main = outcomes_for(games)[0]
    outcome = find_outcome(given["outcome"], games) if given.get("outcome") else main
    if states_rates(given) and outcome.name not in (main.name, FIRST_ROUND):
        raise InputError(f"Stated rates are those of {main.name}: leave out --outcome, or let bots play.")
    return Measure(outcome, given.get("from_match", 1), given.get("from_round", 1), given.get("by_time", False))


def _sizes(given: tuple[int, ...], arms: Sequence[PlannedArm], stated: bool) -> tuple[int, ...]:
    pool = math.lcm(*(each.pool for each in arms))
    usual, most = (_CLUSTERS_IF_STATED, _GROUPS_IF_STATED) if stated else (_CLUSTERS_WITH_BOTS, _GROUPS_WITH_BOTS)
    affordable = [clusters for clusters in usual if clusters * pool * len(arms) <= most]
    sizes = given or tuple(clusters * pool for clusters in (affordable if len(affordable) > 2 else usual[:3]))
    if any(size % each.pool or not 2 <= size // each.pool <= MAX_CLUSTERS for size in sizes for each in arms):
        unit = f"whole matching pools of {pool} groups" if pool > 1 else "groups"
        raise InputError(f"An arm needs from 2 to {MAX_CLUSTERS:,} {unit}; got --groups {','.join(map(str, sizes))}.")
    return sizes


def _check_size(plan: Plan) -> None:
    if len(plan.blocks) > MAX_BLOCKS:
        raise InputError(f"A study can have up to {MAX_BLOCKS} arms, counting each block; got {len(plan.blocks):,}.")
    if len(set(plan.rounds)) < len(plan.rounds):
        raise InputError("--rounds would change nothing, since other settings give the length. Leave it out.")
    if not 2 <= plan.studies <= MAX_STUDIES:
        raise InputError(f"The number of studies must be from 2 to {MAX_STUDIES:,}; got {plan.studies:,}.")
    # A stated rate costs one draw a match.
    a_group = sum(each.arm.all_matches if plan.spread else each.moves_a_group for each in plan.arms)
    if (moves := round(plan.studies * plan.groups[-1] * a_group)) > MAX_MOVES:
        raise InputError(
            f"This takes {moves:,} moves; the limit is {MAX_MOVES:,}. Use fewer studies, groups or rounds."
        )
    if not plan.questions:
        raise InputError("This design has no two arms to compare.")
