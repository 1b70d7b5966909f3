"""A model's internal noise: one draw a seat in play, and a fixed set of draws to average over in a likelihood."""

from abc import ABC, abstractmethod
from functools import cache

import numpy as np

from games.arrays import Floats, Ints, Keys
from games.draws import first_subkeys

# Noise takes one of this many equally likely quantiles, which makes a draw a table look-up.
QUANTILES = 2**16
AVERAGED_DRAWS = 256
_SOBOL_BLOCK = 64


@cache
def quantiles(distribution: str) -> Floats:
    """The standard `uniform`, `gaussian` or `logistic` distribution at the midpoints of `QUANTILES` equal slices."""
    middles = (np.arange(QUANTILES) + 0.5) / QUANTILES
    if distribution == "gaussian":
        from scipy.special import ndtri

        return ndtri(middles)
    return {"uniform": middles, "logistic": np.log(middles / (1 - middles))}[distribution]


class Noise(ABC):
    """Source i gives the same draws however many sources are asked for."""

    @abstractmethod
    def ranks(self, sources: int) -> Ints:
        """Indices into `quantiles`, shaped (source, draw, seat). The last axis has length 1 if seats share draws."""

    def draw(self, sources: int, distribution: str = "gaussian") -> Floats:
        """Standard noise shaped (source, draw, seat). A model averages its probabilities over the draws."""
        return quantiles(distribution).take(self.ranks(sources))


class PlayNoise(Noise):
    """One draw for each seat, from its key for this round."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys

    def ranks(self, sources: int) -> Ints:
        words = first_subkeys(self._keys, -(-sources // 4))
        return words.view("<u2").T[:sources, None, :]


class AveragedNoise(Noise):
    """The same scrambled Sobol points for every seat and round."""

    def ranks(self, sources: int) -> Ints:
        return _sobol_ranks(-(-sources // _SOBOL_BLOCK))[:sources]


@cache
def _sobol_ranks(blocks: int) -> Ints:
    from scipy.stats import qmc

    def block(number: int) -> Floats:
        rng = np.random.default_rng(number)
        # Shuffling keeps one block's points independent of another's.
        return rng.permutation(qmc.Sobol(_SOBOL_BLOCK, rng=rng).random(AVERAGED_DRAWS)).T

    return (np.concatenate([block(number) for number in range(blocks)])[:, :, None] * QUANTILES).astype(np.uint16)
