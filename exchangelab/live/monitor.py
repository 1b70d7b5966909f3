"""What the experimenter sees of a session."""

from typing import Any

from exchangelab.live.play.group import Group
from exchangelab.live.play.records import Person
from exchangelab.live.play.session import Session


def overview(session: Session, now: float) -> dict[str, Any]:
    """Its cost grows with the people in the session, and not with the rounds that they have played."""
    latest = {(group.pool, group.table): group for group in session.groups.values()}
    return {
        "paused": session.setup.paused,
        "lobby": len(session.waiting()),
        "groups": [_group(session, group, now) for group in latest.values()],
        "people": [_person(session, person) for _, person in sorted(session.people.items())],
        "curves": session.curves.lines(),
        "failures": sorted(set(session.bots.failures.values())),
    }


def _group(session: Session, group: Group, now: float) -> dict[str, Any]:
    pool = session.pools[group.pool]
    seats = []
    for letter, seat, player in zip(session.design.rules.seats, group.seats, session.players(group), strict=True):
        if seat.person is None:
            state = "bot"
        elif seat.away:
            state = "bot has taken over"
        else:
            state = "" if not group.running else "choosing" if seat.owes_choice else "chosen"
        seats.append(
            {
                "seat": letter,
                "name": player.model if seat.person is None else f"P{seat.person}",
                "person": seat.person,
                "state": state,
                "offline": group.running and seat.person is not None and seat.person not in session.present,
                "replaceable": group.running and bool(seat.person) and not seat.gone and session.bots_allowed(pool),
            }
        )
    return {
        "number": group.number,
        "name": session.group_name(group),
        "treatment": f"{pool.level} {session.condition(pool)}".strip(),
        "match": group.match,
        "played": group.played,
        "length": group.length,
        "ending": group.ending,
        "waited": int(now - group.opened) if group.running and not session.setup.paused else None,
        "seats": seats,
    }


def _person(session: Session, person: Person) -> dict[str, Any]:
    if person.withdrawn:
        stage = "withdrawn"
    elif person.ending:
        stage = person.ending.replace("_", " ") + ("" if person.finished else ", not yet at the last page")
    elif person.pool is not None:
        stage = "playing"
    elif person.arrived is not None:
        stage = "in the lobby" if person.number in session.present else "away from the lobby"
    else:
        stage = "reading" if person.consented else "at consent"
    return {
        "number": person.number,
        "label": person.label,
        "level": person.level,
        "stage": stage,
        "attempts": person.attempts,
        "points": round(session.points(person), 4),
        "pay": str(session.payment(person).total),
        "withdrawable": not person.withdrawn and not session.current_group(person),
    }
