"""One outcome's observations, and the answer that they give to each question."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.effects.factors import words
from analysis.effects.inference import ClusteredRegression, Test, holm, totals_by
from analysis.effects.questions import EffectQuestion
from analysis.importing.columns import first_rows, key
from analysis.reporting.words import listing
from games.arrays import Bools, Floats, Ints
from games.errors import InputError

FEWEST_CLUSTERS = 2
MAX_CELLS = 256
TOO_FEW = f"No test: it takes {FEWEST_CLUSTERS} or more independent clusters a side."
ONE_SESSION = "Arm and session coincide: whatever else set the sessions apart is part of this difference."
BY_SESSION = "Arms were assigned by session: `effects --cluster session` also allows for differences between sessions."


@dataclass(frozen=True)
class Answer:
    question: EffectQuestion
    test: Test
    testable: bool
    means: Floats  # (treatment | reference, study); NaN where the question has none
    clusters: tuple[int, int]  # On the side of the treatment, and of the reference
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Layout:
    """The regression on the cells of some factors, and on the covariates."""

    cells: pd.DataFrame
    # One row a unit: the observations that share a cluster, a cell and the covariates.
    rows: Ints  # The first of them in the sample
    cell: Ints
    cluster: Ints
    counts: Floats
    weight: Floats
    means: Floats  # (unit, study)
    covariates: Floats

    @cached_property
    def clusters(self) -> Ints:
        """How many each cell has."""
        return np.bincount(self.cell[first_rows(key(self.cell, self.cluster))])

    @cached_property
    def labels(self) -> dict[str, list[str]]:
        return {str(name): column.tolist() for name, column in self.cells.items()}

    @cached_property
    def regression(self) -> ClusteredRegression:
        if len(self.cells) > MAX_CELLS:
            raise InputError(
                f"The factors {listing(self.cells)} make {len(self.cells):,} cells; the limit is {MAX_CELLS}. "
                "Name fewer with --factors."
            )
        # Centring makes a cell's coefficient its mean at the average covariates.
        centred = self.covariates - np.average(self.covariates, axis=0, weights=self.weight)
        x = np.hstack([np.eye(len(self.cells))[self.cell], centred])
        return ClusteredRegression(x, self.means, self.weight, self.cluster, self.cell)

    def on_columns(self, weights: Floats) -> Floats:
        """Weights on the cells, as weights on all the regression's columns."""
        return np.hstack([weights, np.zeros((len(weights), self.covariates.shape[1]))])


@dataclass(frozen=True)
class OutcomeSample:
    """`totals` of an outcome over `counts` observations, for each row of `labels` (the factors) in each study.

    A cluster counts once in each cell that it is in, unless the sample is weighted `by_moves`. The `observed` factors
    were not assigned, so their values may be rare.
    """

    labels: pd.DataFrame
    cluster: Ints
    session: Ints
    totals: Floats  # (row, study)
    counts: Floats  # (row, study). Weights follow the first study's.
    covariates: Floats  # (row, covariate)
    observed: Collection[str] = ()
    by_moves: bool = False
    _layouts: dict[tuple[str, ...], Layout] = field(default_factory=dict, init=False, repr=False)

    def take(self, rows: Ints) -> "OutcomeSample":
        arrays = self.cluster[rows], self.session[rows], self.totals[rows], self.counts[rows], self.covariates[rows]
        return OutcomeSample(self.labels.take(rows), *arrays, self.observed, self.by_moves)

    def layout(self, factors: Collection[str]) -> Layout:
        names = tuple(name for name in self.labels if name in factors)
        if names not in self._layouts:
            self._layouts[names] = self._lay_out(list(names))
        return self._layouts[names]

    def _lay_out(self, names: list[str]) -> Layout:
        cell = key(np.zeros(len(self.cluster), dtype=int), *(self.labels[name] for name in names))
        unit = key(cell, self.cluster, *(pd.factorize(column)[0] for column in self.covariates.T))
        rows, counts = first_rows(unit), totals_by(unit, self.counts)
        in_cluster = key(cell[rows], self.cluster[rows])
        share = counts[:, 0] / np.bincount(in_cluster, counts[:, 0])[in_cluster]
        return Layout(
            cells=self.labels[names].take(first_rows(cell)),
            rows=rows,
            cell=cell[rows],
            cluster=key(self.cluster[rows]),
            counts=counts[:, 0],
            weight=counts[:, 0] if self.by_moves else share,
            means=totals_by(unit, self.totals) / counts,
            covariates=self.covariates[rows],
        )

    def answer(self, question: EffectQuestion) -> Answer | None:
        """Compare within the cells of the held factors, or else across them. None if a side has no data at all."""
        layout = self.layout((*question.factors, *question.held))
        strata = _strata(layout, question)
        full = {stratum: cells for stratum, cells in strata.items() if min(cells) >= 0}
        usable = {stratum: cells for stratum, cells in full.items() if min(layout.clusters[cells]) >= FEWEST_CLUSTERS}
        if usable:
            return self._answer(question, layout, usable, _left_out(question, layout, strata, usable))
        pooled = self.layout(question.factors)
        cells = _strata(pooled, question, pooled=True).get((), [-1])
        if min(cells) < 0:
            return None
        return self._answer(question, pooled, {(): cells}, _unadjusted(question, strata, bool(full)))

    def slope(self, question: EffectQuestion, covariate: int) -> Answer | None:
        """A covariate's coefficient within the cells of the held factors. None if it cannot be estimated."""
        layout = self.layout(question.held)
        contrast = np.zeros((1, len(layout.cells) + self.covariates.shape[1]))
        contrast[0, len(layout.cells) + covariate] = 1
        if not layout.regression.can_estimate(contrast):
            return None
        test, testable = _tested(layout.regression, contrast)
        clusters, no_means = int(layout.cluster.max()) + 1, np.full((2, self.totals.shape[1]), np.nan)
        return Answer(question, test, testable, no_means, (clusters, clusters), () if testable else (TOO_FEW,))

    def _answer(
        self, question: EffectQuestion, layout: Layout, strata: dict[tuple[str, ...], list[int]], notes: tuple[str, ...]
    ) -> Answer:
        weights = np.zeros((len(question.weights), len(layout.cells)))
        for cells, share in zip(strata.values(), self._shares(question, layout, strata), strict=True):
            weights[:, cells] = share * question.weights
        test, testable = _tested(layout.regression, layout.on_columns(weights))

        sides = np.array([weights.max(axis=0).clip(0), -weights.min(axis=0).clip(None, 0)])
        means = layout.regression.estimate(layout.on_columns(sides))
        if not question.has_means:
            means = np.full(means.shape, np.nan)
        treated, untreated = sides[:, layout.cell] > 0
        return Answer(
            question,
            test,
            testable,
            means,
            clusters=(len(np.unique(layout.cluster[treated])), len(np.unique(layout.cluster[untreated]))),
            notes=(*notes, *self._about_sessions(layout, treated, untreated)) if testable else (TOO_FEW,),
        )

    def _shares(self, question: EffectQuestion, layout: Layout, strata: dict[tuple[str, ...], list[int]]) -> Floats:
        """Assigned arms count equally. Within an arm, the values of observed factors count by their precision."""
        if len(strata) == 1:
            return np.ones(1)
        assigned = [place for place, name in enumerate(question.held) if name not in self.observed]
        arms = [tuple(stratum[place] for place in assigned) for stratum in strata]
        arm = np.array([arms.index(each) for each in arms])
        precision = np.array([1 / (1 / layout.clusters[cells]).sum() for cells in strata.values()])
        return precision / np.bincount(arm, precision)[arm] / len(set(arms))

    def _about_sessions(self, layout: Layout, treated: Bools, untreated: Bools) -> tuple[str, ...]:
        """Clusters of one session are taken as independent, which matters if the sides never share a session."""
        sessions = [np.unique(self.session[layout.rows[side]]) for side in (treated, untreated)]
        clusters = len(np.unique(layout.cluster[treated | untreated]))
        if np.isin(sessions[0], sessions[1]).any() or clusters <= sum(map(len, sessions)):
            return ()
        return (ONE_SESSION if min(map(len, sessions)) == 1 else BY_SESSION,)


