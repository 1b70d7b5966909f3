"""Descriptive models: log odds that add up a few tendencies, each with a plain meaning."""

from collections.abc import Sequence

import numpy as np

from games.arrays import Bools, Floats, Ints
from games.rules import Game
from model_bots import (
    ELSEWHERE,
    HARSH,
    KIND,
    Briefing,
    Level,
    Noise,
    Number,
    Observation,
    cooperate_with,
    softmax,
)
from model_bots.credit import IN_GROUP_BIAS, Learner
from model_bots.repertoire import ActList

_FIRST_ROUND = 4
# Experience runs from 0 towards 1, and is half-way after this many rounds.
_HALF_EXPERIENCE = 100
_PARTNER_RATE, _SURPRISE_RATE = 0.1, 0.4


def _weight(meaning: str, default: float, spread: float) -> Number:
    """A term of the log odds. On this range, a spread of 0.2 is about 1.2 log odds."""
    return Number(meaning, default, -12, 12, search=None if spread else (-4, 4), spread=spread)


class AdaptiveReciprocity(Learner):
    """Reacts to the last round as memory-one does, forms habits, settles with a steady partner, and firms up with time.

    Below the experiential level, a payoff above the mid-range stands in for the other's cooperation.
    """

    name = "adaptive_reciprocity"
    source = "ours; its terms were chosen on the data of Montero-Porras et al. (2022) and Dal Bó & Fréchette (2011)"
    games = ("ipd",)
    free = (
        "first",
        "cc",
        "cd",
        "dc",
        "dd",
        "firming",
        "warming",
        "habit",
        "habit_rate",
        "settling",
        "influence",
        "rebound",
        "echo",
    )
    keeps = ("habits", "played", "steadiness")

    first = _weight("log odds of cooperating in a first round", 0, 0.2)
    cc = _weight("log odds of cooperating after both cooperated", 2.5, 0.2)
    cd = _weight("log odds of cooperating after cooperating with a defector", -0.5, 0.2)
    dc = _weight("log odds of cooperating after defecting on a cooperator", -0.5, 0.2)
    dd = _weight("log odds of cooperating after both defected", -1.5, 0.2)
    firming = Number("log of the factor by which those five grow with experience", 0.5, -3, 3, spread=0.6)
    warming = _weight("change in the log odds with experience", 0, 0.25)
    habit = _weight("weight of what one has lately done in the same situation", 1, 0)
    habit_rate = Number("how fast habits form", 0.15, search=(0.02, 0.9), log=True, spread=0)
    settling = _weight("log odds of repeating one's move when the other has been steady", 0.5, 0)
    influence = _weight("log odds of cooperating when the other has been returning one's moves", 0.5, 0)
    rebound = _weight("weight against recent moves that were out of character", 1, 0)
    echo = _weight("weight of one's move of two rounds ago", 0, 0)

    def start(self) -> None:
        super().start()
        self.index = np.arange(self.n)
        self.dispositions = np.array([self.cc, self.cd, self.dc, self.dd, self.first])
        self.habits = np.zeros_like(self.dispositions)
        self.situation: Ints = _FIRST_ROUND * self.n + self.index
        # Moves are +1 for cooperating, -1 for defecting, and 0 before there are any.
        self.own: Floats = np.zeros(self.n)
        self.own_before: Floats = self.own
        self.own_as_shown: Floats = self.own  # What happened, where `own` is what was chosen
        self.other: Floats = self.own
        self.played, self.steadiness, self.returned = np.zeros((3, self.n))
        self.surprise: Floats = np.zeros(self.n)
        self._decide()

    def next_match(self, briefing: Briefing, starting: Bools) -> None:
        super().next_match(briefing, starting)
        self._decide()

    def _decide(self) -> None:
        experience = self.played / (self.played + _HALF_EXPERIENCE)
        log_odds = (
            self.dispositions.take(self.situation) * np.exp(self.firming * experience)
            + self.warming * experience
            + self.habit * self.habits.take(self.situation)
            + self.settling * self.steadiness * self.own
            + self.influence * self.returned
            - self.rebound * self.surprise
            + self.echo * self.own_before
        )
        self.chance = 1 / (1 + np.exp(-np.maximum(log_odds, -700)))

    def inner(self) -> dict[str, Floats]:
        habit = self.habits.take(self.situation)
        return {"habit": habit, "steadiness": self.steadiness, "returned": self.returned, "surprise": self.surprise}

    def probabilities(self, noise: Noise) -> Floats:
        return cooperate_with(self.chance)

    def learn(self, seen: Observation) -> None:
        sees_moves = self.briefing.level >= Level.EXPERIENTIAL
        reply = seen.other_actions[0] if sees_moves else ~self.went_well(seen.payoff)
        own, other = 1.0 - 2 * seen.intended, 1.0 - 2 * reply
        habit = self.habits.take(self.situation)
        self.habits.put(self.situation, habit + self.habit_rate * (own - habit))
        self.steadiness = self.steadiness + _PARTNER_RATE * (other * self.other - self.steadiness)
        self.returned = self.returned + _PARTNER_RATE * (other * self.own_as_shown - self.returned)
        self.surprise = self.surprise + _SURPRISE_RATE * (1 - seen.intended - self.chance - self.surprise)
        self.own_before, self.own, self.other = self.own, own, other
        self.own_as_shown = own if seen.action is seen.intended else 1.0 - 2 * seen.action
        self.situation = (2 * seen.action + reply) * self.n + self.index
        self.played = self.played + 1
        self._decide()


