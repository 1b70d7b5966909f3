"""What a person in an agent's seat would read.

No sentence is made here. A player's story is set up as a session, and the instructions page and the socket's feed are
asked what they would show.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from exchangelab.agents.plain_text import parts_of, plain_text
from exchangelab.agents.questions import Presentation, Question
from exchangelab.live.feed import Feed
from exchangelab.live.notes import disclosure
from exchangelab.live.play.group import BY_HOLDER, BY_TIMEOUT, Group, Round, Seat
from exchangelab.live.play.layouts import layout_of
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import STUDY, Person, Pool, Setup
from exchangelab.live.play.session import Session
from exchangelab.live.web.texts import Texts
from games.arms import Arm, Block
from games.levels import Level
from games.rules import Terms
from games.trace import COMPLETED, HUMAN
from games.view import Briefing, Observation, View
from model_bots.agent import Turn
from model_bots.story import Event, Played, Start

Shown = TypeVar("Shown", Briefing, Observation)


class _SessionOfOnePlayer(Session):
    """A session of one player's matches."""

    def __init__(self, presentation: Presentation, seat: int) -> None:
        design = presentation.arm.design
        wordings, identities = {design.wording: presentation.wording}, {design.wording: list(presentation.identities)}
        super().__init__(Ledger(Setup("", STUDY, 0, design, 0, wordings, identities, None, presentation.currency)), {})
        self._presentation, self._arm = presentation, _with_person_in(presentation.arm, seat)
        self.starts: list[Start] = []
        self.total = 0.0

    def arm_of(self, record: Person | Pool | Group) -> Arm:
        return self._arm

    def arms_for(self, person: Person) -> list[Arm]:
        return list(self._presentation.possible_arms)

    def round_endowment(self, person: Person) -> float:
        return self._presentation.round_endowment

    def groups_of(self, person: Person) -> list[Group]:
        return list(self.groups.values())

    def points(self, person: Person) -> float:
        return self.total

    def block(self, group: Group) -> Block:
        start = self.starts[group.number]
        terms = start.terms
        blocks = [block for block in self._arm.blocks if block.labels == start.factors] or self._arm.blocks
        return next((block for block in blocks if block.terms(terms.horizon or 1, terms.practice) == terms), blocks[0])

    def terms(self, group: Group) -> Terms:
        return self.starts[group.number].terms

    def identities_at(self, group: Group) -> list[str]:
        return [self._presentation.renamed.get(label, label) for label in self.starts[group.number].identities]

    def new_partner(self, group: Group) -> bool:
        return self.starts[group.number].new_partner


def _with_person_in(arm: Arm, seat: int) -> Arm:
    """The instructions describe the roles that people can get."""
    seats = tuple(HUMAN if place == seat else name for place, name in enumerate(arm.occupants))
    blocks = (replace(block, design=block.design.model_copy(update={"seats": seats})) for block in arm.blocks)
    return Arm(arm.factors, tuple(blocks))


@dataclass(frozen=True)
class _ScreenState:
    """The screen after an event."""

    lines: int
    status: str
    buttons: dict[int, str]
    briefing: Briefing
    match: int
    rounds: int


