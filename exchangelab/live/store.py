"""The lab's own tables.

They are apart from oTree's, on a connection of their own: oTree's global lock, its rollbacks and `otree resetdb`
cannot reach them. With SQLite they are a file of their own; with PostgreSQL, a schema of their own.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sql
from pydantic import BaseModel, TypeAdapter, ValidationError

from exchangelab.live.database import long_job, open_database, reason
from exchangelab.live.migration import upgrade_records, upgrade_round
from exchangelab.live.play.group import Group, Round
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.programs import Call, StoredReply
from exchangelab.live.play.records import Person, Pool, Setup
from games.errors import InputError
from model_bots.agent import Reply

if TYPE_CHECKING:
    from exchangelab.live.play.session import Changes

FORMAT_VERSION = 2
# `actions`, `intended` and `response_ms` are JSON lists, with an entry for each seat.
ROUND_COLUMNS = ("group_number", "round", "actions", "intended", "movers", "response_ms", "time")
_FORMAT_1_COLUMNS = ("group_number", "round", "profile", "movers", "time", "ms_a", "ms_b", "ms_c", "ms_d")
_CALL_COLUMNS = ("group_number", "round", "seat", "attempt")
_REPLY = TypeAdapter(Reply)
_ROUNDS_AT_A_TIME = 10_000
# What reading a record raises when it is not as this program wrote it.
_DAMAGE = (ValueError, LookupError, TypeError, InputError)
_KINDS: dict[str, TypeAdapter[Any]] = {kind.__name__: TypeAdapter(kind) for kind in (Setup, Person, Pool, Group)}
_BY_SEAT = TypeAdapter(tuple[Any, ...])


class _Heading(BaseModel):
    """As much of a `Setup` as a list of sessions needs."""

    created: float
    design: dict[str, Any]
    currency: dict[str, Any] = {}


class Store:
    def __init__(self, url: str, owner: Path | None = None) -> None:
        """A process that will write gives its study folder as `owner`, and is refused if a server has the database."""
        with _opening():
            self.database = open_database(url, owner)
        self._engine = self.database.engine
        tables = sql.MetaData(schema=self.database.schema)
        self._format = sql.Table("format", tables, sql.Column("version", sql.Integer, primary_key=True))
        self._records = sql.Table(
            "records",
            tables,
            sql.Column("session", sql.Text, primary_key=True),
            sql.Column("kind", sql.Text, primary_key=True),
            sql.Column("number", sql.Integer, primary_key=True),
            sql.Column("running", sql.Boolean, nullable=False),
            sql.Column("body", sql.Text, nullable=False),
        )
        # The key makes it impossible to store a round twice.
        self._rounds = sql.Table(
            "rounds",
            tables,
            sql.Column("session", sql.Text, primary_key=True),
            sql.Column("group_number", sql.Integer, primary_key=True),
            sql.Column("round", sql.Integer, primary_key=True),
            *(sql.Column(name, sql.Text, nullable=False) for name in ("actions", "intended", "movers", "response_ms")),
            sql.Column("time", sql.Float(53), nullable=False),
        )
        self._replies = sql.Table(
            "replies",
            tables,
            sql.Column("session", sql.Text, primary_key=True),
            *(sql.Column(name, sql.Integer, primary_key=True) for name in _CALL_COLUMNS),
            sql.Column("final", sql.Boolean, nullable=False),
            sql.Column("time", sql.Float(53), nullable=False),
            sql.Column("reply", sql.Text, nullable=False),  # JSON, without the two long texts
            sql.Column("prompt", sql.Text, nullable=False),
            sql.Column("text", sql.Text, nullable=False),
        )
        # What comes after its deadline takes the place of the note that it was late.
        self._save_reply = sql.text(
            f"INSERT INTO {self._replies.fullname} VALUES ({', '.join(f':{each.name}' for each in self._replies.c)}) "
            f"ON CONFLICT (session, {', '.join(_CALL_COLUMNS)}) "
            "DO UPDATE SET reply = excluded.reply, prompt = excluded.prompt, text = excluded.text"
        ).compile(self._engine)
        self._save_record = sql.text(
            f"INSERT INTO {self._records.fullname} VALUES (:session, :kind, :number, :running, :body) "
            "ON CONFLICT (session, kind, number) DO UPDATE SET running = excluded.running, body = excluded.body"
        ).compile(self._engine)
        self._add_round = self._rounds.insert(inline=True).compile(self._engine)
        with _opening(), self.database.writing() as connection:
            self._version = self._check_format(connection, tables)
        # A reader leaves an old database as it is, since the old release may still be serving it.
        if self._version < FORMAT_VERSION and owner:
            with _opening(), long_job(), self.database.writing() as connection:
                self._migrate(connection)
            self._version = FORMAT_VERSION

    def _check_format(self, connection: Any, tables: sql.MetaData) -> int:
        self._format.create(connection, checkfirst=True)
        version = connection.scalar(self._format.select())
        if version is None:
            tables.create_all(connection)
            connection.execute(self._format.insert(), version=FORMAT_VERSION)
        elif version not in (1, FORMAT_VERSION):
            raise InputError(
                f"The study's database has format {version}; this exchangelab reads formats 1 and {FORMAT_VERSION}. "
                "Nothing was changed. Use the release that made it."
            )
        return version or FORMAT_VERSION

    def _migrate(self, connection: Any) -> None:
        """From format 1, in one transaction."""
        # This comes first: SQLite's driver begins the transaction only at a statement that changes rows.
        connection.execute(self._format.update().values(version=FORMAT_VERSION))
        records = self._records.c
        for (code,) in connection.execute(sql.select([records.session]).distinct()).fetchall():
            rows = connection.execute(self._records.select(records.session == code)).fetchall()
            with suppress(*_DAMAGE):  # A damaged session stays as it is, and says so when it is read.
                bodies = upgrade_records((row.kind, row.body) for row in rows)
                upgraded = [dict(row) | {"body": body} for row, (_, body) in zip(rows, bodies, strict=True)]
                connection.execute(self._save_record, upgraded)

        old = sql.table(
            "rounds_format_1", *map(sql.column, ("session", *_FORMAT_1_COLUMNS)), schema=self._rounds.schema
        )
        connection.execute(f"ALTER TABLE {self._rounds.fullname} RENAME TO {old.name}")
        self._rounds.create(connection)
        self._replies.create(connection)
        found = iter(connection.execute(old.select()))
        while rows := list(islice(found, _ROUNDS_AT_A_TIME)):
            connection.execute(self._add_round, [_round_row(code, upgrade_round(row)) for code, *row in rows])
        connection.execute(f"DROP TABLE {self._rounds.fullname}_format_1")

    @property
    def migrated(self) -> bool:
        """If not, the release that made the database may still be serving it."""
        return self._version == FORMAT_VERSION

    def scrub(self) -> None:
        self.database.scrub()

    def close(self) -> None:
        self.database.close()

    def write(self, changes: "Mapping[str, Changes]") -> None:
        """Store the changes of several sessions, all or none. On return they are on disk."""
        records = [_record_row(code, record) for code, each in changes.items() for record in each.records.values()]
        rounds = [_round_row(code, _round_values(*closed)) for code, each in changes.items() for closed in each.rounds]
        replies = [_reply_row(code, stored) for code, each in changes.items() for stored in each.replies.values()]
        if not (records or replies):
            return
        with self._writing() as connection:
            for statement, rows in (self._save_record, records), (self._add_round, rounds), (self._save_reply, replies):
                if rows:
                    connection.execute(statement, rows)
            for code, each in changes.items():
                for group, seat in each.forget_times:
                    self._forget_times(connection, code, group, seat)
                if each.forget_prompts:
                    columns = self._replies.c
                    of_groups = (columns.session == code) & columns.group_number.in_(each.forget_prompts)
                    connection.execute(self._replies.update(of_groups).values(prompt="", text=""))

    def _writing(self) -> Any:
        assert self._version == FORMAT_VERSION, "only the database's owner can change it, and migrates it first"
        return self.database.writing()

    def _forget_times(self, connection: Any, code: str, group: int, seat: int) -> None:
        rounds = self._rounds.c
        of_group = (rounds.session == code) & (rounds.group_number == group)
        changed = []
        for number, text in connection.execute(sql.select([rounds.round, rounds.response_ms], of_group)).fetchall():
            response_ms = tuple(None if place == seat else ms for place, ms in enumerate(_BY_SEAT.validate_json(text)))
            changed.append({"number": number, "response_ms": _text(response_ms)})
        if changed:
            connection.execute(self._rounds.update(of_group & (rounds.round == sql.bindparam("number"))), changed)

    def delete(self, codes: Iterable[str]) -> None:
        with self.database.writing() as connection:
            for table in (self._records, self._rounds, self._replies):
                connection.execute(table.delete(table.c.session.in_(list(codes))))

    def running_codes(self) -> list[str]:
        """The sessions with a group in mid-game, or a pool between matches."""
        records = self._records.c
        return [code for (code,) in self._engine.execute(sql.select([records.session], records.running).distinct())]

    def codes(self, game: str | None = None) -> list[str]:
        """All sessions, or those of one game, oldest first."""
        headings = self._headings()
        # One that is damaged is listed all the same, so that reading it says what is wrong.
        times = {code: heading.created if heading else math.inf for code, heading in headings.items()}
        wanted = [
            code for code, heading in headings.items() if not heading or game in (None, heading.design.get("game"))
        ]
        return sorted(wanted, key=lambda code: (times[code], code))

    def codes_without_currency(self) -> list[str]:
        return [code for code, heading in self._headings().items() if heading and not heading.currency.get("code")]

    def _headings(self) -> dict[str, _Heading | None]:
        records = self._records.c
        headings: dict[str, _Heading | None] = {}
        query = sql.select([records.session, records.body], records.kind == Setup.__name__)
        for code, body in self._engine.execute(query).fetchall():
            try:
                headings[code] = _Heading.model_validate_json(body)
            except ValidationError:
                headings[code] = None
        return headings

    def ledger(self, code: str) -> Ledger | None:
        records, found = self._records.c, defaultdict(list)
        query = sql.select([records.kind, records.body], records.session == code).order_by(records.kind, records.number)
        rows = self._engine.execute(query).fetchall()
        if not rows:
            return None
        try:
            for kind, body in rows if self._version == FORMAT_VERSION else upgrade_records(rows):
                found[kind].append(_KINDS[kind].validate_json(body))
            return Ledger(found["Setup"][0], found["Person"], found["Pool"], found["Group"])
        except ValidationError as error:
            fault = error.errors()[0]
            raise damaged(code, f"{error.title} {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
        except _DAMAGE:
            raise damaged(code, "a record is missing or cannot be read") from None

    def history(self, ledger: Ledger) -> dict[int, list[Round]]:
        """By group, the rounds without their times."""
        rounds, history = self._rounds.c, defaultdict(list)
        columns = [rounds.group_number, rounds.actions, rounds.intended, rounds.movers]
        query = sql.select(columns, rounds.session == ledger.setup.code).order_by(rounds.group_number, rounds.round)
        with self._engine.connect() as connection:
            for group, actions, intended, movers in connection.execute(query).cursor:
                history[group].append(_untimed_round(actions, intended, movers))
        return history

    def replies(self, ledger: Ledger, group: int | None = None) -> list[StoredReply]:
        """In order: those of one group in full, or those of all without their prompts and texts."""
        if not ledger.setup.hosted:
            return []
        columns = self._replies.c
        wanted, texts = columns.session == ledger.setup.code, []
        if group is not None:
            wanted, texts = wanted & (columns.group_number == group), [columns.prompt, columns.text]
        call = [columns[name] for name in _CALL_COLUMNS]
        query = sql.select([*call, columns.final, columns.time, columns.reply, *texts], wanted).order_by(*call)
        found = []
        for row in self._engine.execute(query).fetchall():
            reply = replace(_REPLY.validate_json(row.reply), **{column.name: row[column] for column in texts})
            found.append(StoredReply(Call(*row[: len(call)]), reply, row.final, row.time))
        return found

    @contextmanager
    def rounds(self, code: str, groups: range) -> Iterator[Iterable[tuple[Any, ...]]]:
        """The ROUND_COLUMNS of these groups' rounds, in order."""
        rounds, current = self._rounds.c, self._version == FORMAT_VERSION
        wanted = (rounds.session == code) & rounds.group_number.between(groups.start, groups.stop - 1)
        columns = [sql.column(name) for name in (ROUND_COLUMNS if current else _FORMAT_1_COLUMNS)]
        query = sql.select(columns, wanted).order_by(rounds.group_number, rounds.round)
        with self._engine.connect() as connection:
            rows = connection.execute(query).cursor
            yield rows if current else map(upgrade_round, rows)


