"""Which bot each seat of a session has, and whether it works."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from exchangelab.live.play.records import Player, Setup
from games.arms import Arm, Block
from games.draws import seat_keys
from games.errors import InputError
from games.levels import Level
from games.rules import Game
from games.trace import HUMAN
from model_bots.players import Bot, values_text
from model_bots.population import Population
from model_bots.registry import BUILT_IN, Models, models_from
from model_bots.spec import ESTIMATE, Spec, drawn_values, parse_specs, split_specs
from model_bots.typical import TYPICAL, Typical, stand_in, typical_for

# What the trace names as the model when a failed one's move was drawn uniformly.
FALLBACK_MODEL = "random"


class Case(NamedTuple):
    """A bot in a place where the design can put it."""

    text: str
    setting: str
    arm: Arm
    block: Block
    seat: int

    @property
    def level(self) -> Level:
        return self.arm.level


def one_spec(
    text: str, game: str, population: Population | None, models: Models | None = None, typical: Typical | None = None
) -> Spec:
    """Read, but not yet checked against a game or level."""
    names = [name.lower() for name in split_specs(text)]
    shorthands = {TYPICAL: [Spec.of_typical(typical or typical_for(game))]} if TYPICAL in names else {}
    first, *others = parse_specs(text, population, shorthands, models)
    if any(spec != first for spec in others):
        raise InputError(f"give one model, not {text!r}.")
    if first.estimated:
        raise InputError(f"{first}: a bot needs a number for {first.estimated[0]}; `{ESTIMATE}` is for fitting.")
    return first


def stored_spec(text: str, game: str, population: dict[str, Any] | None, sources: Mapping[str, str]) -> Spec:
    """From a session's own copy of the code, which this runs."""
    return one_spec(text, game, Population.model_validate(population) if population else None, models_from(sources))


def reserve_for(arm: Arm, default: str) -> str:
    """What moves for an own model or an agent that fails to: the arm's `bot` if that is built in."""
    text = stand_in(arm, default)
    with suppress(InputError):
        if one_spec(text, arm.game.name, None).model in BUILT_IN:
            return text
    return default


def play_briefly(spec: Spec, case: Case) -> None:
    """Two rounds, which check the model and compile it."""
    size = len(case.block.game.seats)
    bot = Bot(spec, case.level, 0, 0, case.seat)
    bot.begin_match(case.block.terms(2), case.block.labels, ["x"] * size)
    for _ in range(2):
        actions = [0] * size
        actions[case.seat] = bot.choose()
        bot.learn(actions)


class Bots:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._specs: dict[tuple[str, Game, Level], Spec] = {}
        self.failures: dict[tuple[int, int], str] = {}  # By (home table's number, seat)

    def cases(self) -> list[Case]:
        """One for each bot, level and set of terms. A fitted bot has one for each condition too."""
        found: dict[tuple[object, ...], Case] = {}
        for number, arm in enumerate(self._setup.design.arms):
            for seat, occupant in enumerate(arm.occupants):
                text, setting = self._text(number, seat), "bot" if occupant == HUMAN else "seats"
                for block in arm.blocks:
                    key = text, block.terms(2), arm.level, block.condition if self.population else None
                    found.setdefault(key, Case(text, setting, arm, block, seat))
        return list(found.values())

    def rehearse(self) -> list[Spec]:
        """Try the built-in bots, and the reserves of the hosted ones. Returns them all."""
        for case in self.cases():
            text = reserve_for(case.arm, self._setup.default_bot) if case.text in self._setup.hosted else case.text
            try:
                play_briefly(self._spec(text, case.block.game, case.level), case)
            except Exception as error:
                cause = error if isinstance(error, InputError) else f"{text} failed when it was tried: {error!r}"
                raise InputError(f"Setting {case.setting}: {cause}") from error
        return list(self._specs.values())

    def _text(self, arm_number: int, seat: int) -> str:
        if self._setup.pilot_bots:
            return self._setup.pilot_bots[arm_number][seat]
        arm = self._setup.design.arms[arm_number]
        return stand_in(arm, self._setup.default_bot) if arm.occupants[seat] == HUMAN else arm.occupants[seat]

    def player(self, person: int | None, identity: str, arm_number: int, table_number: int, seat: int) -> Player:
        """A seat's record, with the bot that plays it or would stand in."""
        arm, text = self._setup.design.arms[arm_number], self._text(arm_number, seat)
        if text not in self._setup.hosted:
            return self._built_in(person, identity, text, arm, table_number, seat)
        hosted, keys = self._setup.hosted[text], seat_keys(self._setup.seed, table_number, seat)
        population = self.population if hosted.is_fitted else None
        parameters = [
            values_text(hosted.values[str(arm.level)] | drawn_values(population, arm.level, block.labels, keys))
            for block in arm.blocks
        ]
        reserve = self._built_in(None, "", reserve_for(arm, self._setup.default_bot), arm, table_number, seat)
        return Player(person, identity, text, hosted.model, parameters, reserve)

    def _built_in(self, person: int | None, identity: str, text: str, arm: Arm, table: int, seat: int) -> Player:
        try:
            bot = self.new(text, arm, table, seat)
            parameters = [bot.parameters(block.labels) for block in arm.blocks]
        except InputError as error:  # A session from format 1 can name a model whose file had gone.
            self.failures[table, seat] = str(error)
            return Player(person, identity, text, FALLBACK_MODEL, [""] * len(arm.blocks))
        return Player(person, identity, text, bot.spec.model.name, parameters)

    def new(self, text: str, arm: Arm, table: int, seat: int) -> Bot:
        return Bot(self._spec(text, arm.game, arm.level), arm.level, self._setup.seed, table, seat)

    @cached_property
    def population(self) -> Population | None:
        return Population.model_validate(self._setup.population) if self._setup.population else None

    @cached_property
    def _typical(self) -> Typical | None:
        return Typical.model_validate(self._setup.typical) if self._setup.typical else None

    def _spec(self, text: str, game: Game, level: Level) -> Spec:
        if (text, game, level) not in self._specs:
            spec = one_spec(text, game.name, self.population, typical=self._typical)
            spec.check(game, level)
            self._specs[text, game, level] = spec
        return self._specs[text, game, level]
