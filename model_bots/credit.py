"""What learners share: which act earned a round's points, and how good those were."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from games.arrays import Bools, Floats, Ints
from model_bots import Briefing, Level, Model, Number, Observation
from model_bots.repertoire import NO_ACT, repertoire_of

MID_RANGE = 0.5  # Of scaled payoffs
# For a softmax over scaled payoffs.
SENSITIVITY = Number("log odds for a lead of one payoff range", 5, 0, 1000, search=(0.05, 1000), log=True, spread=0.5)
IN_GROUP_BIAS = Number(
    "log odds added to rewarding a member of the in-group", 0, -12, 12, spread=0.2, idle_below=Level.CULTURAL
)


class AnyActs(Model):
    """A model that takes each seat's acts as they come."""

    any_network = True

    def __init__(self, briefing: Briefing, values: Mapping[str, Any]) -> None:
        self.repertoire = repertoire_of(briefing)
        super().__init__(briefing, values)


class Learner(AnyActs):
    """In the network an act can only be answered a round later, so it is credited a round late.

    Under execution noise, the points are credited to the act that happened, since that is what earned them.
    """

    def start(self) -> None:
        self.last_action: Ints = np.full(self.n, NO_ACT)
        span = self.briefing.best - self.briefing.worst
        self.span = np.where(span > 0, span, 1)  # Own amounts can leave a seat with nothing to gain or lose.

    @property
    def credits_late(self) -> bool:
        return self.briefing.has_targets

    def credit(self, seen: Observation) -> tuple[Ints, Floats]:
        """The act that earned this round's points, or NO_ACT, and the points. Call it once a round."""
        if not self.credits_late:
            return seen.action, seen.payoff
        act, self.last_action = self.last_action, seen.action
        return act, self.repertoire.earned_by(act, seen)

    def scaled(self, payoff: Floats) -> Floats:
        """From 0 for the worst payoff to 1 for the best, so that parameters mean the same under any payoffs."""
        return (payoff - self.briefing.worst) / self.span

    def went_well(self, payoff: Floats) -> Bools:
        return self.scaled(payoff) > MID_RANGE