def damaged(code: str, cause: str) -> InputError:
    return InputError(f"Session {code} is damaged in the database ({cause}).")


@contextmanager
def _opening() -> Iterator[None]:
    try:
        yield
    except sql.exc.SQLAlchemyError as error:
        raise InputError(f"Cannot open the study's database: {reason(error)}") from None


def _record_row(code: str, record: Setup | Person | Pool | Group) -> dict[str, Any]:
    kind = type(record).__name__
    number = 0 if isinstance(record, Setup) else record.number
    running = record.running if isinstance(record, Group) else isinstance(record, Pool) and record.resumes is not None
    body = _KINDS[kind].dump_json(record).decode()
    return {"session": code, "kind": kind, "number": number, "running": running, "body": body}


def _reply_row(code: str, stored: StoredReply) -> dict[str, Any]:
    call, reply, final, time = stored
    brief = _REPLY.dump_json(reply, exclude={"prompt", "text"}).decode()
    row = {"session": code, "final": final, "time": time, "reply": brief, "prompt": reply.prompt, "text": reply.text}
    return row | dict(zip(_CALL_COLUMNS, call, strict=True))


def _round_values(group: int, number: int, closed: Round) -> tuple[Any, ...]:
    actions = _text(closed.actions)
    intended = actions if closed.intended is closed.actions else _text(closed.intended)
    return group, number, actions, intended, closed.movers, _text(closed.response_ms), closed.time


def _text(by_seat: tuple[int | None, ...]) -> str:
    return _BY_SEAT.dump_json(by_seat).decode()


def _round_row(code: str, values: Iterable[Any]) -> dict[str, Any]:
    return {"session": code, **dict(zip(ROUND_COLUMNS, values, strict=True))}


@lru_cache(maxsize=4096)
def _untimed_round(actions: str, intended: str, movers: str) -> Round:
    return Round(_BY_SEAT.validate_json(actions), _BY_SEAT.validate_json(intended), movers)
