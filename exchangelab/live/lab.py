"""Sessions in memory, kept in step with the store and with people's sockets.

The one rule here: a change is on disk before anyone hears of it. If that fails, the session is dropped from memory
and its sockets are closed, just as in a crash, and it is read back from disk when they reconnect.
"""

import json
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from exchangelab.live.database import OUTAGES
from exchangelab.live.feed import Feed
from exchangelab.live.health import Health
from exchangelab.live.hosting import Hosts
from exchangelab.live.play.records import Person, Setup
from exchangelab.live.play.session import Changes, Session
from exchangelab.live.store import Store
from games.errors import InputError

MAX_MESSAGE_LENGTH = 1000
MAX_USELESS_A_SECOND = 50
MAX_TABS = 4
IDLE_SECONDS = 600
# Socket close codes. After the last two a browser does not reconnect.
REFUSED, TOO_BIG, RESTARTING, UNKNOWN, OTHER_TAB = 1008, 1009, 1012, 4001, 4002
_NO_CHANGES = Changes()


class _Choice(BaseModel, strict=True):
    do: Literal["choose"]
    block: int
    round: int
    button: int


class _Request(BaseModel):
    do: Literal["back", "leave"]


_MESSAGE: TypeAdapter[_Choice | _Request] = TypeAdapter(Annotated[_Choice | _Request, Field(discriminator="do")])


class NoSuchSessionError(InputError):
    pass


@dataclass(eq=False)
class Connection:
    """One socket of one person."""

    session: Session
    person: Person
    feed: Feed
    send: Callable[[str], None]
    close: Callable[[int], None]
    useless: int = 0  # Messages that changed nothing, in the second that began at `since`
    since: float = 0.0


