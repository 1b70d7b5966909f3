"""Instance-based learning, with each mechanism that Gonzalez & Martin (2011) propose as a parameter."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from games.arrays import Bools, Floats, Ints
from games.errors import InputError
from model_bots import HARSH, KIND, Briefing, Level, Noise, Number, Observation, Option, certainly
from model_bots.credit import NO_ACT, Learner
from model_bots.ibl.memory import Instances, Memory, Retrieval
from model_bots.parameters import Value

MINIMAL, EXPERIENTIAL, DESCRIPTIVE, CULTURAL = Level.MINIMAL, Level.EXPERIENTIAL, Level.DESCRIPTIVE, Level.CULTURAL
# Past this ratio, noise could lift an instance whose weight has underflowed.
_MAX_NOISE_OVER_TEMPERATURE = 25
_COLDEST = 1e-6
_NO_MOVE_YET = 3
_GAP_RATE = 1 / 200


class IBL(Learner):
    """Takes the action whose remembered outcomes, blended by how available they are, are worth most."""

    name = "ibl"
    source = "Gonzalez & Martin (2011), equations 1-3"
    free: ClassVar[tuple[str, ...]] = ("decay", "noise", "inertia", "lapse")
    keeps = ("mean_gap", "_memory", "_identity_codes")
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
    def check(cls, values: Mapping[str, Value], game: str) -> None:
        lowest = float(values["noise"]) / _MAX_NOISE_OVER_TEMPERATURE
        if 0 < float(values["temperature"]) < lowest:
            raise InputError(f"With noise={values['noise']}, give a temperature of at least {lowest:g}, or 0 for σ√2.")

    def start(self) -> None:
        super().start()
        neighbours = self.briefing.n_actions // 2
        self.moves = np.full((neighbours, self.n), _NO_MOVE_YET)
        self.cued_by = np.zeros((len(self._penalties()), self.n))
        self.mean_gap, self.surprise = np.zeros(self.n), np.zeros(self.n)
        self.group_factor = np.ones(self.n)
        if self.in_group_bias.any():
            self.group_factor += self.in_group_bias * (2 * self.briefing.in_group.mean(axis=0) - 1)
        self.care = self.other_weight * self.group_factor
        self.tie = 1e-11 * self.span

        # A seat that makes nothing of the other's points does not tell instances apart by them.
        self.social = (self.other_weight != 0) | (self.envy != 0) | (self.guilt != 0) | (self.behind_decay != 1)
        self._any_social, self._any_inertia = bool(self.social.any()), bool(self.inertia.any())
        self._any_inequity = bool(self.envy.any() or self.guilt.any())
        self._sees_foregone = not self.credits_late and (self.foregone == "experienced" or bool(self.regret.any()))
        self._one_decay = bool((self.loss_decay == 1).all() and (self.behind_decay == 1).all())
        self._identity_codes: dict[Any, int] = {}
        self.identities = np.zeros((neighbours, self.n))
        self._memory: Memory | None = None

    @property
    def memory(self) -> Memory:
        # Built on first use, since `next_match` makes a model only for its other arrays.
        if self._memory is None:
            prior = self.briefing.best + self.optimism * self.span
            self._memory = Memory(self.briefing.n_actions, prior, self._retrieval())
            self._meet(np.ones(self.n, dtype=bool))
        return self._memory

    def next_match(self, briefing: Briefing, starting: Bools) -> None:
        self.memory.release(starting)
        super().next_match(briefing, starting)
        self._meet(starting)

    def probabilities(self, noise: Noise) -> Floats:
        chances = self.deliberate(noise)
        if not self._any_inertia:
            return chances
        stay = self.inertia**self.surprise if self.inertia_rule == "surprise" else self.inertia
        stay = stay * ((self.last_action != NO_ACT) & (self.inertia > 0))
        return chances + stay * (certainly(self.last_action, len(chances)) - chances)

    def deliberate(self, noise: Noise) -> Floats:
        """The probabilities of a seat that consults its memory."""
        return self.memory.wins(self.care, noise, self.tie)

    def learn(self, seen: Observation) -> None:
        memory, own = self.memory, seen.payoff
        act = self.credit(seen)
        credited = act != NO_ACT if self.credits_late else None
        other = self._target_payoff(seen, act) * self.social if self._any_social else 0.0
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
        memory.recall(self.cue())

    def _target_payoff(self, seen: Observation, act: Ints) -> Floats:
        others = seen.other_payoffs
        return np.where(act < 2, others[0], others[1]) if self.credits_late else others[0]

    def _be_surprised(self, act: Ints, outcome: Floats) -> None:
        expected = self.memory.blended(self.care)[act, np.arange(self.n)]
        credited = act != NO_ACT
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
        for action in range(self.briefing.n_actions if self.table != "none" else 0):
            for reply in (action % 2,) if self.table == "mirrored" else (KIND, HARSH):
                own, other = self._table_cell(action, reply)
                cell = self._outcome(action, reply, own, other * self.social, None)
                if self.table != "initial":
                    memory.keep(cell, self.table_strength, seats)
                elif first_match:
                    memory.use(cell)
        memory.recall(self.cue(), later=int(first_match))

    def _table_cell(self, action: Ints | int, reply: Ints | int) -> tuple[Floats, Floats]:
        """Own and the other's points when an act meets this reply."""
        known, seats = self.briefing, np.arange(self.n)
        if not self.credits_late:
            return known.matrix[action, reply, seats], known.matrix[reply, action, seats]
        own = np.array([known.can_give, -known.can_take])[reply, action // 2, seats]
        return own, np.array([known.own_give, -known.own_take])[action % 2, action // 2, seats]

    def _penalties(self) -> list[Floats]:
        by_move = [self.mismatch] * (self.situation in ("other_move", "both"))
        by_identity = [self.identity_mismatch] * (self.situation in ("identity", "both"))
        return [penalty for penalty in by_move + by_identity for _ in range(self.briefing.n_actions // 2)]

    def cue(self) -> Floats:
        """(attribute, seat), in the order of `_penalties`."""
        if self.situation == "none":
            return self.cued_by
        attributes = {"other_move": [self.moves], "identity": [self.identities], "both": [self.moves, self.identities]}
        return np.concatenate(attributes[self.situation], dtype=float)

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
