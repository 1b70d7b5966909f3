"""The built-in bots of a session. They hold nothing that the stored rounds cannot rebuild."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, takewhile
from random import Random
from typing import Any, NamedTuple

import numpy as np

from exchangelab.live.play.group import Group, Round
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import Player, Setup
from games.arms import Arm, Block
from games.arrays import Ints
from games.draws import derive_seed, seat_keys
from games.errors import InputError
from games.levels import Level
from games.rules import Game
from games.trace import HUMAN
from model_bots.catch_up import PastMatch, catch_up
from model_bots.players import Bot, values_text
from model_bots.population import Population
from model_bots.registry import BUILT_IN, Models, models_from
from model_bots.spec import ESTIMATE, Spec, drawn_values, parse_specs, split_specs
from model_bots.typical import TYPICAL, Typical, stand_in, typical_for

log = logging.getLogger("exchangelab")
# What the trace names as the model when a failed one's move was drawn uniformly.
FALLBACK_MODEL = "random"
# Up to this many rounds in all, bots learn their pasts as they move. That takes about 20 ms.
_FEW_ROUNDS = 200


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


class _Past(NamedTuple):
    group: Group
    rounds: int


@dataclass
class _Progress:
    """A bot, and how much of its seat's history it has learnt."""

    bot: Bot
    matches: int = 0
    rounds: int = 0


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
        self._progress: dict[tuple[int, int], _Progress] = {}
        self._batched: set[tuple[int, int]] = set()
        self._rebuilding: set[tuple[int, int]] = set()  # Those of them that are not yet done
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
            bot = Bot(self._spec(text, arm.game, arm.level), arm.level, self._setup.seed, table, seat)
            parameters = [bot.parameters(block.labels) for block in arm.blocks]
        except InputError as error:  # A session from format 1 can name a model whose file had gone.
            self.failures[table, seat] = str(error)
            return Player(person, identity, text, FALLBACK_MODEL, [""] * len(arm.blocks))
        return Player(person, identity, text, bot.spec.model.name, parameters)

    def move(self, ledger: Ledger, group: Group, seat: int, history: Mapping[int, Sequence[Round]]) -> tuple[int, bool]:
        """The next action of a seat's bot, or of a hosted one's reserve, and whether its model has failed."""
        key = (ledger.home_table(group, seat), seat)
        past = ledger.matches_of(group, seat)
        if key not in self.failures:
            try:
                return self._caught_up(ledger, key, past, history).choose(), False
            except Exception as error:  # People are waiting.
                log.exception("A bot failed in session %s, and moves at random from now on.", self._setup.code)
                self.failures[key] = f"{ledger.players(group)[seat].spec}: {error!r}"
        random = Random(derive_seed(self._setup.seed, *key, len(past), group.played))
        return random.randrange(len(ledger.arm_of(group).game.acts[seat])), True

    def rebuilds(
        self, ledger: Ledger, groups: Iterable[Group], history: Mapping[int, Sequence[Round]], stand_ins: bool = False
    ) -> list[Callable[[], None]]:
        """Jobs for another thread, which rebuild the bots that have much to learn, as after a restart.

        With `stand_ins`, those of the people who have not chosen are rebuilt too.
        """
        alike: dict[tuple[object, ...], dict[tuple[int, int], list[_Past]]] = defaultdict(dict)
        for group in groups:
            for place, seat in enumerate(group.seats):
                key = ledger.home_table(group, place), place
                if key in self._progress or key in self._batched:
                    continue
                if seat.choice is not None or (seat.attended and not stand_ins):
                    continue
                text, arm = ledger.players(group)[place].spec, ledger.arm_of(group)
                # A match that ended before its first round, or has only just begun, is left to `_caught_up`.
                matches = takewhile(lambda each: each.played, ledger.matches_of(group, place))
                past = [_Past(match, match.played) for match in matches]
                if past and text not in self._setup.hosted:
                    alike[text, arm.level, arm.game.neighbours, arm.game.acts, arm.game.acts[place]][key] = past
        batches = list(alike.values())
        if sum(match.rounds for members in batches for past in members.values() for match in past) <= _FEW_ROUNDS:
            return []
        self._batched.update(*batches)
        self._rebuilding.update(*batches)
        return [partial(self._rebuild, ledger, members, history) for members in batches]

    def awaited(self, ledger: Ledger, group: Group) -> bool:
        """Whether a bot that must move in this group is still being rebuilt."""
        return bool(self._rebuilding) and any(
            seat.choice is None and (ledger.home_table(group, place), place) in self._rebuilding
            for place, seat in enumerate(group.seats)
        )

    def _rebuild(
        self,
        ledger: Ledger,
        members: Mapping[tuple[int, int], list[_Past]],
        history: Mapping[int, Sequence[Round]],
    ) -> None:
        arrays: dict[int, Ints] = {}  # Each group's actions, which its seats share

        def recalled(group: Group, count: int, seat: int) -> PastMatch:
            rounds = history[group.number][:count]
            if group.number not in arrays:
                actions = chain.from_iterable([closed.actions for closed in rounds])
                arrays[group.number] = np.fromiter(actions, int).reshape(count, -1)
            intended = arrays[group.number][:, seat]
            if ledger.terms(group).execution_noise:
                intended = np.array([closed.intended[seat] for closed in rounds])
            return PastMatch(ledger.start_of(group, seat), arrays[group.number], intended)

        try:
            bots = {key: self._new_bot(ledger, key, past[0].group) for key, past in members.items()}
            if all(bot.spec.model in BUILT_IN for bot in bots.values()):
                pasts = [[recalled(*each, seat) for each in past] for (_, seat), past in members.items()]
                catch_up(list(bots.values()), pasts)
                for key, past in members.items():
                    self._progress[key] = _Progress(bots[key], len(past), past[-1].rounds)
        except Exception:  # Each bot then tries alone, and is dealt with if it fails too.
            log.exception("The bots of session %s could not be rebuilt together.", self._setup.code)
        finally:
            self._rebuilding.difference_update(members)

    def _new_bot(self, ledger: Ledger, key: tuple[int, int], first: Group) -> Bot:
        player, arm = ledger.players(first)[key[1]], ledger.arm_of(first)
        text = player.spec
        if text in self._setup.hosted:
            text = player.reserve.spec if player.reserve else FALLBACK_MODEL
        return Bot(self._spec(text, arm.game, arm.level), arm.level, self._setup.seed, *key)

    def _caught_up(
        self, ledger: Ledger, key: tuple[int, int], past: Sequence[Group], history: Mapping[int, Sequence[Round]]
    ) -> Bot:
        _, seat = key
        if key not in self._progress:
            self._progress[key] = _Progress(self._new_bot(ledger, key, past[0]))
        progress = self._progress[key]
        for number in range(max(progress.matches, 1), len(past) + 1):
            group = past[number - 1]
            if number > progress.matches:
                progress.bot.begin(ledger.start_of(group, seat))
                progress.matches, progress.rounds = number, 0
            for closed in history[group.number][progress.rounds :]:
                progress.bot.learn(closed.actions, closed.intended[seat])
            progress.rounds = group.played
        return progress.bot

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
