"""`typical` for the dilemma: one population for all the experiments, and its error on unseen treatments."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.histories import Sample, samples_of
from analysis.pilot.forecast import log_odds, session_rates
from analysis.scoring import scored_moves
from analysis.typical.experiments import SOURCES, LabSession, sessions_in
from analysis.typical.regression import Choices, Estimate, regress
from games.arrays import Floats, Ints
from games.draws import derive_seed
from games.ipd import COOPERATE, IPD
from games.levels import Level
from model_bots import Number
from model_bots.experienced import LARGEST_WEIGHT, ExperiencedReciprocity
from model_bots.population import Distribution, Population, Scale
from model_bots.replay import inner_quantities
from model_bots.simulator import Play, Simulation, simulate
from model_bots.spec import Spec
from model_bots.typical import Typical
from model_bots.typical.scope import Scope

_DECLARED = ExperiencedReciprocity.free_numbers()
PERSONAL = [name for name, weight in _DECLARED.items() if weight.spread]
WEIGHTS = [*PERSONAL, *(name for name in _DECLARED if name not in PERSONAL)]
# Each real session is played this many times.
REPEATS = 40
# With a weak prior, the personal weights take up what people learnt from their partners, and the bots of a session then
# differ more than its people do. At this strength they come closest: see docs/reference/typical.md.
PRIOR_PEOPLE = 200
_DIGITS = 3
# Near the middle of its range, a `Scale` is a straight line of this slope.
_SLOPE = LARGEST_WEIGHT / 2


class _ShowingTerms(ExperiencedReciprocity):
    missing = Number("matches that were played before those on record", 0, 0, 10_000)

    def start(self) -> None:
        super().start()
        self.matches = self.matches + self.missing
        self.played = self.played + self.missing * np.nan_to_num(self.stated_rounds)

    def inner(self) -> dict[str, Floats]:
        terms, decisiveness = self.terms(), self.decisiveness()
        return {name: decisiveness * terms.get(name, 0) for name in WEIGHTS}


@dataclass(frozen=True)
class Forecast:
    """A treatment's real sessions, and the play of each one's design by bots."""

    sessions: list[LabSession]
    plays: list[Play]

    @property
    def observed(self) -> float:
        return float(pd.concat([session.moves["cooperated"] for session in self.sessions]).mean())

    @cached_property
    def rates(self) -> list[Floats]:
        """For each real session, those of its repeats."""
        return [session_rates(play, play.simulation.pool) for play in self.plays]

    @property
    def expected(self) -> float:
        sizes = [session.arm.design.pool * session.arm.mean_rounds for session in self.sessions]
        return float(np.average(np.mean(self.rates, axis=1), weights=sizes))


class Experiments:
    """All the dilemma data in a folder."""

    def __init__(self, folder: Path, prior_people: int = PRIOR_PEOPLE) -> None:
        self._prior_people = prior_people
        self.traces = {name: source.read(folder).trace for name, source in SOURCES.items()}
        self.sessions = {name: sessions_in(trace) for name, trace in self.traces.items()}
        samples, first_matches = [], []
        for trace in self.traces.values():
            for sample in samples_of(trace, scored_moves(trace)):
                samples.append(sample)
                first_matches.append(trace["match"].to_numpy()[sample.rows[0]])
        self._choices = _choices_in(samples, first_matches)
        self._treatments = np.concatenate([sample.people["condition"] for sample in samples])

    @cached_property
    def _estimate(self) -> Estimate:
        return regress(self._choices, Estimate.first_guess(self._choices, len(PERSONAL)), self._prior_people)

    def population(self, without: str | None = None) -> Population:
        """Fitted to everyone, or to all but one treatment."""
        estimate = self._estimate
        if without is not None:
            kept = self._treatments != without
            estimate = regress(self._choices.of(kept), estimate.of(kept), self._prior_people)
        means = dict(zip(WEIGHTS, estimate.means.round(_DIGITS).tolist(), strict=True))
        people = Distribution(
            people=len(estimate.effects),
            mean=[round(means[name] / _SLOPE, 2 * _DIGITS) for name in PERSONAL],
            covariance=(estimate.covariance / _SLOPE**2).round(2 * _DIGITS).tolist(),
        )
        return Population(
            model=ExperiencedReciprocity.name,
            game=IPD,
            payoffs=sorted({text for trace in self.traces.values() for text in trace["payoffs"].unique()}),
            fixed={name: mean for name, mean in means.items() if name not in PERSONAL},
            scales=[Scale(name=name, low=-LARGEST_WEIGHT, high=LARGEST_WEIGHT) for name in PERSONAL],
            levels={str(Level.DESCRIPTIVE): people},
        )

    @cached_property
    def left_out(self) -> dict[str, Forecast]:
        """By bots fitted without the treatment, for each whose whole sessions are known."""
        treatments: dict[str, list[LabSession]] = {}
        for name, source in SOURCES.items():
            for session in self.sessions[name] if source.whole_sessions else ():
                treatments.setdefault(session.treatment, []).append(session)
        return {name: forecast_of(sessions, self.population(without=name)) for name, sessions in treatments.items()}

    def typical(self) -> Typical:
        return Typical(
            credit=list(dict.fromkeys(source.credit for source in SOURCES.values())),
            scope=Scope.of(session.arm for sessions in self.sessions.values() for session in sessions),
            error=round(error_of(list(self.left_out.values())), _DIGITS),
            population=self.population(),
        )


def build(folder: Path) -> Typical:
    return Experiments(folder).typical()


def error_of(forecasts: Sequence[Forecast]) -> float:
    """The root mean square miss in log odds. The luck of the few real sessions is in it, so it errs wide."""
    observed, expected = log_odds(np.array([(each.observed, each.expected) for each in forecasts])).T
    return float(np.sqrt(np.mean((observed - expected) ** 2)))


def forecast_of(sessions: list[LabSession], population: Population) -> Forecast:
    bots = (Spec.fitted(population),) * 2
    plays = []
    for number, session in enumerate(sessions):
        groups, seed = REPEATS * session.arm.design.pool, derive_seed(session.treatment, number)
        plays.append(simulate(Simulation((session.arm,), bots, groups, seed)))
    return Forecast(sessions, plays)


def _choices_in(samples: Sequence[Sample], first_matches: Sequence[Ints]) -> Choices:
    steps = max(len(sample.histories.scored) for sample in samples)
    terms, chosen, scored = [], [], []
    for sample, first_match in zip(samples, first_matches, strict=True):
        histories = sample.histories
        everyone = np.arange(histories.people)
        found = inner_quantities(_ShowingTerms, {"missing": first_match - 1}, histories.steps(everyone))
        padding = [(0, 0), (0, steps - len(histories.scored))]
        terms.append(np.stack([np.pad(found[name].T, padding) for name in WEIGHTS], axis=-1, dtype=np.float32))
        chosen.append(np.pad(histories.intended.T == COOPERATE, padding))
        scored.append(np.pad(histories.scored.T, padding))
    return Choices(np.concatenate(terms), np.concatenate(chosen), np.concatenate(scored))
