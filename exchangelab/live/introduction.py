"""A game's own part of the instructions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

from markupsafe import Markup

from exchangelab.live.words import Words
from games.catalogue import APPS
from games.rules import Game


@dataclass
class Introduction(ABC):
    """It is read before anyone is seated, so it must be true of each of `seats` in each of `games`.

    The games share their links and acts, and differ only in points.
    """

    games: Sequence[Game]
    seats: Sequence[int]
    layout: Sequence[int]
    words: Words
    noisy: bool

    @abstractmethod
    def task(self) -> Markup:
        """How to choose, and that others choose too."""

    @abstractmethod
    def feedback(self) -> Markup:
        """What a round shows, and the payoffs where the level has them."""

    def check_example(self) -> Markup:
        """What the check's questions refer to."""
        return Markup("")

    def facts(self) -> dict[str, str]:
        """Placeholders that the game adds to its instructions and to the check."""
        return {}


def introduction_of(game: str) -> type[Introduction]:
    return import_module(f"{APPS[game]}.introduction").GameIntroduction
