"""Games by name."""

from collections.abc import Sequence

from games.errors import InputError, unknown
from games.ipd import PrisonersDilemma
from games.network import CONDITIONS, NetworkExchange
from games.rules import Game

GAMES: dict[str, type[Game]] = {game.name: game for game in (PrisonersDilemma, NetworkExchange)}


def make_game(name: str, payoffs: str | Sequence[float] | None = None, condition: str | None = None) -> Game:
    """A game from what a user or a trace says. Where `payoffs` are given, `condition` is only a label."""
    if name not in GAMES:
        raise unknown("game", name, GAMES)
    if name == PrisonersDilemma.name:
        return PrisonersDilemma.parse(payoffs) if payoffs else PrisonersDilemma()
    if not payoffs:
        return NetworkExchange.molm(condition or CONDITIONS[0])
    if not isinstance(payoffs, str):
        raise InputError("The network's amounts are a text such as AB=9/4,AC=6/1,... for all eight links.")
    return NetworkExchange.parse(payoffs)
