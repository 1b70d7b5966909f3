"""Instance-based learning about neighbours one at a time, for networks with too many acts to try each."""

from collections.abc import Sequence

import numpy as np

from games.arrays import Bools, Floats, Ints
from games.rules import Game
from model_bots import ELSEWHERE, HARSH, KIND, Briefing, Level, Noise, Number, Observation
from model_bots.credit import IN_GROUP_BIAS
from model_bots.ibl.memory import ANY, Instances, Memory, Retrieval
from model_bots.ibl.model import IBL, NO_MOVE_YET
from model_bots.several_targets import SeveralTargets

_GESTURES = 3


def _penalty(meaning: str) -> Number:
    return Number(f"penalty for an instance {meaning}", 1, 0, 1000, search=(0.05, 20), log=True, spread=0)


class Relations(SeveralTargets):
    """IBL that remembers how neighbours answered being rewarded, punished or left alone, and picks whom by that."""

    name = "ibl_relations"
    source = "ours, after Gonzalez & Martin (2011)"
    level = Level.EXPERIENTIAL
    free = ("decay", "mismatch", "neighbour_mismatch", "optimism", "sensitivity")
    keeps = ("_memory",)
    costly = True

    decay = IBL.decay
    mismatch = _penalty("with another last move")
    neighbour_mismatch = _penalty("with another neighbour")
    identity_mismatch = _penalty("from the other side of the in-group's boundary")
    optimism = Number("what any gesture is at first expected to bring, in gifts", 0.5, -2, 3, spread=0)
    sensitivity = Number("log odds for a lead of one gift", 3, 0, 100, search=(0.1, 100), log=True, spread=0.5)
    in_group_bias = IN_GROUP_BIAS

    @classmethod
    def free_in(cls, games: Sequence[Game], level: Level) -> set[str]:
        by_identity = {"identity_mismatch", "in_group_bias"} if level >= Level.CULTURAL else set()
        return super().free_in(games, level) | by_identity

    def start(self) -> None:
        super().start()
        known = self.briefing
        span = known.best - known.worst
        self.gift = np.where(span > 0, span, 1) / known.linked.sum(axis=0)
        self.in_group = np.full(known.linked.shape, getattr(known, "in_group", ANY), dtype=int)
        # By (neighbour, seat): their last gesture; one's own, which awaits its answer; and theirs before that.
        self.theirs = self.own = self.theirs_before = np.full(known.linked.shape, NO_MOVE_YET)
        self._memory: Memory | None = None

    @property
    def memory(self) -> Memory:
        if self._memory is None:
            self._memory = Memory(_GESTURES, self.optimism, self._retrieval())
            self._memory.now = 1
        return self._memory

    def _retrieval(self) -> Retrieval:
        zeros = np.zeros(self.n)
        return Retrieval(
            decays=self.decay[None],
            temperature=np.ones(self.n),
            noise_over_temperature=zeros,
            distribution="gaussian",
            penalties=np.array([self.neighbour_mismatch, self.mismatch, self.identity_mismatch]),
            attention=zeros,
            association=zeros,
        )

    def next_match(self, briefing: Briefing, starting: Bools) -> None:
        super().next_match(briefing, starting)
        self.memory.retrieve_by(self._retrieval())

    def probabilities(self, noise: Noise) -> Floats:
        log_odds = np.empty(self.can_make.shape)
        for neighbour, in_group in enumerate(self.in_group):
            self.memory.recall(self._situation(neighbour, self.theirs), later=0)
            values = self.sensitivity * self.memory.blended(np.zeros(self.n), np.full(self.n, _GESTURES))
            log_odds[2 * neighbour + KIND] = values[KIND] - values[ELSEWHERE] + self.in_group_bias * (in_group == 1)
            log_odds[2 * neighbour + HARSH] = values[HARSH] - values[ELSEWHERE]
        return self.combined(log_odds)

    def learn(self, seen: Observation) -> None:
        super().learn(seen)
        for neighbour, gifts in enumerate(seen.received / self.gift):
            own, situation = self.own[neighbour], self._situation(neighbour, self.theirs_before)
            answered = self.briefing.linked[neighbour] & (own != NO_MOVE_YET)
            self.memory.use(Instances(own, gifts, gifts, situation=situation), answered)
        self.memory.now += 1
        self.own = self.briefing.gestures[seen.action, :, np.arange(self.n)].T
        self.theirs_before, self.theirs = self.theirs, seen.other_actions

    def _situation(self, neighbour: int, gestures: Ints) -> Floats:
        return np.array([np.full(self.n, neighbour), gestures[neighbour], self.in_group[neighbour]], dtype=float)
