"""The one loop in which batches of bots play each other, for a design's pilot or for a recorded study played again.

A *table* is one group's match. A *tick* is a round at every table that is playing. Tables that follow each other can
share a *lane*, which is their column in the arrays of actions.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from games.arrays import Bools, Floats, Ints, Keys, Labels
from games.levels import Level
from games.outcomes import carried_out
from games.rules import ACTION_TYPE, Terms
from games.view import View
from model_bots.faults import own_faults
from model_bots.players import Players, SeatValues
from model_bots.spec import Spec
from model_bots.story import Event, Played, Start

# Two spare lanes. A bot that has finished watches the first, where nothing changes, and moves in the second.
_SPARE_LANES = 2


@dataclass(frozen=True)
class Tables:
    """Arrays have one entry for each table."""

    level: Level
    terms: Sequence[Terms]
    terms_index: Ints
    factors: Sequence[Mapping[str, str]]  # The labels that a fitted bot's parameters are drawn for
    factors_index: Ints
    starts: Ints  # The tick of the first round
    lengths: Ints
    lanes: Ints
    new_partner: Bools
    identities: Labels | None  # (seat, table)


@dataclass(frozen=True)
class Team:
    """Bots of one spec, whose numbers may be arrays over the bots."""

    spec: Spec
    keys: Keys  # (bot,)
    tables: Ints  # Each bot's tables in order, padded with -1: (match, bot)
    seats: Ints  # (match, bot)
    # Whether it makes the move, or only learns from another's, in each of its rounds: (round, bot). None means always.
    moving: Bools | None = None

    def select(self, bots: Ints) -> "Team":
        values = {name: value[bots] if np.ndim(value) else value for name, value in self.spec.values.items()}  # type: ignore[index]
        moving = None if self.moving is None else self.moving[:, bots]
        return Team(
            replace(self.spec, values=values), self.keys[bots], self.tables[:, bots], self.seats[:, bots], moving
        )


class AgentSeat(Protocol):
    def tell(self, event: Event) -> None: ...

    def ask(self) -> Callable[[], int | None]:
        """Returns at once, with a function that waits for the move. That gives None if the agent failed."""


class Agents(Protocol):
    reserve: Spec  # Moves when an agent fails to

    def seat(self, spec: Spec, level: Level, key: int, matches: Sequence[Start]) -> AgentSeat: ...


@own_faults()
def play(
    tables: Tables,
    teams: Sequence[Team],
    recorded: tuple[Ints, Ints] | None = None,
    chances: Floats | None = None,
    agents: Agents | None = None,
) -> tuple[Ints, Ints]:
    """What happened and what was intended, each shaped (tick, seat, lane).

    A move that no bot makes is taken from `recorded`, which has the same form. `chances`, shaped (tick, action, bot),
    is filled with the probabilities of the first team's first bots.
    """
    size = max(len(terms.game.seats) for terms in tables.terms)
    ticks, lanes = (tables.starts + tables.lengths).max(), tables.lanes.max() + 1
    actions = np.zeros((ticks, size, lanes + _SPARE_LANES), dtype=ACTION_TYPE)
    intended = actions.copy() if any(terms.execution_noise for terms in tables.terms) else actions
    if recorded is not None:
        intended = actions.copy()
        actions[..., :lanes], intended[..., :lanes] = recorded
    playing = [
        _Asking(tables, part, lanes, agents, teams) if agents and team.spec.is_agent else _Playing(tables, part, lanes)
        for team in teams
        for part in _in_step(tables, team)
    ]
    asking = [team for team in playing if isinstance(team, _Asking)]
    for tick in range(ticks):
        happened = actions[tick]
        chosen = happened if intended is actions else intended[tick]
        active = [team for team in playing if team.plays[tick]]
        for agent_team in asking:
            agent_team.ask(tick)
        for team in active:
            drawn_from = team.move(tick, happened, chosen)
            if chances is not None and team is playing[0]:
                chances[tick] = drawn_from[:, : chances.shape[-1]]
        for team in active:
            team.learn(happened, chosen)
    result = actions[..., :lanes]
    return result, result if intended is actions else intended[..., :lanes]


def _in_step(tables: Tables, team: Team) -> Iterator[Team]:
    """A batch cannot leave some seats out of a round, so bots that wait for partners at different ticks play apart."""
    starts = tables.starts[team.tables]
    free = np.vstack([np.zeros_like(starts[:1]), (starts + tables.lengths[team.tables])[:-1]])
    waits = (team.tables >= 0) & (starts > free)
    if not waits.any():
        yield team
        return
    # Bots play together if their waits begin and end at the same ticks, whichever of their matches those precede.
    order = np.argsort(~waits, axis=0, kind="stable")[: waits.sum(axis=0).max()]
    spans = [np.take_along_axis(np.where(waits, ticks, 0), order, axis=0) for ticks in (free, starts)]
    _, pattern = np.unique(np.vstack(spans), axis=1, return_inverse=True)
    for number in range(pattern.max() + 1):
        yield team.select(np.flatnonzero(pattern == number))


class _Playing:
    """A team on its way through its tables."""

    def __init__(self, tables: Tables, team: Team, lanes: int) -> None:
        self._tables, self._team, self._lanes = tables, team, lanes
        self._players = Players(team.spec.model, team.keys)
        self._bots = np.arange(len(team.keys))
        self._match = np.full(len(team.keys), -1)
        self._last_match = (team.tables >= 0).sum(axis=0) - 1
        self._next_change = tables.starts[team.tables[0]]
        self._first_change = int(self._next_change.min())
        self._values = SeatValues(team.spec, tables.level, tables.factors, team.keys)

        own = team.tables[team.tables >= 0]
        ticks = (tables.starts + tables.lengths).max() + 1
        begun = np.bincount(tables.starts[own], minlength=ticks)
        ended = np.bincount(tables.starts[own] + tables.lengths[own], minlength=ticks)
        self.plays = (np.cumsum(begun - ended) > 0).tolist()

    def move(self, tick: int, happened: Ints, chosen: Ints) -> Floats:
        if tick >= self._first_change:
            self._change_tables(tick)
        choices, chances = self._choose()
        cells, step = self._moves_in, self._players.played
        if self._team.moving is not None:
            cells = np.where(self._team.moving[step], cells, self._lanes + 1)
        chosen.reshape(-1)[cells] = choices
        if chosen is not happened:
            noise = self._view.briefing.execution_noise
            happened.reshape(-1)[cells] = carried_out(choices, self._counts, noise, self._team.keys, step)
        return chances

    def _choose(self) -> tuple[Ints, Floats]:
        return self._players.choose()

    def learn(self, happened: Ints, chosen: Ints) -> None:
        intended = None if chosen is happened else chosen.take(self._learns_from)
        self._players.learn(self._view.observe(happened, intended))

    def _change_tables(self, tick: int) -> None:
        tables, team = self._tables, self._team
        due = self._next_change <= tick
        self._match = self._match + due
        finished = self._match > self._last_match
        match = np.minimum(self._match, self._last_match)
        table, seats = team.tables[match, self._bots], team.seats[match, self._bots]
        self._next_change = np.where(finished, len(self.plays), tables.starts[table] + tables.lengths[table])
        self._first_change = int(self._next_change.min())

        lanes = np.where(finished, self._lanes, tables.lanes[table])
        self._learns_from = seats * (self._lanes + _SPARE_LANES) + lanes
        self._moves_in = np.where(finished, self._learns_from + 1, self._learns_from)
        identities = None if tables.identities is None else tables.identities[:, table]
        self._view = View(
            tables.terms, tables.level, seats, tables.terms_index[table], identities, tables.new_partner[table], lanes
        )
        self._counts = self._view.briefing.legal.sum(axis=0)
        if (starting := due & ~finished).any():
            self._players.begin_match(self._view.briefing, self._values.at(tables.factors_index[table]), starting)


class _Asking(_Playing):
    """A team of agents. Its reserves learn from every round, and move wherever an agent gives no move."""

    def __init__(self, tables: Tables, team: Team, lanes: int, agents: Agents, everyone: Sequence[Team]) -> None:
        super().__init__(tables, replace(team, spec=agents.reserve), lanes)
        players = {
            (table, seat): key
            for each in everyone
            for row, seats in zip(each.tables.tolist(), each.seats.tolist(), strict=True)
            for table, seat, key in zip(row, seats, each.keys.tolist(), strict=True)
        }

        def start(table: int, seat: int) -> Start:
            terms = tables.terms[tables.terms_index[table]]
            factors = tables.factors[tables.factors_index[table]]
            seats = range(len(terms.game.seats))
            identities = tuple(
                "" if tables.identities is None else str(tables.identities[each, table]) for each in seats
            )
            members = tuple(players.get((table, each), 0) for each in seats)
            return Start(terms, factors, identities, bool(tables.new_partner[table]), seat, members)

        self._starts = [
            [start(table, seat) for table, seat in zip(row, seats, strict=True) if table >= 0]
            for row, seats in zip(team.tables.T.tolist(), team.seats.T.tolist(), strict=True)
        ]
        self._seats = [
            agents.seat(team.spec, tables.level, key, starts)
            for key, starts in zip(team.keys.tolist(), self._starts, strict=True)
        ]
        self._answers: dict[int, Callable[[], int | None]] = {}

    def ask(self, tick: int) -> None:
        """All teams ask before any waits, so that their calls run side by side."""
        if not self.plays[tick]:
            return
        before, moving = self._match, self._team.moving
        if tick >= self._first_change:
            self._change_tables(tick)
        self._answers = {}
        for bot in self._seated():
            if self._match[bot] != before[bot]:
                self._seats[bot].tell(self._starts[bot][self._match[bot]])
            if moving is None or moving[self._players.played, bot]:
                self._answers[bot] = self._seats[bot].ask()

    def _choose(self) -> tuple[Ints, Floats]:
        choices, chances = self._players.choose()
        for bot, answer in self._answers.items():
            if (action := answer()) is not None:
                choices[bot] = action
        return choices, chances

    def learn(self, happened: Ints, chosen: Ints) -> None:
        super().learn(happened, chosen)
        for bot in self._seated():
            size = len(self._starts[bot][self._match[bot]].players)
            seat, lane = divmod(int(self._learns_from[bot]), happened.shape[1])
            missed = bot not in self._answers or self._answers[bot]() is None
            self._seats[bot].tell(Played(tuple(happened[:size, lane].tolist()), int(chosen[seat, lane]), missed))

    def _seated(self) -> list[int]:
        return np.flatnonzero(self._match <= self._last_match).tolist()
