"""Erasing a participant's personal data, from the monitor or with no server running."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from exchangelab.live import otree_tables
from exchangelab.live.lab import Lab
from exchangelab.live.play import controls
from exchangelab.live.register import Register
from exchangelab.live.store import Store
from exchangelab.live.study import Study
from games.errors import InputError


def erase_records(lab: Lab, code: str, number: int) -> None:
    """The lab's part. oTree's is `otree_tables.erase_participant`. Both can be repeated, to finish after a crash."""
    with lab.open(code) as session:
        if number not in session.people:
            raise InputError(f"Session {code} has no participant {number}.")
        label = session.people[number].label
        controls.withdraw(session, session.people[number])
    Register(lab.store).withdraw(code, number, label)


def withdraw(folder: str | Path, who: str) -> list[str]:
    """Withdraw the person with this reference or recruiting id. Returns a line on each of their places."""
    study = Study(folder)
    study.require_database()
    with _only_writer(study) as store:
        lab, report = Lab(store), []
        for code, number in _places_of(store, who.strip()):
            erase_records(lab, code, number)
            with otree_tables.opened(study) as connection:
                otree_tables.erase_participant(connection, code, number)
            session = lab.load(code)
            pay = session.setup.currency.text(session.payment(session.people[number]).total)
            report.append(f"Withdrew {session.setup.person_id(number)}, whose pay was {pay}.")
        store.scrub()
    return report


@contextmanager
def _only_writer(study: Study) -> Iterator[Store]:
    """A server holds its sessions in memory, and would write the erased records back."""
    with ExitStack() as stack:
        try:
            study.claim()
            stack.callback(study.release)
            store = stack.enter_context(closing(Store(study.database_url, owner=study.folder)))
        except InputError as error:
            raise InputError(f"{error} While a study is served, use Withdraw in the session's Monitor tab.") from None
        yield store


def _places_of(store: Store, who: str) -> list[tuple[str, int]]:
    reference = re.fullmatch(r"(\w+)-p([0-9]{1,9})", who.lower())
    if reference and reference[1] in store.codes():
        return [(reference[1], int(reference[2]))]
    register = Register(store)
    held = register.places_of_label(who)
    if not held and register.withdrawn_from(who):
        raise InputError(f"{who!r} has been withdrawn already.")
    if not held:
        raise InputError(f"Nobody in this study has the reference or id {who!r}. The payments table lists both.")
    if len(held) > 1 and not all(each.from_platform for each in held):
        references = ", ".join(f"{each.session}-p{each.number}" for each in held)
        raise InputError(f"The label {who!r} may be several people's. Give one of their references: {references}.")
    return [(each.session, each.number) for each in held]
