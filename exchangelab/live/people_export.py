"""The tables with a row for each person: the participants, and their payments."""

from typing import Any

import pandas as pd

from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import STUDY, Person
from exchangelab.live.questions import answer_columns
from exchangelab.live.register import Register, totals
from exchangelab.live.store import FORMAT_VERSION
from exchangelab.live.trace_export import utc_text
from games.trace import FACTOR

UNFINISHED = "unfinished"
_PARTICIPANTS_COLUMNS = [
    "session",
    "participant",
    "consent",
    "level",
    "identity",
    "check_attempts",
    "check_passed",
    "ending",
    "finished",
    "withdrawn",
    "rounds",
    "own_moves",
    "points",
    "format_version",
]
_PAYMENTS_COLUMNS = [
    "session",
    "participant",
    "label",
    "ending",
    "finished",
    "points",
    "endowment",
    "fee",
    "bonus",
    "total",
    "currency",
    "bonus_listed",
    "submission",
]


def payments_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=_PAYMENTS_COLUMNS)


def participants_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    columns = list(_PARTICIPANTS_COLUMNS)
    for prefix in (FACTOR, "answer_"):
        columns += dict.fromkeys(name for row in rows for name in row if name.startswith(prefix))
    people = pd.DataFrame(rows, columns=columns)
    if f"{FACTOR}level" in people:
        people[f"{FACTOR}level"] = people[f"{FACTOR}level"].fillna(people["level"])
    # A question may have been a number in one session and a text in another.
    mixed = [name for name, column in people.items() if pd.api.types.infer_dtype(column).startswith("mixed")]
    return people.astype(dict.fromkeys(mixed, "str"))


def people_rows(ledger: Ledger, register: Register) -> list[dict[str, Any]]:
    """Each has the cells of both tables."""
    if ledger.setup.kind != STUDY:
        return []
    submissions = register.submissions(ledger.setup.code)
    listed = totals(register.handouts(ledger.setup.code))
    return [
        _person_row(ledger, person) | {"submission": submissions.get(number, ""), "bonus_listed": float(listed[number])}
        for number, person in ledger.people.items()
    ]


def _person_row(ledger: Ledger, person: Person) -> dict[str, Any]:
    seats = [group.seats[person.seat] for group in ledger.groups_of(person)]
    payment = ledger.payment(person)
    return {
        "session": ledger.setup.code,
        "participant": ledger.setup.person_id(person.number),
        "label": person.label,
        "consent": "" if person.consented is None else str(utc_text(person.consented)),
        "level": person.level,
        "identity": person.identity,
        "check_attempts": person.attempts,
        "check_passed": person.passed,
        "ending": person.ending or UNFINISHED,
        "finished": person.finished,
        "withdrawn": person.withdrawn,
        "rounds": sum(group.played for group in ledger.groups_of(person)),
        "own_moves": sum(seat.own_moves for seat in seats),
        "format_version": FORMAT_VERSION,
        "currency": ledger.setup.currency.code,
        **{name: float(getattr(payment, name)) for name in ("points", "endowment", "fee", "bonus", "total")},
        **{FACTOR + name: label for name, label in ledger.factors(person).items()},
        **answer_columns(ledger.wording_of(person), person.answers),
    }
