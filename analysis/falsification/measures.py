"""What is compared. Each measure is one function of the moves, whether of the data or of many repeats."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.behaviour.dilemma import both_cooperated, conditional_cooperation, cooperated, dilemma_rates
from analysis.behaviour.moves import Moves, Rate, ratio
from analysis.behaviour.network import (
    default_window,
    exchanged,
    network_rates,
    preferred_neighbour,
    rewarded,
    sensitivity,
)
from analysis.behaviour.rounds import Rounds
from games.arrays import Bools, Floats, Ints
from games.ipd import PrisonersDilemma

MAX_CURVE_POINTS = 20
MAX_CONDITIONS = 12
_HISTOGRAM_BINS = 5
_NAMES = {
    "cooperation": "cooperation",
    "mutual_cooperation": "mutual cooperation",
    "mutual_defection": "mutual defection",
    "switching": "switching",
    "first_round": "cooperation in a first round",
    "after_cc": "cooperation after both cooperated",
    "after_cd": "cooperation after being exploited",
    "after_dc": "cooperation after exploiting",
    "after_dd": "cooperation after both defected",
    "rewarding": "rewarding",
    "to_preferred": "addressing the preferred neighbour",
    "stable": "stability",
    "act_sd": "SD of acts over rounds",
    "reciprocity": "reciprocity",
    "exchange_share": "share of rounds in the best exchange",
}
_ACTS = ("rewarding the lesser", "punishing the lesser", "rewarding the preferred", "punishing the preferred")


class Curve(NamedTuple):
    measure: str
    over: str
    x: Floats
    weights: Floats  # (point,): the moves behind each
    y: Floats  # (..., point)


class Measures:
    """The measures of a study at one level, over its scored moves."""

    def __init__(self, rounds: Rounds, window: int | None = None) -> None:
        self._rounds = rounds
        self._paths = paths = rounds.paths()
        self._recorded = rounds.moves(paths)
        self._lengths = (paths >= 0).sum(axis=0)
        codes, self._labels = pd.factorize(rounds.rows["condition"].astype("str"), sort=True)
        self._conditions = codes[paths]
        self.window = window or default_window(int(np.median(self._lengths)))
        self.players = paths.shape[1]

    def of(self, profiles: Ints | None = None) -> tuple[dict[str, Floats], list[Curve]]:
        """Statistics and curves: of the data, or of repeats whose profiles are (repeat, round)."""
        moves = self._recorded
        if profiles is not None:
            moves = replace(moves, profiles=profiles.take(self._paths // self._rounds.size, axis=-1))
        if isinstance(moves.game, PrisonersDilemma):
            name, kind = "cooperation", cooperated(moves)
            rates = dilemma_rates(moves) | conditional_cooperation(moves)
            mutual, more = ("mutual cooperation", both_cooperated(moves)), dict(self._by_condition(moves, kind))
        else:
            name, kind = "rewarding", rewarded(moves)
            rates = network_rates(moves, self.window)
            mutual, more = ("mutual reward", exchanged(moves).max(axis=0)), dict(self._of_network(moves))
        players = moves.rate(kind)
        quarter = 4 * np.arange(moves.shape[0])[:, None] // self._lengths

        def change(values: Bools, among: Bools | bool = True) -> Floats:
            return moves.rate(values, (quarter == 3) & among).pooled - moves.rate(values, (quarter == 0) & among).pooled

        statistics = {_NAMES[key]: rate.pooled for key, rate in rates.items()} | {
            f"change in {name}": change(kind),
            "change in switching": change(moves.switched, moves.follows),
            f"SD of {name} between players": _sd(players),
            f"SD of {name} between groups": _sd(
                moves.binned(kind, self._rounds.table[self._paths // self._rounds.size])
            ),
            "points a round": moves.rate(moves.payoff).pooled,
        }
        curves = [
            _curve(moves, name, kind, "round", moves.round),
            _curve(moves, *mutual, "round", moves.round),
            _curve(moves, "switching", moves.switched, "round", moves.round, moves.follows),
            _curve(moves, name, kind, "match", moves.match),
            _histogram(players.each, name),
        ]
        return statistics | more, [curve for curve in curves if len(curve.x) > 1]

    def _by_condition(self, moves: Moves, kind: Bools) -> Iterator[tuple[str, Floats]]:
        if 1 < len(self._labels) <= MAX_CONDITIONS:
            for code, label in enumerate(self._labels):
                yield f"cooperation in {label or 'no condition'}", moves.rate(kind, self._conditions == code).pooled

    def _of_network(self, moves: Moves) -> Iterator[tuple[str, Floats]]:
        late = moves.last(self.window)
        # Acts by what the neighbour is to the player, so that they mean the same in every seat.
        acts = late.action ^ 2 * (1 - preferred_neighbour(late))
        shares = [late.rate(acts == act) for act in range(len(_ACTS))]
        yield from ((f"{act} neighbour", share.pooled) for act, share in zip(_ACTS, shares, strict=True))
        conditions = self._conditions[self._lengths - 1, np.arange(self.players)]
        if 1 < len(set(conditions)) < self.players:
            yield "sensitivity to condition", sensitivity(np.array([share.each for share in shares]), conditions)
        for seat, letter in enumerate(moves.game.seats):
            yield f"late points a round in seat {letter}", late.rate(late.payoff, late.seat == seat).pooled


def _sd(rate: Rate) -> Floats:
    """Over the units that have a move, which are the same in every repeat."""
    values = rate.each[..., rate.moves.reshape(-1, rate.moves.shape[-1])[0] > 0]
    units = values.shape[-1]
    return np.sqrt(values.var(axis=-1) * ratio(units, units - 1))


def _curve(moves: Moves, measure: str, values: Bools, over: str, x: Ints, among: Bools | bool = True) -> Curve:
    """In blocks of equal width, each at the mean position of its moves."""
    first, last = x[moves.counted].min(), x[moves.counted].max()
    width = (last - first) // MAX_CURVE_POINTS + 1
    blocks = (x.clip(first, last) - first) // width
    rate = moves.binned(values, blocks, among)
    used = rate.moves > 0
    return Curve(measure, over, moves.binned(x, blocks, among).each[used], rate.moves[used], rate.each[..., used])


def _histogram(rates: Floats, name: str) -> Curve:
    bins = np.minimum(rates * _HISTOGRAM_BINS + 1e-9, _HISTOGRAM_BINS - 1).astype(int)
    steps = np.arange(_HISTOGRAM_BINS)
    shares = (bins[..., None] == steps).mean(axis=-2)
    return Curve("share of players", f"own {name}", (steps + 0.5) / _HISTOGRAM_BINS, np.ones(len(steps)), shares)
