"""Balanced random assignment to treatments, identities and button layouts."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from random import Random
from typing import TypeVar

from exchangelab.live.play.design import ASSIGNED
from exchangelab.live.play.records import Person, Setup
from games.draws import derive_seed
from games.levels import Level

Option = TypeVar("Option", bound=Hashable)

# The action of each button. The network's 2×2 grid has a neighbour in each column, and giving or taking in each row.
LAYOUTS = {2: ((0, 1), (1, 0)), 4: ((0, 2, 1, 3), (2, 0, 3, 1), (1, 3, 0, 2), (3, 1, 2, 0))}


def least_used(options: Sequence[Option], used: Iterable[Option], random: Random, block: int = 1) -> Option:
    """The option whose block is part full, or else one of the least used, at random."""
    counts = Counter(used)
    return min(options, key=lambda option: (counts[option] % block == 0, counts[option], random.random()))


def assign(person: Person, everyone: Collection[Person], setup: Setup) -> None:
    """Treatments go in blocks of one pool, so that people who arrive together can play together."""
    design, random = setup.design, Random(derive_seed(setup.seed, "assign", person.number))
    block = len(setup.open_seats) * design.pool
    peers = [other for other in everyone if other.level and (other.pool is not None or not other.ending)]

    level = least_used(design.level, (other.level for other in peers), random, block)
    peers = [other for other in peers if other.level == level]
    cultural = Level.parse(level) == Level.CULTURAL
    matching = least_used(design.matching if cultural else ["random"], (o.matching for o in peers), random, block)
    peers = [other for other in peers if other.matching == matching]
    layout = least_used(LAYOUTS[design.rules.n_actions], (tuple(other.layout) for other in peers), random)
    person.level, person.matching, person.layout = level, matching, list(layout)

    if cultural and design.identity == ASSIGNED:
        # Balancing under random matching would make people who arrive together differ.
        used = [] if matching == "random" else [other.identity for other in peers]
        sides = [seat in design.rules.neighbours[0] for seat in setup.open_seats]
        alike = block if matching == "in_group" else sides.count(sides[0]) * design.pool
        person.identity = least_used(setup.identities, used, random, alike)
