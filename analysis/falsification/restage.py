"""Bots play a recorded study again: the same seats, payoffs, identities, match lengths and changes of partner."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.behaviour.rounds import Rounds, paths_of
from analysis.falsification.cast import AS_RECORDED, TESTED, Cast, cast_of
from games.arrays import Bools, Ints
from games.draws import seat_keys
from games.levels import Level
from games.view import View
from model_bots.players import Players
from model_bots.spec import Spec


@dataclass(frozen=True)
class _Troupe:
    """Bots that play as one batch: they have one model, and wait for partners at the same ticks.

    A bot learns from every round of its seat, also where another bot moves there, as after a takeover.
    """

    numbers: Ints  # (bot,), unique in the study
    specs: list[Spec]  # (bot,), or none for the tested model
    ticks: Ints  # (step,)
    rows: Ints  # (step, bot); a bot that has finished stays on its last
    moving: Bools  # (step, bot)
    starting: Bools  # (step, bot)


class Stage:
    """A study at one level, ready to be played by any model. A tick is a round of every group that can play one."""

    def __init__(self, rounds: Rounds, level: Level) -> None:
        self.rounds, self.level = rounds, level
        self.cast = cast_of(rounds, level)
        ticks = _ticks(rounds, self.cast.player)
        self._due = np.split(np.argsort(ticks, kind="stable"), np.bincount(ticks).cumsum()[:-1])
        self._troupes = _troupes(rounds, self.cast, ticks)
        self._identities = rounds.rows["identity"].to_numpy(dtype=str).reshape(-1, rounds.size)

    @property
    def moves(self) -> int:
        """What one repeat costs."""
        return sum(troupe.rows.size for troupe in self._troupes)

    def play(self, spec: Spec, seed: int, repeats: range) -> Ints:
        """The profiles of these repeats: (repeat, round). How repeats are split between calls changes no result."""
        game, size = self.rounds.games[0], self.rounds.size
        profiles = np.repeat(self.rounds.profiles[:, None].astype(np.uint8), len(repeats), axis=1)
        actions = game.actions.astype(np.int8)[:, profiles].swapaxes(0, 1).copy()  # (round, seat, repeat)
        on_stage = defaultdict(list)
        for number, troupe in enumerate(self._troupes):
            for step, tick in enumerate(troupe.ticks):
                on_stage[tick].append((number, troupe, step))
        players: dict[int, Players] = {}
        views: dict[int, View] = {}
        for tick, due in enumerate(self._due):
            for number, troupe, step in on_stage[tick]:
                rows, moving, starting = troupe.rows[step], troupe.moving[step], troupe.starting[step]
                if starting.any():
                    view = views[number] = self._view(rows.repeat(len(repeats)))
                    if step:
                        players[number].model.next_match(view.briefing, starting.repeat(len(repeats)))
                    else:
                        keys = seat_keys(seed, np.array(repeats), troupe.numbers[:, None]).ravel()
                        players[number] = Players(_joined(troupe.specs, len(repeats)) or spec, view.briefing, keys)
                chosen = players[number].choose()[0].reshape(len(rows), -1)
                actions[*np.divmod(rows[moving], size)] = chosen[moving]
            profiles[due] = game.profile(actions[due].swapaxes(0, 1))
            for number, troupe, step in on_stage[tick]:
                players[number].learn(views[number].observe(profiles[troupe.rows[step] // size].ravel()))
                if step == len(troupe.ticks) - 1:
                    del players[number], views[number]
        return profiles.T

    def _view(self, rows: Ints) -> View:
        rounds, seats = np.divmod(rows, self.rounds.size)
        return View(self.rounds.games, self.level, seats, self.rounds.game_index[rounds], self._identities[rounds].T)


def _ticks(rounds: Rounds, player: Ints) -> Ints:
    """When each round is played. A match begins once all its players have finished their earlier ones."""
    lengths = np.bincount(rounds.table)
    firsts = lengths.cumsum() - lengths
    free_at = [0] * (player.max() + 1)
    starts = []
    for members, length in zip(player.reshape(-1, rounds.size)[firsts].tolist(), lengths.tolist(), strict=True):
        starts.append(max(free_at[member] for member in members))
        for member in members:
            free_at[member] = starts[-1] + length
    return (starts - firsts)[rounds.table] + np.arange(len(rounds.table))


def _troupes(rounds: Rounds, cast: Cast, ticks: Ints) -> list[_Troupe]:
    rows_of = pd.Series(cast.player).groupby(cast.player).indices
    bots = pd.DataFrame({"player": cast.player, "role": cast.role})[cast.role != AS_RECORDED].drop_duplicates()
    alike = defaultdict(list)
    for number, (player, role) in enumerate(bots.itertuples(index=False)):
        rows = rows_of[player]
        waits = np.diff(ticks[rows // rounds.size], prepend=-1) - 1
        kind = None if role == TESTED else _kind(cast.recorded[role - 1])
        alike[kind, waits.nonzero()[0].tobytes(), waits[waits > 0].tobytes()].append((number, role, rows))

    troupes = []
    for members in alike.values():
        numbers, roles, own_rows = zip(*members, strict=True)
        paths = paths_of(np.concatenate(own_rows), np.repeat(np.arange(len(members)), list(map(len, own_rows))))
        rows = np.maximum.accumulate(paths, axis=0)
        troupe = _Troupe(
            numbers=np.array(numbers),
            specs=[cast.recorded[role - 1] for role in roles if role != TESTED],
            ticks=ticks[max(own_rows, key=len) // rounds.size],
            rows=rows,
            moving=(paths >= 0) & (cast.role[rows] == roles),
            starting=np.diff(rounds.table[rows // rounds.size], axis=0, prepend=-1) != 0,
        )
        troupes.append(troupe)
    return troupes


def _kind(spec: Spec) -> tuple[Any, ...]:
    """What bots must share to play as a batch: all but the values of their numbers."""
    return spec.model, *((name, isinstance(value, str) and value) for name, value in spec.values.items())


def _joined(specs: list[Spec], repeats: int) -> Spec | None:
    """One spec for bots of a kind, in which each number is an array over (bot, repeat)."""
    if not specs:
        return None
    values: dict[str, Any] = {
        name: value if isinstance(value, str) else np.repeat([spec.values[name] for spec in specs], repeats)
        for name, value in specs[0].values.items()
    }
    return Spec(specs[0].model, values)
