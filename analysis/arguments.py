"""Arguments that several public functions take, each described once."""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict, TypeVar, Unpack, get_args, get_origin

from games.levels import Level

Function = TypeVar("Function", bound=Callable[..., Any])
Names = str | Sequence[str]
Factors = Mapping[str, Sequence[Any] | Mapping[str, Any]]


class SettingsButRounds(TypedDict, total=False):
    """A design's settings that matter offline, for a function with its own `rounds`. None means not given."""

    level: Annotated[Names | Level | None, 'What players see: one or more levels, or "all". By default, descriptive.']
    condition: Annotated[Names | None, 'One or more of the network\'s conditions, or "all". Otherwise a label.']
    payoffs: Annotated[
        Names | float | Sequence[float] | None,
        'T,R,P,S, or the network\'s links, as in "AB=9/4". A list compares them.',
    ]
    network: Annotated[str | None, 'A shape, such as "line:3", "ring:6", "star:4" or "complete:10".']
    acts: Annotated[int | None, "The most neighbours addressed in a round. By default, 1."]
    may_pass: Annotated[bool | None, "Whether a seat may address nobody."]
    act_cost: Annotated[float | None, "What each neighbour addressed costs the actor. By default, 0."]
    execution_noise: Annotated[float | None, "The chance that another act is carried out. By default, 0."]
    length: Annotated[Literal["hidden", "fixed", "random"] | None, "What players know of a match's length."]
    continuation: Annotated[float | None, "The chance of a further round."]
    lengths: Annotated[str | Sequence[int] | None, "The rounds of each match, drawn beforehand."]
    matches: Annotated[int | None, "Matches that each player plays for real. By default, 1."]
    practice: Annotated[int | None, "Unpaid matches before those. By default, 0."]
    paid_matches: Annotated[int | Literal["all"] | None, "How many matches are drawn for pay. By default, all."]
    pool: Annotated[int | None, "Groups in a matching pool. By default, enough for new partners in every match."]
    rematching: Annotated[Literal["rotation", "random", "fixed"] | None, "How partners change. By default, rotation."]
    matching: Annotated[Names | None, 'At the cultural level: "random", "in_group", "out_group" or "all".']
    seats: Annotated[Names | None, 'Who takes each seat: "human", or a model.']
    disclose: Annotated[bool | None, "Whether people are told if a partner is a person or a program."]
    vary: Annotated[Factors | None, 'Factors between people, as in {"continuation": [0.5, 0.75]}.']
    vary_within: Annotated[Factors | None, "Factors within people."]


class Settings(SettingsButRounds, total=False):
    """A design's settings that matter offline."""

    rounds: Annotated[int | None, "Rounds in a match."]


_DESCRIPTIONS = {
    "design": '"ipd" or "network", or a `Design` from `read_design`. Settings given here overrule it.',
    "data": "A trace, as a DataFrame or a file, or what `read` returns.",
    "score": 'Whose moves count: "human", "bot" or "all". "auto" takes people\'s, or bots\' if there are none.',
    "after_replacement": "Whether to score moves made after a bot took over a partner's seat.",
    "people": "A table with a row for each `participant`, and covariates as its other columns.",
    "agents": "Agents to rank beside the models, as `exchangelab.agents.scoring.ScoredAgents`.",
    "effort": "Multiplies the iterations and draws of each fit.",
    "seed": "The same seed gives the same result.",
    "workers": "The processes to use. By default, a long job uses all cores.",
    "ray_address": "HOST:PORT of a Ray cluster to run on.",
    "checkpoint": "A folder in which to keep finished parts, so that the same call goes on after an interruption.",
    "progress": "Called with the number of parts done and their total.",
}
# Where the work runs matters least, so these are listed last.
_ABOUT_THE_JOB = ("workers", "ray_address", "checkpoint", "progress")
_ENTRY = re.compile(r"^(\S.*)\n((?: +.*\n?)+)", re.MULTILINE)


def documented(function: Function) -> Function:
    """Complete a NumPy-style docstring with the shared arguments, and spell out `**keywords` in the signature."""
    signature = inspect.signature(function)
    parameters, descriptions = [], dict(_DESCRIPTIONS)
    for parameter in signature.parameters.values():
        if get_origin(parameter.annotation) is not Unpack:
            parameters.append(parameter)
            continue
        [settings] = get_args(parameter.annotation)
        for name, annotated in settings.__annotations__.items():
            kind, descriptions[name] = get_args(annotated)
            parameters.append(inspect.Parameter(name, parameter.KEYWORD_ONLY, default=None, annotation=kind))
    parameters.sort(key=lambda each: each.name in _ABOUT_THE_JOB)
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]

    docstring = inspect.getdoc(function) or ""
    descriptions |= described_in(docstring)
    entries = [_entry(each.name, descriptions[each.name]) for each in parameters if each.name in descriptions]
    function.__doc__ = _section("Parameters").sub(lambda _: "\n".join(entries), docstring)
    return function


def described_in(docstring: str, heading: str = "Parameters") -> dict[str, str]:
    """The text for each name in one section."""
    section = "".join(_section(heading).findall(docstring))
    return {name: " ".join(text.split()) for name, text in _ENTRY.findall(section)}


def _section(heading: str) -> re.Pattern[str]:
    return re.compile(rf"(?<={heading}\n{'-' * len(heading)}\n).*?(?=\n\n|\Z)", re.DOTALL)


def _entry(name: str, description: str) -> str:
    return f"{name}\n{textwrap.indent(textwrap.fill(description, 100), '    ')}"
