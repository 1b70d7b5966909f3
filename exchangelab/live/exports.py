"""A study's tables. They are read from the database alone, so no server need be running."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from exchangelab.live.play.design import APPS
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import DEMO, STUDY, Person
from exchangelab.live.store import FORMAT_VERSION, Store
from exchangelab.live.study import Study
from exchangelab.live.trace_export import trace_parts, utc_text
from games.errors import InputError, unknown
from games.tables import guard, replacing, table_path, write_parts
from games.trace import as_trace

TRACE, PARTICIPANTS, PAYMENTS, BONUSES = TABLES = "trace", "participants", "payments", "bonuses"
UNFINISHED = "unfinished"
_COLUMNS = {
    PARTICIPANTS: "session participant consent level identity check_attempts check_passed ending finished withdrawn "
    "rounds own_moves points format_version",
    PAYMENTS: "session participant label ending finished points endowment fee bonus total",
    BONUSES: "label bonus",
}


def export(study: str | Path, table: str = TRACE, session: str | None = None, game: str | None = None) -> pd.DataFrame:
    """One of TABLES, for a study, a game or a session. Demo play is left out, and pilots are only in the trace."""
    with closing(Study(study).existing_store()) as store:
        whole = pd.concat(table_parts(store, table, _codes(store, session, game)), ignore_index=True)
    return as_trace(whole) if table == TRACE else whole


def export_to(
    study: str | Path, out: str | Path, table: str = TRACE, session: str | None = None, game: str | None = None
) -> int:
    """Write what `export` returns, without holding it all in memory. Returns the number of rows."""
    with closing(Study(study).existing_store()) as store:
        return write_export(store, table, _codes(store, session, game), table_path(out))


def write_export(store: Store, table: str, codes: Iterable[str], out: Path) -> int:
    sizes: list[int] = []

    def counted() -> Iterator[pd.DataFrame]:
        for part in table_parts(store, table, codes):
            sizes.append(len(part))
            yield part

    if table != BONUSES:
        write_parts(counted(), out)
    elif out.suffix.lower() != ".csv":
        raise InputError("The bonus list is text to paste into Prolific: name a file that ends in .csv.")
    else:
        # Prolific takes `id,amount` lines with no header.
        with replacing(out) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            lines = ((guard(label), f"{bonus:.2f}") for part in counted() for label, bonus in part.to_numpy())
            csv.writer(file, lineterminator="\n").writerows(lines)
    return sum(sizes)


def table_parts(store: Store, table: str, codes: Iterable[str]) -> Iterator[pd.DataFrame]:
    """At least one part, even if it is empty."""
    if table not in TABLES:
        raise unknown("table", table, TABLES)
    ledgers = (ledger for ledger in map(store.ledger, codes) if ledger and ledger.setup.kind != DEMO)
    if table == TRACE:
        parts = (part for ledger in ledgers for part in trace_parts(store, ledger))
        yield next(parts, as_trace([]))
        yield from parts
        return
    rows = [
        _person_row(ledger, person)
        for ledger in ledgers
        for person in ledger.people.values()
        if ledger.setup.kind == STUDY
    ]
    if table == BONUSES:
        rows = _bonuses(rows)
    answers = dict.fromkeys(name for row in rows for name in row if name.startswith("answer_"))
    yield pd.DataFrame(rows, columns=[*_COLUMNS[table].split(), *(answers if table == PARTICIPANTS else ())])


def _bonuses(people: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The list is paid unread, and says nothing of sessions or endings, so it must be final and of one session."""
    rows = [row for row in people if row["label"] and row["bonus"] > 0]
    if len(sessions := dict.fromkeys(row["session"] for row in rows)) > 1:
        raise InputError(f"So that nobody is paid twice, give --session with one of {', '.join(sessions)}.")
    if playing := [row["participant"] for row in people if row["playing"]]:
        raise InputError(
            f"The bonuses are not final: {len(playing)} still playing, such as {playing[0]}. "
            "Wait for their groups, or end them in the session's Report tab."
        )
    return rows


def _codes(store: Store, session: str | None, game: str | None) -> list[str]:
    if game is not None and game not in APPS:
        raise unknown("game", game, APPS)
    codes = store.codes(game)
    if session is not None and session not in codes:
        raise unknown("session", session, codes)
    return codes if session is None else [session]


def _person_row(ledger: Ledger, person: Person) -> dict[str, Any]:
    seats, payment = [group.seats[person.seat] for group in ledger.groups_of(person)], ledger.payment(person)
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
        "playing": person.pool is not None and not person.ending,
        "finished": person.finished,
        "withdrawn": person.withdrawn,
        "rounds": sum(group.played for group in ledger.groups_of(person)),
        "own_moves": sum(seat.own_moves for seat in seats),
        "format_version": FORMAT_VERSION,
        **{name: float(getattr(payment, name)) for name in ("points", "endowment", "fee", "bonus", "total")},
        **{f"answer_{name}": answer for name, answer in person.answers.items()},
    }
