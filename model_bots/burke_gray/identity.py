"""Forward-looking models: a seat holds a standard, and acts to make what it perceives match it."""

from abc import abstractmethod

import numpy as np

from games.arrays import Bools, Floats, Ints
from model_bots import HARSH, KIND, Level, Number, Observation, Option, certainly
from model_bots.burke_gray.base import FIRMNESS, STRAYING, Choosing, Crediting, addressable
from model_bots.repertoire import LEAST, NO_ACT, ActList

LONGEST_HOLD = 3
# By the rounds held. A length of 1, 2 or 3 with equal chances ends with a hazard of 1/3, 1/2, 1.
_HAZARD = np.array([0, 1 / 3, 1 / 2, 1])
# Every list of acts begins with the reward of the first neighbour, and so does the cycle.
_FIRST_ACT = 0


def _cycle(acts: ActList) -> list[int]:
    """Reward each neighbour in turn, punish each in the reverse order, and last pass."""
    passing = np.flatnonzero(acts.parts[-1]).tolist()
    return [*acts.only(KIND).values(), *reversed(acts.only(HARSH).values()), *passing]


def _last_act(acts: ActList) -> Ints:
    return np.array(_cycle(acts)[-1])


def _moves(acts: ActList) -> Floats:
    """The chance of each act by (act in hand, rounds that it has been held). An act not yet begun is certain."""
    table = np.zeros((acts.n_actions, acts.n_actions, LONGEST_HOLD + 1))
    cycle = _cycle(acts)
    for act, following in zip(cycle, np.roll(cycle, -1), strict=True):
        table[act, act] += 1 - _HAZARD
        table[following, act] += _HAZARD
    return table.reshape(acts.n_actions, -1)


def _gesture_before(acts: ActList) -> Ints:
    """By gesture, the one that it follows in the cycle."""
    cycle = [acts.parts[:, act].argmax() for act in _cycle(acts) if not acts.parts[-1, act]]
    before = np.arange(2 * acts.n_neighbours)
    before[cycle] = np.roll(cycle, 1)
    return before


def _rewards(acts: ActList) -> Ints:
    """By neighbour, the action that rewards them."""
    rewards = acts.only(KIND)
    return np.array([rewards.get(neighbour, NO_ACT) for neighbour in range(acts.n_neighbours)])


def _next_neighbour(acts: ActList) -> Ints:
    """By neighbour, the next in the alphabet whom the seat can address."""
    others = np.flatnonzero(addressable(acts))
    return others[np.searchsorted(others, np.arange(acts.n_neighbours), side="right") % len(others)]


class _Standard(Choosing):
    """A seat that may address several holds its standard towards as many neighbours, and any who can give as much."""

    level = Level.DESCRIPTIVE
    for_several = ("firmness", "straying")

    firmness = FIRMNESS
    straying = STRAYING

    def start(self) -> None:
        super().start()
        can_give = self.briefing.can_give
        self.index = np.arange(self.n)
        self.matched = np.zeros(self.n, dtype=bool)
        self.want(np.where(self.repertoire.by_seat(addressable), can_give, -1).argmax(axis=0))
        # The most that another neighbour can give, or the wanted one if that is less.
        is_wanted = certainly(self.wanted, len(can_give))
        self.enough = np.minimum((can_give * (1 - is_wanted)).max(axis=0), can_give.take(self.wanted_cell))
        # By (gesture, seat): the rewards that have just been earned by a wanted neighbour.
        self.owed = np.zeros(self.can_make.shape, dtype=bool)
        self.all_wanted = self.can_make[KIND::2]
        if self.repertoire.any_several:
            offers = np.where(self.all_wanted, can_give, 0)
            self.all_wanted = (offers > 0) & (offers >= np.sort(offers, axis=0)[-self.most_targets, self.index])

    def log_odds(self) -> Floats:
        return np.where(self.owed, self.firmness, self.log_chances(self.search(), self.straying))

    @abstractmethod
    def search(self) -> Floats:
        """The weight of each gesture that returns no reward: (gesture, seat)."""

    def learn_by_gesture(self, seen: Observation) -> None:
        self.owed[KIND::2] = self.all_wanted & (seen.other_actions == KIND)

    def inner(self) -> dict[str, Floats]:
        return {"matched": np.where(self.has_several, self.owed.sum(axis=0), self.matched).astype(float)}

    def want(self, neighbour: Ints) -> None:
        self.wanted = neighbour
        self.wanted_cell = neighbour * self.n + self.index
        self.reward_for_wanted = self.repertoire.look_up(_rewards, neighbour)

    def matches(self, seen: Observation) -> Bools:
        """Whether the wanted neighbour rewarded the seat, and all told it got as much as the next best can give."""
        rewarded = seen.other_actions.take(self.wanted_cell) == KIND
        return rewarded & (seen.received.sum(axis=0) >= self.enough)


