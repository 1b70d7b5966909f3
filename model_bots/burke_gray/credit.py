"""What the backward-looking models share: which act an outcome is credited to, and whose part of it counts."""

import numpy as np

from games.arrays import Bools, Floats
from model_bots import Level, Model, Observation, Option

SOURCE = "Burke & Gray (1997)"
# Acts 0 to 3 reward and punish the first neighbour, then the second. A match's first outcome follows no act.
N_ACTS = NO_ACT = 4
ACTS = np.arange(N_ACTS)[:, None]


def of_neighbour(values: Floats, second: Bools) -> Floats:
    """Each seat's value for one of its neighbours, from values shaped (neighbour, seat)."""
    return np.where(second, values[1], values[0])


def preferred(can_give: Floats) -> Bools:
    """Whether the second neighbour is the one who can give more."""
    return can_give[1] > can_give[0]


class Crediting(Model):
    """Neighbours can answer an act only in the next round, so each outcome is credited to the act before it."""

    source = SOURCE
    games = ("network",)

    def start(self) -> None:
        self.credited = np.full(self.n, NO_ACT)

    def learn(self, seen: Observation) -> None:
        self.credit(seen)
        self.credited = seen.action

    def credit(self, seen: Observation) -> None:
        """Change the standing of `self.credited` by this round's outcome."""
        raise NotImplementedError

    @property
    def addressed_second(self) -> Bools:
        return self.credited >= 2


class Attending(Crediting):
    attention = Option(
        "whose rewards and punishments count: both neighbours', the credited act's target's, or those of the one who "
        "has given most or can give most",
        ("both", "target", "most_given", "most_able"),
        {"target": Level.EXPERIENTIAL, "most_given": Level.EXPERIENTIAL, "most_able": Level.DESCRIPTIVE},
    )

    def start(self) -> None:
        super().start()
        self.given = np.zeros((2, self.n))

    def attend(self, seen: Observation) -> Floats:
        """The points that count in this round."""
        if self.attention == "both":
            return seen.payoff
        if self.attention == "target":
            return of_neighbour(seen.received, self.addressed_second)
        if self.attention == "most_able":
            return of_neighbour(seen.received, preferred(self.briefing.can_give))
        self.given = self.given + np.maximum(seen.received, 0)
        level = self.given[0] == self.given[1]
        return of_neighbour(seen.received, np.where(level, self.addressed_second, preferred(self.given)))
