"""What `power` can be asked. Each option is declared and described here, once."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypedDict

import numpy as np

from analysis.arguments import SettingsButRounds
from analysis.designs import Several
from analysis.power.plan import Costs
from games.errors import InputError
from model_bots.population import Population

MAX_SIZES = 30

Numbers = float | str | Sequence[float] | None
Populations = Population | str | Path | Sequence[Population | str | Path] | None


class OwnOptions(TypedDict, total=False):
    """None means not given."""

    bots: Annotated[Several | None, "Who plays the people: one line-up for all arms, or a list with one for each."]
    population: Annotated[Populations, "A population from `fit`, or its file: one for all arms, or one for each."]
    effect: Annotated[
        float | None, "In place of bots: what each factor adds to the rate, from its first value to its last."
    ]
    baseline: Annotated[float | None, "The first arm's rate. By default, 0.4."]
    means: Annotated[
        Numbers, "In place of `effect` and `baseline`: the rate in each arm, or in each block of each arm."
    ]
    sd: Annotated[float | None, "The SD of stated rates between clusters. By default, 0.3."]
    correlation: Annotated[float | None, "The correlation of stated rates between a cluster's blocks. By default, 0.5."]
    groups: Annotated[Numbers, "The numbers of groups in each arm to try. By default, a range."]
    rounds: Annotated[Numbers, "The rounds in a match to try. By default, the design's, or a range."]
    outcome: Annotated[str | None, "An outcome of `effects`. By default, the game's main one."]
    contrasts: Annotated[Several | None, "Planned ones, as in `effects`."]
    from_match: Annotated[int | None, "Leave out earlier matches."]
    from_round: Annotated[int | None, "Leave out each match's earlier rounds."]
    by_time: Annotated[bool | None, "Whether to plan the interactions with time too."]
    dropout: Annotated[float | None, "The chance that a person drops out. By default, 0."]
    studies: Annotated[int | None, "Studies to simulate. By default, 400, or 4,000 for a stated effect."]
    seed: Annotated[int | None, "The same seed gives the same result. By default, the design's, or 0."]
    costs: Annotated[
        Costs | None,
        "`analysis.power.Costs(endowment, fee, rate, seconds_a_round, setup_minutes)`. "
        "By default, pay is the design's.",
    ]


class PowerOptions(OwnOptions, SettingsButRounds, total=False):
    """With the settings that overrule the design."""


def check_options(given: Mapping[str, Any]) -> None:
    """Refuse options that are out of range, or that do not go together."""
    if states_rates(given):
        if given.get("bots") or given.get("population") or given.get("by_time"):
            raise InputError("--effect and --means state the rates: leave out --bots, --population and --by-time.")
        if "means" in given and given.keys() & {"effect", "baseline"}:
            raise InputError("--means states every rate: leave out --effect and --baseline.")
    elif given.keys() & {"baseline", "sd", "correlation"}:
        raise InputError("--baseline, --sd and --correlation go with --effect. Without it, the bots' play sets them.")
    if not 0 <= given.get("dropout", 0) < 1:
        raise InputError(f"--dropout is the chance that a person leaves, from 0 to below 1; got {given['dropout']}.")
    if min(given.get("from_match", 1), given.get("from_round", 1)) < 1:
        raise InputError("--from-match and --from-round count from 1.")


def states_rates(given: Mapping[str, Any]) -> bool:
    """If not, bots play."""
    return "effect" in given or "means" in given


def as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def _texts(given: Numbers) -> list[str]:
    return given.split(",") if isinstance(given, str) else [str(each) for each in np.ravel(as_list(given))]


def read_counts(name: str, given: Numbers) -> tuple[int, ...]:
    texts = _texts(given)
    if len(texts) > MAX_SIZES or not all(text.strip().isdecimal() and len(text) < 12 and int(text) for text in texts):
        raise InputError(f"--{name} takes up to {MAX_SIZES} whole numbers from 1 up, like 10,20,40; got {given!r}.")
    return tuple(sorted(set(map(int, texts))))


def read_rates(given: Numbers) -> list[float]:
    try:
        return [float(text) for text in _texts(given)]
    except ValueError:
        raise InputError(f"--means takes a rate for each arm, like 0.4,0.5,0.55; got {given!r}.") from None
