"""Bots that have many rounds to learn before they can move: after a restart, or as a stand-in late in a game.

That would hold up the server, so it is done in another thread, and only the bots' own rounds wait.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from itertools import chain, takewhile
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from exchangelab.live.play.group import Group, Round
from exchangelab.live.play.ledger import Ledger
from games.arrays import Ints
from model_bots.catch_up import PastMatch, catch_up
from model_bots.players import Bot

log = logging.getLogger("exchangelab")
# A home table's number and a seat, which name a player for the whole session.
Key = tuple[int, int]
_LARGE_BATCH = 200


class Progress(NamedTuple):
    """A bot, and how much of its seat's history it has learnt."""

    bot: Bot
    matches: int = 0
    rounds: int = 0  # Of the last of those matches


class _Past(NamedTuple):
    group: Group
    rounds: int


def _halves(members: dict[Key, list[_Past]]) -> list[dict[Key, list[_Past]]]:
    """A large batch spends most of its time outside the interpreter's lock, so it is worth two threads."""
    if len(members) < _LARGE_BATCH:
        return [members]
    listed, middle = list(members.items()), len(members) // 2
    return [dict(listed[:middle]), dict(listed[middle:])]


class Rebuilds:
    """`new_bot` is given a player's first group and seat."""

    def __init__(
        self, ledger: Ledger, history: Mapping[int, Sequence[Round]], new_bot: Callable[[Group, int], Bot]
    ) -> None:
        self._ledger, self._history, self._new_bot = ledger, history, new_bot
        self.awaited: set[Key] = set()
        self._batches: dict[Hashable, dict[Key, list[_Past]]] = defaultdict(dict)
        self._done: SimpleQueue[Mapping[Key, Progress | None]] = SimpleQueue()

    def request(self, group: Group, seat: int, spec: str) -> None:
        ledger, key = self._ledger, (self._ledger.home_table(group, seat), seat)
        # From a match with no rounds on, the bot learns as it moves.
        matches = takewhile(lambda match: match.played, ledger.matches_of(group, seat))
        if past := [_Past(match, match.played) for match in matches]:
            arm = ledger.arm_of(group)
            self._batches[spec, arm.level, arm.game.neighbours, arm.game.acts, arm.game.acts[seat]][key] = past
            self.awaited.add(key)

    def jobs(self) -> list[Callable[[], None]]:
        """For the requests since the last call. Bots that are alike share a job."""
        batches, self._batches = self._batches, defaultdict(dict)
        return [partial(self._run, part) for members in batches.values() for part in _halves(members)]

    def finished(self) -> dict[Key, Progress]:
        """The bots that jobs have rebuilt since the last call."""
        found: dict[Key, Progress | None] = {}
        while not self._done.empty():
            found.update(self._done.get())
        self.awaited.difference_update(found)
        return {key: progress for key, progress in found.items() if progress}

    def _run(self, members: Mapping[Key, list[_Past]]) -> None:
        try:
            self._done.put(self._rebuilt(members))
        except Exception:  # Each bot then tries as it moves, and is dealt with if it fails again.
            log.exception("The bots of session %s could not be rebuilt.", self._ledger.setup.code)
            self._done.put(dict.fromkeys(members))

    def _rebuilt(self, members: Mapping[Key, list[_Past]]) -> dict[Key, Progress]:
        actions: dict[tuple[int, int], Ints] = {}  # By group and number of rounds, for its seats to share
        bots = [self._new_bot(past[0].group, seat) for (_, seat), past in members.items()]
        pasts = [[self._match(each, seat, actions) for each in past] for (_, seat), past in members.items()]
        catch_up(bots, pasts)
        return {
            key: Progress(bot, len(past), past[-1].rounds)
            for bot, (key, past) in zip(bots, members.items(), strict=True)
        }

    def _match(self, past: _Past, seat: int, known: dict[tuple[int, int], Ints]) -> PastMatch:
        group, count = past
        rounds, start = self._history[group.number][:count], self._ledger.start_of(group, seat)
        if (group.number, count) not in known:
            flat = chain.from_iterable([closed.actions for closed in rounds])
            known[group.number, count] = np.fromiter(flat, int).reshape(count, -1)
        actions = known[group.number, count]
        if start.terms.execution_noise:
            return PastMatch(start, actions, np.array([closed.intended[seat] for closed in rounds]))
        return PastMatch(start, actions, actions[:, seat])
