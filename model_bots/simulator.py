"""Bots playing each other, many groups at a time."""

from dataclasses import dataclass

import numpy as np

from games.arrays import Floats, Ints, Labels
from games.draws import seat_keys, subkeys, uniforms
from games.errors import InputError, unknown
from games.levels import Level
from games.rules import MAX_ROUNDS, Game
from games.view import View
from model_bots.faults import own_faults
from model_bots.players import Players
from model_bots.spec import Spec

MATCHINGS = ("random", "in_group", "out_group")
IDENTITIES = np.array(["blue", "orange"])
MAX_GROUPS = 1_000_000
# Seats a batch: enough to hide the cost of a NumPy call, few enough to stay in the processor's cache.
_BATCH_SEATS = 8192
_IDENTITY_DRAW = -2


@dataclass(frozen=True)
class Design:
    """`groups` groups for each of `games`, which differ only in payoffs. Groups are numbered from 0 across the games.

    `rounds` has one entry a match. Between matches, bots change partners within pools of `pool` groups.
    """

    games: tuple[Game, ...]
    level: Level
    bots: tuple[Spec, ...]
    groups: int
    rounds: tuple[int, ...]
    seed: int = 0
    matching: str = "random"
    pool: int = 1

    def __post_init__(self) -> None:
        if not 1 <= self.groups <= MAX_GROUPS:
            raise InputError(f"The number of groups must be from 1 to {MAX_GROUPS:,}; got {self.groups:,}.")
        if min(self.rounds, default=0) < 1 or sum(self.rounds) > MAX_ROUNDS:
            raise InputError(f"A bot can play from 1 to {MAX_ROUNDS:,} rounds in all; got {sum(self.rounds):,}.")
        if self.pool < 1 or self.groups % self.pool:
            raise InputError(f"{self.groups} groups do not divide into matching pools of {self.pool} groups.")
        if self.matching not in MATCHINGS:
            raise unknown("matching", self.matching, MATCHINGS)
        for spec in self.bots:
            spec.check(self.game.name, self.level)

    @property
    def game(self) -> Game:
        """The first game, for what all of them share."""
        return self.games[0]

    @property
    def all_groups(self) -> range:
        return range(self.groups * len(self.games))

    def split(self, groups: range, size: int) -> list[range]:
        """Cut a range of groups into ranges of about `size` that keep matching pools whole."""
        step = max(1, size // self.pool) * self.pool
        return [groups[start : start + step] for start in range(0, len(groups), step)]

    def members(self, groups: range, match: int) -> Ints:
        """Who sits where in a match (from 0), as the number of the group that each bot began in: (seat, group)."""
        numbers = np.arange(groups.start, groups.stop)
        shifts = np.arange(len(self.game.seats))[:, None] * match
        return numbers - numbers % self.pool + (numbers + shifts) % self.pool

    def identities(self, bots: Ints) -> Labels | None:
        """The group labels of bots shaped (seat, group). Only the cultural level has any."""
        if self.level < Level.CULTURAL:
            return None
        seats = np.arange(len(self.game.seats))[:, None]
        if self.matching == "random":
            coins = uniforms(subkeys(seat_keys(self.seed, bots, seats), _IDENTITY_DRAW))
            return IDENTITIES[(coins < 0.5).astype(int)]
        facing_a = np.isin(seats, self.game.neighbours[0]) & (self.matching == "out_group")
        return IDENTITIES[(bots // self.pool + facing_a) % 2]


@dataclass(frozen=True)
class Play:
    """What happened in some of a design's groups. Rounds run on through the matches."""

    design: Design
    groups: range
    profiles: Ints  # (round, group)
    chances: Floats | None  # The probabilities behind seat A's moves, if asked for: (round, action, group)

    @property
    def actions(self) -> Ints:
        """(seat, round, group)"""
        return self.design.game.actions.astype(np.int8).take(self.profiles, axis=1)

    @property
    def payoffs(self) -> Floats:
        """(seat, round, group)"""
        table = np.concatenate([game.payoffs for game in self.design.games], axis=1)
        offsets = np.array(self.groups) // self.design.groups * self.design.game.actions.shape[1]
        return table.take(offsets + self.profiles, axis=1)


def simulate(design: Design, groups: range | None = None, keep_chances: bool = False) -> Play:
    """Play a design's groups, or a range from `Design.split`. How the groups are split changes no result."""
    groups = design.all_groups if groups is None else groups
    rounds, game = sum(design.rounds), design.game
    profiles = np.empty((rounds, len(groups)), dtype=np.min_scalar_type(game.actions.shape[1] - 1))
    chances = np.empty((rounds, game.n_actions, len(groups)), dtype=np.float32) if keep_chances else None
    for batch in design.split(groups, _BATCH_SEATS // len(game.seats)):
        part = slice(batch.start - groups.start, batch.stop - groups.start)
        _play_batch(design, batch, profiles[:, part], None if chances is None else chances[..., part])
    return Play(design, groups, profiles, chances)


@own_faults()
def _play_batch(design: Design, groups: range, profiles: Ints, chances: Floats | None) -> None:
    game, size = design.game, len(groups)
    numbers = np.array(groups)
    # Seats with the same spec play as one batch, seat after seat. The first team has seat A.
    firsts = [design.bots.index(spec) for spec in design.bots]
    teams = [np.flatnonzero(np.equal(firsts, first)) for first in sorted(set(firsts))]
    players: list[Players] = []
    actions = np.empty((len(game.seats), size), dtype=np.int8)
    step = 0
    for match, rounds in enumerate(design.rounds):
        members = design.members(groups, match)
        identities = design.identities(members)
        tables = np.argsort(members, axis=1)  # Where each bot sits now
        views, places = [], []
        for number, seats in enumerate(teams):
            seat, table = np.repeat(seats, size), tables[seats].ravel()
            labels = None if identities is None else identities[:, table]
            view = View(design.games, design.level, seat, numbers[table] // design.groups, labels)
            if match:
                players[number].next_match(view.briefing)
            else:
                keys = seat_keys(design.seed, numbers[table], seat)
                players.append(Players(design.bots[seats[0]], view.briefing, keys))
            views.append(view)
            places.append((table, seat * size + table))
        for _ in range(rounds):
            for team, (_, cells) in zip(players, places, strict=True):
                actions.reshape(-1)[cells], drawn_from = team.choose()
                if chances is not None and team is players[0]:
                    chances[step] = drawn_from[:, :size]
            profiles[step] = profile = game.profile(actions)
            for team, view, (table, _) in zip(players, views, places, strict=True):
                team.learn(view.observe(profile.take(table)))
            step += 1
