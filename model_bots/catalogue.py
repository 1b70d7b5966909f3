"""The registered models, as tables."""

import pandas as pd

from games.levels import Level
from model_bots.model import Model
from model_bots.parameters import Number
from model_bots.registry import all_models, find_model
from model_bots.spec import Spec, format_values


def rule_of(model: type[Model]) -> str:
    """The first paragraph of the model's docstring."""
    return " ".join((model.__doc__ or "").strip().split("\n\n")[0].split())


def lowest_level(model: type[Model]) -> Level:
    return next(level for level in Level if Spec(model).needs(level) <= level)


def model_table() -> pd.DataFrame:
    """One row a model."""
    rows = [
        (name, ", ".join(model.games), str(lowest_level(model)), rule_of(model), _settings(model), model.source)
        for name, model in all_models().items()
    ]
    return pd.DataFrame(rows, columns=["model", "games", "lowest_level", "rule", "parameters", "source"])


def _settings(model: type[Model]) -> str:
    """Its defaults at the highest level; for a variant of another model, only those that differ."""
    parent = next(
        (base for base in model.__mro__[1:] if base in all_models().values() and issubclass(base, Model)), None
    )
    inherited = parent.defaults(Level.CULTURAL) if parent else {}
    own = {name: value for name, value in model.defaults(Level.CULTURAL).items() if inherited.get(name) != value}
    return (f"as {parent.name}, with " if parent else "") + format_values(own).replace(",", ", ")


def parameter_table(name: str) -> pd.DataFrame:
    """One row for each of a model's parameters."""
    model = find_model(name)
    rows = []
    for key, parameter in model.parameters().items():
        by_level = {model.defaults(level)[key]: level for level in reversed(Level)}
        texts = {level: f"{value:g}" if not isinstance(value, str) else value for value, level in by_level.items()}
        default = "; ".join(text + f" from {level}" * bool(level) for level, text in sorted(texts.items()))
        if isinstance(parameter, Number):
            needs = str(parameter.level) * (parameter.level > model.level)
        else:
            needs = ", ".join(f"{choice}: {level}" for choice, level in parameter.levels.items())
        rows.append((key, parameter.meaning, default, parameter.allowed, needs, "yes" * (key in model.free_numbers())))
    return pd.DataFrame(rows, columns=["parameter", "meaning", "default", "allowed", "needs", "fitted"])