def adjusted_p(answers: Sequence[Answer]) -> Floats:
    """(answer, study). The contrasts of one effect are a family for Holm's method, and a joint test stands alone."""
    p = np.array([answer.test.p for answer in answers])
    families: dict[tuple[str, bool], list[int]] = {}
    for number, each in enumerate(answers):
        families.setdefault((each.question.effect, each.question.joint), []).append(number)
    for members in families.values():
        p[members] = holm(p[members])
    return p


def _tested(regression: ClusteredRegression, contrasts: Floats) -> tuple[Test, bool]:
    if regression.can_test(contrasts):
        return regression.test(contrasts), True
    return Test.without_errors(regression.estimate(contrasts)), False


def _strata(layout: Layout, question: EffectQuestion, pooled: bool = False) -> dict[tuple[str, ...], list[int]]:
    """For each combination of the held factors, the cell of each compared combination, or -1."""
    held = () if pooled else question.held
    strata: dict[tuple[str, ...], list[int]] = {}
    for cell, compared in enumerate(zip(*(layout.labels[name] for name in question.factors), strict=True)):
        if compared in question.combinations:
            stratum = tuple(layout.labels[name][cell] for name in held)
            strata.setdefault(stratum, [-1] * len(question.combinations))[question.combinations.index(compared)] = cell
    return strata


def _left_out(
    question: EffectQuestion,
    layout: Layout,
    strata: dict[tuple[str, ...], list[int]],
    usable: Collection[tuple[str, ...]],
) -> tuple[str, ...]:
    if len(usable) == len(strata):
        return ()

    def clusters_in(chosen: Collection[tuple[str, ...]]) -> int:
        return len(np.unique(layout.cluster[np.isin(layout.cell, [strata[stratum] for stratum in chosen])]))

    everyone, kept = clusters_in(strata), clusters_in(usable)
    if everyone == kept:
        return ()
    return (
        f"Leaves out {everyone - kept:,} of {everyone:,} clusters, which have too few counterparts with the same "
        f"{listing(map(words, question.held))}.",
    )


def _unadjusted(question: EffectQuestion, strata: dict[tuple[str, ...], list[int]], any_full: bool) -> tuple[str, ...]:
    varying = [name for place, name in enumerate(question.held) if len({stratum[place] for stratum in strata}) > 1]
    if not varying:
        return ()
    if any_full:
        return (f"Not adjusted for {listing(map(words, varying))}: too few clusters have the same values.",)
    return (f"Confounded: the sides also differ in {listing(map(words, varying))}.",)
