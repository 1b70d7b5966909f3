"""The options by which `pilot`, `power` and `recover` name a design, overrule it, or stand in for it."""

import functools
import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from exchangelab.cli import common
from exchangelab.cli.common import Texts
from games.errors import InputError

if TYPE_CHECKING:
    from games.design import Design


def _setting(kind: Any, text: str, metavar: str | None = None, default: str | bool = False) -> Any:
    return Annotated[kind | None, common.option("Design", text, metavar, default)]


_GAME = Annotated[str | None, typer.Argument(metavar="[ipd|network]", help="The game, unless --design is given.")]
_SETTINGS = {
    "design": _setting(str, "A design in the study's settings.py. The options below overrule it.", "NAME"),
    "level": _setting(Texts, "One or more levels, or all.", "L", "descriptive"),
    "condition": _setting(Texts, "Network conditions, or all; otherwise a label.", "C", "RH.PH.op"),
    "payoffs": _setting(Texts, "T,R,P,S, or the network's links: AB=9/4,... Repeat it to compare.", "P"),
    "network": _setting(str, "A shape, such as line:3, ring:6, star:4 or complete:10.", "SHAPE"),
    "acts": _setting(int, "The most neighbours addressed in a round.", None, "1"),
    "may_pass": _setting(bool, "Whether a seat may address nobody."),
    "act_cost": _setting(float, "What each neighbour addressed costs the actor.", None, "0"),
    "execution_noise": _setting(float, "The chance that another act is carried out.", None, "0"),
    "rounds": _setting(int, "Rounds in a match.", None, "200; 500 in the network"),
    "length": _setting(str, "What players know of the length.", "hidden|fixed|random", "hidden"),
    "continuation": _setting(float, "The chance of a further round."),
    "lengths": _setting(str, "The rounds of each match, drawn beforehand.", "N,N,..."),
    "matches": _setting(int, "Matches that each player plays for real.", None, "1"),
    "practice": _setting(int, "Unpaid matches before those.", None, "0"),
    "paid_matches": _setting(str, "How many matches are drawn for pay.", "N|all", "all"),
    "pool": _setting(int, "Groups in a matching pool.", None, "enough for new partners"),
    "rematching": _setting(str, "How partners change.", "rotation|random|fixed", "rotation"),
    "matching": _setting(Texts, "At cultural: random, in_group, out_group, or all.", "M", "random"),
    "disclose": _setting(bool, "Tell people whether a partner is a person or a program."),
    "vary": _setting(Texts, "A factor between people. Separate payoffs with ; or give JSON.", "NAME=A,B"),
    "vary_within": _setting(Texts, "A factor within people.", "NAME=A,B"),
}


@dataclass(frozen=True)
class DesignRequest:
    """What `analysis.designs.design_from` takes: a design or a game's name, and the settings that were given."""

    source: "str | Design"
    settings: dict[str, Any]


def with_design_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options in place of its first parameter, a `DesignRequest`, and load the study's models.

    The command has a `study` option. One that it declares itself, such as `rounds`, is left to it.
    """
    own = list(inspect.signature(command).parameters.values())[1:]
    added = {name: kind for name, kind in _SETTINGS.items() if name not in {parameter.name for parameter in own}}

    @functools.wraps(command)
    def run(game: str | None, **options: Any) -> None:
        settings = common.given(**{name: options.pop(name) for name in added})
        named_study = options["study"] or options.get("live")
        common.load_own_models(named_study)
        source = _source(game, settings.pop("design", None), common.study_folder(named_study))
        for kind in settings.keys() & {"vary", "vary_within"}:
            settings[kind] = _factors(settings[kind])
        command(DesignRequest(source, settings), **options)

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        inspect.Parameter("game", keyword, default=None, annotation=_GAME),
        *(inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in added.items()),
        *(parameter.replace(kind=keyword) for parameter in own),
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _source(game: str | None, name: str | None, study: Path) -> "str | Design":
    if name is None:
        if game is None:
            raise InputError("Name a game, ipd or network, or one of the study's designs with --design.")
        return game
    from exchangelab.designs import read_design

    design = read_design(name, study)
    if game not in (None, design.game):
        raise InputError(f"The design {name} is of the game {design.game}, not {game}.")
    return design


def _factors(texts: Sequence[str]) -> dict[str, Any]:
    factors: dict[str, Any] = {}
    for text in texts:
        name, equals, values = text.partition("=")
        if isinstance(whole := _value(text), dict):
            factors |= whole
        elif equals and name.strip() not in factors:
            separator = ";" if ";" in values or name.strip() in ("payoffs", "seats", "lengths") else ","
            factors[name.strip()] = [_value(value.strip()) for value in values.split(separator)]
        else:
            raise InputError(f"Cannot read the factor {text!r}. Give each once, as in continuation=0.5,0.75.")
    return factors


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except ValueError:
        return text
