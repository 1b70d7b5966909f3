"""Games by name: the two ways to build a `Game`."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from games.errors import InputError, unknown
from games.ipd import DEFAULT_PAYOFFS, IPD, dilemma
from games.network import CONDITIONS, NETWORK, exchange, molm_amounts
from games.rules import Game


class Family(NamedTuple):
    title: str
    app: str  # The oTree app that draws it
    build: Callable[[str], Game]
    # The payoffs that a condition's name stands for, where none are given.
    payoffs_of: Callable[[str], str]
    conditions: tuple[str, ...]
    # The settings that shape its games, besides `payoffs`.
    options: tuple[str, ...]
    rounds: int
    rate: float  # The money that a point is worth


GAMES = {
    IPD: Family(
        title="prisoner's dilemma",
        app="ipd_hsi",
        build=dilemma,
        payoffs_of=lambda condition: DEFAULT_PAYOFFS,
        conditions=(),
        options=(),
        rounds=200,
        rate=0.005,
    ),
    NETWORK: Family(
        title="network exchange",
        app="network_exchange",
        build=exchange,
        payoffs_of=lambda condition: molm_amounts(condition or CONDITIONS[0]),
        conditions=CONDITIONS,
        options=("network", "acts", "may_pass", "act_cost"),
        rounds=500,
        rate=0.002,
    ),
}
_USUAL_OPTIONS = {"network": "", "acts": 1, "may_pass": 0, "act_cost": 0}
APPS = {name: family.app for name, family in GAMES.items()}


def family_of(name: str) -> Family:
    if name not in GAMES:
        raise unknown("game", name, GAMES)
    return GAMES[name]


def make_game(
    name: str,
    payoffs: str | Sequence[float] | None = None,
    condition: str | None = None,
    *,
    network: str = "",
    acts: int = 1,
    may_pass: bool = False,
    act_cost: float = 0.0,
) -> Game:
    """A game from what a user or a trace says. Where `payoffs` are given, `condition` is only a label."""
    family = family_of(name)
    given = {"network": network, "acts": acts, "may_pass": int(may_pass), "act_cost": act_cost}
    options = {option: value for option, value in given.items() if value != _USUAL_OPTIONS[option]}
    for option in options:
        if option not in family.options:
            raise InputError(f"`{option}` is not a setting of the {family.title}.")
    if not payoffs and network:
        raise InputError(
            f"The network {network} needs `payoffs`: one number for all its links, or each link's amounts."
        )
    if not payoffs:
        payoffs = family.payoffs_of(condition or "")
    parts = [payoffs] if isinstance(payoffs, str) else list(map(str, payoffs))
    parts += [f"{option}={value}" for option, value in options.items()]
    return _build(name, ",".join(parts))


@lru_cache(maxsize=4096)
def _build(name: str, text: str) -> Game:
    return GAMES[name].build(text)
