"""The choices that each of the sampler's chains is given. Arrays run (chain, person, dimension).

Small batches are slow, so the chains of several studies of one design are replayed together.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from analysis.fitting.hierarchy import Hierarchy
from analysis.fitting.likelihood import Likelihood, parts_of, side_by_side
from games.arrays import Bools, Floats, Ints


class ChainLikelihood:
    """`members` is (study, chain, person). Anyone else counts for nothing in a chain. Chains run study by study."""

    def __init__(self, studies: Sequence[Hierarchy], members: Bools) -> None:
        self.hierarchy, self._studies = studies[0], len(studies)
        self.members = np.concatenate(list(members))
        study_of = np.arange(len(studies)).repeat(members.shape[1])
        # By (chain, chain)
        self.same_choices = (self.members[:, None] == self.members).all(axis=2) & (study_of[:, None] == study_of)
        self._by_sample = [side_by_side(own) for own in zip(*(study.likelihoods for study in studies), strict=True)]

    def of_people(self, points: Floats) -> Floats:
        """Log-likelihoods by ([try,] chain, person), at points shaped ([try,] chain, person, dimension)."""
        tries = points.reshape(-1, *points.shape[-3:])
        logs = np.empty((self._studies, self.hierarchy.people, len(self.members) // self._studies, len(tries)))
        for likelihood, people, parameters, tried in self._samples(tries):
            found = likelihood.of_people(np.arange(len(tried)), parameters, tried, again=len(tries) == 1) * tried
            logs[:, people] = found.reshape(self._studies, len(people), *logs.shape[2:])
        return np.moveaxis(self._by_chain(logs), -1, 0).reshape(points.shape[:-1])

    def differences(self, tries: Floats) -> tuple[Floats, Floats]:
        """Each person's gradient and Fisher information, in units of the steps from the first try to each other one."""
        size, chains = len(tries) - 1, len(self.members) // self._studies
        gradient = np.empty((self._studies, self.hierarchy.people, chains, size))
        information = np.empty((*gradient.shape, size))
        for likelihood, people, parameters, tried in self._samples(tries):
            for part in parts_of(len(tried), tried.shape[1], len(likelihood.histories.scored)):
                chances = likelihood.probabilities(part, parameters[:, :, part], tried[part])
                chances = chances.transpose(1, 2, 0).reshape(len(part), chains, len(tries), -1)
                here = chances[:, :, :1]
                scores = np.log(np.divide(chances[:, :, 1:], here, order="C"))  # (person, chain, direction, step)
                # Between two acts, a move's Fisher information is its squared score times its odds.
                odds = here / np.maximum(1 - here, 1e-9)
                weights = odds if likelihood.histories.games[0].n_actions == 2 else np.maximum(odds, 1)
                places = part // len(people), people[part % len(people)]
                gradient[places], information[places] = scores.sum(axis=3), (scores * weights) @ scores.mT
        is_member = self.members[..., None]
        return self._by_chain(gradient) * is_member, self._by_chain(information) * is_member[..., None]

    def _samples(self, tries: Floats) -> Iterator[tuple[Likelihood, Ints, Floats, Bools]]:
        """Each sample's likelihood, its people, and the arguments for it. To it, each chain's try is a person's try."""
        count, _, everyone, size = tries.shape
        by_study = tries.reshape(count, self._studies, -1, everyone, size).transpose(1, 3, 2, 0, 4)
        members = self.members.reshape(self._studies, -1, everyone).swapaxes(1, 2)
        for likelihood, people in zip(self._by_sample, self.hierarchy.by_sample, strict=True):
            who = np.tile(people, self._studies)
            parameters = self.hierarchy.parameters(who, by_study[:, people].reshape(len(who), -1, size))
            yield likelihood, people, parameters, members[:, people].reshape(len(who), -1).repeat(count, axis=1)

    def _by_chain(self, by_study: Floats) -> Floats:
        """From (study, person, its chain, ...) to (chain, person, ...)."""
        return by_study.swapaxes(1, 2).reshape(*self.members.shape, *by_study.shape[3:])
