"""Running counts for the monitor's curves, so that drawing them never reads the rounds again."""

import math
from collections import defaultdict
from collections.abc import Sequence

from exchangelab.live.play.group import BY_HOLDER, Group, Round
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import PILOT
from games.factors import describe
from games.rules import KIND

MAX_POINTS = 40


class Curves:
    def __init__(self) -> None:
        # By (treatment, whether people moved), then by round counted through the matches: [kind moves, all moves].
        self._counts: dict[tuple[str, bool], dict[int, list[int]]] = defaultdict(lambda: defaultdict(lambda: [0, 0]))
        self._treatments: dict[int, str] = {}

    def add(self, ledger: Ledger, group: Group, rounds: Sequence[Round]) -> None:
        """`rounds` are the group's latest."""
        acts, people = ledger.arm_of(group).game.acts, ledger.setup.kind != PILOT
        treatment = self._treatment(ledger, group)
        before = sum(ledger.pools[group.pool].lengths[: group.match - 1]) + group.played - len(rounds)
        for step, closed in enumerate(rounds, before + 1):
            for seat, mover in enumerate(closed.movers):
                count = self._counts[treatment, people and mover == BY_HOLDER][step]
                if KIND in acts[seat][closed.intended[seat]]:
                    count[0] += 1
                count[1] += 1

    def _treatment(self, ledger: Ledger, group: Group) -> str:
        """The level and the factors of `vary`. A line for each of Molm's conditions too would be too many to read."""
        number = ledger.pools[group.pool].arm
        if number not in self._treatments:
            arm = ledger.arm_of(group)
            varied = {name: arm.factors[name] for name in ledger.design.vary if name != "level"}
            self._treatments[number] = ", ".join([str(arm.level), *describe(varied)])
        return self._treatments[number]

    def lines(self) -> list[dict[str, object]]:
        """The share of cooperating or rewarding moves, in blocks of rounds."""
        width = math.ceil(max((max(counts) for counts in self._counts.values()), default=1) / MAX_POINTS)
        lines: list[dict[str, object]] = []
        for (treatment, people), counts in sorted(self._counts.items()):
            blocks = defaultdict(list)
            for step, count in sorted(counts.items()):
                blocks[(step - 1) // width].append((step, *count))
            points = []
            for block in blocks.values():
                steps, kind_moves, moves = zip(*block, strict=True)
                points.append((steps[-1], sum(kind_moves) / sum(moves)))
            lines.append({"treatment": treatment, "who": "people" if people else "bots", "points": points})
        return lines
