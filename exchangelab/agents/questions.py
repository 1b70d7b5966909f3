"""What a hosted model or agent is sent. Plain data, so that it can cross to another process."""

import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from exchangelab.live.play.currency import Currency
from games.arms import Arm
from games.levels import Level
from model_bots.story import Event


@dataclass(frozen=True)
class Presentation:
    """What decides the words that a seat reads. It holds nothing that a participant has written."""

    arm: Arm
    possible_arms: Sequence[Arm]  # Those that the instructions must be true of
    wording: dict[str, Any]
    identities: Sequence[str]
    currency: Currency
    round_endowment: float
    renamed: Mapping[str, str] = field(default_factory=dict)  # The study's names for a story's identities


@dataclass(frozen=True)
class Question:
    """Asks for the move that follows the first `length` events of a player's story."""

    player: Hashable  # For a model, its seed and table, which key its draws
    seat: int
    level: Level
    story: Sequence[Event]  # It may grow meanwhile.
    length: int
    seconds: float
    presentation: Presentation | None = None  # For an agent
    arrangement: int = 0
    attended: tuple[bool, ...] = ()  # The seats that people are playing now
    attempt: int = 1
    for_chances: bool = False
    asked: float = field(default_factory=time.time)

    def since(self, sent: dict[Any, int]) -> "Question":
        known = sent.get((self.player, self.seat), 0)
        sent[self.player, self.seat] = max(known, self.length)
        return replace(self, story=self.story[known : self.length], presentation=None if known else self.presentation)
