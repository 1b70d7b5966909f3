"""Bots playing an arm of a design, many groups at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from games.arms import Arm, Block
from games.arrays import Floats, Ints, Labels
from games.draws import seat_keys, subkeys, uniforms
from games.errors import InputError
from games.levels import Level
from games.outcomes import ScoredRounds, score
from games.rules import ACTION_TYPE, Game, Terms
from games.schedule import Schedule, changes_partners
from games.view import games_of
from model_bots.batch import Agents, Tables, Team, play
from model_bots.spec import Spec

IDENTITIES = np.array(["blue", "orange"])
MAX_GROUPS = 1_000_000
# A batch is large enough to hide the cost of a NumPy call, and small enough to stay in the processor's cache.
_BATCH_SEATS, _BATCH_ACTS = 8192, 2**17
_IDENTITY_DRAW = -2


@dataclass(frozen=True)
class Simulation:
    """`groups` groups in each of `arms`, numbered from 0 across them, with a bot for each seat.

    Arms that are played together differ only in their amounts and the lengths of their matches.
    """

    arms: tuple[Arm, ...]
    bots: tuple[Spec, ...]
    groups: int
    seed: int = 0

    def __post_init__(self) -> None:
        if not 1 <= self.groups <= MAX_GROUPS:
            raise InputError(f"The number of groups must be from 1 to {MAX_GROUPS:,}; got {self.groups:,}.")
        if self.groups % self.pool:
            raise InputError(f"{self.groups} groups do not divide into matching pools of {self.pool} groups.")
        for spec in self.bots:
            for game in {block.game for block in self.blocks}:
                spec.check(game, self.level)

    @property
    def arm(self) -> Arm:
        """The first, for what all of them share."""
        return self.arms[0]

    @property
    def blocks(self) -> list[Block]:
        return [block for arm in self.arms for block in arm.blocks]

    @property
    def game(self) -> Game:
        return self.arm.game

    @property
    def level(self) -> Level:
        return self.arm.level

    @property
    def pool(self) -> int:
        return self.arm.design.pool

    @property
    def all_groups(self) -> range:
        return range(self.groups * len(self.arms))

    def split(self, groups: range, size: int) -> list[range]:
        """Cut a range of groups into ranges of about `size` that keep matching pools whole."""
        step = max(1, size // self.pool) * self.pool
        return [groups[start : start + step] for start in range(0, len(groups), step)]


@dataclass(frozen=True)
class Matches:
    """The schedule of a range of a simulation's groups. Groups count from the start of that range."""

    terms: tuple[Terms, ...]
    terms_index: Ints  # (match, group)
    blocks: Ints  # The place in `Simulation.blocks`: (match, group)
    lengths: Ints  # (match, group)
    homes: Ints  # Who sits where, as the group that each bot began in: (match, seat, group)
    identities: Labels | None  # By (seat, the group that it began in). Only the cultural level has any.

    @classmethod
    def of(cls, simulation: Simulation, groups: range) -> "Matches":
        size = simulation.pool
        first_block = 0
        pools = np.arange(groups.start // size, groups.stop // size)
        arm_of_pool, turns = np.divmod(pools, simulation.groups // size)
        blocks, lengths, homes = [], [], []
        for number, arm in enumerate(simulation.arms):
            if (own := arm_of_pool == number).any():
                schedule = Schedule(arm, simulation.seed, pools[own], turns[own])
                blocks.append(first_block + schedule.blocks)
                lengths.append(schedule.lengths)
                homes.append(schedule.homes + size * (pools[own, None] - pools[0]))
            first_block += len(arm.blocks)
        block, length = np.hstack(blocks), np.hstack(lengths)
        terms, terms_index = _terms(simulation.blocks, block, length, schedule.practice[:, None].astype(int))
        by_pool = np.concatenate(homes, axis=2)
        return cls(
            terms,
            terms_index.repeat(size, axis=1),
            block.repeat(size, axis=1),
            length.repeat(size, axis=1),
            by_pool.reshape(*by_pool.shape[:2], -1),
            _identities(simulation, groups),
        )

    @cached_property
    def tables(self) -> Ints:
        """The group in which each bot sits: (match, seat, the group that it began in)."""
        return np.argsort(self.homes, axis=2)

    @cached_property
    def match_of_step(self) -> Ints:
        """From 0, and -1 once a group has finished: (step, group), or (step, 1) if all groups keep in step."""
        lengths = self.lengths[:, :1] if (self.lengths == self.lengths[:, :1]).all() else self.lengths
        ends = lengths.cumsum(axis=0)
        ended = np.zeros((ends.max() + 1, ends.shape[1]), dtype=np.int32)
        ended[ends, np.arange(ends.shape[1])] = 1
        match = ended.cumsum(axis=0, dtype=np.int32)[:-1]
        return np.where(match < len(lengths), match, -1)

    def by_step(self, values: Ints) -> Ints:
        """Spread values shaped (match, group) over the steps. The result broadcasts to (step, group)."""
        if (values == values[:, :1]).all():
            values = values[:, :1]
        return values if len(values) == 1 else np.take_along_axis(values, self.match_of_step, axis=0)


def _terms(blocks: list[Block], block: Ints, length: Ints, practice: Ints) -> tuple[tuple[Terms, ...], Ints]:
    shape = (len(blocks), length.max() + 1, 2)
    codes, index = np.unique(np.ravel_multi_index((block, length, practice), shape), return_inverse=True)
    cases = np.transpose(np.unravel_index(codes, shape)).tolist()
    terms = [blocks[number].terms(rounds, bool(unpaid)) for number, rounds, unpaid in cases]
    places = {each: place for place, each in enumerate(dict.fromkeys(terms))}
    return tuple(places), np.array([places[each] for each in terms])[index.reshape(block.shape)]


def _identities(simulation: Simulation, groups: range) -> Labels | None:
    if simulation.level < Level.CULTURAL:
        return None
    numbers, sides = np.array(groups), np.array(simulation.game.sides)[:, None]
    if simulation.arm.matching == "random":
        keys = seat_keys(simulation.seed, numbers, np.arange(len(sides))[:, None])
        return IDENTITIES[(uniforms(subkeys(keys, _IDENTITY_DRAW)) < 0.5).astype(int)]
    apart = sides if simulation.arm.matching == "out_group" else np.zeros_like(sides)
    return IDENTITIES[(numbers // simulation.pool + apart) % 2]


@dataclass(frozen=True)
class Play:
    """What happened in some of a simulation's groups. Steps run on through the matches.

    Where lengths are random, a group's entries are filler from the step at which `matches.match_of_step` is -1.
    """

    simulation: Simulation
    groups: range
    actions: Ints  # (seat, step, group)
    intended: Ints
    chances: Floats | None = None  # The probabilities behind seat A's moves, if asked for: (step, action, group)

    @cached_property
    def matches(self) -> Matches:
        return Matches.of(self.simulation, self.groups)

    @cached_property
    def outcome(self) -> ScoredRounds:
        return self.outcome_from(0)

    def outcome_from(self, step: int) -> ScoredRounds:
        """Of this step and all later ones."""
        games, game_of_terms = games_of(self.matches.terms)
        game_index = self.matches.by_step(game_of_terms[self.matches.terms_index])
        return score(games, self.actions[:, step:], game_index[step:] if len(game_index) > 1 else game_index)

    def part(self, groups: range) -> "Play":
        """A range of its groups, from `Simulation.split`."""
        steps = Matches.of(self.simulation, groups).lengths.sum(axis=0).max()
        cut = np.s_[:, :steps, groups.start - self.groups.start : groups.stop - self.groups.start]
        actions = self.actions[cut]
        return Play(self.simulation, groups, actions, actions if self.intended is self.actions else self.intended[cut])


def simulate(
    simulation: Simulation, groups: range | None = None, keep_chances: bool = False, agents: Agents | None = None
) -> Play:
    """Play all the groups, or a range from `Simulation.split`. How the groups are split changes no result."""
    groups = simulation.all_groups if groups is None else groups
    game = simulation.game
    seats = min(_BATCH_SEATS, _BATCH_ACTS // game.n_actions)
    batches = {batch: Matches.of(simulation, batch) for batch in simulation.split(groups, seats // len(game.seats))}
    steps = max(matches.lengths.sum(axis=0).max() for matches in batches.values())
    actions = np.zeros((len(game.seats), steps, len(groups)), dtype=ACTION_TYPE)
    noisy = any(block.design.execution_noise for block in simulation.blocks)
    intended = actions.copy() if noisy else actions
    chances = np.zeros((steps, game.n_actions, len(groups)), dtype=np.float32) if keep_chances else None
    for batch, matches in batches.items():
        columns = slice(batch.start - groups.start, batch.stop - groups.start)
        happened, chosen = play(
            _tables(simulation, matches),
            _teams(simulation, batch, matches),
            chances=None if chances is None else chances[..., columns],
            agents=agents,
        )
        actions[:, : len(happened), columns] = happened.swapaxes(0, 1)
        if noisy:
            intended[:, : len(chosen), columns] = chosen.swapaxes(0, 1)
    return Play(simulation, groups, actions, intended, chances)


def _tables(simulation: Simulation, matches: Matches) -> Tables:
    """Table number match × groups + group. Each group has a lane."""
    count, groups = matches.lengths.shape
    identities = None
    if matches.identities is not None:
        seats = np.arange(len(matches.identities))[:, None, None]
        identities = matches.identities[seats, matches.homes.swapaxes(0, 1)].reshape(len(seats), -1)
    return Tables(
        level=simulation.level,
        terms=matches.terms,
        terms_index=matches.terms_index.ravel(),
        factors=[block.labels for block in simulation.blocks],
        factors_index=matches.blocks.ravel(),
        starts=(matches.lengths.cumsum(axis=0) - matches.lengths).ravel(),
        lengths=matches.lengths.ravel(),
        lanes=np.tile(np.arange(groups), count),
        new_partner=((np.arange(count) == 0) | changes_partners(simulation.arm)).repeat(groups),
        identities=identities,
    )


def _teams(simulation: Simulation, groups: range, matches: Matches) -> list[Team]:
    """Seats with the same spec play as one team, seat after seat. The first team has seat A."""
    bots, count = simulation.bots, len(matches.lengths)
    tables = matches.tables + len(groups) * np.arange(count)[:, None, None]
    firsts = np.array([bots.index(spec) for spec in bots])
    teams = []
    for first in np.unique(firsts):
        seats = np.flatnonzero(firsts == first)
        keys = seat_keys(simulation.seed, np.array(groups), seats[:, None]).ravel()
        seat_of_bot = np.broadcast_to(seats.repeat(len(groups)), (count, len(keys)))
        teams.append(Team(bots[first], keys, tables[:, seats].reshape(count, -1), seat_of_bot))
    return teams
