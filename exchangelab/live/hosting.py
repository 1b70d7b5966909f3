"""The processes of the sessions' own models and agents, and the replies that have come from them."""

from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from exchangelab.agents.host import Host
from exchangelab.agents.seats import Seats
from exchangelab.live.play.bots import stored_spec
from exchangelab.live.play.programs import Ask, Call
from exchangelab.live.play.records import Setup
from model_bots.agent import Reply
from model_bots.llm import LanguageModel

IDLE_SECONDS = 60
_JOBS_AT_ONCE = 3


class Hosts:
    """One process for each bot that a session names, so that one's fault costs no other a move.

    The lab calls this under its lock. `on_reply` is called from other threads.
    """

    def __init__(self) -> None:
        self.on_reply: Callable[[], Any] = lambda: None
        self._hosts: dict[str, dict[str, Host]] = {}
        self._last_wanted: dict[str, float] = {}
        self._threads = ThreadPoolExecutor(_JOBS_AT_ONCE)
        # A call stays here until its reply is on disk. A session that is read back meanwhile does not repeat it.
        self._calls: dict[tuple[str, Call], Future[Reply]] = {}

    @property
    def busy(self) -> bool:
        return bool(self._calls)

    def run(self, job: Callable[[], None]) -> None:
        """The server's own long work on bots. Several run at once, so that no session waits for another's."""
        self._threads.submit(job)

    def keep_ready(self, setup: Setup, now: float) -> None:
        """Start the session's processes while its people are still in the lobby."""
        if setup.hosted:
            self._last_wanted[setup.code] = now
            for bot in setup.hosted:
                self._host(setup, bot)

    def ask(self, setup: Setup, ask: Ask) -> None:
        if (setup.code, ask.call) not in self._calls:
            future = self._calls[setup.code, ask.call] = self._host(setup, ask.bot).submit(ask.question)
            future.add_done_callback(lambda _: self.on_reply())

    def replies(self) -> list[tuple[str, Call, Reply]]:
        return [(code, call, future.result()) for (code, call), future in self._calls.items() if future.done()]

    def forget(self, code: str, call: Call) -> None:
        del self._calls[code, call]

    def close_idle(self, now: float) -> None:
        for code in [code for code in self._hosts if now - self._last_wanted.setdefault(code, now) > IDLE_SECONDS]:
            if all(future.done() for (session, _), future in self._calls.items() if session == code):
                self._close(code)

    def close(self, codes: Collection[str] | None = None) -> None:
        """For these sessions or for all, whatever calls are open."""
        for code in list(self._hosts) if codes is None else codes:
            self._close(code)
            self._calls = {key: future for key, future in self._calls.items() if key[0] != code}

    def _close(self, code: str) -> None:
        self._last_wanted.pop(code, None)
        for host in self._hosts.pop(code, {}).values():
            host.close()

    def _host(self, setup: Setup, bot: str) -> Host:
        hosts = self._hosts.setdefault(setup.code, {})
        if bot not in hosts:
            is_own = setup.hosted[bot].model != LanguageModel.name
            load = partial(stored_spec, bot, setup.design.game, setup.population, setup.own_models if is_own else {})
            study = next((str(Path(file).parent.parent) for file in setup.own_models), "")
            hosts[bot] = Host(Seats(load, is_own), setup.design.bot_megabytes, study)
        return hosts[bot]