class NetworkReciprocity(Learner):
    """Weighs each act by habit, by what its target did last round, and by what its target has lately been worth."""

    name = "network_reciprocity"
    source = (
        "ours; its terms for the number of targets and for identity were chosen on the data of Karpiński et al. (2023)"
    )
    games = ("network",)
    level = Level.EXPERIENTIAL
    free = ("kindness", "repeat", "habit", "gratitude", "revenge", "worth", "rate")

    kindness = _weight("log odds of rewarding over punishing", 1, 0.2)
    repeat = _weight("log odds added to the last act", 0.5, 0.2)
    habit = _weight("weight of recent acts", 1, 0.2)
    gratitude = _weight("log odds added to rewarding a neighbour who has just rewarded", 1.5, 0.2)
    revenge = _weight("log odds added to punishing a neighbour who has just punished", 1, 0.2)
    worth = _weight("weight on rewarding of what a neighbour has lately given, in their share of the range", 1, 0.2)
    rate = Number("how fast what is recent replaces what is older", 0.2, search=(0.02, 0.9), log=True, spread=0)
    passing = _weight("log odds of passing over rewarding one neighbour", 0, 0.2)
    pairing = _weight("log odds of addressing two neighbours over one", 0, 0.2)
    crowding = Number("fall in the log odds for each target after the second", 4, -8, 16, spread=0)
    in_group_bias = IN_GROUP_BIAS
    first_impression = _weight("further log odds of rewarding the in-group at first, which fade at `rate`", 0, 0)

    @classmethod
    def free_in(cls, games: Sequence[Game], level: Level) -> set[str]:
        can_punish = any(game.has_punishment for game in games)
        most_targets = max(game.most_targets for game in games)
        has_use = {
            "kindness": can_punish,
            "revenge": can_punish,
            "passing": any(game.may_pass for game in games),
            "pairing": most_targets > 1,
            "crowding": most_targets > 2,
            "in_group_bias": level >= Level.CULTURAL,
            "first_impression": level >= Level.CULTURAL,
        }
        return (super().free_in(games, level) - has_use.keys()) | {name for name, used in has_use.items() if used}

    def start(self) -> None:
        super().start()
        neighbours = len(self.briefing.linked)
        # By the parts of an act: a reward and a punishment for each neighbour, and a pass.
        self.last: Floats = np.zeros((2 * neighbours + 1, self.n))
        self.habits: Floats = np.zeros_like(self.last)
        self.rewarded_by, self.punished_by, self.gifts = np.zeros((3, neighbours, self.n))
        in_group = getattr(self.briefing, "in_group", np.zeros_like(self.briefing.linked))
        self.favour, self.impression = self.in_group_bias * in_group, self.first_impression * in_group
        self.points_per_link = self.span / self.briefing.linked.sum(axis=0)
        # What an act scores whatever has happened: (action, seat).
        kind, passes, several, further, log_alike = self.repertoire.by_seat(_fixed_terms)
        self.intercepts = (
            self.kindness * kind + self.passing * passes + self.pairing * several - self.crowding * further
        )
        self.intercepts -= log_alike

    @property
    def scores(self) -> Floats:
        parts = self.repeat * self.last
        parts += self.habit * self.habits
        parts[KIND:-1:2] += self.gratitude * self.rewarded_by + self.worth * self.gifts + self.favour + self.impression
        parts[HARSH:-1:2] += self.revenge * self.punished_by
        return self.repertoire.sum_parts(parts) + self.intercepts

    def inner(self) -> dict[str, Floats]:
        return {"score": self.scores}

    def probabilities(self, noise: Noise) -> Floats:
        return softmax(self.repertoire.legal_only(self.scores, -np.inf))

    def learn(self, seen: Observation) -> None:
        self.last = self.repertoire.parts_of(seen.intended)
        self.habits += self.rate * (self.last - self.habits)
        self.rewarded_by, self.punished_by = seen.other_actions == KIND, seen.other_actions == HARSH
        self.gifts = self.gifts + self.rate * (seen.received / self.points_per_link - self.gifts)
        self.impression = self.impression * (1 - self.rate)


def _fixed_terms(acts: ActList) -> Floats:
    """(term, action). The last makes the number of targets independent of how many acts have that number."""
    gestures = acts.gestures[:, : len(acts.acts)]
    targets = (gestures != ELSEWHERE).sum(axis=0)
    kind = 1 - (gestures == HARSH).sum(axis=0) / np.maximum(targets, 1)
    alike = np.bincount(targets)
    terms = np.array([kind, targets == 0, targets > 1, np.maximum(targets - 2, 0), np.log(alike[targets] / alike[1])])
    return np.pad(terms, ((0, 0), (0, acts.n_actions - len(acts.acts))))


MODELS = (AdaptiveReciprocity, NetworkReciprocity)
