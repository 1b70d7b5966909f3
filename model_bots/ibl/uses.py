"""When each of a batch's instances occurred, and how far each occurrence has faded."""

from copy import copy
from typing import Any

import numpy as np

from games.arrays import Bools, Floats, Ints

_FIRST_USES = 128
_AGES_AT_ONCE = 16


class Uses:
    """A *use* is one instance for each seat, at one time. `decays` are shaped (kind of instance, seat).

    A *rate* is a place among the distinct decays. The last rate is endless, for a seat that took no part in a use.
    """

    def __init__(self, decays: Floats) -> None:
        self._count = 0
        self._always_all_seats = True
        self._times = np.zeros(_FIRST_USES, dtype=int)
        # By (use, seat): the instance's place in a flattened (slot, seat) array, and its rate.
        self._cells, self._rates = np.zeros((2, _FIRST_USES, decays.shape[1]), dtype=np.uint32)
        self._number_rates(decays)

    def _number_rates(self, decays: Floats) -> None:
        self._decays, rates = np.unique(np.append(decays, np.inf), return_inverse=True)
        self._rate_of_kind = rates[:-1].reshape(decays.shape).astype(np.uint32)
        self._endless = np.uint32(rates[-1])
        self._seats = np.arange(decays.shape[1])
        self._decayed = np.zeros((_FIRST_USES, len(self._decays)))  # (age, rate)
        self._known_ages = 1

    def fade_by(self, decays: Floats) -> None:
        """Use these decays from now on, for the earlier uses too."""
        old_rates, old_rate_of_kind = self._rates, self._rate_of_kind
        self._number_rates(decays)
        self._rates = np.full_like(old_rates, self._endless)
        for old, new in zip(old_rate_of_kind, self._rate_of_kind, strict=True):
            np.copyto(self._rates, new, where=old_rates == old)

    def of_seat(self, seat: int, width: int) -> "Uses":
        """A copy for one seat alone, out of rows of this `width`."""
        one = copy(self)
        one._times = self._times.copy()
        one._cells = self._cells[:, [seat]] // np.uint32(width)
        one._rates, one._rate_of_kind = self._rates[:, [seat]], self._rate_of_kind[:, [seat]]
        one.fade_by(self._decays[one._rate_of_kind])
        return one

    def add(self, time: int, cells: Ints, kinds: Ints | int, seats: Bools | None) -> None:
        """For the `seats`, or for all."""
        use = self._count
        if use == len(self._times):
            logs = self._times, self._cells, self._rates
            self._times, self._cells, self._rates = (lengthened(log, 2 * use, axis=0) for log in logs)
        rates = self._rate_of_kind[kinds] if isinstance(kinds, int) else self._rate_of_kind[kinds, self._seats]
        self._times[use], self._cells[use] = time, cells
        self._rates[use] = rates if seats is None else np.where(seats, rates, self._endless)
        self._always_all_seats &= seats is None
        self._count += 1

    def seen_from(self, now: int) -> tuple[Ints, Ints, Ints, Floats, bool]:
        """What `kernels.sum_strengths` needs to know of the uses."""
        if now >= self._known_ages:
            known, wanted = self._known_ages, now + _AGES_AT_ONCE
            if wanted > len(self._decayed):
                self._decayed = lengthened(self._decayed, 2 * wanted, axis=0)
            exponents = np.outer(np.log(np.arange(known, wanted)), -self._decays[:-1])
            np.exp(exponents, out=self._decayed[known:wanted, :-1])
            self._known_ages = wanted
        one_rate = self._always_all_seats and bool(self._endless == 1)
        return now - self._times[: self._count], self._cells, self._rates, self._decayed, one_rate


def lengthened(array: Any, size: int, axis: int) -> Any:
    """A copy that is padded with zeros to this size."""
    shape = list(array.shape)
    shape[axis] = size
    longer = np.zeros(shape, dtype=array.dtype)
    longer[tuple(map(slice, array.shape))] = array
    return longer
