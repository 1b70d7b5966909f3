"""Satisfaction balance as a choice of the best act, not as a probability."""

import numpy as np

from games.arrays import Floats
from model_bots import Level, Number, Observation
from model_bots.burke_gray.base import FIRMNESS, Attending
from model_bots.repertoire import ActList


def _only_that_act(acts: ActList) -> Floats:
    """(action, credited action), with a last column of zeros, which NO_ACT picks."""
    return np.eye(acts.n_actions, acts.n_actions + 1)


class CostValue(Attending):
    """Takes the act with the least cost for its value so far, heeding only the neighbour whom it addressed."""

    name = "sb_cost_value_attend"
    source = "Gray & Tallman (1996), as in Burke & Gray (1997)"
    level = Level.EXPERIENTIAL
    preset = {"attention": "target"}
    free = ("lapse",)
    keeps = ("costs", "values", "gesture_costs", "gesture_values")
    for_several = ("firmness",)

    start_cost = Number("each act's cost at first", 5.0, 0.01, 1000.0, search=(0.5, 100.0), log=True)
    start_value = Number("each act's value at first", 10.0, 0.01, 1000.0, search=(0.5, 100.0), log=True)
    effort = Number("cost of taking an act, in points", 1.0, 0.0, 100.0, search=(0.0, 10.0))
    firmness = FIRMNESS

    def start(self) -> None:
        super().start()
        self.costs = np.tile(self.start_cost, (self.briefing.n_actions, 1))
        self.values = np.tile(self.start_value, (self.briefing.n_actions, 1))
        self.gesture_costs = np.tile(self.start_cost, (len(self.can_make), 1))
        self.gesture_values = np.tile(self.start_value, (len(self.can_make), 1))

    def inner(self) -> dict[str, Floats]:
        return {
            "cost": self.by_act(self.costs, self.gesture_costs),
            "value": self.by_act(self.values, self.gesture_values),
        }

    def of_one_target(self) -> Floats:
        ratios = self.repertoire.legal_only(self.costs / self.values, np.inf)
        best = (ratios == ratios.min(axis=0)).astype(float)
        best /= best.sum(axis=0)
        return best

    def log_odds(self) -> Floats:
        return self.firmness * np.log(self.gesture_values / self.gesture_costs)

    def credit(self, seen: Observation) -> None:
        points = self.attend(seen)
        credited = self.repertoire.look_up(_only_that_act, self.credited)
        self.costs += credited * (self.effort - np.minimum(points, 0))
        self.values += credited * np.maximum(points, 0)
        if self.repertoire.any_several:
            if self.attention == "target":
                points = seen.received.repeat(2, axis=0) - self.briefing.act_cost
            made = self.gestures_of(self.credited)
            self.gesture_costs += made * (self.effort - np.minimum(points, 0))
            self.gesture_values += made * np.maximum(points, 0)
