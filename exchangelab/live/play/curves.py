"""Running counts for the monitor's curves, so that drawing them never reads the rounds again."""

import math
from collections import defaultdict

from exchangelab.live.play.group import BY_HOLDER, Group, Round
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import PILOT
from games.rules import KIND

MAX_POINTS = 40


class Curves:
    def __init__(self) -> None:
        # By (level, whether people moved), then by round counted through the matches: [kind moves, all moves].
        self._counts: dict[tuple[str, bool], dict[int, list[int]]] = defaultdict(lambda: defaultdict(lambda: [0, 0]))

    def add(self, ledger: Ledger, group: Group, round_number: int, closed: Round) -> None:
        level, people = ledger.pools[group.pool].level, ledger.setup.kind != PILOT
        step = sum(ledger.setup.lengths[: group.match - 1]) + round_number
        profile, n_actions = closed.profile, ledger.design.rules.n_actions
        for mover in closed.movers:
            profile, action = divmod(profile, n_actions)
            count = self._counts[level, people and mover == BY_HOLDER][step]
            count[0] += action % 2 == KIND
            count[1] += 1

    def lines(self) -> list[dict[str, object]]:
        """The share of cooperating or rewarding moves, in blocks of rounds."""
        width = math.ceil(max((max(counts) for counts in self._counts.values()), default=1) / MAX_POINTS)
        lines: list[dict[str, object]] = []
        for (level, people), counts in sorted(self._counts.items()):
            blocks = defaultdict(list)
            for step, count in sorted(counts.items()):
                blocks[(step - 1) // width].append((step, *count))
            points = [
                (block[-1][0], sum(row[1] for row in block) / sum(row[2] for row in block)) for block in blocks.values()
            ]
            lines.append({"level": level, "who": "people" if people else "bots", "points": points})
        return lines
