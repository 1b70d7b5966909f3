"""What a model is: one definition that serves live play, pilots and likelihoods."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games.arrays import Bools, Floats, Ints
from games.errors import InputError
from games.levels import Level
from games.rules import Game
from games.view import Briefing, Observation
from model_bots.noise import Noise
from model_bots.parameters import Number, Option, Parameter, Value

_FOR_THE_WHOLE_BATCH = ("briefing", "repertoire", "_lapses", "_padding", "_uniform")
PROBABILITY, LOG_ODDS = "probability", "log odds"
_LARGEST_EXPONENT = 700.0


class _Restart(NamedTuple):
    """The state of a first round under this briefing and these values."""

    briefing: Briefing
    values: Mapping[str, Any]
    state: dict[str, Any]


class Model(ABC):
    """A batch of `n` seats played by one rule. State is arrays whose last axis runs over the seats.

    `probabilities` changes no state, and `learn` draws no random numbers.
    """

    name: ClassVar[str]
    source: ClassVar[str] = ""
    games: ClassVar[tuple[str, ...]] = ("ipd", "network")
    # Whether it reads its acts from `briefing.gestures`. If not, it plays only networks whose acts are the square's.
    any_network: ClassVar[bool] = False
    # The lowest level that shows what the model needs.
    level: ClassVar[Level] = Level.NONSOCIAL
    # Defaults that differ from the parameters' declared ones. This is how a subclass makes a preset.
    preset: ClassVar[Mapping[str, Value]] = {}
    # The parameters that `fit` estimates unless told otherwise. None means every Number.
    free: ClassVar[tuple[str, ...] | None] = None
    # The state that survives from one match to the next. All else goes back to what `start` makes.
    keeps: ClassVar[tuple[str, ...]] = ()
    # Whether a move costs many times what a few array operations do. Fitting then takes fewer draws.
    costly: ClassVar[bool] = False
    # PROBABILITY or LOG_ODDS, if that is a weighted sum in which the parameters are the weights, and the history alone
    # gives the terms. A fit of a built-in model then works the terms out once.
    linear_in: ClassVar[str] = ""

    lapse = Number("chance of a uniformly random move", 0.0, search=(0.0001, 1.0), log=True)

    _last_restart: _Restart | None = None

    def __init__(self, briefing: Briefing, values: Mapping[str, Any]) -> None:
        """`values` are checked by `Spec`. A Number may be given once, or once for each seat."""
        self.briefing = briefing
        self.n = len(briefing.best)
        self._values = values
        filled = {**self.defaults(briefing.level), **values}
        for name, parameter in self.parameters().items():
            value = filled[name]
            setattr(self, name, np.full(self.n, value, dtype=float) if isinstance(parameter, Number) else value)
        self._lapses = bool(self.lapse.any())
        self._heed_legal_acts()
        self.start()

    @classmethod
    @cache
    def parameters(cls) -> dict[str, Parameter]:
        names = [name for base in reversed(cls.__mro__) for name in vars(base)]
        declared = {name: getattr(cls, name) for name in sorted(names, key=lambda name: name == "lapse")}
        return {name: value for name, value in declared.items() if isinstance(value, Number | Option)}

    @classmethod
    def is_built_in(cls) -> bool:
        return cls.__module__.startswith("model_bots.")

    @classmethod
    def free_numbers(cls) -> dict[str, Number]:
        """The parameters that `fit` estimates unless told otherwise."""
        numbers = {name: each for name, each in cls.parameters().items() if isinstance(each, Number)}
        return {name: each for name, each in numbers.items() if cls.free is None or name in cls.free}

    @classmethod
    def free_in(cls, games: Sequence[Game], level: Level) -> set[str]:
        """The names of those for data with these games and this highest level, which may need more or fewer."""
        return set(cls.free_numbers())

    @classmethod
    def defaults(cls, level: Level) -> dict[str, Value]:
        """The values used where none are given."""
        return {name: parameter.default for name, parameter in cls.parameters().items()} | dict(cls.preset)

    @classmethod
    def cannot_play(cls, game: Game, values: Mapping[str, Value]) -> str:
        """Why it cannot play this game with these parameters, to follow its name in a sentence. Empty if it can."""
        if game.name not in cls.games:
            return f"plays {' and '.join(cls.games)}, not {game.name}"
        if game.has_targets and not (cls.any_network or game.has_molms_acts):
            return "needs a network in which each seat rewards or punishes one of two neighbours, at no cost"
        return ""

    @classmethod  # noqa: B027
    def check(cls, values: Mapping[str, Value], game: Game) -> None:
        """Raise an InputError for values that are each in range but do not go together, or with this game."""

    def start(self) -> None:  # noqa: B027
        """Set up the state for a first round, from `self.briefing` and the parameters."""

    @abstractmethod
    def probabilities(self, noise: Noise) -> Floats:
        """The chance of each action, shaped (action, seat), before lapses."""

    def learn(self, seen: Observation) -> None:  # noqa: B027
        """Take in a round. `seen.action` is what happened, which need not be what the model would have done."""

    def inner(self) -> dict[str, Floats]:
        """Quantities for `fit` to write out before each choice, each shaped (seat,) or (action, seat)."""
        return {}

    def policy(self, noise: Noise) -> Floats:
        """The chance of each action, lapses included. What is no probability would pass as a move or a likelihood."""
        chances = np.asarray(self.probabilities(noise))
        self._check(chances)
        return self.with_lapses(chances)

    def with_lapses(self, chances: Floats) -> Floats:
        return chances + self.lapse * (self._uniform - chances) if self._lapses else chances

    def _check(self, chances: Floats) -> None:
        shape = self.briefing.n_actions, self.n
        if chances.shape != shape:
            raise InputError(f"{self.name} gave probabilities shaped {chances.shape}, not (action, seat) = {shape}.")
        # This runs in every round of every model, and in small batches `min` and `max` cost twice as much.
        totals = np.add.reduce(chances)
        lowest = chances.item(chances.argmin())
        if not (lowest > -1e-9 and totals.item(totals.argmin()) > 1 - 1e-6 and totals.item(totals.argmax()) < 1 + 1e-6):
            raise InputError(f"{self.name} gave probabilities that are negative, missing or do not sum to 1.")
        if self._padding is not None and chances.max(where=self._padding, initial=0) > 1e-9:
            raise InputError(f"{self.name} gave a chance to an act that the seat does not have. See `briefing.legal`.")

    def _heed_legal_acts(self) -> None:
        legal = self.briefing.legal
        self._padding = None if legal.all() else ~legal
        self._uniform = 1 / len(legal) if self._padding is None else legal / legal.sum(axis=0)

    def use_values(self, values: Mapping[str, Any]) -> None:
        """Give the seats that next begin a match these parameters."""
        self._values = values

    def next_match(self, briefing: Briefing, starting: Bools) -> None:
        """Begin a new match in the `starting` seats, and leave the others as they are."""
        if starting.all():
            vars(self).update(self._first_round(briefing))
            return
        # Where matches differ in length, some seat starts one in almost every round, and mostly on the same terms.
        last = self._last_restart
        if last is None or last.briefing is not briefing or last.values is not self._values:
            state = {
                name: fresh for name, fresh in self._first_round(briefing).items() if self._may_differ(name, fresh)
            }
            self._last_restart = last = _Restart(briefing, self._values, state)
        for name, fresh in last.state.items():
            if name in _FOR_THE_WHOLE_BATCH or fresh is getattr(self, name):
                setattr(self, name, fresh)
            else:
                setattr(self, name, self._restarted(name, fresh, starting))

    def _first_round(self, briefing: Briefing) -> dict[str, Any]:
        """The state of a new model, less what this one `keeps`."""
        for name in self.keeps:
            if not hasattr(self, name):
                raise InputError(f"{self.name} keeps {name!r}, but has no `self.{name}`.")
        state = vars(type(self)(briefing, self._values))
        return {name: fresh for name, fresh in state.items() if name not in self.keeps}

    def _may_differ(self, name: str, fresh: Any) -> bool:
        """A built-in model never changes its own parameters."""
        is_parameter = name in self.parameters() and self.is_built_in()
        return not (is_parameter and np.array_equal(fresh, getattr(self, name)))

    def take_state(self, batch: "Model", member: int) -> None:
        """Make this batch of one, which has begun the same match, go on from where a member of `batch` is."""
        for name, state in vars(batch).items():
            if name in ("n", "_values", "_last_restart", *_FOR_THE_WHOLE_BATCH):
                continue
            own = getattr(self, name, None)
            if isinstance(state, np.ndarray) and (own is None or np.shape(own)[-1:] == (1,)):
                is_index = _indexes_own_seat(state)
                state = state[..., member : member + 1]
                state = state // batch.n if is_index else state
            elif hasattr(state, "of_seat"):
                state = state.of_seat(member)
            setattr(self, name, state.copy() if isinstance(state, dict | np.ndarray) else state)

    def _restarted(self, name: str, fresh: Any, starting: Bools) -> Any:
        """Fresh state in the `starting` seats alone, as when people's matches differ in length."""
        state = getattr(self, name)
        with suppress(ValueError, TypeError):
            if isinstance(state, np.ndarray) and state.shape[-1:] == starting.shape and fresh is not None:
                return np.where(starting, fresh, state)
            if np.array_equal(state, fresh) or callable(fresh):
                return state
        raise InputError(
            f"{self.name} cannot start a new match in some seats alone, since `self.{name}` is not an array with seats "
            "on its last axis. Set it up like np.zeros(self.n), or name it in `keeps`."
        )


