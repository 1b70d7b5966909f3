"""Forward-looking models: a seat holds a standard, and acts to make what it perceives match it."""

import numpy as np

from games.arrays import Bools, Floats
from model_bots import KIND, Level, Model, Noise, Number, Observation, Option, certainly
from model_bots.burke_gray.credit import ACTS, N_ACTS, NO_ACT, SOURCE, Crediting, of_neighbour, preferred

# Reward the first neighbour, reward the second, punish the second, punish the first.
CYCLE = (0, 2, 3, 1)
LONGEST_HOLD = 3
# Keeps a probability that rounding would turn to 0 able to recover.
_LEAST = 1e-200


def _moves() -> Floats:
    """The chance of each act by (act in hand, rounds that it has been held). An act not yet begun is certain."""
    table = np.zeros((N_ACTS, N_ACTS, LONGEST_HOLD + 1))
    for act, following in zip(CYCLE, np.roll(CYCLE, -1), strict=True):
        # A length of 1, 2 or 3 with equal chances ends with a hazard of 1/3, 1/2, 1.
        table[following, act, 1:] = 1 / np.arange(LONGEST_HOLD, 0, -1)
        table[act, act] = 1 - table[following, act]
    return table.reshape(N_ACTS, -1)


_MOVES = _moves()


class _Standard(Model):
    source = SOURCE
    games = ("network",)
    level = Level.DESCRIPTIVE

    def start(self) -> None:
        super().start()
        self.wants_second = preferred(self.briefing.can_give)
        self.enough = self.briefing.can_give.min(axis=0)
        self.matched = np.zeros(self.n, dtype=bool)

    def matches(self, seen: Observation) -> Bools:
        """Whether the wanted neighbour rewarded the seat, and left it with as much as the lesser one can give."""
        kind = seen.other_actions == KIND
        return (kind[1] & self.wants_second | kind[0] & ~self.wants_second) & (seen.payoff >= self.enough)


class Identity(_Standard):
    """Wants rewards from the neighbour who can give more, and returns them. Without them it tries each act in turn."""

    name = "identity"
    free = ("lapse",)

    standard = Option("whether it turns to wanting the other neighbour after a fruitless cycle", ("fixed", "switching"))

    def start(self) -> None:
        super().start()
        self.act = np.full(self.n, CYCLE[0])
        self.held = np.zeros(self.n, dtype=int)

    def probabilities(self, noise: Noise) -> Floats:
        state = np.where(self.matched, 2 * self.wants_second, self.act) * (LONGEST_HOLD + 1) + self.held
        return _MOVES.take(state, axis=1)

    def learn(self, seen: Observation) -> None:
        returned_a_reward = self.matched & (seen.action == 2 * self.wants_second)
        same = seen.action == self.act
        self.matched = self.matches(seen)
        if self.standard == "switching":
            self.wants_second = self.wants_second ^ (~self.matched & (self.act == CYCLE[-1]) & ~same)
        cycling = ~(self.matched | returned_a_reward)
        self.held = np.minimum(self.held * same + 1, LONGEST_HOLD) * cycling
        self.act = np.where(cycling, seen.action, CYCLE[0])


class IdentityLearning(_Standard, Crediting):
    """Identity that, while its standard is not met, draws an act by how well each has worked."""

    name = "identity_learning"
    free = ("strengthen", "weaken", "lapse")
    keeps = ("chances",)

    strengthen = Number(
        "impact of a match for each point that the act's target can give; 0 follows the text", 0.1, search=(0, 0.11)
    )
    weaken = Number("impact of a mismatch for each point that the act's target can take", 0.1, search=(0, 0.11))

    def start(self) -> None:
        super().start()
        self.chances = np.full((N_ACTS, self.n), 1 / N_ACTS)
        self.returning = certainly(2 * self.wants_second, N_ACTS)
        self.gains = np.minimum(self.strengthen * self.briefing.can_give, 1)
        self.losses = np.minimum(self.weaken * self.briefing.can_take, 1)

    def probabilities(self, noise: Noise) -> Floats:
        return np.where(self.matched, self.returning, self.chances)

    def credit(self, seen: Observation) -> None:
        self.matched = self.matches(seen)
        second, credited = self.addressed_second, (self.credited == ACTS).astype(float)
        gain = of_neighbour(self.gains, second) * (self.matched & (self.credited != NO_ACT))
        loss = of_neighbour(self.losses, second) * ~self.matched
        chances = self.chances * (1 - gain - loss * credited)
        chances += gain * credited + _LEAST
        chances /= chances.sum(axis=0)
        self.chances = chances
