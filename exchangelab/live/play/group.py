"""One group playing one match: who has chosen, deadlines and takeover."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from games.design import Design
from games.trace import COMPLETED, DROPOUT, RUNNING, STOPPED

# Who made a move, one letter a seat. A capital means that the model failed, and its reserve or chance moved.
BY_HOLDER, BY_BOT, BY_TIMEOUT = "h", "b", "t"
# People need longer in a match's first round, to take in the screen.
FIRST_ROUND_ALLOWANCE = 2


class Round(NamedTuple):
    """Each but `time` has an entry for each seat."""

    actions: tuple[int, ...]  # What happened
    intended: tuple[int, ...]
    movers: str
    # Play needs no times, so a round that is read back for it has none.
    response_ms: tuple[int | None, ...] = ()
    time: float = 0.0


@dataclass
class Seat:
    home: int  # Which of the pool's players for this seat sits here
    person: int | None
    away: bool = False  # A bot has taken over
    returning: bool = False  # Back too late for this round, so playing from the next
    gone: bool = False  # The person cannot come back
    misses: int = 0
    asked: float | None = None  # None once a pause or restart has spoilt the response time
    choice: int | None = None
    response_ms: int | None = None
    points: float = 0.0  # In the rounds that count for the person's pay
    counted: int = 0
    own_moves: int = 0

    @property
    def attended(self) -> bool:
        return self.person is not None and not self.away

    @property
    def absent(self) -> bool:
        """Away, and has not asked to come back."""
        return self.away and not self.returning

    @property
    def owes_choice(self) -> bool:
        return self.attended and self.choice is None


@dataclass
class Group:
    number: int  # One for each match at each table
    pool: int
    table: int
    match: int
    length: int
    seats: list[Seat]
    practice: bool = False
    played: int = 0
    ending: str = RUNNING
    opened: float = 0.0
    stalled: float = 0.0  # How long this round had been open before a pause
    release: float = 0.0  # Pacing: the round does not close before this
    deadline: float | None = None
    deserted_until: float | None = None  # With nobody present, bots play on until then

    @property
    def running(self) -> bool:
        return self.ending == RUNNING

    @property
    def deserted(self) -> bool:
        return not any(seat.attended or seat.returning for seat in self.seats)

    def open(self, design: Design, now: float, pace: float, timed: bool = True) -> None:
        """Start the clocks of the current round, or start them again."""
        self.opened, self.release = now, now + pace
        for seat in self.seats:
            seat.asked = now if timed else None
            if seat.returning:
                seat.away = seat.returning = False
        self.deadline = None if design.seconds_allowed is None else now + self._seconds_allowed(design)
        if not timed:
            self.deserted_until = None
        self._note_desertion(design, now)

    def choose(self, place: int, round_number: int, action: int, now: float) -> bool:
        """Take a seat's first choice for the current round, and nothing else."""
        seat = self.seats[place]
        if not (self.running and seat.owes_choice and round_number == self.played + 1):
            return False
        seat.choice, seat.misses = action, 0
        seat.response_ms = None if seat.asked is None else max(0, round(1000 * (now - seat.asked)))
        return True

    def come_back(self, place: int, design: Design, now: float) -> bool:
        """The round's deadline stays, since the others' clocks show it. If little is left, the person waits."""
        seat = self.seats[place]
        if not self.running or not seat.away or seat.gone or seat.returning:
            return False
        seat.returning = self.deadline is not None and self.deadline - now < design.choice_seconds / 2
        seat.away, seat.misses, seat.asked = seat.returning, 0, now
        self.deserted_until = None
        return True

    def hand_over(self, place: int, design: Design, now: float) -> None:
        """Give a person's seat to a bot for good. A choice that they have already made stands."""
        self.seats[place].away = self.seats[place].gone = True
        self.seats[place].returning = False
        if all(seat.person is None or seat.gone for seat in self.seats):
            self.ending = STOPPED
        self._note_desertion(design, now)

    def due(self, now: float) -> bool:
        """Whether the round should close, or the group give up."""
        if any(seat.owes_choice for seat in self.seats):
            return self.running and self.deadline is not None and now >= self.deadline
        return self.running and (now >= self.release or self._abandoned(now))

    def give_up(self, design: Design, now: float) -> bool:
        """End the group if its due round cannot be played, and say whether it did."""
        late = [seat for seat in self.seats if seat.owes_choice]
        if not (self._abandoned(now) or (late and design.dropout == "end")):
            return False
        for seat in late or self.seats:
            seat.away = seat.gone = seat.person is not None
        self.ending = DROPOUT
        return True

    def close(self, closed: Round, payoffs: Sequence[float], design: Design) -> None:
        for seat, mover, payoff in zip(self.seats, closed.movers.lower(), payoffs, strict=True):
            if mover != BY_BOT:
                seat.points += payoff
                seat.counted += 1
            if mover == BY_HOLDER:
                seat.own_moves += 1
            elif mover == BY_TIMEOUT:
                seat.misses += 1
            if seat.misses >= design.misses:
                seat.away = True
            seat.choice = seat.response_ms = None
        self.played += 1
        self.stalled = 0.0
        if self.played == self.length:
            self.ending = COMPLETED

    def _seconds_allowed(self, design: Design) -> float:
        return (design.seconds_allowed or 0) * (1 if self.played else FIRST_ROUND_ALLOWANCE)

    def _note_desertion(self, design: Design, now: float) -> None:
        if self.deserted and self.deserted_until is None:
            self.deserted_until = now + design.return_seconds

    def _abandoned(self, now: float) -> bool:
        return self.deserted_until is not None and now >= self.deserted_until
