"""What an agent is: anything that is shown a seat's turn and answers with a move, in its own time."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from games.arrays import Floats
from games.errors import InputError
from games.view import Briefing, Observation
from model_bots.model import Model
from model_bots.noise import Noise

# How a call ended.
ANSWERED, UNREADABLE, REFUSED = "answered", "unreadable", "refused"
LATE, RATE_LIMITED, ERROR, CRASHED = "late", "rate_limited", "error", "crashed"
MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class Turn:
    """One seat before one choice. It holds only what the level shows.

    The facts are a model's, without the last axis: `history[-1].payoff` is a number.
    """

    briefing: Briefing
    history: Sequence[Observation]  # This match's rounds
    earlier: Sequence[Sequence[Observation]]  # Those of the seat's earlier matches
    buttons: Mapping[int, str]  # Each action's label, in the order of the screen
    instructions: str
    screen: str  # All that the screen has shown so far, ending with the numbered buttons
    question: str  # Asks for a button's number, in the study's wording
    seconds: float  # Left to answer in
    attempt: int = 1


@dataclass(frozen=True)
class Reply:
    """A move, or the reason for none, with what is exported beside it."""

    action: int | None = None
    outcome: str = ANSWERED
    detail: str = ""
    prompt: str = ""
    text: str = ""
    served_by: str = ""
    prompt_tokens: int | None = None
    reply_tokens: int | None = None
    chances: Sequence[float] | None = None  # By action. They may sum to less than 1.
    seconds: float | None = None

    @property
    def worth_retrying(self) -> bool:
        return self.outcome in (UNREADABLE, REFUSED)

    @property
    def heard(self) -> bool:
        """Whether the agent said anything at all."""
        return self.outcome == ANSWERED or self.worth_retrying


class Agent(Model):
    """Plays one seat, and need not be repeatable. Its parameters are plain numbers and texts.

    It is made anew after a restart, and is not asked again for earlier moves, so it keeps no state but the `Turn`.
    """

    any_network = True
    free = ()
    lapse = None  # type: ignore[assignment]

    def __init__(self, briefing: Briefing, values: Mapping[str, Any]) -> None:
        self.briefing = briefing
        vars(self).update(self.defaults(briefing.level) | dict(values))
        self.start()

    @abstractmethod
    def move(self, turn: Turn) -> int | Reply:
        """One of the actions in `turn.buttons`."""

    def chances(self, turn: Turn) -> Sequence[float] | Reply:
        """The chance of each action, by which `fit` scores the agent."""
        raise NotImplementedError

    def probabilities(self, noise: Noise) -> Floats:
        raise InputError(
            f"{self.name} is an agent, which is asked for each move. It plays in sessions, in `xl.pilot`, and in "
            "the commands `pilot` and `fit`, but not here."
        )
