"""The own models and agents of a session. They run elsewhere: here they are asked, waited for and given up on."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from exchangelab.agents.questions import Presentation, Question
from exchangelab.live.play.group import FIRST_ROUND_ALLOWANCE, Group
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import Person
from model_bots.agent import ANSWERED, LATE, MAX_ATTEMPTS, Reply
from model_bots.story import Event, Played

if TYPE_CHECKING:
    from exchangelab.live.play.session import Session

# Pacing hides a program unless more than this share of its moves, and more than one, keep their round waiting.
_TOLERATED_SHARE = 0.1


class Call(NamedTuple):
    group: int
    round: int
    seat: int
    attempt: int


class Ask(NamedTuple):
    call: Call
    bot: str
    question: Question


class StoredReply(NamedTuple):
    call: Call
    reply: Reply
    final: bool  # No further attempt follows
    time: float


@dataclass
class _Move:
    """A seat's move in one round, from the first call for it to the last."""

    round: int
    attempt: int = 1
    due: float = math.inf
    asked: bool = False
    settled: bool = False
    action: int | None = None


@dataclass
class _Standing:
    """A hosted player's story, how far into its seat's matches that goes, and its run of misses."""

    story: list[Event]
    matches: int = 0
    rounds: int = 0
    misses: int = 0
    rests_until: float = -math.inf


