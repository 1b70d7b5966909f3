"""What the experimenter can do to a running session."""

from exchangelab.live.play.records import LEFT_LOBBY, REPLACED, Person
from exchangelab.live.play.session import Session
from games.errors import InputError
from games.trace import DROPOUT, STOPPED


def set_paused(session: Session, paused: bool, now: float) -> None:
    if paused == session.setup.paused:
        return
    stood_still = now - session.lobby_time(now)
    for person in session.people.values():
        if person.arrived is not None and person.pool is None and not person.ending:
            person.arrived += stood_still
            session.save(person)
    session.setup.paused, session.setup.paused_at = paused, now
    session.save(session.setup)
    session.rearm(now)


def end_wait(session: Session, now: float) -> None:
    """Treat everyone in the lobby as having waited the full time."""
    for person in session.waiting():
        person.arrived = min(person.arrived or now, session.lobby_time(now) - session.design.lobby_seconds - 1)
        session.save(person)


def hand_over(session: Session, person: Person, now: float) -> None:
    group = session.current_group(person)
    if not group or person.ending:
        raise InputError("This participant is not playing now.")
    if not session.bots_allowed(session.pools[group.pool]):
        raise InputError("This session tells people that their partners are people, so no bot can take a seat.")
    group.hand_over(person.seat, session.design, now)
    session.end(person, REPLACED)
    session.settle(group, now)


def end_group(session: Session, number: int, now: float) -> None:
    group = session.running.get(number)
    if not group:
        raise InputError("This group has already ended.")
    group.ending = STOPPED
    session.settle(group, now)


def withdraw(session: Session, person: Person) -> None:
    """Erase what is personal. The moves stay, unnamed, since they are part of what the partners saw."""
    if session.current_group(person):
        raise InputError("This participant's group is still playing. End it, or wait for it to end, first.")
    session.end(person, LEFT_LOBBY if person.pool is None else DROPOUT)
    person.withdrawn, person.label, person.identity = True, "", ""
    person.answers, person.ticked, person.attempts = {}, {}, 0
    for group in session.groups_of(person):
        group.seats[person.seat].response_ms = None
        session.save(group)
        session.changes.forget_times.append((group.number, person.seat))
