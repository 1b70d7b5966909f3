"""The arms of a planned study, and the two ways to assume their play: rates that are stated, or bots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from analysis.behaviour.moves import Moves
from analysis.earnings import PayRule
from analysis.effects.outcomes import Conduct, Outcome
from games.arms import Arm
from games.arrays import Bools, Floats, Ints
from games.draws import seat_keys
from games.levels import Level
from games.rules import ACTION_TYPE, KIND
from games.schedule import Schedule
from games.trace import HUMAN
from model_bots.simulator import Play, Simulation, simulate
from model_bots.spec import Spec

FIRST_ROUND = "first_round"
_MOVES_FOR_PAY = 200_000
_NORMAL_GRID = np.linspace(-6, 6, 601)


@dataclass(frozen=True)
class Measure:
    """What is tested: an outcome, from some match and round on, and perhaps in each half of play."""

    outcome: Outcome
    from_match: int = 1
    from_round: int = 1
    by_time: bool = False


@dataclass(frozen=True)
class Spread:
    """Of stated rates: their SD between clusters, and their correlation between a cluster's blocks."""

    sd: float
    correlation: float


@dataclass(frozen=True)
class ClusterTotals:
    """The outcome's totals and counts, each shaped (block, half, cluster)."""

    totals: Floats
    counts: Floats
    pay: float = np.nan  # A participant's mean


