"""From what a user asks for to the cells of a pilot: one for each combination of the settings that vary."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from games.catalogue import make_game
from games.draws import derive_seed
from games.errors import InputError, unknown
from games.levels import Level
from games.network import CONDITIONS, NetworkExchange
from games.rules import MAX_ROUNDS, Game
from model_bots.parameters import Value
from model_bots.population import Population
from model_bots.registry import FITTED
from model_bots.simulator import MATCHINGS, MAX_GROUPS, Design
from model_bots.spec import Spec, format_values, parse_bots

DEFAULT_BOTS = {"ipd": "ibl_hsi", "network": "satisfaction_balance"}
DEFAULT_GROUPS = 100
MAX_CELLS = 1000
MAX_MOVES = 10**10
ALL = "all"
# Between the parts of a cell's condition.
SEPARATOR = "; "

Several = str | Sequence[str]


@dataclass(frozen=True)
class Cell:
    """One treatment. Within a pilot, the level and `condition` together name it."""

    design: Design
    condition: str

    @property
    def moves(self) -> int:
        return self.design.groups * sum(self.design.rounds) * len(self.design.game.seats)


def plan_pilot(
    game: str,
    *,
    level: Several = "descriptive",
    condition: Several = (),
    bots: Several = (),
    groups: int = DEFAULT_GROUPS,
    rounds: int | None = None,
    seed: int = 0,
    payoffs: Several | Sequence[float] = (),
    population: Population | str | Path | None = None,
    matches: int = 1,
    pool: int | None = None,
    matching: Several = "random",
    sweep: Several | Mapping[str, Sequence[Value]] = (),
) -> list[Cell]:
    """Check every cell before any is played. `groups` is the number in each cell, and `rounds` in each match.

    `level`, `condition` and `matching` take a list, names joined by commas, or `all`. `bots` and `payoffs` take a list.
    `sweep` gives values for the bots' parameters, as `{"decay": [1, 5]}` or `"decay=1,5"`.
    """
    rounds = make_game(game).default_rounds if rounds is None else rounds
    if not 1 <= matches <= MAX_ROUNDS:
        raise InputError(f"The number of matches must be from 1 to {MAX_ROUNDS:,}; got {matches:,}.")
    levels = list(dict.fromkeys(map(Level.parse, _names(level, [str(each) for each in Level]))))
    matchings = _names(matching, MATCHINGS)
    if matchings != ["random"] and Level.CULTURAL not in levels and set(matchings) <= set(MATCHINGS):
        raise InputError("Matching by identity needs the cultural level, the only one at which bots have identities.")
    line_ups = _listed(bots) or [FITTED if population else DEFAULT_BOTS[game]]
    games, swept = _games(game, condition, payoffs), _sweep(sweep)
    size = len(levels) * len(games) * len(line_ups) * len(matchings) * math.prod(map(len, swept.values()))
    if not 1 <= size <= MAX_CELLS:
        raise InputError(f"A pilot has from 1 to {MAX_CELLS:,} cells; these settings make {size:,}.")
    pool = _smallest_pool(groups, matches) if pool is None else pool

    cells = {}
    settings = [dict(zip(swept, values, strict=True)) for values in product(*swept.values())]
    for shown, (label, rules), line_up, rule, setting in product(levels, games, line_ups, matchings, settings):
        specs = _with_values(parse_bots(line_up, rules, shown, population), setting)
        design = Design((rules,), shown, specs, groups, (rounds,) * matches, seed, rule, pool)
        parts = [label, rule * (shown == Level.CULTURAL and len(matchings) > 1), line_up * (len(line_ups) > 1)]
        name = SEPARATOR.join(filter(None, [*parts, format_values(setting)]))
        cells[shown, name] = Cell(design if shown == Level.CULTURAL else replace(design, matching="random"), name)
    return _checked(list(cells.values()), population is not None)


def _checked(cells: list[Cell], has_population: bool) -> list[Cell]:
    if has_population and not any(spec.population for cell in cells for spec in cell.design.bots):
        raise InputError(f"A population was given, but no seat uses it: name `{FITTED}` among the bots.")
    if (moves := sum(cell.moves for cell in cells)) > MAX_MOVES:
        raise InputError(f"This pilot has {moves:,} moves; the limit is {MAX_MOVES:,}. Use fewer groups or rounds.")
    if len(cells) == 1:
        return cells
    # With one seed for all, cells would share their luck, and tests between them would be wrong.
    seeds = (derive_seed(cell.design.seed, cell.design.level, cell.condition) for cell in cells)
    return [replace(cell, design=replace(cell.design, seed=seed)) for cell, seed in zip(cells, seeds, strict=True)]


def _listed(given: str | Sequence[object]) -> list[str]:
    return list(dict.fromkeys([given] if isinstance(given, str) else map(str, given)))


def names_in(given: Several, everything: Sequence[str]) -> list[str]:
    """The names in one or more lists with commas, repeats included. `all` stands for `everything`, if there is any."""
    texts = [given] if isinstance(given, str | Level) else given
    names = [name.strip() for text in texts for name in str(text).split(",") if name.strip()]
    return list(everything) if everything and ALL in map(str.lower, names) else names


def _names(given: Several, everything: Sequence[str]) -> list[str]:
    return _listed(names_in(given, everything))


def _games(game: str, condition: Several, payoffs: Several | Sequence[float]) -> list[tuple[str, Game]]:
    """Each game with its label. A condition sets the network's amounts; beside given payoffs it is only a label."""
    is_one_matrix = any(not isinstance(value, str) for value in payoffs)
    matrices = _listed(",".join(map(str, payoffs)) if is_one_matrix else payoffs)
    if not all(matrices):
        raise InputError("The payoffs are empty. Give four numbers T,R,P,S, or the network's amounts.")
    molm = game == NetworkExchange.name and not matrices
    labels = _names(condition, CONDITIONS if molm else ())
    games = {}
    for text, label in product(matrices or [""], labels or [""]):
        rules = make_game(game, text, label)
        name = rules.condition if molm else label or rules.condition
        games[SEPARATOR.join(filter(None, [name, rules.text * (len(matrices) > 1)]))] = rules
    return list(games.items())


def _sweep(sweep: Several | Mapping[str, Sequence[Value]]) -> dict[str, list[Value]]:
    if isinstance(sweep, Mapping):
        return {name: list(values) for name, values in sweep.items()}
    swept: dict[str, list[Value]] = {}
    for text in _listed(sweep):
        name, _, values = (part.strip() for part in text.partition("="))
        if not name or not _names(values, ()) or name in swept:
            raise InputError(f"Cannot read the sweep {text!r}. Give each parameter once, as in decay=0.5,2,5.")
        swept[name] = [_value(value) for value in _names(values, ())]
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
            raise InputError(f"Cannot sweep {name}: fitted bots take their parameters from the population.")
        if name not in known:
            raise unknown("parameter of these bots", name, dict.fromkeys(known))

    def changed(spec: Spec) -> Spec:
        declared = spec.model.parameters()
        own = {name: declared[name].check(name, value) for name, value in values.items() if name in declared}
        return spec if spec.population else replace(spec, values={**spec.values, **own})

    return tuple(map(changed, specs))


def _smallest_pool(groups: int, matches: int) -> int:
    """The fewest groups a pool that give every match new partners, so that there are as many clusters as can be."""
    return next((size for size in range(matches, min(groups, MAX_GROUPS)) if groups % size == 0), max(groups, 1))
