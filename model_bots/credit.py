"""What learners share: which act earned a round's points, and how good those were."""

import numpy as np

from games.arrays import Bools, Floats, Ints
from model_bots import Model, Number, Observation

NO_ACT = -1
# For a softmax over scaled payoffs.
SENSITIVITY = Number("log odds for a lead of one payoff range", 5, 0, 1000, search=(0.05, 1000), log=True, spread=0.5)


class Learner(Model):
    """In the network an act costs nothing and can only be answered a round later, so it is credited a round late."""

    def start(self) -> None:
        self.last_action: Ints = np.full(self.n, NO_ACT)
        span = self.briefing.best - self.briefing.worst
        self.span = np.where(span > 0, span, 1)  # Own amounts can leave a seat with nothing to gain or lose.

    @property
    def credits_late(self) -> bool:
        return self.briefing.game == "network"

    def credit(self, seen: Observation) -> Ints:
        """The act that earned this round's points, or NO_ACT. Call it once a round."""
        act = self.last_action if self.credits_late else seen.action
        self.last_action = seen.action
        return act

    def scaled(self, payoff: Floats) -> Floats:
        """From 0 for the worst payoff to 1 for the best, so that parameters mean the same under any payoffs."""
        return (payoff - self.briefing.worst) / self.span

    def went_well(self, payoff: Floats) -> Bools:
        return self.scaled(payoff) > 0.5
