"""Models in seats: drawing their moves, for a whole batch or for one live bot."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from games.arrays import Bools, Floats, Ints, Keys
from games.draws import seat_keys, subkeys, uniforms
from games.levels import Level
from games.rules import ACTION_TYPE, Terms
from games.view import Briefing, Observation, View
from model_bots.model import Model
from model_bots.noise import PlayNoise
from model_bots.spec import Spec, format_values
from model_bots.story import Start

# With few actions or many seats, a loop over the actions draws moves more quickly than one call does.
_FEW_ACTIONS, _MANY_SEATS = 4, 256


class Players:
    """A batch of bots of one model. A bot's draws depend only on its key and on how many rounds it has played."""

    def __init__(self, model: type[Model], keys: Keys) -> None:
        self.played = 0
        self._kind = model
        self._keys = keys
        self._model: Model | None = None

    def begin_match(self, briefing: Briefing, values: Mapping[str, Any], starting: Bools | None = None) -> None:
        """For the `starting` seats, or for all."""
        if self._model is None:
            self._model = self._kind(briefing, values)
        else:
            self._model.use_values(values)
            self._model.next_match(briefing, np.ones(len(self._keys), dtype=bool) if starting is None else starting)
        # Rounding must not carry a draw past a seat's last act.
        plain = briefing.n_actions > 1 and briefing.legal.all()
        self._last_legal = None if plain else briefing.legal.sum(axis=0, dtype=ACTION_TYPE) - 1

    def choose(self) -> tuple[Ints, Floats]:
        """Each seat's action, and the probabilities that it was drawn from."""
        assert self._model
        keys = subkeys(self._keys, self.played)
        chances = self._model.policy(PlayNoise(keys))
        actions = _drawn(chances, uniforms(keys))
        return actions if self._last_legal is None else np.minimum(actions, self._last_legal), chances

    def learn(self, seen: Observation) -> None:
        assert self._model
        self._model.learn(seen)
        self.played += 1

    def take_state(self, batch: "Players", member: int) -> None:
        """Make this batch of one, which has begun the same match, go on from where a member of `batch` is."""
        assert self._model and batch._model
        self._model.take_state(batch._model, member)
        self.played = batch.played


def _drawn(chances: Floats, draws: Floats) -> Ints:
    """How many actions' chances each draw outlasts. Both ways subtract in the same order, so they agree exactly."""
    if len(chances) > _FEW_ACTIONS and len(draws) < _MANY_SEATS:
        left = np.subtract.accumulate(np.vstack([draws, chances[:-1]]))
        return (left[1:] >= 0).sum(axis=0, dtype=ACTION_TYPE)
    left = draws - chances[0]
    actions = (left >= 0).astype(ACTION_TYPE)
    for action in range(1, len(chances) - 1):
        left -= chances[action]
        actions += left >= 0
    return actions


class SeatValues:
    """The parameters of a batch of bots. A fitted bot's depend on the factors of its match."""

    def __init__(self, spec: Spec, level: Level, factors: Sequence[Mapping[str, str]], keys: Keys) -> None:
        self._spec, self._level, self._factors, self._keys = spec, level, factors, keys
        self._by_cell: dict[int, dict[str, Any]] = {}
        self._latest: tuple[Ints, dict[str, Any]] | None = None

    def at(self, factors_index: Ints) -> dict[str, Any]:
        """`factors_index` has each bot's place in `factors`."""
        cells = factors_index if self._spec.population else np.zeros(1, dtype=int)
        # Where matches differ in length, this is asked in almost every round, and mostly with the same answer.
        if self._latest is None or not np.array_equal(cells, self._latest[0]):
            self._latest = cells.copy(), self._values_in(cells)
        return self._latest[1]

    def _values_in(self, cells: Ints) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for cell in np.flatnonzero(np.bincount(cells)).tolist():
            if cell not in self._by_cell:
                self._by_cell[cell] = self._spec.seat_values(self._level, self._factors[cell], self._keys)
            for name, value in self._by_cell[cell].items():
                differs = name in values and np.ndim(value)
                values[name] = np.where(cells == cell, value, values[name]) if differs else value
        return values


class Bot:
    """A batch of one, for a live seat. To rebuild it, call `begin_match` and `learn` again with the stored rounds.

    `seed`, `group` and `seat` key its draws: with a pilot's seed and numbers it plays as that pilot's bot does.
    `factors` are labels by factor, as `Block.labels` gives them. Only a fitted bot depends on them.
    """

    def __init__(self, spec: Spec, level: Level, seed: int, group: int, seat: int) -> None:
        self.spec = spec
        self.level = level
        self.seat = seat
        self.keys = seat_keys(seed, group, seat)
        self.players = Players(spec.model, self.keys)
        self._choice: int | None = None  # For this round, once it is made

    def parameters(self, factors: Mapping[str, str]) -> str:
        """For the trace's `parameters` column."""
        return values_text(self.spec.seat_values(self.level, factors, self.keys))

    def begin_match(
        self,
        terms: Terms,
        factors: Mapping[str, str],
        identities: Sequence[str] | None = None,
        new_partner: bool = True,
    ) -> None:
        self._choice = None
        self._view = View.of_seat(terms, self.level, self.seat, identities, new_partner)
        self.players.begin_match(self._view.briefing, self.spec.seat_values(self.level, factors, self.keys))

    def begin(self, start: Start) -> None:
        self.begin_match(start.terms, start.factors, start.identities, start.new_partner)

    def choose(self) -> int:
        """The same action however often it is asked within a round."""
        if self._choice is None:
            self._choice = int(self.players.choose()[0][0])
        return self._choice

    def take_over(self, batch: Players, member: int, choice: int) -> None:
        """Having begun the same match, go on from where a member of `batch` is, whose next move is `choice`."""
        self.players.take_state(batch, member)
        self._choice = choice

    def learn(self, actions: Sequence[int], intended: int | None = None) -> None:
        """Take in what happened in every seat, of which the bot sees only what its level shows, and its own choice."""
        self.see(self._view.observe_round(actions, intended))

    def see(self, seen: Observation) -> None:
        self._choice = None
        self.players.learn(seen)


def values_text(values: Mapping[str, Any]) -> str:
    """Of a batch of one."""
    return format_values({name: np.ravel(value)[0] for name, value in values.items()})