def _indexes_own_seat(state: NDArray[Any]) -> bool:
    """An index into a flattened (row, seat) array is row × n + seat. Its two ends rule out most other arrays."""
    n = state.shape[-1]
    if state.dtype.kind != "i" or not state.size or state.item(0) % n or state.item(-1) % n != n - 1:
        return False
    return bool((state % n == np.arange(n)).all())


def cooperate_with(chance: Floats | Bools) -> Floats:
    """Probabilities for the prisoner's dilemma, from each seat's chance of cooperating."""
    if np.ndim(chance) != 1:
        raise InputError(
            "cooperate_with takes a chance for each seat, like np.full(self.n, 0.5); got the shape "
            f"{np.shape(chance)}. Average over the draws of any noise first."
        )
    both = np.empty((2, len(chance)))
    both[0] = chance
    np.subtract(1.0, both[0], out=both[1])
    return both


def certainly(actions: Ints, n_actions: int) -> Floats:
    """Probabilities for seats that are sure to take these actions."""
    return (np.arange(n_actions)[:, None] == actions).astype(float)


def softmax(scores: Floats) -> Floats:
    """Probabilities in proportion to exp(score)."""
    if len(scores) != 2:
        weights = np.exp(scores - scores.max(axis=0))
        return weights / weights.sum(axis=0)
    # Exponentials take most of the time, and between two actions one will do.
    odds = np.exp(np.minimum(scores[1] - scores[0], _LARGEST_EXPONENT))
    first = 1 / (1 + odds)
    return np.array([first, odds * first])