class Reader:
    def __init__(self, presentation: Presentation, arrangement: int) -> None:
        self._presentation = presentation
        self._person = Person(1, arm=0, level=str(presentation.arm.level), arrangement=arrangement, pool=0)
        self._lines: list[str] = []
        self._states: list[_ScreenState] = []
        self._seen: list[list[Observation]] = []
        self._picture = ""

    def turn(self, story: Sequence[Event], question: Question) -> Turn:
        for event in story[len(self._states) : question.length]:
            state = self._begin_match(event) if isinstance(event, Start) else self._close_round(event)
            total = state["total"] and f"{self._words.text('total')}: {state['total']}"
            status = "\n".join(filter(None, [state["progress"], total, state["notice"]]))
            rounds = len(self._seen[-1])
            self._states.append(
                _ScreenState(len(self._lines), status, self._buttons, self._briefing, len(self._seen) - 1, rounds)
            )
        now = self._states[question.length - 1]
        buttons = "\n".join(f"{number}: {label}" for number, label in enumerate(now.buttons.values(), 1))
        parts = ["\n".join(self._lines[: now.lines]).strip(), self._disclosure(now, question), now.status, buttons]
        keys = ["agent_question"] if question.attempt == 1 else ["agent_again", "agent_question"]
        return Turn(
            briefing=now.briefing,
            history=self._seen[now.match][: now.rounds],
            earlier=[list(rounds) for rounds in self._seen[: now.match]],
            buttons=dict(now.buttons),
            instructions=self._instructions,
            screen="\n\n".join(filter(None, parts)),
            question=" ".join(self._words.text(key, count=len(now.buttons)) for key in keys),
            seconds=question.asked + question.seconds - time.time(),
            attempt=question.attempt,
        )

    def _begin_match(self, start: Start) -> dict[str, Any]:
        person = self._person
        person.seat, person.layout = start.seat, layout_of(start.terms.game, start.seat, person.arrangement)
        if not self._states:
            self._session = _SessionOfOnePlayer(self._presentation, start.seat)
            texts = Texts(self._session, person)
            self._words, self._feed = texts.words, Feed(self._session, person)
            self._instructions = plain_text(texts.instructions())
        session, number = self._session, len(self._seen)
        if number:
            session.groups[number - 1].ending = COMPLETED
        session.starts.append(start)
        seats = [Seat(home, person.number) for home in start.players]
        session.groups[number] = Group(number, 0, 0, number + 1, 0, seats, start.terms.practice)
        self._view: View = session.view(session.groups[number], start.seat)
        self._briefing = _of_one(self._view.briefing)
        self._seen.append([])

        state = self._feed.update(0)
        self._buttons = {action: plain_text(self._feed.screen.choice(action)) for action in person.layout}
        self._names = parts_of(state["board"], ".tile h3")
        self._captions = parts_of(state["board"], ".tile > small")
        picture = "\n".join(parts_of(state["board"], ".picture"))
        news = [plain_text(self._feed.about), "" if picture == self._picture else picture]
        self._picture, self._notice = picture, state["notice"]
        self._lines += ["", *filter(None, news)]
        # Identities are on the screen from the start, above the tiles that the first result will fill.
        if start.identities[start.seat] and self._words.level >= Level.CULTURAL:
            self._lines.append(" | ".join(self._names))
        return state

    def _close_round(self, played: Played) -> dict[str, Any]:
        session = self._session
        group = session.groups[len(self._seen) - 1]
        seen = self._view.observe_round(played.actions, played.intended)
        size = len(played.actions)
        movers = (BY_TIMEOUT if played.missed else BY_HOLDER) * size
        session.history[group.number].append(Round(played.actions, (played.intended,) * size, movers))
        group.played += 1
        session.total += 0 if group.practice else float(seen.payoff[0])
        self._seen[-1].append(_of_one(seen))

        state = self._feed.update(0)
        [result] = state["results"]
        if group.played == 1:
            heading = [result.get("heading"), self._notice if group.number else ""]
            self._lines += ["", *filter(None, heading), self._words.text("agent_history")]
        tiles = zip(self._names, self._captions, result["cells"], strict=True)
        cells = [_tile_text(*tile) for tile in tiles]
        self._lines.append(" | ".join(filter(None, [*cells, result.get("note")])))
        return state

    def _disclosure(self, now: _ScreenState, question: Question) -> str:
        if not self._presentation.arm.design.disclose:
            return ""
        group = self._session.groups[now.match]
        attended = question.attended or [False] * len(group.seats)
        seats = [Seat(seat.home, 1 if person else None) for seat, person in zip(group.seats, attended, strict=True)]
        return plain_text(disclosure(self._session, replace(group, seats=seats), self._feed.screen))


def _tile_text(name: str, caption: str, cell: str) -> str:
    """The caption says whose points they are."""
    move, _, points = plain_text(cell).rpartition(" ")
    return f"{name}: {move}, {caption} {points}"


def _of_one(shown: Shown) -> Shown:
    """The facts of a batch of one seat, without the batch's axis."""
    facts = vars(shown).items()
    return type(shown)(**{name: fact.take(0, -1) if isinstance(fact, np.ndarray) else fact for name, fact in facts})
