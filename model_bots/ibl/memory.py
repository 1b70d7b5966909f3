"""The instance memory of a batch of seats."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from types import ModuleType
from typing import Any

import numpy as np

from games.arrays import Bools, Floats, Ints
from model_bots.noise import Noise, quantiles

# An instance's fields. ACTION and all that follow it tell one instance from another.
UTILITY, STANDING, ACTION, OWN, OTHER, SITUATION = range(6)
# As a situation value: fits every situation.
ANY = -1
# Past this, products of the noise's factors could overflow in single precision.
_WIDEST_ROUGH_RANGE = 1e12
_CACHE_LINE_BYTES = 64
_FIRST_USES, _AGES_AT_ONCE = 128, 16


@dataclass(slots=True)
class Instances:
    """One instance for each seat. It is worth `utility + care * other`; `own` only tells outcomes apart."""

    action: Ints | int
    own: Floats
    utility: Floats
    other: Floats | float = 0.0
    # Which of the memory's decay rates applies.
    fading: Ints | int = 0
    # (attribute, seat). Without one, the instance fits every situation.
    situation: Floats | None = None


@dataclass(frozen=True)
class Retrieval:
    """The parameters of equations 2 and 3, each with one value a seat."""

    decays: Floats  # (kind of instance, seat)
    temperature: Floats
    noise_over_temperature: Floats
    distribution: str
    penalties: Floats  # (attribute, seat)
    attention: Floats
    association: Floats


class Memory:
    """Store instances, `recall` for a situation, then blend. At time 0 each action has one instance, worth `prior`.

    A seat's instances fill its *slots* in the order of first storage.
    """

    def __init__(self, n_actions: int, prior: Floats, retrieval: Retrieval) -> None:
        self._adopt(retrieval)
        self._n_actions = n_actions
        n = len(retrieval.temperature)
        # Rows whose length is a power of two would crowd one seat's instances into a corner of the processor's cache.
        self._width = n | 1
        self._everyone, self._seats = np.ones(n, dtype=bool), np.arange(n)
        self._new = np.zeros((SITUATION + len(retrieval.penalties), n))
        self._instances = np.zeros((len(self._new), 0, self._width))
        self._counts = np.zeros(n, dtype=np.int32)
        self._slots = 0

        # Each use's time, and by (use, seat) its instance's place in a flattened (slot, seat) array and its rate.
        self._times = np.zeros(0, dtype=int)
        self._cells, self._rates = np.zeros((2, 0, n), dtype=np.uint32)
        self._uses = 0

        self._situation: Floats = self._new[SITUATION:].copy()
        self.now = 0
        for action in range(n_actions):
            self.use(Instances(action, prior, prior))

    def _adopt(self, retrieval: Retrieval) -> None:
        self._retrieval = retrieval
        # A *rate* is a place among the distinct decays. The last is endless, for a use in which a seat took no part.
        self._decays, rates = np.unique(np.append(retrieval.decays, np.inf), return_inverse=True)
        self._rate_of_kind = rates[:-1].reshape(retrieval.decays.shape).astype(np.uint32)
        self._decayed = np.zeros((_FIRST_USES, len(self._decays)))  # (age, rate)
        self._known_ages = 1
        ratios = np.unique(retrieval.noise_over_temperature)
        self._shared_ratio = float(ratios[0]) if len(ratios) == 1 else None
        self._draws: _Draws | None = None
        self._weights: Floats | None = None

    def retrieve_by(self, retrieval: Retrieval) -> None:
        """Use these parameters from now on, for the instances stored so far too."""
        if not all(map(np.array_equal, vars(retrieval).values(), vars(self._retrieval).values())):
            self._change_to(retrieval)

    def _change_to(self, retrieval: Retrieval) -> None:
        had_kind = [self._rates == rates for rates in self._rate_of_kind]
        self._adopt(retrieval)
        self._rates = np.select(had_kind, list(self._rate_of_kind), default=len(self._decays) - 1).astype(np.uint32)

    def of_seat(self, seat: int) -> "Memory":
        """A copy for one seat alone."""
        one = copy(self)
        for name in ("_everyone", "_new", "_instances", "_counts", "_rate_of_kind", "_cells", "_rates", "_situation"):
            setattr(one, name, getattr(self, name).take([seat], -1))
        one._cells //= self._width
        one._times = self._times.copy()
        one._seats, one._width, one._slots = np.arange(1), 1, int(one._counts[0])
        rules = {name: rule.take([seat], -1) for name, rule in vars(self._retrieval).items() if name != "distribution"}
        one._change_to(replace(self._retrieval, **rules))
        return one

    def use(self, instances: Instances, seats: Bools | None = None) -> None:
        """Note that these instances occurred now."""
        use = self._uses
        if use == len(self._times):
            size = max(_FIRST_USES, 2 * use)
            self._times, self._cells, self._rates = (
                _lengthened(log, size, axis=0) for log in (self._times, self._cells, self._rates)
            )
        self._store(instances, self._everyone if seats is None else seats, self._cells[use])
        self._rates[use] = self._rate_of_kind[instances.fading, self._seats]
        if seats is not None:
            self._rates[use, ~seats] = len(self._decays) - 1
        self._times[use] = self.now
        self._uses += 1

    def keep(self, instances: Instances, strength: Floats, seats: Bools) -> None:
        """Give these instances a base strength that never decays."""
        cells = np.empty(len(seats), dtype=np.uint32)
        self._store(instances, seats, cells)
        self._instances[STANDING].put(cells[seats], strength[seats])

    def release(self, seats: Bools) -> None:
        """Undo `keep`."""
        self._instances[STANDING, :, : len(seats)] *= ~seats

    def _store(self, instances: Instances, seats: Bools, cells: Ints) -> None:
        if self._slots == self._instances.shape[1]:
            self._instances = _lengthened(self._instances, max(7, self._slots * 3 // 2), axis=1)
        new = self._new
        new[ACTION] = instances.action
        new[OWN] = instances.own
        new[OTHER] = instances.other
        new[UTILITY] = instances.utility
        new[SITUATION:] = ANY if instances.situation is None else instances.situation
        self._slots = _kernels().store(self._instances, self._counts, self._slots, new, seats, cells)

    def recall(self, situation: Floats, later: int = 1) -> None:
        """Move time on, and take this as the situation. Nothing is worked out until a blend needs it."""
        self.now += later
        self._situation, self._weights = situation, None

    def activations(self) -> Floats:
        """Equation 3 without its noise, shaped (slot, seat). There may be a spare last column."""
        kernels, rules = _kernels(), self._retrieval
        if self.now >= self._known_ages:
            self._add_ages()
        values = np.empty((self._slots, self._width))
        ages = self.now - self._times[: self._uses]
        kernels.sum_strengths(self._instances, ages, self._cells, self._rates, self._decayed, values)
        np.log(values, out=values)
        matching = self._situation, rules.penalties, rules.attention, rules.association
        kernels.match_situation(self._instances, self._counts, *matching, values)
        return values

    def _add_ages(self) -> None:
        known, wanted = self._known_ages, self.now + _AGES_AT_ONCE
        if wanted > len(self._decayed):
            self._decayed = _lengthened(self._decayed, 2 * wanted, axis=0)
        exponents = np.outer(np.log(np.arange(known, wanted)), -self._decays[:-1])
        np.exp(exponents, out=self._decayed[known:wanted, :-1])
        self._known_ages = wanted

    def _weighed(self) -> Floats:
        """Equation 2's numerators without noise, scaled so that each action's largest is 1: (slot, seat)."""
        if self._weights is None:
            weights = self.activations()
            _kernels().log_weights(self._instances, 1 / self._retrieval.temperature, self._n_actions, weights)
            weights[:, len(self._counts) :] = 0
            self._weights = np.exp(weights, out=weights)
        return self._weights

    def blended(self, care: Floats, acts: Ints) -> Floats:
        """Each action's blended value without noise: (action, seat). `acts` is each seat's number of acts."""
        return self._blend(self._weighed(), care, acts, padding=0.0)

    def wins(self, care: Floats, acts: Ints, noise: Noise, tie: Floats) -> Floats:
        """How often each action has the highest blended value, over the draws of the noise: (action, seat)."""
        from model_bots.ibl import wins

        n, weights = len(care), self._weighed()
        draws = self._draws
        if draws is None or draws.noise is not noise or draws.slots < self._slots:
            ranks = noise.ranks(self._slots)
            if ranks.shape[1] == 1:
                values = self._blend(self._factors(ranks[:, 0]) * weights[:, :n], care, acts, padding=-np.inf)
                best, portions = np.empty((2, n))
                wins.mark_wins(values, np.ones(self._n_actions), tie, best, portions)
                return values * portions
            draws = self._draws = _Draws(noise, self._factors(noise.ranks(self._instances.shape[1])), self._n_actions)
        out = np.empty((self._n_actions, n))
        wins.average_wins(self._instances, self._counts, acts, weights, care, tie, *draws.arrays, out)
        return out

    def _factors(self, ranks: Ints) -> Floats:
        """exp(noise / temperature), with seats on the last axis."""
        rules = self._retrieval
        if self._shared_ratio is None:
            return np.exp(quantiles(rules.distribution).take(ranks) * rules.noise_over_temperature)
        return _factors_by_rank(rules.distribution, self._shared_ratio).take(ranks)

    def _blend(self, weights: Floats, care: Floats, acts: Ints, padding: float) -> Floats:
        values = np.empty((self._n_actions, len(care)))
        _kernels().blend(self._instances, acts, weights, care, padding, values)
        return values


class _Draws:
    """What `average_wins` needs of a likelihood's noise, which is the same in every round."""

    def __init__(self, noise: Noise, factors: Floats, n_actions: int) -> None:
        self.noise = noise
        self.slots, draws, _ = factors.shape
        by_seat = factors.transpose(2, 0, 1)
        extremes = np.array([factors.min(axis=(1, 2)), factors.max(axis=(1, 2))])
        factor_range = extremes.max() / extremes.min()
        rough = by_seat if len(by_seat) == 1 and factor_range < _WIDEST_ROUGH_RANGE else by_seat[:0]
        scratch = np.zeros((2, max(2, n_actions), draws))
        self.arrays = (
            _aligned(by_seat, np.float64),
            _aligned(rough, np.float32),
            extremes,
            _aligned(scratch, np.float64),
            _aligned(scratch, np.float32),
        )


@cache
def _kernels() -> ModuleType:
    from model_bots.ibl import kernels  # Numba takes a while to import, and only IBL needs it.

    return kernels


@lru_cache(maxsize=16)
def _factors_by_rank(distribution: str, ratio: float) -> Floats:
    return np.exp(quantiles(distribution) * ratio)


def _lengthened(array: Any, size: int, axis: int) -> Any:
    shape = list(array.shape)
    shape[axis] = size
    longer = np.zeros(shape, dtype=array.dtype)
    longer[tuple(map(slice, array.shape))] = array
    return longer


def _aligned(array: Floats, kind: type) -> Any:
    """A copy that starts on a cache line, where vector instructions read it twice as fast."""
    size = array.size * np.dtype(kind).itemsize
    space = np.empty(size + _CACHE_LINE_BYTES, dtype=np.uint8)
    start = -space.ctypes.data % _CACHE_LINE_BYTES
    aligned: Any = space[start : start + size].view(kind).reshape(array.shape)
    aligned[:] = array
    return aligned
