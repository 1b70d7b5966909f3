"""A fitted population: how a model's parameters vary over people. It is plain data, and names no participant."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from games.arms import SEPARATOR, SETTINGS
from games.arrays import Floats, Keys
from games.errors import InputError
from games.tables import write_text
from model_bots.noise import QUANTILES, PlayNoise
from model_bots.parameters import Number, Value

FORMAT_VERSION = 2


class _Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Scale(_Data):
    """Maps the real line to a parameter's range, through a position from 0 to 1 given by the logistic function."""

    name: str
    low: float
    high: float
    log: bool = False

    @classmethod
    def of(cls, name: str, parameter: Number) -> Self:
        low, high = parameter.search or (parameter.low, parameter.high)
        return cls(name=name, low=low, high=high, log=parameter.log)

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError(f"{self.name} cannot range from {self.low} to {self.high}")
        return self

    def value_at(self, position: Floats) -> Floats:
        if self.log:
            return self.low * (self.high / self.low) ** position
        return self.low + (self.high - self.low) * position

    def position_of(self, value: float) -> float:
        value = min(max(value, self.low), self.high)
        if self.log:
            return float(np.log(value / self.low) / np.log(self.high / self.low))
        return (value - self.low) / (self.high - self.low)

    def value(self, latent: Floats) -> Floats:
        return self.value_at(0.5 + 0.5 * np.tanh(latent / 2))


def values_of(scales: Sequence[Scale], latent: Floats) -> dict[str, Floats]:
    """Parameter values by name, from points shaped (parameter, seat)."""
    return {scale.name: scale.value(row) for scale, row in zip(scales, latent, strict=True)}


class Distribution(_Data):
    """Multivariate normal over the scales' real lines. A parameter that everyone shares has variance 0."""

    people: int
    mean: list[float]
    covariance: list[list[float]]

    @property
    def varying(self) -> list[int]:
        return [index for index, row in enumerate(self.covariance) if row[index]]

    def points(self, standard: Floats) -> Floats:
        """Turn standard normal points shaped (varying parameter, point) into points shaped (parameter, point)."""
        size = len(self.mean)
        root = np.linalg.cholesky(np.reshape(self.covariance, (size, size))[np.ix_(self.varying, self.varying)])
        points = np.repeat(np.array(self.mean)[:, None], standard.shape[1], axis=1)
        # Not a matrix product, whose rounding would depend on the number of points.
        for column, row in zip(root.T, standard, strict=True):
            points[self.varying] += column[:, None] * row
        return points


class ArmDistribution(Distribution):
    """The parameters of the people at one level who had these labels on the design's factors."""

    people: int = Field(gt=0)
    level: str
    factors: dict[str, str]


class ObservedArm(_Data):
    """How the data's people played in one arm: each outcome's mean, and its SD between clusters."""

    settings: dict[str, str]
    clusters: int
    means: dict[str, float]
    sds: dict[str, float]


def _likeness(first: Mapping[str, str], second: Mapping[str, str]) -> tuple[int, int]:
    """Shared settings count before shared labels, which two studies may use for different things."""
    settings, others = (set(each.get(SETTINGS, "").split(SEPARATOR)) - {""} for each in (first, second))
    return len(settings & others), sum(name != SETTINGS for name, _ in first.items() & second.items())


class Coefficient(_Data):
    parameter: str
    term: str
    estimate: float


class Population(_Data):
    """The contents of `population.json`. `levels` describes everyone at a level, and `arms` tells them apart."""

    format_version: int = FORMAT_VERSION
    model: str
    game: str
    payoffs: list[str]
    fixed: dict[str, Value]
    scales: list[Scale]
    levels: dict[str, Distribution]
    arms: list[ArmDistribution] = []
    # The regression that gave the arms their means. It is for readers: drawing a bot evaluates no formula.
    coefficients: list[Coefficient] = []
    observed: list[ObservedArm] = []

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        """Format 1 knew levels alone, so it opens as a population without arms."""
        if isinstance(stored, dict) and stored.get("format_version") == 1:
            return stored | {"format_version": 2, "arms": [], "coefficients": [], "observed": []}
        return stored

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.format_version != FORMAT_VERSION:
            raise ValueError(f"it has format {self.format_version}; this exchangelab reads up to {FORMAT_VERSION}")
        for level, distribution in [*self.levels.items(), *((arm.level, arm) for arm in self.arms)]:
            sizes = {len(distribution.mean), len(distribution.covariance), *map(len, distribution.covariance)}
            if sizes != {len(self.scales)}:
                raise ValueError(f"{level} needs a mean and a covariance for each of the {len(self.scales)} scales")
            if level not in self.levels:
                raise ValueError(f"an arm is at the level {level}, which `levels` lacks")
            distribution.points(np.zeros((len(distribution.varying), 1)))
        return self

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            return cls.model_validate_json(Path(path).read_text(encoding="utf-8-sig", errors="replace"))
        except OSError as error:
            raise InputError(f"Cannot read the population {path}: {error.strerror}.") from None
        except ValidationError as error:
            fault = error.errors()[0]
            cause = ": ".join([*map(str, fault["loc"]), fault["msg"]])
            raise InputError(f"{path} is not a population.json as `fit` writes it ({cause}).") from None

    @property
    def text(self) -> str:
        return self.model_dump_json(indent=1)

    def save(self, path: str | Path) -> None:
        write_text(self.text, Path(path))

    def arms_for(self, level: str, factors: Mapping[str, str]) -> list[ArmDistribution]:
        """The data's arms at this level that are most like one with these labels."""
        arms = [arm for arm in self.arms if arm.level == level]
        likeness = [_likeness(arm.factors, factors) for arm in arms]
        return [arm for arm, own in zip(arms, likeness, strict=True) if own == max(likeness)]

    def draw(self, level: str, factors: Mapping[str, str], keys: Keys) -> dict[str, Floats]:
        """Each seat's own parameters in the arm with these labels. Where several arms suit, each gets its share."""
        sources: Sequence[Distribution] = self.arms_for(level, factors) or [self.levels[level]]
        varying = max(len(source.varying) for source in sources)
        noise = PlayNoise(keys)
        standard = noise.draw(varying)[:, 0]
        if len(sources) == 1:
            return values_of(self.scales, sources[0].points(standard))
        people = np.cumsum([source.people for source in sources])
        uniform = noise.ranks(varying + 1)[-1, 0] / QUANTILES
        chosen = np.searchsorted(people / people[-1], uniform, side="right")
        points = np.empty((len(self.scales), len(keys)))
        for number, source in enumerate(sources):
            seats = chosen == number
            points[:, seats] = source.points(standard[: len(source.varying), seats])
        return values_of(self.scales, points)
