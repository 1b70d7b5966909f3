"""What a pilot's client is told besides the screen: the same facts as numbers, and every round of them."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from exchangelab.live.play.group import Group
from exchangelab.live.play.records import Person
from exchangelab.live.play.session import Session
from games.view import View


class PilotFeed:
    def __init__(self, session: Session, person: Person) -> None:
        self._session = session
        self._person = person
        self._matches = 0
        self._rounds = 0  # Of the last of those matches
        self._seen: Callable[[tuple[int, ...], int], dict[str, Any]]

    def update(self) -> list[dict[str, Any]]:
        """What this socket has not had yet, in order. Round 0 of a match has its terms."""
        session, seat = self._session, self._person.seat
        groups, news = session.groups_of(self._person), []
        for number in range(max(self._matches, 1), len(groups) + 1):
            group = groups[number - 1]
            if number > self._matches:
                self._matches, self._rounds = number, 0
                self._seen = lru_cache(maxsize=64)(partial(_seen, session.view(group, seat)))
                news.append({"match": group.match, "round": 0, **self._briefing(group)})
            for closed in session.history[group.number][self._rounds :]:
                self._rounds += 1
                facts = self._seen(closed.actions, closed.intended[seat])
                news.append({"match": group.match, "round": self._rounds, "seen": facts})
        return news

    def _briefing(self, group: Group) -> dict[str, Any]:
        session, person = self._session, self._person
        terms = session.terms(group)
        return {
            "participant": session.setup.person_id(person.number),
            "model": session.players(group)[person.seat].spec,
            "table": session.pools[group.pool].table_number(person.home),
            "seat": person.seat,
            "layout": person.layout,
            "level": person.level,
            "payoffs": terms.game.text,
            "terms": {name: value for name, value in vars(terms).items() if name != "game"},
            "factors": session.block(group).labels,
            "identities": session.identities_at(group),
            "new_partner": session.new_partner(group),
        }


def _seen(view: View, actions: tuple[int, ...], intended: int) -> dict[str, Any]:
    return {name: value.tolist() for name, value in vars(view.observe_round(actions, intended)).items()}
