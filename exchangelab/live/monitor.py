"""What the experimenter sees of a session."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from exchangelab.live.play.controls import walked_out
from exchangelab.live.play.group import Group
from exchangelab.live.play.records import PILOT, Person
from exchangelab.live.play.session import Session
from games.arms import Arm
from games.network import parts_of_condition

MAX_UNUSED_ARMS = 40  # A design with more shows only those that have people.


def overview(session: Session, now: float) -> dict[str, Any]:
    """Its cost grows with the people in the session, and not with the rounds that they have played."""
    latest = {(group.pool, group.table): group for group in session.groups.values()}
    people = {} if session.setup.kind == PILOT else session.people
    causes = sorted(set(session.bots.failures.values()))
    failures = [f"A bot failed and now moves at random. {cause}" for cause in causes]
    return {
        "paused": session.setup.paused,
        "lobby": len(session.waiting()),
        "arms": _arms(session),
        "groups": [_group(session, group, now) for group in latest.values()],
        "people": [_person(session, person) for _, person in sorted(people.items())],
        "curves": session.curves.lines(),
        "failures": [*failures, *session.programs.warnings()],
    }


def _arms(session: Session) -> list[dict[str, Any]]:
    """How the assignment is balancing, and what each arm's lobby is waiting for."""
    seated = Counter(person.arm for person in session.people.values() if person.pool is not None)
    groups = Counter(pool.arm for pool in session.pools.values() for _ in pool.players)
    waiting = Counter(session.queue_of(person) for person in session.waiting())
    arms = session.design.arms
    return [
        {
            "name": _treatment(arm.level, arm.factors),
            "groups": groups[number],
            "seated": 0 if session.setup.kind == PILOT else seated[number],
            "waiting": waiting[session.queues[number]],
            "needed": session.pool_size(arm),
            "shared": len(session.queues[number]) > 1,
        }
        for number, arm in enumerate(arms)
        if len(arms) <= MAX_UNUSED_ARMS or groups[number] or waiting[session.queues[number]]
    ]


def _treatment(level: object, factors: Mapping[str, str]) -> str:
    """Molm's factors of power are left out, since `condition` names them."""
    left_out = {"level", *parts_of_condition(factors)}
    named = [f"{name}={label}" for name, label in factors.items() if label and name not in left_out]
    return ", ".join([str(level), *named])


def _group(session: Session, group: Group, now: float) -> dict[str, Any]:
    pool, arm = session.pools[group.pool], session.arm_of(group)
    pilot = session.setup.kind == PILOT
    seats = []
    for place, (letter, seat, player) in enumerate(
        zip(arm.game.seats, group.seats, session.players(group), strict=True)
    ):
        if seat.person is None:
            state = "bot"
        elif seat.away:
            state = "bot has taken over"
        elif not group.running:
            state = ""
        else:
            state = "choosing" if seat.owes_choice else "chosen"
        if not seat.attended and (doing := session.programs.state(group, place, now)):
            state += f", {doing}"
        held_by_person = seat.person is not None and not pilot
        seats.append(
            {
                "seat": letter,
                "name": f"P{seat.person}" if held_by_person else player.model,
                "person": seat.person if held_by_person else None,
                "state": state,
                "offline": group.running and seat.person is not None and seat.person not in session.present,
                "replaceable": group.running and held_by_person and not seat.gone and session.bots_allowed(pool),
            }
        )
    return {
        "number": group.number,
        "name": session.group_name(group),
        "treatment": _treatment(arm.level, session.block(group).factors),
        "match": _match(arm, group),
        "played": group.played,
        "length": group.length,
        "ending": group.ending,
        "more_to_come": not group.running and group.match < arm.all_matches and session.pool_in_play(pool),
        "waited": int(now - group.opened) if group.running and not session.setup.paused else None,
        "walked_out": [f"P{person.number}" for person in walked_out(session, group, now) if not pilot],
        "seats": seats,
    }


def _match(arm: Arm, group: Group) -> str:
    if group.practice:
        return f"practice {group.match} of {arm.design.practice}"
    return f"{group.match - arm.design.practice} of {arm.matches}"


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
        "treatment": _treatment(person.level, session.factors(person)),
        "stage": stage,
        "attempts": person.attempts,
        "points": round(session.points(person), 4),
        "withdrawable": session.may_withdraw(person),
        "reopenable": bool(person.label) and not person.finished and person.number not in session.present,
    }
