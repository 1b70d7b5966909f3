"""Population fits for many subsets of people (each fold's training set, each level, each condition) in one batch.

The subsets share no random number and no statistic, so nothing about a person reaches a fit that leaves them out.
"""

from collections.abc import Sequence

import numpy as np

from analysis.fitting.chains import Chains, PopulationFit, Subset
from analysis.fitting.space import Likelihood, Space
from games.arrays import Floats
from model_bots.replay import Histories

# Finite differences, in a typical person's standard errors. A noisy model's likelihood moves in small jumps.
_NUDGE, _NOISY_NUDGE = 0.02, 0.5
_SCORINGS = 14


def fit_populations(
    space: Space, histories: Sequence[Histories], subsets: Sequence[Subset], seed: int, effort: float = 1
) -> list[PopulationFit]:
    """Fit each subset. The space must have a parameter."""
    source = np.repeat(np.arange(len(histories)), [each.people for each in histories])
    centres = [space.centre(histories[source[subset.people[0]]].level) for subset in subsets]
    fits = [
        Chains(subset, space, centre, np.random.default_rng([seed, number]))
        for number, (subset, centre) in enumerate(zip(subsets, centres, strict=True))
    ]
    who = np.concatenate([fit.who for fit in fits])
    ends = np.cumsum([len(fit.who) for fit in fits])[:-1]
    likelihoods = []
    for number in np.unique(source[who]):
        chains = np.flatnonzero(source[who] == number)
        own_numbers = who[chains] - np.searchsorted(source, number)
        likelihoods.append((chains, Likelihood(space, histories[number], own_numbers, reused=True)))

    def logs_at(points: Sequence[Floats]) -> list[Floats]:
        """For each subset, the log probability of each move: (step, chain)."""
        joined, logs = np.hstack(points), np.zeros((max(len(each.scored) for each in histories), len(who)))
        for chains, likelihood in likelihoods:
            chances = likelihood.probabilities(joined[:, chains])
            logs[: len(chances), chains] = np.log(chances)
        return np.split(logs, ends, axis=1)

    nudge = _NOISY_NUDGE if space.is_noisy(histories[0]) else _NUDGE
    sampling_steps = 2 + space.personal.sum() * (1 if space.spec.model.costly else 3)
    scorings = max(2, round(effort * _SCORINGS))
    for scoring in range(1, scorings + 1):
        progress = scoring / scorings
        for _ in range(sampling_steps):
            proposals = [fit.propose() for fit in fits]
            for fit, proposal, logs in zip(fits, proposals, logs_at(proposals), strict=True):
                fit.advance(proposal, logs, progress)
        around = [fit.points + fit.nudges(nudge) for fit in fits]
        nudged = zip(*map(logs_at, zip(*around, strict=True)), strict=True)
        steps = [fit.score(np.array(logs), progress) for fit, logs in zip(fits, nudged, strict=True)]
        for fit, points, logs in zip(fits, steps, logs_at(steps), strict=True):
            fit.settle(points, logs)
    return [fit.result() for fit in fits]
