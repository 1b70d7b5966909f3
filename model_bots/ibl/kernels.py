"""Equations 1-3 of Gonzalez & Martin (2011), compiled.

Instances are shaped (field, slot, seat), and the loops over seats are innermost, where they use vector instructions.
Logarithms and exponentials are left to NumPy, which has vector forms of them. Indices are unsigned where that spares
numba a test for negative ones. Numba's cache of a kernel is renewed only when the kernel's own file changes.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit

from games.arrays import Bools, Floats, Ints
from model_bots.ibl.memory import ACTION, ANY, OTHER, SITUATION, STANDING, UTILITY

# The strength of an empty slot, and of an instance that is no longer kept in mind. NumPy is slow at the log of 0.
_NO_STRENGTH = 1e-300
_ABSENT_BELOW = math.log(_NO_STRENGTH) + 1
# No noise that a model allows can lift this weight, and lower ones would be slow to compute with.
_LOWEST_LOG_WEIGHT = -650.0

inlined = njit(inline="always")


def compiled(function: Callable[..., Any]) -> Any:
    kernel = njit(function, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    # A read-only install with no home folder has nowhere to keep the code, and compiles it in each process.
    with suppress(RuntimeError):
        kernel.enable_caching()
    return kernel


@compiled
def store(instances: Floats, counts: Ints, slots: int, new: Floats, seats: Bools, cells: Ints) -> int:
    """Find or add the instance `new[:, seat]` for each of the `seats`, and return the most slots that a seat now has.

    Writes to `cells` the place of each seat's instance in a flattened (slot, seat) array.
    """
    n, (fields, _, width) = len(counts), instances.shape
    found, distance = counts.copy(), np.empty(n)
    for slot in range(slots):
        for seat in range(n):
            distance[seat] = abs(instances[ACTION, slot, seat] - new[ACTION, seat])
        for field in range(ACTION + 1, fields):
            for seat in range(n):
                distance[seat] += abs(instances[field, slot, seat] - new[field, seat])
        for seat in range(n):
            found[seat] = min(found[seat], slot if distance[seat] == 0 else slots)
    for seat in range(n):
        if seats[seat] and found[seat] == counts[seat]:
            for field in range(fields):
                instances[field, counts[seat], seat] = new[field, seat]
            counts[seat] += 1
            slots = max(slots, counts[seat])
        cells[seat] = (found[seat] if seats[seat] else 0) * width + seat
    return slots


@compiled
def sum_strengths(
    instances: Floats, ages: Ints, cells: Ints, rates: Ints, decayed: Floats, one_rate: bool, strengths: Floats
) -> None:
    """The sum inside equation 3's logarithm, over each instance's uses: (slot, seat).

    `cells` and `rates` are (use, seat), and `decayed[age, rate]` is the age to the power of minus that decay.
    """
    for slot in range(len(strengths)):
        for seat in range(strengths.shape[1]):
            strengths[slot, seat] = instances[STANDING, slot, seat] + _NO_STRENGTH
    flat = strengths.reshape(-1)
    for use in range(len(ages)):
        age = np.uintp(ages[use])
        if one_rate:  # As in most pilots
            strength = decayed[age, 0]
            for seat in range(cells.shape[1]):
                flat[cells[use, seat]] += strength
        else:
            for seat in range(cells.shape[1]):
                flat[cells[use, seat]] += decayed[age, rates[use, seat]]


@compiled
def match_situation(
    instances: Floats,
    counts: Ints,
    situation: Floats,
    penalties: Floats,
    attention: Floats,
    association: Floats,
    activations: Floats,
) -> None:
    """Turn base levels, in place, into equation 3 without its noise. An absent instance gets minus infinity."""
    n, spread = len(counts), np.zeros(len(counts))
    for slot in range(len(activations)):
        for seat in range(n):
            activations[slot, seat] = -np.inf if activations[slot, seat] < _ABSENT_BELOW else activations[slot, seat]
    for attribute in range(len(situation)):
        field = SITUATION + attribute
        for seat in range(n):
            if association[seat] > 0 and situation[attribute, seat] != ANY:
                fan = 1 + _count(instances[field, : counts[seat], seat], situation[attribute, seat])
                attributes = len(situation) - _count(situation[:, seat], ANY)
                spread[seat] = attention[seat] / attributes * (association[seat] - math.log(fan))
        for slot in range(len(activations)):
            for seat in range(n):
                value, cue = instances[field, slot, seat], situation[attribute, seat]
                distance = min(abs(value - cue), 1.0)  # Categories are whole numbers, so they differ by 1.
                bonus, penalty = spread[seat], penalties[attribute, seat] * distance
                change = bonus if value == cue else -penalty
                activations[slot, seat] += change if (value != ANY) & (cue != ANY) else 0.0


@inlined
def _count(values: Floats, wanted: float) -> int:
    count = 0
    for value in values:
        count += value == wanted
    return count


@compiled
def log_weights(instances: Floats, coldness: Floats, n_actions: int, activations: Floats) -> None:
    """Turn activations, in place, into the logs of equation 2's numerators, of which each action's largest is 0."""
    n = len(coldness)
    largest = np.full((n_actions, n), -np.inf)
    for slot in range(len(activations)):
        for seat in range(n):
            action = np.uintp(instances[ACTION, slot, seat])
            largest[action, seat] = max(largest[action, seat], activations[slot, seat])
    for slot in range(len(activations)):
        for seat in range(n):
            behind = activations[slot, seat] - largest[np.uintp(instances[ACTION, slot, seat]), seat]
            activations[slot, seat] = max(behind * coldness[seat], _LOWEST_LOG_WEIGHT)


@inlined
def worth(instances: Floats, slot: int, seat: int, care: Floats) -> float:
    return instances[UTILITY, slot, seat] + care[seat] * instances[OTHER, slot, seat]


@compiled
def blend(instances: Floats, acts: Ints, weights: Floats, care: Floats, padding: float, values: Floats) -> None:
    """Equations 1 and 2: `values[action, seat]`. A seat has its first `acts[seat]` actions; the rest get `padding`."""
    n_actions, n = values.shape
    totals = np.zeros((n_actions, n))
    values[:] = 0
    for slot in range(len(weights)):
        for seat in range(n):
            action, weight = np.uintp(instances[ACTION, slot, seat]), weights[slot, seat]
            values[action, seat] += weight * worth(instances, slot, seat, care)
            totals[action, seat] += weight
    for choice in range(n_actions):
        for seat in range(n):
            value = values[choice, seat] / totals[choice, seat]
            values[choice, seat] = value if choice < acts[seat] else padding
