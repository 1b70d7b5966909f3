"""Models by name: the built-in ones, and a researcher's own from a study folder."""

import inspect
import re
import runpy
from pathlib import Path

from games.errors import InputError, unknown
from model_bots import automata, baselines, burke_gray, memory_one, reciprocity, reinforcement
from model_bots.faults import OWN_MODULE, own_faults
from model_bots.ibl import presets as ibl
from model_bots.model import Model
from model_bots.vetting import check_declarations

BUILT_IN: tuple[type[Model], ...] = (
    *baselines.MODELS,
    *memory_one.MODELS,
    *automata.MODELS,
    *ibl.MODELS,
    *reinforcement.MODELS,
    *burke_gray.MODELS,
    *reciprocity.MODELS,
)
FITTED = "fitted"
OWN_MODELS_FOLDER = "models"

_models = {model.name: model for model in BUILT_IN}


def all_models() -> dict[str, type[Model]]:
    return dict(_models)


def find_model(name: str) -> type[Model]:
    if name.lower() not in _models:
        raise unknown("model", name, _models)
    return _models[name.lower()]


def register(model: type[Model]) -> type[Model]:
    """Make a model usable by its name. Registering a name of one's own again replaces the earlier model."""
    name = vars(model).get("name", "")
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise InputError(f"{model.__name__} needs a `name` of lower-case letters, digits and underscores.")
    if name == FITTED or _models.get(name) in BUILT_IN:
        raise InputError(f"The model name {name!r} is taken by a built-in model. Choose another.")
    if inspect.isabstract(model):
        raise InputError(f"Model {name!r} needs a `probabilities(self, noise)` method.")
    check_declarations(model)
    _models[name] = model
    return model


def load_models(study: str | Path) -> list[str]:
    """Register the models in the study's `models/*.py`, and return their names."""
    files: dict[str, Path] = {}
    for file in sorted((Path(study) / OWN_MODELS_FOLDER).glob("[!._]*.py")):
        for model in map(register, _models_in(file)):
            if model.name in files:
                raise InputError(f"{files[model.name]} and {file} both define a model named {model.name!r}.")
            files[model.name] = file
    return list(files)


def _models_in(file: Path) -> list[type[Model]]:
    try:
        with own_faults():
            contents = runpy.run_path(str(file), run_name=OWN_MODULE)
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: SyntaxError: {error.msg}") from error
    classes = [value for name, value in contents.items() if inspect.isclass(value) and not name.startswith("_")]
    return [value for value in classes if issubclass(value, Model) and value.__module__ == OWN_MODULE]
