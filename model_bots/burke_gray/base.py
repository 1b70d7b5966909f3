"""What the paper's models share: whom they address, which act an outcome is credited to, and whose part counts."""

from abc import abstractmethod

import numpy as np

from games.arrays import Bools, Floats, Ints
from model_bots import Level, Noise, Number, Observation, Option
from model_bots.credit import AnyActs
from model_bots.repertoire import LEAST, NO_ACT, ActList
from model_bots.several_targets import SeveralTargets

SOURCE = "Burke & Gray (1997)"

STRAYING = Number("with several targets: the share of its search that is random", 0, search=(0.001, 1), log=True)
FIRMNESS = Number(
    "with several targets: log odds for what its rule prefers", 50, 0, 1000, search=(0.1, 100), log=True, spread=0.5
)


class NetworkModel(AnyActs):
    source = SOURCE
    games = ("network",)


class Choosing(SeveralTargets, NetworkModel):
    """The paper's models choose one neighbour. A seat that may address several goes by their `log_odds` instead."""

    def start(self) -> None:
        super().start()
        self.has_several = self.most_targets > 1

    def probabilities(self, noise: Noise) -> Floats:
        if not self.repertoire.any_several:
            return self.of_one_target()
        of_several = self.combined(self.log_odds())
        return of_several if self.has_several.all() else np.where(self.has_several, of_several, self.of_one_target())

    def learn(self, seen: Observation) -> None:
        if self.repertoire.any_several:
            super().learn(seen)
            self.learn_by_gesture(seen)

    @abstractmethod
    def of_one_target(self) -> Floats:
        """The paper's chances: (action, seat)."""

    @abstractmethod
    def log_odds(self) -> Floats:
        """The log odds of each gesture: (gesture, seat)."""

    def learn_by_gesture(self, seen: Observation) -> None:
        """Update the state that only `log_odds` reads."""

    def by_act(self, of_acts: Floats, of_gestures: Floats) -> Floats:
        """For `inner`: a seat with several targets has, for each act, the sum over its gestures."""
        return np.where(self.has_several, self.sum_gestures(of_gestures), of_acts)

    def log_chances(self, weights: Floats, straying: Floats) -> Floats:
        """From weights by (gesture, seat), of which the share `straying` is spread over all that the seat can make."""
        weights = (weights + LEAST) * self.can_make
        uniform = self.can_make / self.can_make.sum(axis=0)
        return np.log((1 - straying) * weights / weights.sum(axis=0) + straying * uniform + LEAST)


class Crediting(Choosing):
    """Neighbours can answer an act only in the next round, so each outcome is credited to the act before it."""

    def start(self) -> None:
        super().start()
        self.credited: Ints = np.full(self.n, NO_ACT)

    def learn(self, seen: Observation) -> None:
        super().learn(seen)
        self.credit(seen)
        self.credited = seen.action

    def credit(self, seen: Observation) -> None:
        """Change the standing of `self.credited` by this round's outcome."""
        raise NotImplementedError

    def net(self, seen: Observation) -> Floats:
        """What the neighbours gave and took, less the credited act's cost."""
        return self.repertoire.earned_by(self.credited, seen)

    def of_target(self, values: Floats) -> Floats:
        """From values shaped (neighbour, seat), the sum over the credited act's targets."""
        return self.repertoire.from_targets(self.credited, values)


class Attending(Crediting):
    attention = Option(
        "whose rewards and punishments count: all neighbours', the credited act's target's, or those of the one who "
        "has given most or can give most",
        ("both", "target", "most_given", "most_able"),
        {"target": Level.EXPERIENTIAL, "most_given": Level.EXPERIENTIAL, "most_able": Level.DESCRIPTIVE},
    )

    def start(self) -> None:
        super().start()
        self.given = np.where(self.briefing.linked, 0.0, -np.inf)
        if self.attention == "most_able":
            self.ablest = first_largest(self.briefing.can_give)

    def attend(self, seen: Observation) -> Floats:
        """The points that count in this round, after the credited act's cost."""
        if self.attention == "both":
            return self.net(seen)
        if self.attention == "target":
            heeded = self.repertoire.targets_of(self.credited)
        elif self.attention == "most_able":
            heeded = self.ablest
        else:
            self.given = self.given + np.maximum(seen.received, 0)
            leading = self.given == self.given.max(axis=0)
            heeded = first_largest(leading * (1 + self.repertoire.targets_of(self.credited)))
        return self.repertoire.after_cost(self.credited, (heeded * seen.received).sum(axis=0))


def first_largest(values: Floats) -> Floats:
    """1 for the first of the neighbours with the largest value, and else 0: (neighbour, seat)."""
    found = (values == values.max(axis=0)).astype(float)
    none_yet = 1 - found[0]
    for row in found[1:]:
        row *= none_yet
        none_yet -= row
    return found


def addressable(acts: ActList) -> Bools:
    """By neighbour."""
    return acts.targets.max(axis=1)
