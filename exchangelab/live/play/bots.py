"""The bots of a session. They hold nothing that the stored rounds cannot rebuild."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import NamedTuple

from exchangelab.live.play.group import Round
from exchangelab.live.play.records import Player, Pool, Setup
from games.draws import derive_seed
from games.errors import InputError
from games.levels import Level
from games.trace import HUMAN
from model_bots.players import Bot
from model_bots.population import Population
from model_bots.spec import Spec, parse_bots

log = logging.getLogger("exchangelab")
# What the trace names as the model when a failed one's move was drawn uniformly.
FALLBACK_MODEL = "random"


class Match(NamedTuple):
    identities: list[str]
    rounds: Sequence[Round]


@dataclass
class _Pupil:
    bot: Bot
    matches: int = 0
    rounds: int = 0


class Bots:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._specs: dict[tuple[str, Level], Spec] = {}
        self._pupils: dict[tuple[int, int], _Pupil] = {}
        self.failures: dict[tuple[int, int], str] = {}  # By (home table's number, seat)

    def rehearse(self) -> None:
        """Play two rounds with every model at every level. This checks them, and compiles those that need it."""
        design = self._setup.design
        wanted = {name: "seats" for name in design.occupants if name != HUMAN} | {design.bot: "bot"}
        for text, setting in wanted.items():
            for level in design.levels:
                try:
                    bot = Bot(self._spec(text, level), level, 0, 0, 0)
                    bot.begin_match(design.rules, 0, ["x"] * len(design.occupants))
                    for _ in range(2):
                        bot.learn(bot.choose())
                except Exception as error:
                    cause = error if isinstance(error, InputError) else f"{text} failed when it was tried: {error!r}"
                    raise InputError(f"Setting {setting}: {cause}") from error

    def player(self, person: int | None, identity: str, level: Level, table_number: int, seat: int) -> Player:
        """A seat's record, with the bot that plays it or would stand in."""
        design = self._setup.design
        text = design.bot if design.occupants[seat] == HUMAN else design.occupants[seat]
        try:
            bot = Bot(self._spec(text, level), level, self._setup.seed, table_number, seat)
        except InputError as error:  # Its file has gone from the study since the session was created.
            self.failures[table_number, seat] = str(error)
            return Player(person, identity, text, FALLBACK_MODEL, "")
        return Player(person, identity, text, bot.spec.model.name, bot.parameters)

    def move(self, pool: Pool, home: int, seat: int, past: Sequence[Match]) -> tuple[int, bool]:
        """The next action of a player who has been through `past`, and whether its model has failed."""
        key = pool.table_number(home), seat
        if key not in self.failures:
            try:
                return self._caught_up(pool, home, seat, past).choose(), False
            except Exception as error:  # A researcher's model may raise anything, and people are waiting.
                log.exception("A bot failed in session %s, and moves at random from now on.", self._setup.code)
                self.failures[key] = f"{pool.players[home][seat].spec}: {error!r}"
        random = Random(derive_seed(self._setup.seed, *key, len(past), len(past[-1].rounds)))
        return random.randrange(self._setup.design.rules.n_actions), True

    def _caught_up(self, pool: Pool, home: int, seat: int, past: Sequence[Match]) -> Bot:
        key = pool.table_number(home), seat
        if key not in self._pupils:
            level = Level.parse(pool.level)
            spec = self._spec(pool.players[home][seat].spec, level)
            self._pupils[key] = _Pupil(Bot(spec, level, self._setup.seed, *key))
        pupil = self._pupils[key]
        for number in range(max(pupil.matches, 1), len(past) + 1):
            match = past[number - 1]
            if number > pupil.matches:
                pupil.bot.begin_match(self._setup.design.games[pool.condition], seat, match.identities)
                pupil.matches, pupil.rounds = number, 0
            for closed in match.rounds[pupil.rounds :]:
                pupil.bot.learn(closed.profile)
            pupil.rounds = len(match.rounds)
        return pupil.bot

    @cached_property
    def _population(self) -> Population | None:
        return Population.model_validate(self._setup.population) if self._setup.population else None

    def _spec(self, text: str, level: Level) -> Spec:
        if (text, level) not in self._specs:
            specs = parse_bots(text, self._setup.design.rules, level, self._population)
            if any(spec != specs[0] for spec in specs):
                raise InputError(f"give one model, not {text!r}.")
            self._specs[text, level] = specs[0]
        return self._specs[text, level]
