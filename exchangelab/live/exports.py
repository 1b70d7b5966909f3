"""A study's tables. They are read from the database alone, so no server need be running."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from exchangelab.agents.replies import reply_table
from exchangelab.live.bonuses import Bonuses, BonusList
from exchangelab.live.database import OUTAGES
from exchangelab.live.people_export import participants_table, payments_table, people_rows
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import DEMO, STUDY
from exchangelab.live.register import Register
from exchangelab.live.store import Store
from exchangelab.live.study import Study
from exchangelab.live.trace_export import reply_parts, trace_parts
from games.catalogue import APPS
from games.errors import InputError, unknown
from games.tables import table_path, write_parts, write_text
from games.trace import COLUMNS, FACTOR, as_trace

TABLES = ("trace", "participants", "payments", "bonuses", "replies")
TRACE, PARTICIPANTS, PAYMENTS, BONUSES, REPLIES = TABLES

Warn = Callable[[str], None]


def export(study: str | Path, table: str = TRACE, session: str | None = None, game: str | None = None) -> pd.DataFrame:
    """One of TABLES, for a study, a game or a session. Demo play is left out, and pilots have no people.

    `bonuses` is what the next bonus list would hold; reading it hands nothing out. A damaged session gets a warning.
    """
    with closing(Study(study).existing_store()) as store:
        whole = pd.concat(table_parts(store, table, _codes(store, session, game)), ignore_index=True)
    return as_trace(whole) if table == TRACE else whole


def export_to(
    study: str | Path,
    out: str | Path,
    table: str = TRACE,
    session: str | None = None,
    game: str | None = None,
    report: Warn = warnings.warn,
) -> int:
    """Write what `export` returns, without holding it all in memory. Returns the number of rows.

    Writing `bonuses` hands them out, as `write_bonus_lists` does.
    """
    if table == BONUSES:
        return sum(len(each.lines) for each in write_bonus_lists(study, out, session, game, report=report).values())
    with closing(Study(study).existing_store()) as store:
        return write_export(store, table, _codes(store, session, game), table_path(out), report)


def write_export(store: Store, table: str, codes: Iterable[str], out: Path, report: Warn = warnings.warn) -> int:
    if table == BONUSES:
        raise InputError("A bonus list is recorded as it is handed out. Make it in the session's Payments tab.")
    sizes: list[int] = []

    def counted() -> Iterator[pd.DataFrame]:
        for part in table_parts(store, table, codes, report):
            sizes.append(len(part))
            yield part

    write_parts(counted(), out)
    return sum(sizes)


def write_bonus_lists(
    study: str | Path,
    out: str | Path,
    session: str | None = None,
    game: str | None = None,
    earlier: int | None = None,
    report: Warn = warnings.warn,
) -> dict[Path, BonusList]:
    """Hand out the bonuses that no list has held yet, or write the list number `earlier` again.

    The first list goes in `out`, which is left empty if nothing is new. Any others go beside it.
    """
    out = table_path(out)
    if out.suffix.lower() != ".csv":
        raise InputError("The bonus list is text to paste into Prolific: name a file that ends in .csv.")
    with closing(Study(study).existing_store()) as store:
        bonuses = _bonuses_of_one_session(store, _codes(store, session, game), report)
        if earlier is not None:
            lists = [bonuses.earlier_list(earlier)]
        else:
            before = bonuses.lists()
            lists = bonuses.hand_out(time.time())
            for note in bonuses.notes():
                report(note)
            if before:
                numbers = ", ".join(str(each.number) for each in before)
                report(f"Left out as handed out already: list {numbers}. To get one again, add --list NUMBER.")
    files = {out.with_stem(f"{out.stem}-list{each.number}") if place else out: each for place, each in enumerate(lists)}
    if not files:
        write_text("", out)  # The last list must not be pasted again by mistake.
    for file, each in files.items():
        write_text(each.text, file)
    return files


def table_parts(store: Store, table: str, codes: Iterable[str], report: Warn = warnings.warn) -> Iterator[pd.DataFrame]:
    """At least one part, even if it is empty. `report` hears of each damaged session among several."""
    if table not in TABLES:
        raise unknown("table", table, TABLES)
    codes = list(codes)
    if table == TRACE:
        parts = _trace_parts(store, codes, report)
        yield next(parts, as_trace([]))
        yield from parts
    elif table == REPLIES:
        parts = _from_each_session(store, codes, lambda ledger: reply_parts(store, ledger), report)
        yield next(parts, reply_table([]))
        yield from parts
    elif table == BONUSES:
        due = _bonuses_of_one_session(store, codes, report).due()
        yield pd.DataFrame([(person.label, float(amount)) for person, amount in due], columns=["label", "bonus"])
    else:
        register = Register(store)
        rows = list(_from_each_session(store, codes, lambda ledger: people_rows(ledger, register), report))
        yield participants_table(rows) if table == PARTICIPANTS else payments_table(rows)


def _trace_parts(store: Store, codes: list[str], report: Warn) -> Iterator[pd.DataFrame]:
    """Each has the factors of all the sessions, so that they make one table."""
    sessions = list(_from_each_session(store, codes, lambda ledger: [(ledger, _factor_columns(ledger))], report))
    factors = list(dict.fromkeys(name for _, names in sessions for name in names))
    for ledger, _ in sessions:
        with _damage_reported(ledger.setup.code, len(codes), report):
            for part in trace_parts(store, ledger):
                yield _with_factors(part, factors)


def _factor_columns(ledger: Ledger) -> list[str]:
    blocks = [ledger.block(group) for group in ledger.groups.values() if group.played]
    return list(dict.fromkeys(FACTOR + name for block in blocks for name in block.factors))


def _with_factors(part: pd.DataFrame, factors: list[str]) -> pd.DataFrame:
    """A factor that the session did not vary is empty, unless it is the level."""
    empty = pd.Categorical([""]).repeat(len(part))
    lacking = {name: part["level"] if name == f"{FACTOR}level" else empty for name in factors if name not in part}
    return part.assign(**lacking)[[*COLUMNS, *factors]]


def _from_each_session(
    store: Store, codes: list[str], read: Callable[[Ledger], Iterable[Any]], report: Warn
) -> Iterator[Any]:
    for code in codes:
        with _damage_reported(code, len(codes), report):
            ledger = store.ledger(code)
            if ledger and ledger.setup.kind != DEMO:
                yield from read(ledger)


@contextmanager
def _damage_reported(code: str, sessions: int, report: Warn) -> Iterator[None]:
    """A damaged session is an error only where it is all that was asked for."""
    try:
        yield
    except OUTAGES:
        raise
    except Exception as error:  # Damage can take any form.
        fault = str(error) if isinstance(error, InputError) else f"Session {code} cannot be read ({error!r})."
        if sessions == 1:
            raise InputError(fault) from error
        report(f"{fault} Its rows are missing or incomplete; the other sessions are whole.")


def _bonuses_of_one_session(store: Store, codes: list[str], report: Warn) -> Bonuses:
    """A list says nothing of sessions, and Prolific refuses one with ids from another of its studies."""
    register = Register(store)

    def read(ledger: Ledger) -> list[tuple[str, Bonuses]]:
        return [(ledger.setup.code, Bonuses(ledger, register))] if ledger.setup.kind == STUDY else []

    sessions = dict(_from_each_session(store, codes, read, report))
    with_ids = {code: each for code, each in sessions.items() if each.due() or each.lists()} or sessions
    if not with_ids:
        raise InputError("Only a real session has bonuses, and there is none here.")
    if len(with_ids) > 1:
        raise InputError(f"A bonus list is for one session: give --session with one of {', '.join(with_ids)}.")
    return next(iter(with_ids.values()))


def _codes(store: Store, session: str | None, game: str | None) -> list[str]:
    if game is not None and game not in APPS:
        raise unknown("game", game, APPS)
    codes = store.codes(game)
    if session is not None and session not in codes:
        raise unknown("session", session, codes)
    return codes if session is None else [session]
