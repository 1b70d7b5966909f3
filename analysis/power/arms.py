"""The arms of a planned study, and the two ways to assume their play: rates that are stated, or bots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import comb

import numpy as np

from analysis.effects.outcomes import outcome_tables
from games.arrays import Floats
from games.errors import InputError
from games.rules import KIND
from model_bots.simulator import Design, simulate


@dataclass(frozen=True)
class Played:
    """Clusters after each length of play."""

    hits: Floats  # Moves that had the outcome: (length, cluster)
    points: Floats  # Each player's total: (length, player)


@dataclass(frozen=True)
class Arm:
    """`design` holds one cluster. A stated `rate`, with its `sd` between clusters, stands in for the design's bots."""

    name: str
    condition: str
    design: Design
    rate: float | None = None
    sd: float = 0.0

    def __post_init__(self) -> None:
        if self.rate is None:
            return
        if not 0 < self.rate < 1:
            raise InputError(
                f"The rate of {self.name} would be {self.rate:g}. Keep --baseline plus --effect inside 0 to 1."
            )
        widest = (self.rate * (1 - self.rate)) ** 0.5
        if not 0 <= self.sd < widest:
            raise InputError(
                f"Rates with a mean of {self.rate:g} need an --sd from 0 to under {widest:.3f}; got {self.sd:g}."
            )

    @property
    def players(self) -> int:
        """In one cluster."""
        return self.design.pool * len(self.design.game.seats)

    def moves(self, rounds: int) -> int:
        """In one cluster, with that many rounds a match."""
        return self.players * len(self.design.rounds) * rounds

    def play(self, clusters: int, lengths: Sequence[int], outcome: str, seed: int) -> Played:
        if self.rate is not None:
            return self._draw(self.rate, clusters, lengths, seed)
        matches = len(self.design.rounds)
        # Bots do not know when a match ends, so the start of one long match is a short one.
        runs = [list(lengths)] if matches == 1 else [[rounds] for rounds in lengths]
        hits, points = [], []
        table = outcome_tables(self.design.game.name)[outcome].sum(axis=0, dtype=np.int8)
        for run in runs:
            design = replace(self.design, groups=clusters * self.design.pool, rounds=(max(run),) * matches, seed=seed)
            play = simulate(design)
            counts, payoffs = table[play.profiles], play.payoffs
            for rounds in run:
                hits.append(counts[: rounds * matches].sum(axis=0).reshape(clusters, -1).sum(axis=1))
                by_match = payoffs[:, : rounds * matches].reshape(len(payoffs), matches, rounds, -1).sum(axis=2)
                points.append(_by_player(design, by_match).ravel())
        return Played(np.array(hits, dtype=float), np.array(points))

    def _draw(self, rate: float, clusters: int, lengths: Sequence[int], seed: int) -> Played:
        """Each cluster has its own rate, from a beta distribution, and its moves are independent at that rate."""
        rng, game = np.random.default_rng(seed), self.design.game
        rates = np.full(clusters, rate)
        if self.sd > 1e-9:
            weight = rate * (1 - rate) / self.sd**2 - 1
            rates = rng.beta(rate * weight, (1 - rate) * weight, clusters)
        added = np.diff([self.moves(rounds) for rounds in lengths], prepend=0)
        hits = rng.binomial(added[:, None], rates).cumsum(axis=0)
        seats, kind = len(game.seats), (game.actions % 2 == KIND).sum(axis=0)
        a_round = sum(
            comb(seats, k) * rates**k * (1 - rates) ** (seats - k) * game.payoffs[:, kind == k].mean()
            for k in range(seats + 1)
        )
        return Played(hits.astype(float), np.outer(lengths, a_round) * len(self.design.rounds))


def _by_player(design: Design, by_match: Floats) -> Floats:
    """Total points by (seat, player), from (seat, match, group): players change groups between matches."""
    places = np.stack([np.argsort(design.members(design.all_groups, match)) for match in range(by_match.shape[1])], 1)
    return np.take_along_axis(by_match, places, axis=2).sum(axis=1)