class Programs:
    def __init__(self, session: "Session", stored: Iterable[StoredReply] = ()) -> None:
        self._session, self._hosted = session, session.setup.hosted
        self._moves: dict[tuple[int, int], _Move] = {}  # The latest, by group and seat
        self._standings: dict[tuple[int, int], _Standing] = defaultdict(lambda: _Standing([]))
        self._failures: dict[str, Counter[str]] = defaultdict(Counter)  # These four are by model.
        self._last_failure: dict[str, str] = {}
        self._paced: Counter[str] = Counter()
        self._too_slow: Counter[str] = Counter()
        for call, reply, final, _ in stored:
            attempt = call.attempt if final else call.attempt + 1
            self._moves[call.group, call.seat] = _Move(call.round, attempt, settled=final, action=reply.action)
            if final and reply.outcome != ANSWERED:
                self._count_failure(session.groups[call.group], call.seat, reply)

    def holds(self, group: Group, seat: int) -> bool:
        """Whether the seat's bot, or its person's stand-in, is hosted."""
        return bool(self._hosted) and self._session.players(group)[seat].spec in self._hosted

    def ask_ahead(self, group: Group, now: float) -> None:
        """Programs think while the people do. A person's stand-in is asked only once the person is late."""
        if self._hosted and group.running and not self._session.setup.paused:
            for place, seat in enumerate(group.seats):
                if not seat.attended and seat.choice is None and self.holds(group, place):
                    self._ask(group, place, now)

    def awaited(self, group: Group, now: float) -> bool:
        """Whether a round that is otherwise due must wait for a program."""
        waiting = False
        for place, seat in enumerate(group.seats):
            if seat.choice is None and self.holds(group, place):
                move = self._ask(group, place, now)
                if not move.settled and now >= move.due:
                    call = Call(group.number, move.round, place, move.attempt)
                    self.take(call, Reply(outcome=LATE, detail="It did not move by the deadline."), now)
                waiting |= not move.settled
        return waiting

    def action(self, group: Group, seat: int) -> int | None:
        """None if a built-in bot must move."""
        return self._move(group, seat).action if self.holds(group, seat) else None

    def take(self, call: Call, reply: Reply, now: float) -> None:
        group = self._session.groups[call.group]
        move = self._move(group, call.seat)
        if move.settled or (move.round, move.attempt) != (call.round, call.attempt) or not group.running:
            if self._is_agent(group, call.seat):
                late = replace(reply, outcome=LATE, action=None) if reply.heard else reply
                self._session.changes.replies[call] = StoredReply(call, late, True, now)
            return
        again = reply.worth_retrying and move.attempt < MAX_ATTEMPTS and now < move.due
        if reply.outcome != ANSWERED or self._is_agent(group, call.seat):
            self._session.changes.replies[call] = StoredReply(call, reply, not again, now)
        if again:
            move.attempt, move.asked = move.attempt + 1, False
            if not self._session.setup.paused:
                self._ask(group, call.seat, now)
        else:
            move.settled, move.action = True, reply.action
            self._count_outcome(group, call.seat, reply, now)

    def restart_clocks(self, group: Group, now: float) -> None:
        if not self._hosted:
            return
        for seat in range(len(group.seats)):
            move = self._move(group, seat)
            move.due = now + self._seconds(group) if move.asked else math.inf
        self.ask_ahead(group, now)

    def state(self, group: Group, seat: int, now: float) -> str:
        """For the monitor. Empty while there is nothing to tell."""
        if not group.running or not self.holds(group, seat):
            return ""
        if now < self._standing(group, seat).rests_until:
            return "failing: a stand-in has taken over"
        move = self._move(group, seat)
        return "thinking" if move.asked and not move.settled else ""

    def warnings(self) -> list[str]:
        found = []
        for model, outcomes in self._failures.items():
            causes = ", ".join(f"{count} {outcome.replace('_', ' ')}" for outcome, count in outcomes.most_common())
            last = self._last_failure.get(model, "")
            found.append(f"A stand-in has had to move for {model} ({causes}). {last}".strip())
        for model, count in self._too_slow.items():
            if count > max(1, _TOLERATED_SHARE * self._paced[model]):
                found.append(
                    f"{model} is too slow for the pacing to hide it: {count} of its {self._paced[model]} moves came "
                    "after the time that was drawn for them. People may be able to tell that it is a program."
                )
        return found

    def _move(self, group: Group, seat: int) -> _Move:
        move = self._moves.get((group.number, seat))
        if move is None or move.round <= group.played:
            move = self._moves[group.number, seat] = _Move(group.played + 1)
        return move

    def _standing(self, group: Group, seat: int) -> _Standing:
        return self._standings[self._session.home_table(group, seat), seat]

    def _is_agent(self, group: Group, seat: int) -> bool:
        return self._hosted[self._session.players(group)[seat].spec].is_agent

    def _seconds(self, group: Group) -> float:
        return self._session.design_of(group).choice_seconds * (1 if group.played else FIRST_ROUND_ALLOWANCE)

    def _ask(self, group: Group, seat: int, now: float) -> _Move:
        session, move = self._session, self._move(group, seat)
        if move.asked or move.settled:
            return move
        if now < self._standing(group, seat).rests_until:
            move.settled = True
            return move
        move.asked, move.due = True, min(move.due, now + self._seconds(group))
        player, story = session.players(group)[seat], self._story(group, seat)
        question = Question(
            player=(session.setup.seed, session.home_table(group, seat)),
            seat=seat,
            level=session.arm_of(group).level,
            story=story,
            length=len(story),
            seconds=move.due - now,
            presentation=presentation_for(session, session.pools[group.pool].arm)
            if self._is_agent(group, seat)
            else None,
            arrangement=player.arrangement if player.person is None else session.people[player.person].arrangement,
            attended=tuple(each.attended for each in group.seats),
            attempt=move.attempt,
        )
        session.changes.asks.append(Ask(Call(group.number, move.round, seat, move.attempt), player.spec, question))
        return move

    def _story(self, group: Group, seat: int) -> list[Event]:
        session, standing = self._session, self._standing(group, seat)
        past = session.matches_of(group, seat)
        for number in range(max(standing.matches, 1), len(past) + 1):
            match = past[number - 1]
            if number > standing.matches:
                standing.story.append(session.start_of(match, seat))
                standing.matches, standing.rounds = number, 0
            for closed in session.history[match.number][standing.rounds :]:
                standing.story.append(Played(closed.actions, closed.intended[seat], closed.movers[seat].isupper()))
            standing.rounds = match.played
        return standing.story

    def _count_outcome(self, group: Group, seat: int, reply: Reply, now: float) -> None:
        """After as many misses as would take a person's seat, rounds go on without asking the program for a while."""
        design, standing = self._session.design_of(group), self._standing(group, seat)
        standing.misses = 0 if reply.outcome == ANSWERED else standing.misses + 1
        if standing.misses:
            self._count_failure(group, seat, reply)
        if standing.misses >= design.misses:
            standing.rests_until = now + design.return_seconds
        if design.pacing and not design.disclose:
            model = self._session.players(group)[seat].model
            self._paced[model] += 1
            if now > group.release:
                self._too_slow[model] += 1

    def _count_failure(self, group: Group, seat: int, reply: Reply) -> None:
        model = self._session.players(group)[seat].model
        self._failures[model][reply.outcome] += 1
        if reply.detail:
            self._last_failure[model] = reply.detail


def presentation_for(ledger: Ledger, arm: int) -> Presentation:
    """As for a person of that arm who has no seat yet, which is when people read the instructions."""
    reader = Person(0, arm=arm)
    return Presentation(
        arm=ledger.arm_of(reader),
        possible_arms=ledger.arms_for(reader),
        wording=ledger.wording_of(reader),
        identities=ledger.identities_of(reader),
        currency=ledger.setup.currency,
        round_endowment=ledger.round_endowment(reader),
    )
