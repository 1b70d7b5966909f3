"""The instance memory of a batch of seats."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from games.arrays import Bools, Floats, Ints
from model_bots.ibl.uses import Uses, lengthened
from model_bots.noise import Noise, quantiles

if TYPE_CHECKING:
    from model_bots.ibl.wins import Draws

# An instance's fields. STANDING is a strength that never decays. ACTION and all after it tell instances apart.
UTILITY, STANDING, ACTION, OWN, OTHER, SITUATION = range(6)
# As a situation value: fits every situation.
ANY = -1
_FIRST_SLOTS = 7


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
        n = len(retrieval.temperature)
        self.now = 0
        self._n_actions = n_actions
        # Rows whose length is a power of two would crowd one seat's instances into a corner of the processor's cache.
        self._width = n | 1
        self._everyone = np.ones(n, dtype=bool)
        self._new = np.zeros((SITUATION + len(retrieval.penalties), n))
        self._instances = np.zeros((len(self._new), 0, self._width))  # (field, slot, seat)
        self._counts = np.zeros(n, dtype=np.int32)
        self._slots = 0  # The largest of the counts
        self._uses = Uses(retrieval.decays)
        self._situation: Floats = np.full((len(retrieval.penalties), n), float(ANY))
        self._adopt(retrieval)
        for action in range(n_actions):
            self.use(Instances(action, prior, prior))

    def _adopt(self, retrieval: Retrieval) -> None:
        self._retrieval = retrieval
        ratios = np.unique(retrieval.noise_over_temperature)
        self._shared_ratio = float(ratios[0]) if len(ratios) == 1 else None
        self._draws: Draws | None = None
        self._weights: Floats | None = None

    def retrieve_by(self, retrieval: Retrieval) -> None:
        """Use these parameters from now on, for the instances stored so far too."""
        if not all(map(np.array_equal, vars(retrieval).values(), vars(self._retrieval).values())):
            self._adopt(retrieval)
            self._uses.fade_by(retrieval.decays)

    def of_seat(self, seat: int) -> "Memory":
        """A copy for one seat alone."""
        one = copy(self)
        for name in ("_everyone", "_new", "_instances", "_counts", "_situation"):
            setattr(one, name, getattr(self, name).take([seat], -1))
        one._width, one._slots = 1, int(one._counts[0])
        one._uses = self._uses.of_seat(seat, self._width)
        rules = {name: rule.take([seat], -1) for name, rule in vars(self._retrieval).items() if name != "distribution"}
        one._adopt(replace(self._retrieval, **rules))
        return one

    def use(self, instances: Instances, seats: Bools | None = None) -> None:
        """Note that these instances occurred now, in the `seats` or in all."""
        cells = self._store(instances, self._everyone if seats is None else seats)
        self._uses.add(self.now, cells, instances.fading, seats)

    def keep(self, instances: Instances, strength: Floats, seats: Bools) -> None:
        """Give these instances a base strength that never decays."""
        cells = self._store(instances, seats)
        self._instances[STANDING].put(cells[seats], strength[seats])

    def release(self, seats: Bools) -> None:
        """Undo `keep`."""
        self._instances[STANDING, :, : len(seats)] *= ~seats
        self._weights = None

    def _store(self, instances: Instances, seats: Bools) -> Ints:
        """Returns their places in a flattened (slot, seat) array."""
        if self._slots == self._instances.shape[1]:
            self._instances = lengthened(self._instances, max(_FIRST_SLOTS, self._slots * 3 // 2), axis=1)
        new, cells = self._new, np.empty(len(seats), dtype=np.uint32)
        new[ACTION] = instances.action
        new[OWN] = instances.own
        new[OTHER] = instances.other
        new[UTILITY] = instances.utility
        new[SITUATION:] = ANY if instances.situation is None else instances.situation
        self._slots = _compiled("kernels").store(self._instances, self._counts, self._slots, new, seats, cells)
        self._weights = None
        return cells

    def recall(self, situation: Floats, later: int = 1) -> None:
        """Move time on, and take this as the situation. Nothing is worked out until a blend needs it."""
        self.now += later
        self._situation, self._weights = situation, None

    def activations(self, cells: Ints | None = None) -> Floats:
        """Equation 3 without its noise, shaped (slot, seat). There may be a spare last column.

        If `cells` are given, which are places in the flattened array, only those are right.
        """
        kernels, rules = _compiled("kernels"), self._retrieval
        values = np.empty((self._slots, self._width))
        kernels.sum_strengths(self._instances, *self._uses.seen_from(self.now), values)
        _in_place(np.log, values, cells)
        matching = self._situation, rules.penalties, rules.attention, rules.association
        kernels.match_situation(self._instances, self._counts, *matching, values)
        return values

    def _weighed(self) -> Floats:
        """Equation 2's numerators without noise, scaled so that each action's largest is 1: (slot, seat)."""
        if self._weights is None:
            self._weights = self._weights_in(None)
        return self._weights

    def _weights_in(self, cells: Ints | None) -> Floats:
        weights = self.activations(cells)
        _compiled("kernels").log_weights(self._instances, 1 / self._retrieval.temperature, self._n_actions, weights)
        weights[:, len(self._counts) :] = 0  # The spare column
        _in_place(np.exp, weights, cells)
        return weights

    def blended(self, care: Floats, acts: Ints) -> Floats:
        """Each action's blended value without noise: (action, seat). `acts` is each seat's number of acts."""
        return self._blend(self._weighed(), care, acts, padding=0.0)

    def blended_for(self, action: Ints, care: Floats, acts: Ints) -> Floats:
        """Of one action for each seat. A seat that only learns, as after a restart, need not weigh the others."""
        weights = self._weights
        if weights is None:
            is_of_action = self._instances[ACTION, : self._slots] == np.resize(action, self._width)
            weights = self._weights_in(np.flatnonzero(is_of_action))
        return self._blend(weights, care, acts, padding=0.0)[action, np.arange(len(action))]

    def wins(self, care: Floats, acts: Ints, noise: Noise, tie: Floats) -> Floats:
        """How often each action has the highest blended value, over the draws of the noise: (action, seat)."""
        wins, weights, ranks = _compiled("wins"), self._weighed(), noise.ranks(self._slots)
        if ranks.shape[1] == 1:
            noisy_weights = self._factors(ranks[:, 0])
            noisy_weights *= weights[:, : len(care)]
            return wins.wins_of_one_draw(self._blend(noisy_weights, care, acts, padding=-np.inf), tie)
        draws = self._draws
        if draws is None or draws.noise is not noise or draws.slots < self._slots:
            capacity = self._instances.shape[1]
            draws = self._draws = wins.Draws(noise, self._factors(noise.ranks(capacity)), self._n_actions)
        return draws.wins(self._instances, self._counts, acts, weights, care, tie)

    def _factors(self, ranks: Ints) -> Floats:
        """exp(noise / temperature), with seats on the last axis."""
        rules = self._retrieval
        if self._shared_ratio is None:
            return np.exp(quantiles(rules.distribution).take(ranks) * rules.noise_over_temperature)
        return _factors_by_rank(rules.distribution, self._shared_ratio).take(ranks)

    def _blend(self, weights: Floats, care: Floats, acts: Ints, padding: float) -> Floats:
        values = np.empty((self._n_actions, len(care)))
        _compiled("kernels").blend(self._instances, acts, weights, care, padding, values)
        return values


def _in_place(function: np.ufunc, values: Floats, cells: Ints | None) -> None:
    if cells is None:
        function(values, out=values)
    else:
        flat = values.reshape(-1)
        flat[cells] = function(flat[cells])


@cache
def _compiled(module: str) -> ModuleType:
    """Numba takes a while to import, and only IBL needs it."""
    return import_module(f"model_bots.ibl.{module}")


@lru_cache(maxsize=16)
def _factors_by_rank(distribution: str, ratio: float) -> Floats:
    return np.exp(quantiles(distribution) * ratio)