@dataclass(frozen=True)
class PlannedArm:
    """An arm with a bot for each seat, or else with a stated rate for each of its blocks."""

    arm: Arm
    bots: tuple[Spec, ...] = ()
    rates: tuple[float, ...] = ()

    @property
    def pool(self) -> int:
        return self.arm.design.pool

    @property
    def people(self) -> list[int]:
        """The seats whose moves are analysed."""
        seats = range(len(self.arm.occupants))
        return [seat for seat in seats if self.arm.occupants[seat] == HUMAN] or list(seats)

    @property
    def moves_a_group(self) -> float:
        return len(self.arm.game.seats) * (self.arm.mean_rounds + self.arm.practice_rounds)

    def simulation(self, clusters: int, seed: int) -> Simulation:
        return Simulation((self.arm,), self.bots, clusters * self.pool, seed)

    def schedule(self, clusters: int, seed: int) -> Schedule:
        return Schedule(self.arm, seed, np.arange(clusters), np.arange(clusters))

    def whole_groups(self, dropouts: Bools, seed: int) -> Bools:
        """Which groups have none of the `dropouts`: (match, seat, player) from (seat, cluster, place)."""
        homes = self.schedule(dropouts.shape[1], seed).homes
        whole = ~np.take_along_axis(dropouts[None], homes, axis=3).any(axis=1, keepdims=True)
        return np.take_along_axis(whole, homes.argsort(axis=3), axis=3).reshape(*homes.shape[:2], -1)

    def play(
        self,
        clusters: int,
        seed: int,
        measure: Measure,
        rule: PayRule,
        dropouts: Bools | None,
        cuts: Sequence[int | None],
    ) -> list[ClusterTotals]:
        """Let the bots play, and total the outcome after each of `cuts` rounds. None stands for the end."""
        play = simulate(self.simulation(clusters, seed))
        whole = None if dropouts is None else self.whole_groups(dropouts, seed)
        periods = 2 if measure.by_time else 1
        tallies = np.zeros((len(cuts), 2, len(self.arm.blocks), periods, clusters))
        pay = np.zeros(len(cuts))
        for seat in self.people:
            all_moves = Moves.of_play(play, seat)
            for number, rounds in enumerate(cuts):
                moves = all_moves if rounds is None else all_moves.select(np.s_[:rounds], np.s_[:])
                pay[number] += self._pay(moves, rule, seed, seat) / len(self.people)
                counted = moves.counted & (moves.match >= measure.from_match) & (moves.round >= measure.from_round)
                if whole is not None:
                    counted = counted & np.take_along_axis(whole[:, seat], moves.match - 1, axis=0)
                tallies[number] += self._tally(replace(moves, counted=counted), measure)
        return [ClusterTotals(totals, counts, paid) for (totals, counts), paid in zip(tallies, pay, strict=True)]

    def _tally(self, moves: Moves, measure: Measure) -> Floats:
        """(total | count, block, half, cluster)"""
        measured = measure.outcome.tally(Conduct(moves, labelled=self.arm.level == Level.CULTURAL))
        tallies = []
        for block in range(len(self.arm.blocks)):
            within = moves.block == block
            halves = _halves(moves, within) if measure.by_time else [within]
            tallies.append([[values.sum(axis=0, where=half) for values in measured] for half in halves])
        by_player = np.array(tallies, dtype=float).transpose(2, 0, 1, 3)
        return by_player.reshape(*by_player.shape[:3], -1, self.pool).sum(axis=-1)

    def _pay(self, moves: Moves, rule: PayRule, seed: int, seat: int) -> float:
        keys = seat_keys(seed, np.arange(moves.shape[1]), seat)
        return float(rule.earnings(moves, self.arm, keys).pay.mean())

    def draw(self, rates: Floats, seed: int, measure: Measure, dropouts: Bools | None) -> ClusterTotals:
        """Moves that are independent at each cluster's own `rates`, shaped (block, cluster)."""
        schedule = self.schedule(rates.shape[1], seed)
        rounds = np.minimum(schedule.lengths, 1) if measure.outcome.name == FIRST_ROUND else schedule.lengths
        analysed = ~schedule.practice & (np.arange(len(rounds)) + 1 >= measure.from_match)
        players: Ints | int = len(self.people) * self.pool
        if dropouts is not None:
            players = (
                self.whole_groups(dropouts, seed)[:, self.people].sum(axis=1).reshape(*rounds.shape, -1).sum(axis=2)
            )
        moves = np.maximum(0, rounds - measure.from_round + 1) * analysed[:, None] * players
        counts = np.array([moves.sum(axis=0, where=schedule.blocks == block) for block in range(len(rates))])
        totals = np.random.default_rng([seed, 1]).binomial(counts, rates)
        return ClusterTotals(totals[:, None].astype(float), counts[:, None].astype(float))

    def cluster_rates(self, normal: Floats, spread: Spread) -> Floats:
        """Beta-distributed rates with the stated means, from standard normal values shaped (block, cluster)."""
        rates = np.empty(normal.shape)
        for block, rate in enumerate(self.rates):
            rates[block] = rate
            if spread.sd > 1e-6:
                weight = rate * (1 - rate) / spread.sd**2 - 1
                quantiles = special.betaincinv(rate * weight, (1 - rate) * weight, special.ndtr(_NORMAL_GRID))
                rates[block] = np.interp(normal[block], _NORMAL_GRID, quantiles)
        return rates

    def stated_pay(self, spread: Spread, rule: PayRule, seed: int) -> float:
        """The mean pay of players who are kind at the stated rates, and otherwise choose at random."""
        clusters = max(20, round(_MOVES_FOR_PAY / (self.moves_a_group * self.pool)))
        simulation, rng = self.simulation(clusters, seed), np.random.default_rng(seed)
        empty = Play(simulation, simulation.all_groups, np.empty(0, dtype=ACTION_TYPE), np.empty(0, dtype=ACTION_TYPE))
        evenly = special.ndtri((np.arange(clusters) + 0.5) / clusters)
        rates = self.cluster_rates(np.tile(evenly, (len(self.rates), 1)), spread).repeat(self.pool, axis=1)
        chance = np.take_along_axis(rates, empty.matches.by_step(empty.matches.blocks), axis=0)
        shape = len(empty.matches.match_of_step), simulation.groups
        actions = np.empty((len(self.arm.game.seats), *shape), dtype=ACTION_TYPE)
        for seat in range(len(actions)):
            kind = (self.arm.game.gestures(seat) == KIND).any(axis=1)
            kind_acts, other_acts = (np.flatnonzero(among if among.any() else ~among) for among in (kind, ~kind))
            is_kind = rng.random(shape) < chance
            actions[seat] = np.where(is_kind, rng.choice(kind_acts, shape), rng.choice(other_acts, shape))
        play = replace(empty, actions=actions, intended=actions)
        return float(np.mean([self._pay(Moves.of_play(play, seat), rule, seed, seat) for seat in self.people]))


def _halves(moves: Moves, within: Bools) -> list[Bools]:
    """The first and the second half of a block's matches, or of its rounds if it has one match."""
    analysed = np.broadcast_to(within & moves.counted, moves.shape)

    def ends(values: Ints) -> tuple[Ints, Ints]:
        values = np.broadcast_to(values, moves.shape)
        return values.min(axis=0, where=analysed, initial=values.max()), values.max(axis=0, where=analysed, initial=0)

    first_match, last_match = ends(moves.match)
    first_round, last_round = ends(moves.round)
    by_match = 2 * moves.match > first_match + last_match
    by_round = 2 * moves.round > first_round + last_round
    late = np.where(last_match > first_match, by_match, by_round)
    return [within & ~late, within & late]
