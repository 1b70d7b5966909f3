"""What each of the admin's buttons does. Any can be pressed twice without harm."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Literal

from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from exchangelab.live.bonuses import Bonuses
from exchangelab.live.database import long_job
from exchangelab.live.play import controls
from exchangelab.live.play.records import STUDY
from exchangelab.live.web import otree_internals as otree
from exchangelab.live.web.payments import settle
from exchangelab.live.web.runtime import the_lab, the_register
from exchangelab.live.withdrawal import erase_records
from games.errors import InputError


class AdminCommand(BaseModel):
    do: Literal[
        "pause",
        "resume",
        "end_wait",
        "end_group",
        "hand_over",
        "reopen",
        "withdraw",
        "advance",
        "list_bonuses",
        "describe",
        "delete",
    ]
    number: Annotated[int, Field(ge=-1, lt=2**31)] = -1  # Of a group or a person
    excuse: bool = False
    page: int = 0
    label: Annotated[str, Field(max_length=200)] = ""
    comment: Annotated[str, Field(max_length=10_000)] = ""
    confirmation: str = ""


async def carry_out(code: str, command: AdminCommand) -> None:
    in_otree = {
        "withdraw": partial(_withdraw, code, command.number),
        "advance": partial(otree.advance, code, command.number, command.page),
        "list_bonuses": partial(_list_bonuses, code),
        "describe": partial(otree.describe, code, command.label, command.comment),
        "delete": partial(_delete, code, command.confirmation),
    }
    if command.do in in_otree:
        await otree.in_transaction(in_otree[command.do])
    else:  # These must work while a long export holds oTree's lock.
        await run_in_threadpool(_control_play, code, command)


def _control_play(code: str, command: AdminCommand) -> None:
    lab = the_lab()
    if command.do == "reopen":
        return the_register().reopen(code, command.number, lab.clock())
    with lab.open(code) as session:
        now = lab.clock()
        if command.do in ("pause", "resume"):
            controls.set_paused(session, command.do == "pause", now)
        elif command.do == "end_wait":
            controls.end_wait(session, now)
        elif command.do == "end_group":
            controls.end_group(session, command.number, now, command.excuse)
        elif command.number in session.people:
            controls.hand_over(session, session.people[command.number], now)
        else:
            raise InputError(f"This session has no participant {command.number}.")


def _withdraw(code: str, number: int) -> None:
    erase_records(the_lab(), code, number)
    otree.erase_participant(code, number)
    the_lab().store.scrub()


def _list_bonuses(code: str) -> None:
    Bonuses(settle(otree.stored_session(code)), the_register()).hand_out(the_lab().clock())


def _delete(code: str, confirmation: str) -> None:
    lab, otree_session = the_lab(), otree.stored_session(code)
    if confirmation.strip() != code:
        raise InputError(f"Nothing was deleted. To confirm, type the session's code: {code}")
    if room := otree_session.get_room():
        raise InputError(f"Nothing was deleted: the session is open in the room {room.display_name}. Close that first.")
    running = False
    with suppress(InputError), lab.open(code) as session:  # It may be damaged, or have no game.
        running = session.setup.kind == STUDY and (session.in_play or bool(session.waiting()))
    if running:
        raise InputError("Nothing was deleted: people are playing, or waiting in the lobby. See the Monitor tab.")
    with long_job():
        otree.delete_session(code)
        the_register().forget([code])
        lab.delete([code])
