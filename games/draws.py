"""Counter-based random numbers: a draw depends on its key alone, never on what was drawn before or beside it."""

import hashlib
from functools import cache

import numpy as np

from games.arrays import Floats, Ints, Keys

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_SHIFTS = np.uint64(30), np.uint64(27), np.uint64(31), np.uint64(11)


def subkeys(keys: Keys, counter: Ints | int) -> Keys:
    """Output number `counter` of the SplitMix64 streams (Steele, Lea & Flood 2014) that start at `keys`."""
    if isinstance(counter, int):  # Every round of play comes this way, and Python's own arithmetic is the quicker.
        mixed = keys + np.uint64((counter + 1) * int(_GOLDEN) % 2**64)
    else:
        mixed = keys + np.array(counter + 1, ndmin=1).astype(np.uint64) * _GOLDEN
    return _scrambled(mixed)


def first_subkeys(keys: Keys, count: int) -> Keys:
    """`subkeys` for the counters below `count`, on a new last axis."""
    return _scrambled(keys[..., None] + _first_steps(count))


@cache
def _first_steps(count: int) -> Keys:
    return np.arange(1, count + 1, dtype=np.uint64) * _GOLDEN


def _scrambled(mixed: Keys) -> Keys:
    """In place."""
    mixed ^= mixed >> _SHIFTS[0]
    mixed *= _MULTIPLIERS[0]
    mixed ^= mixed >> _SHIFTS[1]
    mixed *= _MULTIPLIERS[1]
    mixed ^= mixed >> _SHIFTS[2]
    return mixed


def derive_seed(*parts: object) -> int:
    """A seed of its own for whatever the parts name, the same on every machine."""
    return int.from_bytes(hashlib.blake2b("\x1f".join(map(str, parts)).encode(), digest_size=6).digest())


def seat_keys(seed: int, group: Ints | int, seat: Ints | int) -> Keys:
    """One key for each seat of each group."""
    return subkeys(subkeys(np.array([derive_seed(seed)], dtype=np.uint64), group), seat)


def uniforms(keys: Keys) -> Floats:
    """One number in [0, 1) for each key."""
    return (keys >> _SHIFTS[3]).view(np.int64) * 2.0**-53