class Lab:
    """Safe to call from the event loop and from oTree's page threads at once."""

    def __init__(self, store: Store, clock: Callable[[], float] = time.time) -> None:
        self.store = store
        self.clock = clock
        self.health = Health(store.database)
        self.interrupted: set[str] = set()  # Sessions that an outage has dropped from memory
        self.hosts = Hosts()
        self._lock = threading.RLock()
        self._loading: dict[str, threading.Lock] = {}
        self._sessions: dict[str, Session] = {}
        self._last_used: dict[str, float] = {}
        self._connections: dict[tuple[str, int], list[Connection]] = defaultdict(list)

    def create(self, setup: Setup) -> None:
        self.store.write({setup.code: Changes({0: setup})})

    def delete(self, codes: list[str]) -> None:
        with self._lock:
            self._drop(codes)
            self.hosts.close(codes)
        self.store.delete(codes)
        self.store.scrub()

    def load(self, code: str) -> Session:
        """Reading a long session takes a while, so it is done outside the lock, and best from a thread."""
        self._last_used[code] = self.clock()
        if session := self._sessions.get(code):
            return session
        try:
            with self._loading.setdefault(code, threading.Lock()):
                session = self._sessions.get(code) or self._read(code)
        finally:
            self._loading.pop(code, None)
        return session

    def is_loaded(self, code: str) -> bool:
        return code in self._sessions

    def _read(self, code: str) -> Session:
        ledger = self.store.ledger(code)
        if ledger is None:
            self._last_used.pop(code, None)
            raise NoSuchSessionError(f"There is no session {code!r} of these games.")
        session = Session(ledger, self.store.history(ledger), self.store.replies(ledger))
        if session.running:
            with suppress(InputError):  # A model that no longer works is dealt with when it has to move.
                session.bots.rehearse()
        with self._lock:
            session.restart_clocks(self.clock())
            return self._sessions.setdefault(code, session)

    def resume(self) -> None:
        """After a restart, set the deadlines of unfinished games running, whether or not anyone comes back."""
        self.interrupted.update(self.store.running_codes())
        self.reload_interrupted()

    def close(self) -> None:
        with self._lock:
            self.hosts.close()

    def reload_interrupted(self) -> None:
        for code in list(self.interrupted):
            self.interrupted.discard(code)
            with self._contained([code]), suppress(NoSuchSessionError):
                self.load(code)

    def restart_clocks(self) -> None:
        """Give everyone their full time again."""
        with self._lock:
            for session in self._sessions.values():
                session.restart_clocks(self.clock())

    @contextmanager
    def open(self, code: str) -> Iterator[Session]:
        """A session to read or change. An InputError must come before any change."""
        self.load(code)
        with self._lock:
            session = self._sessions.get(code) or self._read(code)
            try:
                yield session
            except InputError:
                raise
            except Exception:
                self._drop([code])
                raise
            self._commit()

    def connect(self, code: str, token: str, send: Callable[[str], None], close: Callable[[int], None]) -> Connection:
        with self.open(code) as session:
            number = token.partition("-")[0]
            person = session.people.get(int(number)) if number.isdecimal() and len(number) < 10 else None
            if not person or not secrets.compare_digest(person.token.encode(), token.encode()):
                raise InputError("This link does not belong to anyone in the session.")
            connections = self._connections[code, person.number]
            if len(connections) >= MAX_TABS:
                connections.pop(0).close(OTHER_TAB)
            connection = Connection(session, person, Feed(session, person), send, close)
            connections.append(connection)
            session.connect(person, self.clock())
            return connection

    def issue_token(self, session: Session, person: Person) -> str:
        """Let a person into the lobby."""
        if not person.token:
            person.token = f"{person.number}-{secrets.token_urlsafe(18)}"
            session.save(person)
        return person.token

    def disconnect(self, connection: Connection) -> None:
        with self._lock:
            key = connection.session.setup.code, connection.person.number
            if connection in self._connections.get(key, ()):
                self._connections[key].remove(connection)
                if not self._connections[key]:
                    del self._connections[key]
                    connection.session.disconnect(connection.person)

    def receive(self, connection: Connection, text: str | bytes) -> None:
        """Act on a message. Nothing is stored or answered until `commit`, so that many can share one write."""
        session, person = connection.session, connection.person
        with self._lock, self._contained([session.setup.code]):
            if connection not in self._connections.get((session.setup.code, person.number), ()):
                return
            if len(text) <= MAX_MESSAGE_LENGTH and self._act(session, person, text):
                return
            # Anything else is answered with the person's state, which is also how a browser tests its connection.
            if abs(self.clock() - connection.since) > 1:
                connection.useless, connection.since = 0, self.clock()
            connection.useless += 1
            session.changes.tell.add(person.number)
            if len(text) > MAX_MESSAGE_LENGTH or connection.useless > MAX_USELESS_A_SECOND:
                self.disconnect(connection)
                connection.close(TOO_BIG if len(text) > MAX_MESSAGE_LENGTH else REFUSED)

    def tick(self) -> None:
        with self._lock:
            self.take_replies()
            now = self.clock()
            for code, session in list(self._sessions.items()):
                with self._contained([code]):
                    session.tick(now)
            self.commit()
            for code, session in list(self._sessions.items()):
                if session.present or session.running:
                    self._last_used[code] = now
                    self.hosts.keep_ready(session.setup, now)
                elif now - self._last_used.get(code, now) > IDLE_SECONDS:
                    self._drop([code])
            self.hosts.close_idle(now)

    def take_replies(self) -> None:
        """From own models and agents. One whose session is out of memory, or cannot be stored, waits until it can."""
        with self._lock:
            taken = [each for each in self.hosts.replies() if each[0] in self._sessions]
            for code, call, reply in taken:
                if session := self._sessions.get(code):
                    with self._contained([code]):
                        session.hear(call, reply, self.clock())
            if taken:
                self.commit()
            for code, call, _ in taken:
                if code in self._sessions:
                    self.hosts.forget(code, call)

    def commit(self) -> None:
        with self._lock, suppress(Exception):  # `_commit` has dealt with it.
            self._commit()

    def _commit(self) -> None:
        changed = {code: each.changes for code, each in self._sessions.items() if each.changes != _NO_CHANGES}
        try:
            self.store.write(changed)
        except Exception as error:
            self._fail(list(changed), error)
            raise
        if any(changes.records for changes in changed.values()):
            self.health.storage_worked()
        now = self.clock()
        for code, changes in changed.items():
            session = self._sessions[code]
            session.changes = Changes()
            with self._contained([code]):
                for job in changes.jobs:
                    self.hosts.run(job)
                for ask in changes.asks:
                    self.hosts.ask(session.setup, ask)
                for number in changes.tell:
                    for connection in self._connections.get((code, number), ()):
                        connection.send(json.dumps(connection.feed.update(now), separators=(",", ":")))

    def _act(self, session: Session, person: Person, text: str | bytes) -> bool:
        """Whether the message changed anything."""
        try:
            message = _MESSAGE.validate_json(text)
        except ValidationError:
            return False
        if isinstance(message, _Choice):
            return session.choose(person, message.block, message.round, message.button, self.clock())
        if message.do == "back":
            return session.come_back(person, self.clock())
        return session.leave(person, self.clock())

    @contextmanager
    def _contained(self, codes: list[str]) -> Iterator[None]:
        """An error drops these sessions from memory, and goes no further."""
        try:
            yield
        except Exception as error:
            self._fail(codes, error)

    def _fail(self, codes: list[str], error: Exception) -> None:
        with self._lock:
            self._drop(codes)
        if isinstance(error, OUTAGES):
            self.health.storage_failed(error, self.clock())
            self.interrupted.update(codes)
        else:
            for code in codes:
                self.health.step_failed(code, error, self.clock())

    def _drop(self, codes: Iterable[str]) -> None:
        for code in codes:
            self._sessions.pop(code, None)
            self._last_used.pop(code, None)
            for key in [key for key in self._connections if key[0] == code]:
                for connection in self._connections.pop(key):
                    connection.close(RESTARTING)
