"""Which action has the highest blended value, for one draw of the noise or for a likelihood's many. Compiled.

Many draws are first blended in single precision, without the instances that weigh next to nothing. If any draw is so
close that this might have decided it, the seat is blended again in full. So the result is that of double precision.
"""

from typing import Any

import numpy as np

from games.arrays import Floats, Ints
from model_bots.ibl.kernels import compiled, inlined, worth
from model_bots.ibl.memory import ACTION
from model_bots.noise import Noise

# Instances are added to the draws' sums four at a time, which saves most of the reading and writing of those sums.
_AT_ONCE = 4
# What each term can add to the error of a lead in single precision, as a share of the largest utility.
_ROUNDING = 4 * 2.0**-24
_FURTHER_ROUNDINGS = 8
# An instance is at first left out if no draw gives it this share of its action's retrieval.
_NEGLIGIBLE = 1e-6
# Past this ratio between the noise's factors, their products could overflow in single precision.
_WIDEST_ROUGH_RANGE = 1e12
_CACHE_LINE_BYTES = 64


def wins_of_one_draw(values: Floats, tie: Floats) -> Floats:
    """From blended values shaped (action, seat), which it overwrites, equal chances for each seat's highest."""
    best, portions = np.empty((2, len(tie)))
    _mark_wins(values, np.ones(len(values)), tie, best, portions)
    return values * portions


class Draws:
    """A likelihood's noise, which is the same in every round. `factors[slot, draw, seat or 0]` is exp(noise / τ)."""

    def __init__(self, noise: Noise, factors: Floats, n_actions: int) -> None:
        self.noise, self._n_actions = noise, n_actions
        self.slots, draws, _ = factors.shape
        by_seat = factors.transpose(2, 0, 1)
        extremes = np.array([factors.min(axis=(1, 2)), factors.max(axis=(1, 2))])
        can_be_rough = len(by_seat) == 1 and extremes.max() / extremes.min() < _WIDEST_ROUGH_RANGE
        scratch = np.zeros((2, max(2, n_actions), draws))
        self._arrays = (
            _aligned(by_seat, np.float64),
            _aligned(by_seat if can_be_rough else by_seat[:0], np.float32),
            extremes,
            _aligned(scratch, np.float64),
            _aligned(scratch, np.float32),
        )

    def wins(self, instances: Floats, counts: Ints, acts: Ints, weights: Floats, care: Floats, tie: Floats) -> Floats:
        """The share of the draws in which each action's blended value is highest: (action, seat)."""
        shares = np.empty((self._n_actions, len(counts)))
        _average_wins(instances, counts, acts, weights, care, tie, *self._arrays, shares)
        return shares


def _aligned(array: Floats, kind: type) -> Any:
    """A copy that starts on a cache line, where vector instructions read it twice as fast."""
    size = array.size * np.dtype(kind).itemsize
    space = np.empty(size + _CACHE_LINE_BYTES, dtype=np.uint8)
    start = -space.ctypes.data % _CACHE_LINE_BYTES
    aligned: Any = space[start : start + size].view(kind).reshape(array.shape)
    aligned[:] = array
    return aligned


@compiled
def _mark_wins(values: Floats, copies: Floats, tie: Floats, best: Floats, portions: Floats) -> bool:
    """Turn values shaped (action, column), in place, into 1 for each column's highest and else 0. Say if any tied.

    Values within `tie[column]` count as equal. A row stands for `copies[action]` actions, and is skipped if that is 0.
    Writes to `portions` one over each column's number of winners. `best` is scratch space.
    """
    n_actions, columns = values.shape
    for column in range(columns):
        best[column], portions[column] = -np.inf, 0
    for action in range(n_actions):
        for column in range(columns if copies[action] else 0):
            lowest_equal = values[action, column] - tie[column]
            best[column] = lowest_equal if lowest_equal > best[column] else best[column]
    winning_rows = 0
    for action in range(n_actions):
        standing_for = copies[action]
        for column in range(columns if standing_for else 0):
            wins = values[action, column] >= best[column]
            values[action, column] = wins
            portions[column] += standing_for * wins
            winning_rows += wins
    for column in range(columns):
        portions[column] = 1 / portions[column]
    return winning_rows > columns


