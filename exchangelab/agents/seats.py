"""Inside a host's process: the seats of one model or agent."""

import math
import operator
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

from exchangelab.agents.questions import Presentation, Question
from exchangelab.agents.reading import Reader
from games.errors import InputError
from model_bots.agent import ANSWERED, ERROR, UNREADABLE, Agent, Reply, Turn
from model_bots.faults import own_faults
from model_bots.players import Bot
from model_bots.spec import Spec
from model_bots.story import Event, Start

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|DATABASE_URL", re.IGNORECASE)
_SHORTEST_SECRET = 8
_MAX_DETAIL, _MAX_TEXT = 500, 1_000_000
_LOADING = threading.Lock()


@dataclass
class _Seat:
    presentation: Presentation | None
    story: list[Event] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)
    bot: Bot | None = None
    learnt: int = 0
    reader: Reader | None = None
    agent: Agent | None = None


class Seats:
    """`load` gives the spec. It runs the researcher's file, so it is called only in the host's process."""

    def __init__(self, load: Callable[[], Spec], is_own: bool) -> None:
        self._load, self.is_own = load, is_own
        self._loaded: Spec | None = None
        self._seats: dict[Any, _Seat] = {}

    def warm_up(self) -> None:
        with suppress(BaseException):  # The first question reports it.
            self._spec()
            if not self.is_own:
                import_module("openai.resources.chat")

    def _spec(self) -> Spec:
        with _LOADING:
            self._loaded = self._loaded or self._load()
        return self._loaded

    def note(self, question: Question) -> None:
        self._seats.setdefault((question.player, question.seat), _Seat(question.presentation)).story += question.story

    def answer(self, question: Question) -> Reply:
        seat, began = self._seats[question.player, question.seat], time.monotonic()
        try:
            with reported():
                spec = self._spec()
                reply = _agents_reply(spec, seat, question) if spec.is_agent else _models_move(spec, seat, question)
        except InputError as error:
            reply = Reply(outcome=ERROR, detail=str(error))
        return _fit_to_store(reply, time.monotonic() - began)


@contextmanager
def reported() -> Iterator[None]:
    """Whatever a researcher's code raises becomes an InputError, with its line where that is known."""
    try:
        with own_faults():
            yield
    except BaseException as error:
        text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(without_secrets(text)) from None


def _models_move(spec: Spec, seat: _Seat, question: Question) -> Reply:
    with seat.lock:
        # A bot that raises may be half-way through a round, so it is kept only if all goes well.
        bot, seat.bot = seat.bot, None
        if bot is None or seat.learnt > question.length:
            assert isinstance(question.player, tuple)
            seed, table = question.player
            bot, seat.learnt = Bot(spec, question.level, seed, table, question.seat), 0
        for event in seat.story[seat.learnt : question.length]:
            if isinstance(event, Start):
                bot.begin(event)
            else:
                bot.learn(event.actions, event.intended)
        action = bot.choose()
        seat.bot, seat.learnt = bot, question.length
    return Reply(action)


def _agents_reply(spec: Spec, seat: _Seat, question: Question) -> Reply:
    assert seat.presentation and issubclass(spec.model, Agent)
    with seat.lock:
        seat.reader = seat.reader or Reader(seat.presentation, question.arrangement)
        turn = seat.reader.turn(seat.story, question)
        seat.agent = seat.agent or spec.model(turn.briefing, spec.values)
    if question.for_chances:
        return _checked_chances(seat.agent.chances(turn), turn)
    return _checked_move(seat.agent.move(turn), turn)


def _checked_move(said: Any, turn: Turn) -> Reply:
    reply = said if isinstance(said, Reply) else Reply(said)
    if reply.outcome != ANSWERED:
        return replace(reply, action=None)
    with suppress(TypeError):
        if (action := operator.index(reply.action)) in turn.buttons:  # type: ignore[arg-type]
            return replace(reply, action=action)
    detail = f"{reply.action!r} is none of the actions {sorted(turn.buttons)}."
    return replace(reply, action=None, outcome=UNREADABLE, detail=detail)


def _checked_chances(said: Any, turn: Turn) -> Reply:
    reply = replace(said, action=None) if isinstance(said, Reply) else Reply(chances=said)
    if reply.outcome != ANSWERED:
        return replace(reply, chances=None)
    chances = [float(each) for each in (() if reply.chances is None else reply.chances)]
    if len(chances) != len(turn.buttons) or min(chances) < 0 or not 0 < sum(chances) < math.inf:
        raise InputError(f"`chances` must give a probability for each of the {len(turn.buttons)} actions.")
    return replace(reply, chances=chances)


def _fit_to_store(reply: Reply, seconds: float) -> Reply:
    def text(value: object, longest: int) -> str:
        """Databases refuse NUL and halves of a surrogate pair."""
        return without_secrets(str(value))[:longest].replace("\0", "").encode(errors="replace").decode()

    def count(value: object) -> int | None:
        return value if type(value) is int and 0 <= value < 2**31 else None

    return Reply(
        action=reply.action,
        outcome=text(reply.outcome, _MAX_DETAIL),
        detail=text(reply.detail, _MAX_DETAIL),
        prompt=text(reply.prompt, _MAX_TEXT),
        text=text(reply.text, _MAX_TEXT),
        served_by=text(reply.served_by, _MAX_DETAIL),
        prompt_tokens=count(reply.prompt_tokens),
        reply_tokens=count(reply.reply_tokens),
        chances=reply.chances if reply.action is None else None,
        seconds=round(seconds, 3),
    )


def without_secrets(text: str) -> str:
    for name, value in os.environ.items() if text else ():
        if len(value) >= _SHORTEST_SECRET and _SECRET_NAME.search(name):
            text = text.replace(value, "[key]")
    return text
