"""The one lab of this process, and the hooks by which both oTree apps use it."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

from exchangelab.designs import design_of, games_in
from exchangelab.live.database import IN_MEMORY
from exchangelab.live.lab import Lab
from exchangelab.live.play.currency import SAMPLE_AMOUNT, Currency
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import DEMO, STUDY, Person
from exchangelab.live.play.session import Session
from exchangelab.live.preparation import SessionOptions, complete_old_sessions, prepare, runs_own_code
from exchangelab.live.register import Register
from exchangelab.live.store import Store
from exchangelab.live.study import PRIVATE, Study, rehearsing
from exchangelab.live.web import otree_internals as otree
from exchangelab.live.wording import translation_gap
from games.errors import InputError

STUDY_HERE = Study()
# Set while the lab itself creates a session: a demo or a pilot.
ORDERED: ContextVar[SessionOptions | None] = ContextVar("ordered", default=None)


def under_devserver() -> bool:
    return "devserver_inner" in sys.argv


def listening(host: str, port: int) -> None:
    """What `serve` does before it starts, for oTree's own server commands."""
    if not rehearsing():
        try:
            STUDY_HERE.refuse_temporary_disk()
            STUDY_HERE.claim()
            address = STUDY_HERE.publish(host, port)
            the_lab()  # uvicorn would pass over a failure at startup, and serve with no deadlines.
        except InputError as error:
            sys.exit(str(error))
        print(f"Admin: {address}/sessions. The password is OTREE_ADMIN_PASSWORD, or else in {PRIVATE}/secrets.json.")


@cache
def the_lab() -> Lab:
    study = STUDY_HERE
    if not rehearsing():
        store = Store(study.database_url, owner=study.folder)
        complete_old_sessions(store, study_currency(), study.folder)
        store.database.limit_waits()
        return Lab(store)
    # The devserver's demo sessions outlive its reloads, except beside real data.
    lasting = under_devserver() and not otree.has_real_database()
    return Lab(Store(f"sqlite:///{study.private / 'demo.sqlite3'}", study.folder) if lasting else Store(IN_MEMORY))


@cache
def the_register() -> Register:
    return Register(the_lab().store)


def study_currency() -> Currency:
    return Currency.from_sample(otree.settings.REAL_WORLD_CURRENCY_CODE, otree.money_text(SAMPLE_AMOUNT))


def creating_session(subsession: Any) -> None:
    lab, created, folder = the_lab(), subsession.session, STUDY_HERE.folder
    order = ORDERED.get() or SessionOptions(DEMO if created.is_demo else STUDY)
    if created.is_mturk:
        raise InputError("oTree's MTurk pages would pay the wrong sums. Recruit through a room's link.")
    if under_devserver() and order.kind != DEMO:
        raise InputError("`otree devserver` can lose its data, so it runs only demos. Use `exchangelab serve`.")
    setup = prepare(created.config, folder, created.code, order, lab.clock(), study_currency())
    lab.create(setup)


@cache
def _runs_own_code(name: str) -> bool:
    return runs_own_code(otree.session_configs()[name], STUDY_HERE.folder)


def design_warnings(own_code: bool) -> Iterator[str]:
    """Among the designs with own models or agents, or among the others. Trying those compiles their models too."""
    the_lab()
    faults = defaultdict(list)
    for name, config in otree.session_configs().items():
        try:
            if games_in(config) and _runs_own_code(name) == own_code:
                prepare(config, STUDY_HERE.folder, name, SessionOptions(), 0)
        except InputError as error:
            faults[str(error)].append(name)
    for fault, (first, *others) in faults.items():
        yield f"the design {first}{f' and {len(others)} more' if others else ''} cannot run. {fault}"
    if not own_code:
        yield from dict.fromkeys(gap for gaps in translation_gaps().values() for gap in gaps)


def translation_gaps() -> dict[str, list[str]]:
    """By design. One that cannot run is refused elsewhere, by name."""
    gap_in, gaps = cache(translation_gap), {}
    for name, config in otree.session_configs().items():
        with suppress(InputError):
            design = design_of(config)
            files = dict.fromkeys(each.wording for each in (design, *(arm.design for arm in design.arms)))
            gaps[name] = list(filter(None, (gap_in(STUDY_HERE.folder, file, design.game) for file in files)))
    return gaps


def person_of(session: Session, player: Any) -> Person:
    """The lab's record of an oTree player, brought up to date with what oTree knows of them."""
    visitor = player.participant
    if visitor.id_in_session not in session.people:
        session.people[visitor.id_in_session] = Person(visitor.id_in_session)
        session.save(session.people[visitor.id_in_session])
    person = session.people[visitor.id_in_session]
    known = visitor.label or "", otree.own_apps_money(player)
    if known != (person.label, person.other_earnings) and not person.withdrawn:
        person.label, person.other_earnings = known
        session.save(person)
    return person


def stored_ledger(code: str) -> Ledger:
    """A session's records as they are on disk, which is quicker than loading it to play."""
    ledger = the_lab().store.ledger(code)
    if ledger is None:
        raise InputError(f"The lab's database has no session {code!r}.")
    return ledger


def export_rows(players: list[Any], table: str) -> Iterator[list[Any]]:
    """A table for oTree's own export routes, which guard its cells."""
    from exchangelab.live.exports import table_parts

    codes = dict.fromkeys(player.session.code for player in players)
    for number, part in enumerate(table_parts(the_lab().store, table, codes)):
        if not number:
            yield list(part.columns)
        yield from part.astype(object).where(part.notna(), None).to_numpy().tolist()
