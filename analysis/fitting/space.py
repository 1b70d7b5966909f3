"""The parameters that a fit estimates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from games.arrays import Bools, Floats, Ints
from games.levels import Level
from games.rules import Game
from model_bots.faults import own_faults
from model_bots.noise import AveragedNoise
from model_bots.parameters import Number
from model_bots.population import Distribution, Population, Scale, values_of
from model_bots.replay import Histories
from model_bots.spec import Spec

# Fitting starts from the defaults, but no nearer than this to the end of a range.
_START_MARGIN = 0.2


@dataclass(frozen=True)
class Space:
    """A spec with the scales of its free parameters. A *point* gives each of them a real number."""

    spec: Spec
    scales: tuple[Scale, ...]
    spreads: tuple[float, ...]

    @classmethod
    def of(cls, spec: Spec, games: Sequence[Game] = (), level: Level = Level.NONSOCIAL) -> "Space":
        declared = {name: each for name, each in spec.model.parameters().items() if isinstance(each, Number)}
        free = spec.model.free_in(games, level) if games else set(spec.model.free_numbers())
        names = [name for name in declared if name in spec.estimated or (name in free and name not in spec.values)]
        scales = tuple(Scale.of(name, declared[name]) for name in names)
        return cls(spec, scales, tuple(declared[name].spread for name in names))

    @classmethod
    def of_population(cls, fitted: Spec) -> "Space":
        """The space that a fitted bot's population was fitted in."""
        assert fitted.population
        usual = {scale.name for scale in cls.of(Spec(fitted.model, fitted.values)).scales}
        scales = tuple(fitted.population.scales)
        spec = Spec(fitted.model, fitted.values, tuple(scale.name for scale in scales if scale.name not in usual))
        return cls(spec, scales, tuple(getattr(fitted.model, scale.name).spread for scale in scales))

    @property
    def size(self) -> int:
        return len(self.scales)

    @property
    def names(self) -> list[str]:
        return [scale.name for scale in self.scales]

    @property
    def personal(self) -> Bools:
        """Which parameters differ between people."""
        return np.array(self.spreads) > 0

    def centre(self, level: Level) -> Floats:
        """The point that a fit starts from, and stays near where the data say nothing."""
        defaults = self.spec.model.defaults(level)
        positions = [scale.position_of(float(defaults[scale.name])) for scale in self.scales]
        # A default of no lapses would start every rule-based model where it cannot explain a single slip.
        positions = [0.5 if scale.name == "lapse" else at for scale, at in zip(self.scales, positions, strict=True)]
        return logit(np.clip(positions, _START_MARGIN, 1 - _START_MARGIN))

    def population(self, games: Sequence[Game], levels: Mapping[Level, Distribution], **more: Any) -> Population:
        return Population(
            model=self.spec.model.name,
            game=games[0].name,
            payoffs=sorted(game.text for game in games),
            fixed=dict(self.spec.values),
            scales=list(self.scales),
            levels={str(level): distribution for level, distribution in levels.items()},
            **more,
        )

    @own_faults()
    def is_noisy(self, histories: Histories) -> bool:
        """Whether the model averages over noise, which makes its likelihood rough."""
        first = next(histories.steps(np.array([0])))
        probe = _Probe()
        self.spec.model(first.briefing, self.values(self.centre(histories.level)[:, None])).policy(probe)
        return probe.used

    def values(self, points: Floats) -> dict[str, Any]:
        return {**self.spec.values, **values_of(self.scales, points)}


class _Probe(AveragedNoise):
    used = False

    def ranks(self, sources: int) -> Ints:
        self.used = True
        return super().ranks(sources)
