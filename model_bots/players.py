"""Models in seats: drawing their moves, for a whole batch or for one live bot."""

from collections.abc import Sequence

import numpy as np

from games.arrays import Floats, Ints, Keys
from games.draws import seat_keys, subkeys, uniforms
from games.levels import Level
from games.rules import Game
from games.view import Briefing, Observation, View
from model_bots.noise import PlayNoise
from model_bots.spec import Spec, format_values


class Players:
    """A batch of bots with one spec. A bot's draws depend only on its key and on how many rounds it has played."""

    def __init__(self, spec: Spec, briefing: Briefing, keys: Keys) -> None:
        self.model = spec.model(briefing, spec.seat_values(briefing.level, keys))
        self._keys = keys
        self._played = 0

    def choose(self) -> tuple[Ints, Floats]:
        """Each seat's action, and the probabilities that it was drawn from."""
        keys = subkeys(self._keys, self._played)
        chances = self.model.policy(PlayNoise(keys))
        left = uniforms(keys) - chances[0]
        actions = (left >= 0).view(np.int8)
        for chance in chances[1:-1]:
            left -= chance
            actions += left >= 0
        return actions, chances

    def learn(self, seen: Observation) -> None:
        self.model.learn(seen)
        self._played += 1

    def next_match(self, briefing: Briefing) -> None:
        self.model.next_match(briefing, np.ones(self.model.n, dtype=bool))


class Bot:
    """A batch of one, for a live seat. To rebuild it, call `begin_match` and `learn` again with the stored rounds.

    `seed`, `group` and `seat` key its draws: with a pilot's seed and numbers it plays as that pilot's bot does.
    """

    def __init__(self, spec: Spec, level: Level, seed: int, group: int, seat: int) -> None:
        self.spec = spec
        self._level = level
        self._keys = seat_keys(seed, group, seat)
        self._players: Players

    @property
    def parameters(self) -> str:
        """For the trace's `parameters` column."""
        values = self.spec.seat_values(self._level, self._keys)
        return format_values({name: np.ravel(value)[0] for name, value in values.items()})

    def begin_match(self, game: Game, seat: int, identities: Sequence[str] | None = None) -> None:
        self._view = View.of_seat(game, self._level, seat, identities)
        self.brief(self._view.briefing)

    def brief(self, briefing: Briefing) -> None:
        """Begin a match from a briefing alone. Follow it with `see`, not `learn`."""
        if hasattr(self, "_players"):
            self._players.next_match(briefing)
        else:
            self._players = Players(self.spec, briefing, self._keys)

    def choose(self) -> int:
        """The same action however often it is asked within a round."""
        return int(self._players.choose()[0][0])

    def learn(self, profile: int) -> None:
        """Take in a round, of which the bot sees only what its level shows."""
        self.see(self._view.observe(profile))

    def see(self, seen: Observation) -> None:
        self._players.learn(seen)