class Identity(_Standard):
    """Wants rewards from the neighbour who can give most, and returns them. Without them it tries each act in turn."""

    name = "identity"
    free = ("lapse",)

    standard = Option("whether it turns to wanting the next neighbour after a fruitless cycle", ("fixed", "switching"))

    def start(self) -> None:
        super().start()
        self.act = np.full(self.n, _FIRST_ACT)
        self.held = np.zeros(self.n, dtype=int)
        self.last_act = self.repertoire.by_seat(_last_act)
        self.gestures_held = np.zeros(self.can_make.shape, dtype=int)

    def of_one_target(self) -> Floats:
        state = np.where(self.matched, self.reward_for_wanted, self.act) * (LONGEST_HOLD + 1) + self.held
        return self.repertoire.look_up(_moves, state)

    def search(self) -> Floats:
        moving_on = _HAZARD[self.gestures_held]
        staying = (self.gestures_held > 0) - moving_on
        return staying + np.take_along_axis(moving_on, self.repertoire.by_seat(_gesture_before), axis=0)

    def learn_by_gesture(self, seen: Observation) -> None:
        returned = self.owed.copy()
        super().learn_by_gesture(seen)
        searching = (self.gestures_of(seen.intended) > 0) & ~(returned | self.owed)
        self.gestures_held = np.minimum(self.gestures_held + 1, LONGEST_HOLD) * searching

    def learn(self, seen: Observation) -> None:
        super().learn(seen)
        # The cycle is the seat's own plan, so a slip of execution does not move it.
        returned_a_reward = self.matched & (seen.intended == self.reward_for_wanted)
        same = seen.intended == self.act
        self.matched = self.matches(seen)
        if self.standard == "switching":
            self._switch(~self.matched & (self.act == self.last_act) & ~same)
        cycling = ~(self.matched | returned_a_reward)
        self.held = np.minimum(self.held * same + 1, LONGEST_HOLD) * cycling
        self.act = np.where(cycling, seen.intended, _FIRST_ACT)

    def _switch(self, fruitless: Bools) -> None:
        self.want(np.where(fruitless, self.repertoire.look_up(_next_neighbour, self.wanted), self.wanted))
        self.enough = np.minimum(self.enough, self.briefing.can_give.take(self.wanted_cell))


class IdentityLearning(_Standard, Crediting):
    """Identity that, while its standard is not met, draws an act by how well each has worked."""

    name = "identity_learning"
    free = ("strengthen", "weaken", "lapse")
    keeps = ("chances", "gesture_chances")

    strengthen = Number(
        "impact of a match for each point that the act's target can give; 0 follows the text", 0.1, search=(0, 0.11)
    )
    weaken = Number("impact of a mismatch for each point that the act's target can take", 0.1, search=(0, 0.11))

    def start(self) -> None:
        super().start()
        repertoire = self.repertoire
        self.chances = repertoire.uniform
        self.gesture_chances = self.can_make / self.can_make.sum(axis=0)
        self.returning = certainly(self.reward_for_wanted, self.briefing.n_actions)
        # By (action, seat).
        self.gains = repertoire.sum_targets(np.minimum(self.strengthen * self.briefing.can_give, 1))
        self.losses = repertoire.sum_targets(np.minimum(self.weaken * self.briefing.can_take, 1))

    def inner(self) -> dict[str, Floats]:
        return super().inner() | {"learnt_chance": self.by_act(self.chances, self.gesture_chances)}

    def of_one_target(self) -> Floats:
        return np.where(self.matched, self.returning, self.repertoire.rescaled(self.chances))

    def search(self) -> Floats:
        return self.gesture_chances

    def learn_by_gesture(self, seen: Observation) -> None:
        super().learn_by_gesture(seen)
        made, matched = self.gestures_of(self.credited), self.owed[KIND::2].repeat(2, axis=0)
        gains = made * matched * (self.strengthen * self.briefing.can_give).repeat(2, axis=0)
        gains /= np.maximum(gains.sum(axis=0), 1)
        losses = made * ~matched * np.minimum(self.weaken * self.briefing.can_take, 1).repeat(2, axis=0)
        chances = self.gesture_chances * np.maximum(1 - gains.sum(axis=0), 0) * (1 - losses) + gains + LEAST
        chances *= self.can_make
        self.gesture_chances = chances / chances.sum(axis=0)

    def credit(self, seen: Observation) -> None:
        self.matched = self.matches(seen)
        cell, credited = self.credited * self.n + self.index, self.credited != NO_ACT
        gain = self.gains.take(cell) * (self.matched & credited)
        loss = self.losses.take(cell) * (~self.matched & credited)
        chances = self.chances * (1 - gain)
        chances.put(cell, self.chances.take(cell) * (1 - gain - loss) + gain)
        chances += LEAST
        chances = self.repertoire.legal_only(chances, 0)
        chances /= chances.sum(axis=0)
        self.chances = chances
