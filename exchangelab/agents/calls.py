"""Calls to agents outside a live session: side by side, up to a cap, and never twice."""

import hashlib
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import time
from typing import Self

import cloudpickle
from pydantic import TypeAdapter

from analysis.fingerprint import fingerprint
from exchangelab.agents.host import Host
from exchangelab.agents.questions import Question
from exchangelab.agents.seats import Seats
from games.design import Design
from games.errors import InputError
from model_bots.agent import LATE, MAX_ATTEMPTS, Reply
from model_bots.llm import LanguageModel
from model_bots.model import Model
from model_bots.registry import sources_of
from model_bots.spec import Spec

# So many calls running with no word from the agent mean that something is wrong, such as the address or the key.
MAX_SILENT = 10
_REPLY = TypeAdapter(Reply)
_RESUMABLE = "Run it again to go on from here."


class Calls:
    """`file` keeps the replies. `max_calls` counts only the new ones. Use it in a `with` statement."""

    def __init__(
        self,
        file: Path,
        max_calls: int,
        parallel: int,
        megabytes: int = Design.defaults()["bot_megabytes"],
        progress: Callable[[int, int], None] = lambda done, total: None,
        announce: Callable[[str], None] = print,
    ) -> None:
        self.made = self.heard = self.finished = self._expected = 0
        self._announce = announce
        self._file, self._max_calls, self._megabytes, self._progress = file, max_calls, megabytes, progress
        self._threads = ThreadPoolExecutor(parallel)
        self._hosts: dict[str, Host] = {}
        self._code: dict[type[Model], list[str]] = {}
        self._open: dict[str, Future[list[Reply]]] = {}
        # Failures are stored only once the agent is heard again. Or a wrong key would be remembered as a result.
        self._silent: dict[str, Reply] = {}
        self._stop = ""
        self._lock = threading.Lock()
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            self._stored = sqlite3.connect(file, check_same_thread=False, isolation_level=None)
            self._stored.execute("CREATE TABLE IF NOT EXISTS replies (call TEXT PRIMARY KEY, reply TEXT NOT NULL)")
        except sqlite3.Error as error:
            raise InputError(f"Cannot keep the agents' replies in {file}: {error}.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # Calls that are under way have been paid for, so only Ctrl+C does not wait for them.
        self._threads.shutdown(wait=kind is not KeyboardInterrupt, cancel_futures=True)
        for host in self._hosts.values():
            host.close()
        self._threads.shutdown()
        try:
            if kind is None and self._silent:
                if not self.heard:
                    raise InputError(self._silence())
                self._store_failures()
        finally:
            self._stored.close()

    def expect(self, moves: int) -> None:
        """Say what lies ahead."""
        self._expected = moves
        [stored] = self._stored.execute("SELECT count(*) FROM replies").fetchone()
        kept = f" {self._file} holds {stored:,} replies, which are not asked for again." if stored else ""
        needed = f"This needs up to {moves:,} calls, and more if replies are unreadable."
        self._announce(f"{needed} It stops at {self._max_calls:,} new ones (--max-calls).{kept}")

    def ask(self, spec: Spec, question: Question, about: str) -> "Future[list[Reply]]":
        """The reply to each attempt. `about` stands for the question: calls for which it is the same are one call."""
        name = hashlib.sha256(repr((str(spec), self._code_of(spec.model), about)).encode()).hexdigest()
        if name not in self._open:
            self._open[name] = self._threads.submit(self._attempts, spec, question, name)
        self._open[name].add_done_callback(self._count)
        return self._open[name]

    def _code_of(self, model: type[Model]) -> list[str]:
        """An edit to an own agent must bring new replies. One from a notebook or a script has no file."""
        if model is LanguageModel:
            return []
        if model not in self._code:
            self._code[model] = list(sources_of([model]).values()) or [fingerprint(model)]
        return self._code[model]

    def _count(self, _: object) -> None:
        with self._lock:
            self.finished += 1
            self._progress(self.finished, self._expected)

    def _attempts(self, spec: Spec, question: Question, name: str) -> list[Reply]:
        replies: list[Reply] = []
        attempts = 1 if question.for_chances else MAX_ATTEMPTS
        for attempt in range(1, attempts + 1):
            call = f"{name}-{attempt}"
            replies.append(self._recalled(call) or self._call(spec, replace(question, attempt=attempt), call))
            if not replies[-1].worth_retrying:
                break
        return replies

    def _recalled(self, call: str) -> Reply | None:
        with self._lock:
            found = self._stored.execute("SELECT reply FROM replies WHERE call = ?", [call]).fetchone()
            reply = _REPLY.validate_json(found[0]) if found else None
            if reply and reply.heard:
                self.heard += 1
        return reply

    def _call(self, spec: Spec, question: Question, call: str) -> Reply:
        with self._lock:
            if self.made >= self._max_calls:
                self._stop = self._stop or (
                    f"Stopped at the cap of {self._max_calls:,} calls. The replies are kept in {self._file}: run it "
                    "again to go on, with a higher --max-calls if you like."
                )
            if self._stop:
                raise InputError(self._stop)
            self.made += 1
            future = self._host(spec).submit(replace(question, asked=time()))
        try:
            reply = future.result(question.seconds)
        except TimeoutError:
            reply = Reply(outcome=LATE, detail="It did not move by the deadline.")
        with self._lock:
            if reply.heard:
                self.heard += 1
                self._store_failures()
                self._store(call, reply)
            elif question.for_chances:  # No stand-in can be scored in its place.
                self._stop = f"{spec} could not be scored ({reply.outcome}). {reply.detail} {_RESUMABLE}"
                raise InputError(self._stop)
            else:
                self._silent[call] = reply
                if len(self._silent) >= MAX_SILENT:
                    self._stop = self._silence()
                    self._silent.clear()
        return reply

    def _silence(self) -> str:
        *_, last = self._silent.values()
        return f"An agent failed {len(self._silent)} calls running ({last.outcome}). {last.detail} {_RESUMABLE}"

    def _store_failures(self) -> None:
        for call, reply in self._silent.items():
            self._store(call, reply)
        self._silent.clear()

    def _store(self, call: str, reply: Reply) -> None:
        self._stored.execute("INSERT OR IGNORE INTO replies VALUES (?, ?)", [call, _REPLY.dump_json(reply).decode()])

    def _host(self, spec: Spec) -> Host:
        if str(spec) not in self._hosts:
            load = partial(cloudpickle.loads, cloudpickle.dumps(spec))
            self._hosts[str(spec)] = Host(Seats(load, spec.model is not LanguageModel), self._megabytes)
        return self._hosts[str(spec)]
