"""What one socket is told. Each message is the person's whole state, with the results that it has not had yet."""

import math
from collections.abc import Hashable
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from markupsafe import Markup

from exchangelab.live.blocks import block_name
from exchangelab.live.notes import about_block, disclosure
from exchangelab.live.pilot_feed import PilotFeed
from exchangelab.live.play.group import BY_BOT, BY_TIMEOUT, Group, Round
from exchangelab.live.play.records import PILOT, Person
from exchangelab.live.play.session import Session
from exchangelab.live.screen import Screen, number_text, screen_of
from exchangelab.live.wording import completed
from exchangelab.live.words import Words
from games.levels import Level
from games.rules import Terms
from games.trace import COMPLETED

RECENT_ROUNDS = 6
_NOTES = {BY_TIMEOUT: "note_late", BY_BOT: "note_away"}
# Those in use, by session and by all that they are made from.
_screens: WeakKeyDictionary[Session, WeakValueDictionary[Hashable, Screen]] = WeakKeyDictionary()


class Feed:
    def __init__(self, session: Session, person: Person) -> None:
        self._session = session
        self._person = person
        self._words = Words(completed(session.wording_of(person), session.design.game), Level.parse(person.level))
        self._pilot = PilotFeed(session, person) if session.setup.kind == PILOT else None
        self._shown: Group | None = None
        self.screen: Screen
        self._terms: Terms
        self._name = ""
        self.about = Markup("")
        self._sent = 0

    def update(self, now: float) -> dict[str, Any]:
        session, person = self._session, self._person
        groups = session.groups_of(person)
        phase, notice = self._phase(groups)
        state: dict[str, Any] = {"phase": phase, "notice": notice}
        if not groups:
            may_leave = session.may_leave(person, now)
            return state | {"may_leave": may_leave, "detail": "" if may_leave else self._wait_ahead()}

        group = groups[-1]
        seat = group.seats[person.seat]
        if group is not self._shown:
            self._shown, self.screen = group, self._screen_for(group)
            self._terms, self._name = session.terms(group), self._block_name(group)
            self.about = about_block(session, person, self._words)
            state |= {"board": self.screen.board, "about": self.about}
        if session.design_of(group).disclose:
            state["about"] = self.about + disclosure(session, group, self.screen)
        state |= {
            "block": group.match,  # As participants know it: "match" would hint at a partner
            "round": group.played + 1,
            "progress": self._progress(group),
            "total": "" if group.practice else number_text(session.points(person)),
            "results": self._new_results(groups),
        }
        if seat.choice is not None:
            state["chosen"] = person.layout.index(seat.choice)
        if phase == "choose" and group.deadline is not None:
            state["seconds"] = round(group.deadline - now, 1)
        if self._pilot:
            state["pilot"] = self._pilot.update()
        return state

    def _phase(self, groups: list[Group]) -> tuple[str, str]:
        """Nothing here depends on who else has chosen, or on who or what they are."""
        person, text = self._person, self._words.text
        if person.ending:
            early = "status_ended_early" if groups else "status_not_seated"
            return "done", text("status_done" if person.ending == COMPLETED else early)
        if self._session.setup.paused:
            return "wait" if groups else "starting", text("status_paused")
        if not groups:
            return "starting", text("lobby")
        group = groups[-1]
        seat = group.seats[person.seat]
        if not group.running:
            return "wait", text("status_between")
        if seat.absent:
            seconds = number_text(self._session.design_of(group).return_seconds)
            return "away", text("status_away", return_seconds=seconds)
        if seat.away or seat.choice is not None:
            return "wait", text("status_wait")
        return "choose", self._new_block(groups) if len(groups) > 1 and not group.played else text("status_choose")

    def _wait_ahead(self) -> str:
        """The same for everyone in the lobby, whoever else is there."""
        session = self._session
        if self._person.ending or session.setup.paused:
            return ""
        key = "lobby_wait" if session.design_of(self._person).lobby == "bots" else "lobby_wait_or_leave"
        return self._words.text(key, minutes=max(1, math.ceil(session.lobby_seconds_left(self._person) / 60)))

    def _new_block(self, groups: list[Group]) -> str:
        """From the minimal level up, it says whether the partners are new."""
        if self._words.level < Level.MINIMAL:
            return self._words.text("status_new_match")
        neighbours = self._session.arm_of(self._person).game.neighbours[self._person.seat]
        *earlier, current = ({(seat, group.seats[seat].home) for seat in neighbours} for group in groups)
        strangers = current.difference(*earlier)
        if current == earlier[-1]:
            partners = "same"
        elif strangers == current:
            partners = "new"
        else:
            partners = "some_new" if strangers else "earlier"
        return self._words.text(f"status_{partners}_partners", count=len(neighbours))

    def _progress(self, group: Group) -> str:
        terms, words = self._terms, self._words
        parts = [self._name]
        number = group.played + 1 if group.running else group.played
        if terms.horizon is not None:
            parts.append(words.text("progress_fixed", round=number, rounds=terms.horizon))
        elif terms.continuation is not None:
            parts.append(words.text("progress_random", round=number))
        return " · ".join(filter(None, parts))

    def _block_name(self, group: Group) -> str:
        """Empty if there is only the one."""
        arm = self._session.arm_of(group)
        return block_name(arm, group.match, self._words) if arm.all_matches > 1 else ""

    def _screen_for(self, group: Group) -> Screen:
        """People who see the same share a screen, so that its board and each of its results are drawn once."""
        session, person = self._session, self._person
        match = session.terms(group), tuple(session.identities_at(group)), session.new_partner(group)
        key = match, person.arm, person.seat, tuple(person.layout)
        screens = _screens.setdefault(session, WeakValueDictionary())
        if (screen := screens.get(key)) is None:
            view, labels = session.view(group, person.seat), session.identities_of(person)
            screen = screen_of(session.design.game)(view, person.seat, person.layout, self._words, labels)
            screens[key] = screen
        return screen

    def _new_results(self, groups: list[Group]) -> list[dict[str, Any]]:
        total = sum(group.played for group in groups)
        first = max(self._sent, total - RECENT_ROUNDS)
        self._sent, before = total, 0
        results = []
        for group in groups:
            if unsent := range(max(0, first - before), group.played):
                screen, name = self.screen, self._name
                if group is not self._shown:  # An earlier block can have had other payoffs.
                    screen, name = self._screen_for(group), self._block_name(group)
                block = {"block": group.match, "heading": name} if name else {}
                rounds = self._session.history[group.number]
                results += [
                    {"step": before + index + 1, **self._result(screen, rounds[index]), **block} for index in unsent
                ]
            before += group.played
        return results

    def _result(self, screen: Screen, closed: Round) -> dict[str, Any]:
        seat = self._person.seat
        result = screen.result(closed.actions, closed.intended[seat])
        note = _NOTES.get(closed.movers[seat].lower())
        return result | {"note": self._words.text(note)} if note else result
