"""Instance-based learning, with each mechanism that Gonzalez & Martin (2011) propose as a parameter."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from games.arrays import Bools, Floats, Ints
from games.errors import InputError
from games.rules import MAX_ACTS, Game
from model_bots import HARSH, KIND, Briefing, Level, Noise, Number, Observation, Option, certainly
from model_bots.credit import Learner
from model_bots.ibl.memory import ANY, Instances, Memory, Retrieval
from model_bots.parameters import Value
from model_bots.repertoire import NO_ACT

MINIMAL, EXPERIENTIAL, DESCRIPTIVE, CULTURAL = Level.MINIMAL, Level.EXPERIENTIAL, Level.DESCRIPTIVE, Level.CULTURAL
# Past this ratio, noise could lift an instance whose weight has underflowed.
_MAX_NOISE_OVER_TEMPERATURE = 25
_COLDEST = 1e-6
NO_MOVE_YET = 3
_GAP_RATE = 1 / 200
# Rounds with this many or more to go are all alike, or every round of a long match would have its own instances.
_FAR_FROM_THE_END = 10
_KEPT_IN_MIND = ("mirrored", "all")


def _attribute(meaning: str) -> Number:
    return Number(f"penalty for {meaning}; 0 leaves the attribute out", 0, 0, 1000, search=(0.05, 100), log=True)


class IBL(Learner):
    """Takes the action whose remembered outcomes, blended by how available they are, are worth most."""

    name = "ibl"
    source = "Gonzalez & Martin (2011), equations 1-3"
    free: ClassVar[tuple[str, ...]] = ("decay", "noise", "inertia", "lapse")
    keeps = ("mean_gap", "_memory", "_identity_codes", "_has_new_values")
    costly = True

    decay = Number("how fast an instance fades (d)", 0.5, 0, 20, search=(0.02, 20), log=True, spread=0.7)
    noise = Number("size of the activation noise (σ)", 0.25, 0, 10, search=(0.01, 10), log=True, spread=0.7)
    distribution = Option("of the noise: SD σ, or scale σ as in PyIBL", ("gaussian", "logistic"))
    temperature = Number("of retrieval; 0 means σ√2", 0, 0, 20, search=(0.4, 10), log=True)
    optimism = Number(
        "how far the prior instance lies above the best payoff, in payoff ranges", 1, -1, 10, search=(-1, 3)
    )
    inertia = Number("chance of repeating the last move without thought", 0)
    inertia_rule = Option("constant, or inertia to the power of the last surprise", ("constant", "surprise"))

    situation = Option(
        "what an instance records of its circumstances",
        ("none", "other_move", "identity", "both"),
        {"other_move": EXPERIENTIAL, "identity": CULTURAL, "both": CULTURAL},
    )
    mismatch = Number("penalty for an instance with another last move (P)", 1, 0, 1000, search=(0.05, 20), log=True)
    identity_mismatch = Number("penalty for an instance with another identity", 1, 0, 1000, search=(0.05, 20), log=True)
    first_round = _attribute("an instance of a first round in a later one, and the reverse")
    own_move = _attribute("an instance with another last move of one's own")
    rounds_left = _attribute("an instance's distance in the chance that its round is the last")
    association = Number("greatest strength of association (S); 0 turns spreading activation off", 0, 0, 10)
    attention = Number("activation that the situation spreads in all (W)", 1, 0, 10)

    loss_decay = Number("decay of losses, as a multiple of decay", 1, 0, 1.5, MINIMAL)
    behind_decay = Number("decay of outcomes below the other's, as a multiple of decay", 1, 0, 1.5, EXPERIENTIAL)
    other_weight = Number("weight of the other's points in utility (w)", 0, -2, 2, EXPERIENTIAL)
    weight_rule = Option("w is fixed, or shrinks with surprise", ("fixed", "surprise"), {"surprise": EXPERIENTIAL})
    envy = Number("cost of each point less than the other", 0, -2, 5, EXPERIENTIAL, search=(-1, 2))
    guilt = Number("cost of each point more than the other", 0, -2, 5, EXPERIENTIAL, search=(-1, 2))
    table = Option(
        "instances from the payoff table: all stored once, or the mirrored ones or all kept in mind",
        ("none", "initial", "mirrored", "all"),
        dict.fromkeys(("initial", "mirrored", "all"), DESCRIPTIVE),
    )
    table_strength = Number("base strength of what is kept in mind", 0.01, 0, 100, search=(0.0001, 10), log=True)
    foregone = Option(
        "whether the payoff not chosen is stored too (prisoner's dilemma)",
        ("ignored", "experienced"),
        {"experienced": DESCRIPTIVE},
    )
    regret = Number("cost of each point below the payoff not chosen (prisoner's dilemma)", 0, 0, 2, DESCRIPTIVE)
    in_group_bias = Number("w is multiplied by 1 + this for the in-group, 1 - this for others", 0, -1, 1, CULTURAL)

    @classmethod
    def check(cls, values: Mapping[str, Value], game: Game) -> None:
        lowest = float(values["noise"]) / _MAX_NOISE_OVER_TEMPERATURE
        if 0 < float(values["temperature"]) < lowest:
            raise InputError(f"With noise={values['noise']}, give a temperature of at least {lowest:g}, or 0 for σ√2.")

    def start(self) -> None:
        super().start()
        linked = self.briefing.linked
        self.last_choice: Ints = np.full(self.n, NO_ACT)
        self.moves = np.full(linked.shape, NO_MOVE_YET)
        self.round, self.own_last = np.zeros(self.n), np.full(self.n, MAX_ACTS)
        self._of_self = tuple(name for name in ("first_round", "own_move", "rounds_left") if getattr(self, name).any())
        self.cued_by = np.zeros((len(self._penalties()), self.n))
        self.mean_gap, self.surprise = np.zeros(self.n), np.zeros(self.n)
        self.group_factor = np.ones(self.n)
        if self.in_group_bias.any():
            self.group_factor += self.in_group_bias * (2 * self.briefing.in_group.sum(axis=0) / linked.sum(axis=0) - 1)
        self.care = self.other_weight * self.group_factor
        self.tie = 1e-11 * self.span

        # A seat that makes nothing of the other's points does not tell instances apart by them.
        self.social = (self.other_weight != 0) | (self.envy != 0) | (self.guilt != 0) | (self.behind_decay != 1)
        self._any_social, self._any_inertia = bool(self.social.any()), bool(self.inertia.any())
        self._any_inequity = bool(self.envy.any() or self.guilt.any())
        self._sees_foregone = not self.credits_late and (self.foregone == "experienced" or bool(self.regret.any()))
        self._one_decay = bool((self.loss_decay == 1).all() and (self.behind_decay == 1).all())
        self._identity_codes: dict[Any, int] = {}
        self.identities = np.zeros(linked.shape)
        self._memory: Memory | None = None
        self._has_new_values = False

    @property
    def memory(self) -> Memory:
        # Built on first use, since `next_match` makes a model only for its other arrays.
        if self._memory is None:
            prior = self.briefing.best + self.optimism * self.span
            self._memory = Memory(self.briefing.n_actions, prior, self._retrieval())
            self._meet(np.ones(self.n, dtype=bool))
        return self._memory

    @property
    def blended(self) -> Floats:
        """Each action's blended value without noise."""
        return self.memory.blended(self.care, self.repertoire.counts)

    def use_values(self, values: Mapping[str, Any]) -> None:
        super().use_values(values)
        self._has_new_values = True

    def next_match(self, briefing: Briefing, starting: Bools) -> None:
        memory = self.memory  # It starts from the first match's payoffs.
        if self.table in _KEPT_IN_MIND:
            memory.release(starting)
        super().next_match(briefing, starting)
        if self._has_new_values:
            memory.retrieve_by(self._retrieval())
            self._has_new_values = False
        self._meet(starting)

    def inner(self) -> dict[str, Floats]:
        return {"blended_value": self.blended, "surprise": self.surprise, "other_weight": self.care}

    def probabilities(self, noise: Noise) -> Floats:
        chances = self.deliberate(noise)
        if not self._any_inertia:
            return chances
        stay = self.inertia**self.surprise if self.inertia_rule == "surprise" else self.inertia
        stay = stay * ((self.last_choice != NO_ACT) & (self.inertia > 0))
        return chances + stay * (certainly(self.last_choice, len(chances)) - chances)

    def deliberate(self, noise: Noise) -> Floats:
        """The probabilities of a seat that consults its memory."""
        return self.memory.wins(self.care, self.repertoire.counts, noise, self.tie)

    def learn(self, seen: Observation) -> None:
        memory = self.memory
        act, own = self.credit(seen)
        self.last_choice = seen.intended
        credited = act != NO_ACT if self.credits_late else None
        other = self._of_other(act, seen.other_payoffs) * self.social if self._any_social else 0.0
        if "surprise" in (self.weight_rule, self.inertia_rule):
            self._be_surprised(act, own + other)

        situation = self.cue()
        if self.credits_late:
            situation, self.cued_by = self.cued_by, situation
        reply = seen.other_actions[0] if self._sees_foregone else KIND
        memory.use(self._outcome(act, reply, own, other, situation), credited)
        if self._sees_foregone and self.foregone == "experienced":
            missed, theirs = self._table_cell(1 - act, reply)
            memory.use(self._outcome(1 - act, reply, missed, theirs * self.social, situation))
        if self.situation in ("other_move", "both"):
            self.moves = seen.other_actions
        self.round, self.own_last = self.round + 1, seen.action
        memory.recall(self.cue())

    def _of_other(self, act: Ints, values: Floats) -> Floats:
        """From values shaped (neighbour, seat), the mean over the act's targets, or over all neighbours for a pass."""
        if not self.credits_late:
            return values[0]
        targets = self.repertoire.targets_of(act)
        if self.repertoire.regular:
            return (targets * values).sum(axis=0)
        others = np.where(targets.any(axis=0), targets, self.briefing.linked)
        return (others * values).sum(axis=0) / others.sum(axis=0)

    def _be_surprised(self, act: Ints, outcome: Floats) -> None:
        credited = act != NO_ACT
        expected = self.memory.blended_for(act * credited, self.care, self.repertoire.counts)
        gap = np.abs(expected - outcome) * credited
        self.mean_gap = self.mean_gap + _GAP_RATE * credited * (gap - self.mean_gap)
        self.surprise = gap / (self.mean_gap + gap + self.tie)
        if self.weight_rule == "surprise":
            self.care = self.other_weight * self.group_factor * (1 - self.surprise)

    def _outcome(
        self, action: Ints | int, reply: Ints | int, own: Floats, other: Floats | float, situation: Floats | None
    ) -> Instances:
        utility = own
        if self._any_inequity:
            utility = utility - self.envy * np.maximum(other - own, 0) - self.guilt * np.maximum(own - other, 0)
        if self._sees_foregone:
            utility = utility - self.regret * np.maximum(self._table_cell(1 - action, reply)[0] - own, 0)
        # The place among `_retrieval`'s decays: the plain one, that of a loss, of being behind, or of both.
        fading = 0 if self._one_decay else (own < 0) + 2 * (own < other)
        return Instances(action, own, utility, other, fading, situation)

    def _meet(self, seats: Bools) -> None:
        """Read the table, where it counts, and recall for a match's first round."""
        memory = self.memory
        first_match = memory.now == 0
        if self.situation in ("identity", "both"):
            labels, index = np.unique(self.briefing.other_identities, return_inverse=True)
            codes = [self._identity_codes.setdefault(label, len(self._identity_codes)) for label in labels]
            self.identities = np.take(codes, index)
        if self.table in _KEPT_IN_MIND or (self.table == "initial" and first_match):
            self._read_table(seats)
        memory.recall(self.cue(), later=int(first_match))

    def _read_table(self, seats: Bools) -> None:
        known = self.briefing
        for action, (gestures, legal) in enumerate(zip(known.gestures, known.legal, strict=True)):
            for reply in (gestures,) if self.table == "mirrored" else (KIND, HARSH):
                replies = np.broadcast_to(reply, gestures.shape)
                if self.credits_late:
                    own, other = self._exchange(action, replies)
                else:
                    own, other = self._table_cell(action, replies[0])
                cell = self._outcome(action, replies[0], own, other * self.social, None)
                if self.table == "initial":
                    self.memory.use(cell, legal)
                else:
                    self.memory.keep(cell, self.table_strength, seats & legal)

    def _table_cell(self, action: Ints | int, reply: Ints | int) -> tuple[Floats, Floats]:
        """In the dilemma, own and the other's points when a move meets this reply."""
        known, seats = self.briefing, np.arange(self.n)
        return known.matrix[action, reply, seats], known.other_matrix[reply, action, seats]

    def _exchange(self, action: int, replies: Ints) -> tuple[Floats, Floats]:
        """In the network, own and the other's points when an act's targets reply so."""
        known, act = self.briefing, np.full(self.n, action)
        gestures = known.gestures[action]
        received = self.repertoire.from_targets(act, np.where(replies == KIND, known.can_give, -known.can_take))
        given = np.where(gestures == KIND, known.own_give, -known.own_take * (gestures == HARSH))
        return self.repertoire.after_cost(act, received), self._of_other(act, given)

    def _penalties(self) -> list[Floats]:
        by_move = [self.mismatch] if self.situation in ("other_move", "both") else []
        by_identity = [self.identity_mismatch] if self.situation in ("identity", "both") else []
        of_others = [penalty for penalty in by_move + by_identity for _ in self.briefing.linked]
        return of_others + [getattr(self, name) for name in self._of_self]

    def cue(self) -> Floats:
        """(attribute, seat), in the order of `_penalties`."""
        if not self._of_self:
            return self._cue_of_others()
        values = {"first_round": self.round == 0, "own_move": self.own_last, "rounds_left": self._chance_of_ending()}
        of_self = [np.where(getattr(self, name) > 0, values[name], ANY) for name in self._of_self]
        return np.vstack([self._cue_of_others(), of_self])

    def _chance_of_ending(self) -> Floats:
        """One over the rounds left, or over those expected under a random end. ANY where the length is hidden."""
        left = np.clip(getattr(self.briefing, "horizon", np.nan) - self.round, 1, _FAR_FROM_THE_END)
        chance = np.where(np.isnan(left), 1 - getattr(self.briefing, "continuation", np.nan), 1 / left)
        return np.nan_to_num(chance, nan=ANY)

    def _cue_of_others(self) -> Floats:
        if self.situation == "none":
            return self.cued_by[:0]
        attributes = {"other_move": [self.moves], "identity": [self.identities], "both": [self.moves, self.identities]}
        cues = np.array(attributes[self.situation], dtype=float)
        if not self.repertoire.regular:
            cues[:, ~self.briefing.linked] = ANY
        return cues.reshape(-1, self.n)

    def _retrieval(self) -> Retrieval:
        given = self.temperature > 0
        temperature = np.maximum(np.where(given, self.temperature, self.noise * math.sqrt(2)), _COLDEST)
        multiples = [np.ones(self.n), self.loss_decay, self.behind_decay, self.loss_decay * self.behind_decay]
        return Retrieval(
            decays=self.decay * np.array(multiples[:1] if self._one_decay else multiples),
            temperature=temperature,
            noise_over_temperature=np.where(given, self.noise / temperature, (self.noise > 0) / math.sqrt(2)),
            distribution=self.distribution,
            penalties=np.reshape(self._penalties(), (-1, self.n)),
            attention=self.attention,
            association=self.association,
        )
