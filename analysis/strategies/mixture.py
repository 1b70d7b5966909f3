"""Strategy frequency estimation (Dal Bó & Fréchette 2011): each person follows one strategy, with trembles."""

from dataclasses import dataclass

import numpy as np

from games.arrays import Floats, Ints

_TREMBLES = (1e-9, 0.5)
# For a given tremble the likelihood has one peak, so these starts are enough to find the highest.
_STARTS = (0.01, 0.05, 0.15, 0.3, 0.45)
_MAX_STEPS = 2000
_TINY = 1e-100
_SMALLEST_SHARE = 1e-30


@dataclass(frozen=True)
class MixtureFits:
    """Several fits at once, on the last axis."""

    shares: Floats  # (strategy, fit)
    tremble: Floats
    log_likelihood: Floats


class Mixture:
    """People's `choices`, and how many of them went against each strategy: `misses` is (person, strategy)."""

    def __init__(self, choices: Ints, misses: Ints) -> None:
        from scipy.sparse import csr_array

        distinct, self.kind = np.unique(np.column_stack([choices, misses]), axis=0, return_inverse=True)
        self._choices, misses = distinct[:, 0], distinct[:, 1:]
        self._fewest = misses.min(axis=1)
        self._extra = misses - self._fewest[:, None]
        self._strategies = misses.shape[1]
        # A person's likelihood under a strategy depends only on (strategy, extra misses), so a step needs few powers.
        terms, term = np.unique(self._extra * self._strategies + np.arange(self._strategies), return_inverse=True)
        self._term_extra, self._term_strategy = np.divmod(terms, self._strategies)
        starts = np.arange(0, misses.size + 1, self._strategies)
        self._uses = csr_array((np.ones(misses.size), term.ravel(), starts))
        self._used_by = self._uses.T
        self._of_strategy = np.eye(self._strategies)[:, self._term_strategy]

    def best(self) -> MixtureFits:
        """The maximum-likelihood fit."""
        counts = np.repeat(np.bincount(self.kind).astype(float)[:, None], len(_STARTS), axis=1)
        fits = self._maximise(counts, np.array(_STARTS), tolerance=1e-11)
        top = [int(fits.log_likelihood.argmax())]
        return MixtureFits(fits.shares[:, top], fits.tremble[top], fits.log_likelihood[top])

    def resampled(self, cluster: Ints, tremble: float, draws: int, seed: int) -> MixtureFits:
        """Fits to samples of whole clusters, drawn with replacement."""
        from scipy.sparse import csr_array

        clusters = cluster.max() + 1
        times = np.random.default_rng(seed).multinomial(clusters, np.full(clusters, 1 / clusters), draws).T
        counts = csr_array((np.ones(len(cluster)), (self.kind, cluster))) @ times
        return self._maximise(counts, np.full(draws, tremble), tolerance=1e-6)

    def likelihoods(self, tremble: float) -> Floats:
        """Each person's likelihood under each strategy, relative to their best: (person, strategy)."""
        return (tremble / (1 - tremble)) ** self._extra[self.kind]

    def _maximise(self, counts: Floats, tremble: Floats, tolerance: float) -> MixtureFits:
        """EM from equal shares, sped up by SQUAREM (Varadhan & Roland 2008). `counts` is (kind of person, fit)."""
        points = np.vstack([np.full((self._strategies, len(tremble)), 1 / self._strategies), tremble])
        active, longest_steps = np.arange(len(tremble)), np.full(len(tremble), 4.0)
        for _ in range(_MAX_STEPS):
            start, weights, longest = points[:, active], counts[:, active], longest_steps[active]
            first, at_start = self._em_step(start, weights)
            second, at_first = self._em_step(first, weights)
            change, curvature = first - start, second - 2 * first + start
            length = np.linalg.norm(change, axis=0) / (np.linalg.norm(curvature, axis=0) + _TINY)
            length = np.clip(length, 1, longest)
            # Extrapolation must not wipe out a share, which EM would be slow to bring back.
            extrapolated = np.maximum(start + 2 * length * change + length**2 * curvature, second / 5)
            extrapolated[:-1] /= extrapolated[:-1].sum(axis=0)
            extrapolated[-1] = np.clip(extrapolated[-1], *_TREMBLES)
            third, at_extrapolated = self._em_step(extrapolated, weights)
            accepted = at_extrapolated >= at_first
            points[:, active] = np.where(accepted, third, second)
            longest_steps[active] = np.where(accepted, np.maximum(longest, 4 * length), np.maximum(2, length / 4))
            active = active[np.maximum(at_extrapolated, at_first) - at_start > tolerance]
            if not len(active):
                break
        return MixtureFits(points[:-1], points[-1], self._em_step(points, counts)[1])

    def _em_step(self, points: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """One EM step, and the log-likelihood before it. A point is the shares, then the tremble."""
        shares, tremble = points[:-1], points[-1]
        # Floors keep clear of subnormal numbers, which are slow.
        powers = np.exp(np.maximum(self._term_extra[:, None] * np.log(tremble / (1 - tremble)), -200))
        terms = shares[self._term_strategy] * powers
        mixed = self._uses @ terms
        expected = terms * (self._used_by @ (counts / mixed))
        choices, fewest = self._choices @ counts, self._fewest @ counts
        new_shares = np.maximum(self._of_strategy @ expected / counts.sum(axis=0), _SMALLEST_SHARE)
        new_tremble = np.clip((fewest + self._term_extra @ expected) / choices, *_TREMBLES)
        best_case = fewest * np.log(tremble) + (choices - fewest) * np.log1p(-tremble)
        return np.vstack([new_shares, new_tremble]), best_case + (counts * np.log(mixed)).sum(axis=0)
