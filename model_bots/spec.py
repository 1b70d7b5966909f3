"""A model with its settings, as users write it: `tit_for_tat,ibl(decay=5,noise=1.5)`. Parsed, never evaluated."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from games.arrays import Keys
from games.draws import subkeys
from games.errors import InputError, refuse_unknown
from games.levels import Level
from games.rules import Game
from model_bots.agent import Agent
from model_bots.model import Model
from model_bots.parameters import Number, Value
from model_bots.population import Population
from model_bots.registry import BUILT_IN, FITTED, Models, all_models, find_model
from model_bots.typical import TYPICAL, Typical, typical_for
from model_bots.vetting import check_conduct

# As a value, this asks `fit` to estimate a parameter that the model holds fixed by default.
ESTIMATE = "fit"
MAX_SPEC_LENGTH = 5000
# Rounds count from 0, so this counter is free for drawing a seat's parameters.
_PARAMETER_DRAW = -1
_ENTRY = r"\s*(\w+)\s*(?:\(([^()]*)\)\s*)?"


@dataclass(frozen=True)
class Spec:
    """A model, the values that were given for it, and the population that its other parameters come from, if any."""

    model: type[Model]
    values: Mapping[str, Value] = field(default_factory=dict)
    estimated: tuple[str, ...] = ()
    population: Population | None = None
    typical: Typical | None = None  # Where that population is the one that ships for the game

    @classmethod
    def of(cls, name: str, models: Models | None = None, /, **values: Value) -> "Spec":
        model = find_model(name, models)
        declared = model.parameters()
        refuse_unknown(f"parameter of {model.name}", values, declared)
        estimated = tuple(key for key in values if values[key] == ESTIMATE and isinstance(declared[key], Number))
        given = {
            key: declared[key].check(f"{model.name}'s {key}", values[key]) for key in values if key not in estimated
        }
        return cls(model, given, estimated)

    @classmethod
    def fitted(cls, population: Population | str | Path, models: Models | None = None) -> "Spec":
        if not isinstance(population, Population):
            population = Population.load(population)
        for scale in population.scales:
            for bound in (scale.low, scale.high):
                cls.of(population.model, models, **{scale.name: bound})
        plain = cls.of(population.model, models, **population.fixed)
        if plain.is_agent:
            raise InputError(f"This population names {population.model}, which is an agent and cannot be fitted.")
        return cls(plain.model, plain.values, population=population)

    @classmethod
    def of_typical(cls, typical: Typical) -> "Spec":
        return replace(cls.fitted(typical.at_every_level), typical=typical)

    @property
    def is_agent(self) -> bool:
        return issubclass(self.model, Agent)

    def __str__(self) -> str:
        if self.population:
            return TYPICAL if self.typical else FITTED
        settings = format_values({**self.values, **dict.fromkeys(self.estimated, ESTIMATE)})
        return f"{self.model.name}({settings})" if settings else self.model.name

    def needs(self, level: Level) -> Level:
        """The lowest level that shows all that the model would use if it played at `level`."""
        declared = self.model.parameters()
        values = self.model.defaults(level) | dict(self.values) | dict.fromkeys(self.estimated, ESTIMATE)
        return max([self.model.level, *(declared[name].needs(value) for name, value in values.items())])

    def cannot_play(self, game: Game, level: Level) -> str:
        if self.typical and game.has_targets and game.has_punishment:
            return "has no data on networks with punishment"
        return self.model.cannot_play(game, self.model.defaults(level) | dict(self.values))

    def suits(self, game: Game, level: Level) -> bool:
        return not self.cannot_play(game, level) and self.needs(level) <= level

    def check(self, game: Game, level: Level) -> None:
        """Refuse a game or level that this spec cannot play, and an own model that breaks the rules for models."""
        self.check_suits(game, level)
        if self.model not in BUILT_IN and not self.is_agent:
            check_conduct(self.model, game)

    def check_suits(self, game: Game, level: Level) -> None:
        """As much of `check` as needs no play."""
        if self.population and (game.name != self.population.game or str(level) not in self.population.levels):
            raise InputError(
                f"This population was fitted to {self.population.game} at {', '.join(self.population.levels)}, "
                f"so it cannot play {game.name} at {level}. Use that game and level, or fit data from this design."
            )
        if not self.suits(game, level):
            hidden = f"needs the {self.needs(level)} level or above: {level} hides what it uses"
            cause = self.cannot_play(game, level) or hidden
            others = ", ".join(name for name, model in all_models().items() if Spec(model).suits(game, level))
            raise InputError(f"{self} {cause}. Models for this game at {level}: {others}.")
        self.model.check(self.model.defaults(level) | dict(self.values), game)

    def seat_values(self, level: Level, factors: Mapping[str, str], keys: Keys) -> dict[str, Any]:
        """All the parameters of the seats with these keys. Those drawn from a population are arrays over the seats."""
        return {**self.model.defaults(level), **self.values, **drawn_values(self.population, level, factors, keys)}


def drawn_values(population: Population | None, level: Level, factors: Mapping[str, str], keys: Keys) -> dict[str, Any]:
    return population.draw(str(level), factors, subkeys(keys, _PARAMETER_DRAW)) if population else {}


def format_values(values: Mapping[str, Any]) -> str:
    """Parameter values as a SPEC and the trace write them, exactly."""
    texts = {name: value if isinstance(value, str) else repr(float(value)) for name, value in values.items()}
    return ",".join(f"{name}={text.removesuffix('.0')}" for name, text in texts.items())


def parse_specs(
    text: str | Sequence[str],
    population: Population | str | Path | None = None,
    shorthands: Mapping[str, Sequence[Spec]] | None = None,
    models: Models | None = None,
) -> list[Spec]:
    """Read a comma-separated list of models. `fitted` stands for bots drawn from `population`."""
    specs: list[Spec] = []
    for name, settings in _entries(text):
        if shorthands and name.lower() in shorthands and not settings:
            specs += shorthands[name.lower()]
        else:
            specs.append(_parse_entry(name, settings, population, models))
    return specs


def split_specs(text: str) -> list[str]:
    """The text of each model in a comma-separated list."""
    return [f"{name}({settings})" if settings else name for name, settings in _entries(text)]


def _entries(text: str | Sequence[str]) -> list[tuple[str, str]]:
    text = text if isinstance(text, str) else ",".join(text)
    if len(text) > MAX_SPEC_LENGTH or not re.fullmatch(rf"{_ENTRY}(?:,{_ENTRY})*", text):
        raise InputError(f"Cannot read the models {text[:200]!r}. Write them like tit_for_tat,ibl(decay=5,noise=1.5).")
    return re.findall(_ENTRY, text)


def parse_bots(
    text: str | Sequence[str],
    game: Game,
    level: Level,
    population: Population | str | Path | None = None,
    models: Models | None = None,
    typical: Typical | None = None,
) -> tuple[Spec, ...]:
    """Read one model for all seats, or one a seat, and check that each can play. `typical` replaces the shipped one."""
    shorthands = {}
    if any(name.lower() == TYPICAL for name, _ in _entries(text)):
        shorthands[TYPICAL] = [Spec.of_typical(typical or typical_for(game.name))]
    specs = parse_specs(text, population, shorthands, models)
    if len(specs) not in (1, len(game.seats)):
        raise InputError(f"Give one model for all seats of {game.name}, or {len(game.seats)}; got {len(specs)}.")
    for spec in specs:
        if spec.estimated:
            raise InputError(f"{spec}: a bot needs a number for {spec.estimated[0]}; `{ESTIMATE}` is for fitting.")
        spec.check(game, level)
    return tuple(specs * (len(game.seats) // len(specs)))


def _parse_entry(name: str, settings: str, population: Population | str | Path | None, models: Models | None) -> Spec:
    if name.lower() == TYPICAL:
        raise InputError(
            f"`{TYPICAL}` is a bot that takes no parameters. To fit or change its model, give that model's own name, "
            "such as experienced_reciprocity."
        )
    if name.lower() == FITTED:
        if population is None or settings:
            raise InputError(
                "`fitted` is a bot that takes no parameters, and needs a population: the population.json from `fit`. "
                "To fit a model, give its own name."
            )
        return Spec.fitted(population, models)
    values: dict[str, Value] = {}
    for setting in filter(str.strip, settings.split(",")):
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals or key in values:
            raise InputError(
                f"Cannot read {setting.strip()!r} in {name}(...). Give each parameter once, as name=value."
            )
        try:
            values[key] = float(value)
        except ValueError:
            values[key] = value.strip("'\"")
    return Spec.of(name, models, **values)
