"""From what a researcher asks for to a checked plan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.effects.outcomes import OUTCOMES
from analysis.effects.units import with_power_factors
from analysis.pilot.plan import Several, names_in, plan_pilot
from analysis.power.arms import Arm
from games.catalogue import make_game
from games.errors import InputError, unknown
from games.levels import Level
from games.network import CONDITIONS, NetworkExchange
from games.pay import DEFAULT_FEE
from model_bots.population import Population
from model_bots.simulator import MATCHINGS

DEFAULT_BASELINE = 0.4
# A little under the SD between the pairs of Montero-Porras et al. (2022).
DEFAULT_SD = 0.3
DEFAULT_SECONDS, DEFAULT_SETUP_MINUTES = 4.0, 15.0
MAX_ARMS, MAX_SIZES, MAX_CLUSTERS, MAX_STUDIES, MAX_MOVES = 16, 30, 10_000, 1_000_000, 10**11
_CLUSTERS_WITH_BOTS, _STUDIES_WITH_BOTS = (4, 6, 8, 12, 16, 24, 32), 400
_CLUSTERS_IF_STATED, _STUDIES_IF_STATED = (5, 10, 20, 30, 40, 50, 60, 80, 100, 125, 150, 200, 300), 4000

Counts = int | str | Sequence[int] | None
Populations = Population | str | Path | Sequence[Population | str | Path] | None


@dataclass(frozen=True)
class Costs:
    """Pay follows `games.pay.PayRule`. With no `endowment`, players have the one that covers their worst outcome."""

    endowment: float | None = None
    fee: float = DEFAULT_FEE
    rate: float | None = None
    seconds_a_round: float = DEFAULT_SECONDS
    setup_minutes: float = DEFAULT_SETUP_MINUTES

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not 0 <= value < math.inf:
                raise InputError(f"The {name.replace('_', ' ')} must be a number from 0 up; got {value}.")


@dataclass(frozen=True)
class Plan:
    arms: tuple[Arm, ...]
    groups: tuple[int, ...]  # In each arm, rising
    rounds: tuple[int, ...]  # In each match, rising
    outcome: str
    studies: int
    seed: int
    costs: Costs

    @property
    def stated(self) -> bool:
        return self.arms[0].rate is not None

    @property
    def pool(self) -> int:
        return self.arms[0].design.pool

    @property
    def matches(self) -> int:
        return len(self.arms[0].design.rounds)

    def units(self, groups: int) -> pd.DataFrame:
        """A study's clusters and their treatments, arm after arm, as `fit` would find them in its trace."""
        arms = pd.DataFrame(
            {
                "level": [str(arm.design.level) for arm in self.arms],
                "condition": [arm.condition for arm in self.arms],
                "identity": [arm.design.matching.replace("random", "") for arm in self.arms],
            }
        )
        units = with_power_factors(arms).take(np.repeat(np.arange(len(arms)), groups // self.pool))
        return units.assign(cluster=np.arange(len(units)))


def plan_power(
    game: str,
    *,
    level: Several = "descriptive",
    condition: Several = (),
    matching: Several = "random",
    payoffs: Several = (),
    bots: Several = (),
    population: Populations = None,
    effect: float | None = None,
    baseline: float | None = None,
    sd: float | None = None,
    groups: Counts = None,
    rounds: Counts = None,
    matches: int = 1,
    pool: int | None = None,
    outcome: str | None = None,
    studies: int | None = None,
    seed: int = 0,
    costs: Costs | None = None,
) -> Plan:
    """Each of `level` to `population` is one value for all arms, or one for each arm.

    With `effect`, the second of two arms has a rate that much above the first's `baseline`. Otherwise bots play.
    """
    longest = make_game(game).default_rounds
    outcomes = list(OUTCOMES[game])
    outcome = outcome or outcomes[0]
    if outcome not in outcomes:
        raise unknown("outcome", outcome, outcomes)
    stated = effect is not None
    if stated and (bots or population or outcome != outcomes[0]):
        raise InputError(f"--effect states the rates of {outcomes[0]}: leave out --bots, --population and --outcome.")
    if not stated and (baseline, sd) != (None, None):
        raise InputError("--baseline and --sd go with --effect. Without it, the bots' play sets both.")
    pool = matches if pool is None else pool
    lengths = _counts("rounds", rounds, (longest // 4, longest // 2, longest))
    settings = {
        "level": names_in(level, [str(each) for each in Level]),
        "condition": names_in(condition, CONDITIONS if game == NetworkExchange.name else ()),
        "matching": names_in(matching, MATCHINGS[:0:-1]),
        "payoffs": _each(payoffs),
        "bots": ["random"] if stated else _each(bots),
        "population": _each(population),
    }
    arms = _arms(game, settings, stated, groups=max(pool, 1), pool=pool, matches=matches, rounds=lengths[-1])
    if effect is not None:
        if len(arms) != 2:
            raise InputError(f"--effect is the difference between two arms, but this design has {len(arms)}.")
        first = DEFAULT_BASELINE if baseline is None else baseline
        spread = DEFAULT_SD if sd is None else sd
        arms = [replace(arm, rate=first + step * effect, sd=spread) for step, arm in enumerate(arms)]

    usual = _CLUSTERS_IF_STATED if stated else [size for size in _CLUSTERS_WITH_BOTS if size * len(arms) <= 64]
    sizes = _counts("groups", groups, [size * pool for size in usual])
    if any(size % pool or not 2 <= size // pool <= MAX_CLUSTERS for size in sizes):
        unit = f"whole matching pools of {pool} groups" if pool > 1 else "groups"
        raise InputError(f"An arm needs from 2 to {MAX_CLUSTERS:,} {unit}; got --groups {','.join(map(str, sizes))}.")
    studies = (_STUDIES_IF_STATED if stated else _STUDIES_WITH_BOTS) if studies is None else studies
    if not 2 <= studies <= MAX_STUDIES:
        raise InputError(f"The number of studies must be from 2 to {MAX_STUDIES:,}; got {studies:,}.")
    moves = studies * len(arms) * sizes[-1] // pool * arms[0].moves(lengths[-1])
    if moves > MAX_MOVES and not stated:
        raise InputError(
            f"This takes {moves:,} moves; the limit is {MAX_MOVES:,}. Use fewer studies, groups or rounds."
        )
    return Plan(tuple(arms), sizes, lengths, outcome, studies, seed, costs or Costs())


def _each(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def _counts(name: str, given: Counts, default: Sequence[int]) -> tuple[int, ...]:
    texts = [str(each) for each in (given.split(",") if isinstance(given, str) else _each(given) or default)]
    if len(texts) > MAX_SIZES or not all(text.strip().isdecimal() and len(text) < 12 and int(text) for text in texts):
        raise InputError(f"--{name} takes up to {MAX_SIZES} whole numbers from 1 up, like 10,20,40; got {given!r}.")
    return tuple(sorted(set(map(int, texts))))


def _arms(game: str, settings: dict[str, list[Any]], stated: bool, **shared: Any) -> list[Arm]:
    count = max(*map(len, settings.values()), 2 * stated)
    if count == 1:
        raise InputError(
            "A study needs two or more arms. Give one value for each, as in --level experiential,descriptive, "
            "or state the effect, as in --effect 0.15."
        )
    if count > MAX_ARMS:
        raise InputError(f"A study can have up to {MAX_ARMS} arms; got {count}.")
    for name, values in settings.items():
        if len(values) not in (0, 1, count):
            raise InputError(f"Give --{name} one value for all {count} arms, or one for each; got {len(values)}.")
    chosen = [{name: values[arm % len(values)] for name, values in settings.items() if values} for arm in range(count)]
    cells = [plan_pilot(game, **each, **shared)[0] for each in chosen]
    treatments = [(str(cell.design.level), cell.condition, cell.design.matching) for cell in cells]
    varying = [place for place, values in enumerate(zip(*treatments, strict=True)) if len(set(values)) > 1]
    names = [", ".join(treatment[place] for place in varying) for treatment in treatments]
    if len(set(names)) == count:
        return [Arm(name, cell.condition, cell.design) for name, cell in zip(names, cells, strict=True)]
    # Arms that differ only in bots or payoffs are conditions that a session would have to label.
    labels = [f"arm {number:{len(str(count))}}" for number in range(1, count + 1)]
    return [
        Arm(", ".join(filter(None, (label, name))), label, cell.design)
        for label, name, cell in zip(labels, names, cells, strict=True)
    ]
