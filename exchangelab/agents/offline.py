"""Agents' seats in simulated play, and in a recorded person's place."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from exchangelab.agents.calls import Calls
from exchangelab.agents.questions import Presentation, Question
from exchangelab.agents.replies import reply_row
from exchangelab.live.play.layouts import arrangement_in_turn
from games.levels import Level
from games.trace import HUMAN
from model_bots.agent import Reply
from model_bots.spec import Spec
from model_bots.story import Event, Start

_seat_numbers = itertools.count()


class Asked(NamedTuple):
    start: Start
    match: int
    round: int
    replies: Future[list[Reply]]

    def rows(self, place: dict[str, Any]) -> Iterator[dict[str, Any]]:
        for attempt, reply in enumerate(self.replies.result(), 1):
            when = {"match": self.match, "round": self.round, "attempt": attempt}
            yield reply_row(when | place, self.start.terms.game, self.start.seat, reply)


class OfflineSeat:
    """`key` tells apart the seats whose replies must be drawn separately."""

    def __init__(
        self, calls: Calls, spec: Spec, presentation: Presentation, arrangement: int, seconds: float, key: int
    ) -> None:
        self.spec, self.arrangement, self.key = spec, arrangement, key
        self.asked: list[Asked] = []
        self._calls, self._presentation, self._seconds = calls, presentation, seconds
        self._number = next(_seat_numbers)
        self._story: list[Event] = []
        self._match = self._rounds = 0
        designs = [block.design.model_dump_json() for arm in presentation.possible_arms for block in arm.blocks]
        told = designs, presentation.wording, presentation.identities, presentation.currency
        self._digest = hashlib.sha256(repr((told, arrangement, key)).encode())

    def tell(self, event: Event) -> None:
        self._story.append(event)
        self._rounds += 1
        plain: object = event
        if isinstance(event, Start):
            self._start, self._match, self._rounds = event, self._match + 1, 0
            plain = event[1:], vars(event.terms) | {"game": event.terms.game.text}
        self._digest.update(repr(plain).encode())

    def ask(self, for_chances: bool = False) -> Callable[[], int | None]:
        """Returns at once, with a function that waits for the move."""
        arm = self._presentation.arm
        question = Question(
            player=self._number,
            seat=0,
            level=arm.level,
            story=self._story,
            length=len(self._story),
            seconds=self._seconds,
            presentation=self._presentation,
            arrangement=self.arrangement,
            attended=tuple(name == HUMAN for name in arm.occupants),
            for_chances=for_chances,
        )
        replies = self._calls.ask(self.spec, question, f"{self._digest.hexdigest()} {for_chances}")
        self.asked.append(Asked(self._start, self._match, self._rounds + 1, replies))
        return lambda: replies.result()[-1].action


class AgentSeating:
    """Gives the simulator its agents, and keeps their seats. `presentation` is given a level and a player's matches."""

    def __init__(
        self,
        calls: Calls,
        presentation: Callable[[Level, Sequence[Start]], Presentation],
        reserve: Spec,
        seconds: float,
    ) -> None:
        self.reserve = reserve
        self.seats: list[OfflineSeat] = []
        self._calls, self._presentation, self._seconds = calls, presentation, seconds
        self._turns: Counter[tuple[str, int]] = Counter()

    def seat(self, spec: Spec, level: Level, key: int, matches: Sequence[Start]) -> OfflineSeat:
        first = matches[0]
        arrangement = arrangement_in_turn(first.terms.game, self._turns[str(spec), first.seat] + first.seat)
        self._turns[str(spec), first.seat] += 1
        self.seats.append(
            OfflineSeat(self._calls, spec, self._presentation(level, matches), arrangement, self._seconds, key)
        )
        return self.seats[-1]