@compiled
def _average_wins(
    instances: Floats,
    counts: Ints,
    acts: Ints,
    weights: Floats,
    care: Floats,
    tie: Floats,
    factors: Floats,
    rough_factors: Floats,
    extremes: Floats,
    scratch: Floats,
    rough_scratch: Floats,
    out: Floats,
) -> None:
    """`Draws.wins`, written to `out`.

    `factors` are (seat or 0, slot, draw). `rough_factors` are the same in single precision, or empty where that will
    not do, and `extremes` are each slot's smallest and largest. Each `scratch` holds the draws' sums and totals.
    """
    n_actions, slots = len(out), len(weights)
    listed, sizes = np.zeros((n_actions, slots + _AT_ONCE), dtype=np.uintp), np.empty(n_actions, dtype=np.uintp)
    terms = np.empty((2, n_actions, slots + _AT_ONCE))
    copies = np.ones(n_actions)
    sums, totals = scratch[0, :n_actions], scratch[1]
    rough_sums, rough_totals = rough_scratch[0, :n_actions], rough_scratch[1]
    portions = np.empty(sums.shape[1])
    factor_range = extremes[1].max() / extremes[0].min()
    lightest = _NEGLIGIBLE / factor_range
    sure_winners = np.full(len(tie), -1)
    if n_actions == 2 and len(rough_factors):
        sure_winners = _sure_winners(instances, weights, care, tie, extremes)
    for seat in range(len(counts)):
        is_pair = n_actions == 2 and acts[seat] == 2
        if is_pair and sure_winners[seat] >= 0:
            out[0, seat], out[1, seat] = 1 - sure_winners[seat], sure_winners[seat]
            continue
        untried = 0 if is_pair else _merge_untried(instances, counts[seat], acts[seat], seat, copies)
        if is_pair:
            copies[0] = copies[1] = 1
        unsure = True
        if len(rough_factors):
            largest, left_out = _list_terms(instances, counts, weights, care, seat, lightest, listed, terms, sizes)
            _add_up(rough_factors, 0, listed, terms, sizes, copies, rough_sums, rough_totals, np.float32)
            error = largest * (_ROUNDING * (counts[seat] + _FURTHER_ROUNDINGS) + 2 * factor_range * left_out)
            margin = np.float32(error + tie[seat])
            unsure = _count_wins(rough_sums, rough_totals, portions, copies, is_pair, margin, out, seat)
        if unsure:
            _list_terms(instances, counts, weights, care, seat, 0.0, listed, terms, sizes)
            _add_up(factors, seat if len(factors) > 1 else 0, listed, terms, sizes, copies, sums, totals, np.float64)
            _count_wins(sums, totals, portions, copies, is_pair, tie[seat], out, seat)
        for action in range(n_actions):
            if copies[action] == 0:
                out[action, seat] = out[untried, seat] if action < acts[seat] else 0.0


@compiled
def _sure_winners(instances: Floats, weights: Floats, care: Floats, tie: Floats, extremes: Floats) -> Ints:
    """Of two actions, the one that wins whatever the draw, or -1. This spares a third of a fit's draws.

    Take the utility midway between the two actions' heaviest instances. An action's blended value is above it just if
    the sum of its instances' weighted distances from it is positive. Those sums are bounded by the `extremes`.
    """
    n = len(tie)
    first, second = np.zeros(n), np.zeros(n)
    for slot in range(len(weights)):
        for seat in range(n):
            utility, is_heaviest = worth(instances, slot, seat, care), weights[slot, seat] == 1
            is_second = instances[ACTION, slot, seat] == 1
            of_first, of_second = first[seat], second[seat]
            first[seat] = utility if is_heaviest & ~is_second else of_first
            second[seat] = utility if is_heaviest & is_second else of_second
    midway, favoured = (first + second) / 2, (second > first) * 1.0
    least_above, least_below = np.zeros(n), np.zeros(n)
    for slot in range(len(weights)):
        smallest, largest = extremes[0, slot], extremes[1, slot]
        for seat in range(n):
            is_favoured = instances[ACTION, slot, seat] == favoured[seat]
            above = worth(instances, slot, seat, care) - midway[seat]
            distance = (above if is_favoured else -above) - tie[seat]
            least = weights[slot, seat] * distance * (smallest if distance > 0 else largest)
            least_above[seat] += least if is_favoured else 0.0
            least_below[seat] += 0.0 if is_favoured else least
    winners = np.empty(n, dtype=np.int64)
    for seat in range(n):
        winners[seat] = int(favoured[seat]) if min(least_above[seat], least_below[seat]) > 0 else -1
    return winners


