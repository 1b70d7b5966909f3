"""The built-in bots of a session as they play. They hold nothing that the stored rounds cannot rebuild."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from random import Random

from exchangelab.live.play.bots import FALLBACK_MODEL, Bots
from exchangelab.live.play.group import Group, Round
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.rebuilding import Key, Progress, Rebuilds
from games.draws import derive_seed
from model_bots.players import Bot

log = logging.getLogger("exchangelab")
# A bot that is no further behind than this learns those rounds as it moves.
_FEW_ROUNDS = 5


class MovingBots:
    """A seat's bot, its person's stand-in, or the reserve of either where that is hosted."""

    def __init__(self, ledger: Ledger, history: Mapping[int, Sequence[Round]], bots: Bots) -> None:
        self._ledger, self._history, self._bots = ledger, history, bots
        self._progress: dict[Key, Progress] = {}
        self._rebuilds = Rebuilds(ledger, history, self._new_bot)
        self._rounds_given: Counter[Key] = Counter()  # Over all matches, as it moved or in a job

    @property
    def rebuilding(self) -> bool:
        return bool(self._rebuilds.awaited)

    def get_ready(self, group: Group, seats: Iterable[int]) -> bool:
        """Whether these seats' bots can move now. Those that are far behind are left to `jobs`."""
        ready = True
        for seat in seats:
            key = self._ledger.home_table(group, seat), seat
            played = self._ledger.rounds_played(group, seat)
            far_behind = played - self._rounds_given[key] > _FEW_ROUNDS
            if far_behind and key not in self._rebuilds.awaited and key not in self._bots.failures:
                self._rounds_given[key] = played
                self._rebuilds.request(group, seat, self._spec_text(group, seat))
            ready &= key not in self._rebuilds.awaited
        return ready

    def jobs(self) -> list[Callable[[], None]]:
        """For another thread."""
        return self._rebuilds.jobs()

    def take_rebuilt(self) -> None:
        self._progress |= self._rebuilds.finished()

    def move(self, group: Group, seat: int) -> tuple[int, bool]:
        """The next action, and whether the model has failed."""
        ledger, failures = self._ledger, self._bots.failures
        key = ledger.home_table(group, seat), seat
        matches = ledger.matches_of(group, seat)
        if key not in failures:
            try:
                return self._caught_up(key, matches).choose(), False
            except Exception as error:  # People are waiting.
                log.exception("A bot failed in session %s, and moves at random from now on.", ledger.setup.code)
                failures[key] = f"{ledger.players(group)[seat].spec}: {error!r}"
        random = Random(derive_seed(ledger.setup.seed, *key, len(matches), group.played))
        return random.randrange(len(ledger.arm_of(group).game.acts[seat])), True

    def _spec_text(self, group: Group, seat: int) -> str:
        player = self._ledger.players(group)[seat]
        if player.spec not in self._ledger.setup.hosted:
            return player.spec
        return player.reserve.spec if player.reserve else FALLBACK_MODEL

    def _new_bot(self, first: Group, seat: int) -> Bot:
        arm, table = self._ledger.arm_of(first), self._ledger.home_table(first, seat)
        return self._bots.new(self._spec_text(first, seat), arm, table, seat)

    def _caught_up(self, key: Key, matches: Sequence[Group]) -> Bot:
        _, seat = key
        bot, begun, learnt = self._progress.get(key) or Progress(self._new_bot(matches[0], seat))
        for number in range(max(begun, 1), len(matches) + 1):
            group = matches[number - 1]
            if number > begun:
                bot.begin(self._ledger.start_of(group, seat))
                learnt = 0
            for closed in self._history[group.number][learnt:]:
                bot.learn(closed.actions, closed.intended[seat])
        self._progress[key] = Progress(bot, len(matches), matches[-1].played)
        self._rounds_given[key] = self._ledger.rounds_played(matches[-1], seat)
        return bot
