"""What the experimenter can do to a running session."""

from exchangelab.live.play.group import Group
from exchangelab.live.play.records import LEFT_LOBBY, REPLACED, Person, Pool
from exchangelab.live.play.session import Session
from games.errors import InputError
from games.trace import DROPOUT, STOPPED


def set_paused(session: Session, paused: bool, now: float) -> None:
    if paused == session.setup.paused:
        return
    if paused:
        for group in session.running.values():
            group.stalled += now - group.opened
    session.setup.paused = paused
    session.save(session.setup)
    session.restart_clocks(now)


def end_wait(session: Session, now: float) -> None:
    """Treat everyone in the lobby as having waited the full time."""
    for person in session.waiting():
        person.waited = max(person.waited, session.design_of(person).lobby_seconds)
        session.save(person)


def hand_over(session: Session, person: Person, now: float) -> None:
    group = session.current_group(person)
    if not group or person.ending:
        raise InputError("This participant is not playing now.")
    if not session.bots_allowed(session.pools[group.pool]):
        raise InputError("This session tells people that their partners are people, so no bot can take a seat.")
    group.hand_over(person.seat, session.design_of(group), now)
    session.end(person, REPLACED)
    session.settle(group, now)


def walked_out(session: Session, group: Group, now: float) -> list[Person]:
    """Those whom a group with no deadline is waiting for, and who are offline or have long been silent."""
    design = session.design_of(group)
    if design.dropout != "wait" or not group.running:
        return []
    waited = group.stalled if session.setup.paused else group.stalled + now - group.opened
    overdue = waited > design.choice_seconds * design.misses
    owing = [session.people[seat.person] for seat in group.seats if seat.person is not None and seat.owes_choice]
    return [person for person in owing if overdue or person.number not in session.present]


def end_group(session: Session, number: int, now: float, excuse: bool = False) -> None:
    """Those who have walked out end as dropouts, unless they are excused."""
    group = session.running.get(number)
    if not group:
        raise InputError("This group has already ended.")
    leavers = [] if excuse else walked_out(session, group, now)
    for person in leavers:
        group.seats[person.seat].away = group.seats[person.seat].gone = True
    group.ending = DROPOUT if leavers else STOPPED
    session.settle(group, now)


def withdraw(session: Session, person: Person) -> None:
    """Erase what is personal. The moves stay, unnamed, since they are part of what the partners saw."""
    if not person.withdrawn and not session.may_withdraw(person):
        raise InputError("This participant's group or pool is still playing. End it, or wait for it to end, first.")
    session.end(person, LEFT_LOBBY if person.pool is None else DROPOUT)
    if person.pool is not None and session.has_personal_identity(person):
        _erase_identity(session, session.pools[person.pool], person)
    person.withdrawn, person.label, person.identity = True, "", ""
    person.answers, person.ticked, person.attempts = {}, {}, 0
    for group in session.groups_of(person):
        group.seats[person.seat].response_ms = None
        session.save(group)
        session.changes.forget_times.append((group.number, person.seat))


def _erase_identity(session: Session, pool: Pool, person: Person) -> None:
    session.changes.forget_prompts += [group.number for group in session.pool_groups[pool.number]]
    if session.arm_of(pool).matching == "random":
        pool.players[person.home][person.seat].identity = ""
    else:
        _mask_identities(pool)
    session.save(pool)


def _mask_identities(pool: Pool) -> None:
    """Under in-group or out-group matching, any label in a pool gives the others away. Who shared one is kept."""
    masks: dict[str, str] = {}
    for player in (player for table in pool.players for player in table):
        player.identity = masks.setdefault(player.identity, f"masked {len(masks) + 1}")