@inlined
def _merge_untried(instances: Floats, count: int, acts: int, seat: int, copies: Floats) -> int:
    """Actions with no instance but their prior are all worth that, whatever the noise. The first stands for them all.

    Returns that action, and writes to `copies` how many each action stands for.
    """
    copies[:] = 0
    for slot in range(len(copies), count):  # The prior instances, one an action, come first.
        copies[np.uintp(instances[ACTION, slot, seat])] = 1
    copies[acts:] = 0
    first, untried = 0, 0
    for action in range(acts - 1, -1, -1):
        if copies[action] == 0:
            first, untried = action, untried + 1
    copies[first] += untried
    return first


@inlined
def _list_terms(
    instances: Floats,
    counts: Ints,
    weights: Floats,
    care: Floats,
    seat: int,
    lightest: float,
    listed: Ints,
    terms: Floats,
    sizes: Ints,
) -> tuple[float, float]:
    """List each action's slots, with `terms` of their weights and weighted utilities. Pad each list with terms of 0.

    Returns the largest size of a utility, and the total weight that was left out for being below `lightest`.
    """
    largest = left_out = 0.0
    for choice in range(len(sizes)):
        sizes[choice] = 0
    for slot in range(counts[seat]):
        action, weight = np.uintp(instances[ACTION, slot, seat]), weights[slot, seat]
        utility, place = worth(instances, slot, seat, care), sizes[action]
        listed[action, place] = slot
        terms[0, action, place], terms[1, action, place] = weight, weight * utility
        sizes[action] = place + np.uintp(weight >= lightest)
        left_out += weight * (weight < lightest)
        largest = largest if largest > abs(utility) else abs(utility)
    for choice in range(len(sizes)):
        for padding in range(_AT_ONCE - 1):
            spare = sizes[choice] + np.uintp(padding)
            terms[0, choice, spare] = terms[1, choice, spare] = 0
    return largest, left_out


@inlined
def _add_up(
    factors: Floats,
    source: int,
    listed: Ints,
    terms: Floats,
    sizes: Ints,
    copies: Floats,
    sums: Floats,
    totals: Floats,
    number: type,
) -> None:
    """Equation 1's numerators and denominators, (action, draw), in the precision of `number`."""
    for action in range(len(sizes)):
        for first in range(0, np.intp(sizes[action]) if copies[action] else 0, _AT_ONCE):
            slots = _four(listed[action], first, np.uintp)
            weights, weighted = _four(terms[0, action], first, number), _four(terms[1, action], first, number)
            for draw in range(sums.shape[1]):
                noise = (
                    factors[source, slots[0], draw],
                    factors[source, slots[1], draw],
                    factors[source, slots[2], draw],
                    factors[source, slots[3], draw],
                )
                if first:
                    sums[action, draw] += _dot(weighted, noise)
                    totals[action, draw] += _dot(weights, noise)
                else:
                    sums[action, draw] = _dot(weighted, noise)
                    totals[action, draw] = _dot(weights, noise)


@inlined
def _four(row: Floats, first: int, number: type) -> tuple[Any, ...]:
    return number(row[first]), number(row[first + 1]), number(row[first + 2]), number(row[first + 3])


@inlined
def _dot(left: tuple[float, ...], right: tuple[float, ...]) -> float:
    return left[0] * right[0] + left[1] * right[1] + left[2] * right[2] + left[3] * right[3]


@inlined
def _count_wins(
    sums: Floats, totals: Floats, portions: Floats, copies: Floats, is_pair: bool, tie: Any, out: Floats, seat: int
) -> bool:
    """Write each action's share of the draws to `out`, and say whether any draw was tied. Overwrites the rest."""
    n_actions, draws = sums.shape
    if is_pair:  # Two actions need no division.
        ahead = level_or_ahead = np.int32(0)
        for draw in range(draws):
            lead = sums[0, draw] * totals[1, draw] - sums[1, draw] * totals[0, draw]
            margin = tie * totals[0, draw] * totals[1, draw]
            ahead = np.int32(ahead + (lead > margin))
            level_or_ahead = np.int32(level_or_ahead + (lead >= -margin))
        out[0, seat] = (ahead + level_or_ahead) / (2 * draws)
        out[1, seat] = 1 - out[0, seat]
        tied = ahead != level_or_ahead
    else:
        for action in range(n_actions):
            for draw in range(draws if copies[action] else 0):
                sums[action, draw] /= totals[action, draw]
        totals[0] = tie
        tied = _mark_wins(sums, copies, totals[0], totals[1], portions)
        for action in range(n_actions):
            share = 0.0
            for draw in range(draws if copies[action] else 0):
                share += sums[action, draw] * portions[draw]
            out[action, seat] = share / draws
    return tied
