"""The design that a pilot, a power analysis or a recovery study is about, and the bots that play it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from games.arms import Arm
from games.catalogue import GAMES, family_of, make_game
from games.design import ALL, Design
from games.errors import InputError
from games.factors import plain
from games.levels import Level
from games.schedule import never_meet_twice
from games.trace import HUMAN
from model_bots.population import Population
from model_bots.registry import FITTED
from model_bots.spec import Spec, parse_bots, split_specs
from model_bots.typical import ELSEWHERE, TYPICAL, stand_in

# Burke & Gray's model plays the people in the networks that it was made for.
ON_THE_SQUARE = "satisfaction_balance"

Several = str | Sequence[str]


def design_from(source: str | Design, settings: Mapping[str, Any], groups: Sequence[int] = ()) -> Design:
    """A design with some settings overruled, or, for a game's name, the design that the settings alone make.

    Settings that are None are not given. `level`, `condition`, `matching` and `payoffs` can each have several values.
    Without a design, `pool` is the smallest that divides each of `groups` and gives new partners in every match.
    """
    given = {name: value for name, value in plain(settings).items() if value is not None and value not in ((), [])}
    for kind in ("vary", "vary_within"):
        if not isinstance(given.get(kind, {}), Mapping):
            raise InputError(f'Setting {kind}: give a dict of factors, as in {{"continuation": [0.5, 0.75]}}.')
    if isinstance(source, Design):
        return _overruled(source, given)
    base = Design.read(source, {"real_world_currency_per_point": family_of(source).rate})
    # A factor of rematching is refused in pools of 1, and the pool's size has yet to be chosen.
    design = _overruled(base.with_settings({"pool": 2}), given)
    if "pool" in given or any("pool" in each for factor in design.factors.values() for each in factor.values()):
        return _overruled(base, given)
    return design.with_settings({"pool": _smallest_pool(design, groups)})


def _overruled(base: Design, given: Mapping[str, Any]) -> Design:
    design = base.with_settings(_as_factors(base.game, given, base.payoffs))
    chances = [block.design.continuation for arm in design.arms for block in arm.blocks]
    if "rounds" in given and None not in chances:
        raise InputError("--rounds would change nothing, since the continuation chance sets the length. Leave one out.")
    return design


def _as_factors(game: str, given: Mapping[str, Any], own_payoffs: str) -> dict[str, Any]:
    settings, vary = dict(given), dict(given.get("vary", {}))
    for name in settings.keys() & {"level", "condition", "matching"}:
        settings[name] = list(dict.fromkeys(names_in(settings[name]))) or ""
    payoffs = _payoffs(settings.pop("payoffs", ()))
    if len(payoffs) > 1:
        vary["payoffs"] = {text if "network" in given else make_game(game, text).text: text for text in payoffs}
    elif payoffs:
        settings["payoffs"] = payoffs[0]
    only_labels = payoffs or own_payoffs or not GAMES[game].conditions
    if only_labels and len(settings.get("condition", ())) > 1:
        vary["condition"] = settings.pop("condition")
    return settings | {"vary": vary}


def _payoffs(given: Any) -> list[str]:
    """One text, several texts, or the numbers of one matrix."""
    if isinstance(given, str | int | float):
        given = [str(given)]
    if not all(isinstance(value, str) for value in given):
        given = [",".join(map(str, given))]
    if not all(given):
        raise InputError("The payoffs are empty. Give four numbers T,R,P,S, or the network's amounts.")
    return list(dict.fromkeys(given))


def names_in(given: Several, everything: Sequence[str] = ()) -> list[str]:
    """The names in one or more lists with commas, repeats included. `all` stands for `everything`, if there is any."""
    texts = [given] if isinstance(given, str | Level) else given
    names = [name.strip() for text in texts for name in str(text).split(",") if name.strip()]
    return list(everything) if everything and ALL in map(str.lower, names) else names


def _smallest_pool(design: Design, groups: Sequence[int]) -> int:
    """Small pools make as many independent clusters as can be. If none gives new partners, all groups mix."""
    matches = max(arm.matches for arm in design.arms)
    if matches == 1 or design.rematching == "fixed":
        return 1
    for size in range(matches, min(groups, default=20 * matches) + 1):
        if not any(count % size for count in groups) and all(_rotates_in(arm, size) for arm in design.arms):
            return size
    return max(1, math.gcd(*groups))


def _rotates_in(arm: Arm, pool: int) -> bool:
    design = arm.design.model_copy(update={"pool": pool, "rematching": "rotation"})
    return never_meet_twice(replace(arm, blocks=tuple(replace(block, design=design) for block in arm.blocks)))


def seed_for(design: Design, seed: int | None) -> int:
    """The seed that was given, or else the design's. Offline work is repeatable, so `random` stands for 0."""
    if seed is not None:
        return seed
    return 0 if design.seed == "random" else design.seed


def bots_for(
    arm: Arm,
    line_up: str | None = None,
    population: Population | str | Path | None = None,
    default: str = ELSEWHERE,
) -> tuple[Spec, ...]:
    """A bot for each seat. Seats marked `human` are played by `line_up`: one model for all, or one for each.

    `default` is the whole design's `default_bot`.
    """
    if default != TYPICAL and not Spec.of(ON_THE_SQUARE).cannot_play(arm.game, arm.level):
        default = ON_THE_SQUARE
    if line_up is None:
        line_up = FITTED if population is not None else stand_in(arm, default)
    population = population or arm.design.population or None
    stand_ins = split_specs(line_up)
    people = [seat for seat, name in enumerate(arm.occupants) if name == HUMAN]
    if len(stand_ins) == len(arm.occupants):
        stand_ins = [stand_ins[seat] for seat in people]
    elif len(stand_ins) == 1:
        stand_ins *= len(people)
    elif len(stand_ins) != len(people):
        raise InputError(
            f"Give one model for all seats of {arm.game.name}, or {len(arm.occupants)}; got {len(stand_ins)}."
        )
    by_seat = dict(enumerate(arm.occupants)) | dict(zip(people, stand_ins, strict=True))
    return parse_bots(list(by_seat.values()), arm.game, arm.level, population)
