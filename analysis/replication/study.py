"""One line-up of bots in the paper's design, scored as the paper scores it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.behaviour.moves import Moves
from analysis.behaviour.network import Structure
from analysis.replication import paper
from games.design import Design
from games.draws import derive_seed
from games.errors import InputError
from games.levels import Level
from games.network import CONDITIONS, NETWORK
from games.rules import ELSEWHERE
from model_bots.burke_gray.two_coins import TwoCoins
from model_bots.simulator import Simulation, simulate
from model_bots.spec import parse_bots

# Seat A's probabilities are kept for every round of every group.
MAX_GROUP_ROUNDS = 2_000_000


@dataclass(frozen=True)
class StudyResult:
    groups: pd.DataFrame  # By group: its condition, A's shares of the acts, and the indices
    example: pd.DataFrame  # The first group of the first condition: A's acts or their probabilities, by round
    internal: bool  # Whether those are the model's own probabilities


@dataclass(frozen=True)
class ReplicationSettings:
    """`groups` groups in each of the eight conditions, scored over the last `window` of their `rounds`."""

    seed: int = 0
    groups: int = paper.GROUPS
    rounds: int = paper.ROUNDS
    window: int = paper.WINDOW

    def __post_init__(self) -> None:
        if self.groups < 2:
            raise InputError(f"The analysis of variance needs 2 groups a condition or more; got {self.groups}.")
        if not 2 <= self.window <= self.rounds:
            raise InputError(f"The window must be from 2 to the {self.rounds} rounds played; got {self.window}.")
        if self.groups * self.rounds > MAX_GROUP_ROUNDS:
            raise InputError(f"Groups × rounds can be {MAX_GROUP_ROUNDS:,} at most; got {self.groups * self.rounds:,}.")

    @property
    def as_in_the_paper(self) -> bool:
        return (self.groups, self.rounds, self.window) == (paper.GROUPS, paper.ROUNDS, paper.WINDOW)

    def run(self, bots: str) -> StudyResult:
        settings = {"level": str(Level.DESCRIPTIVE), "rounds": self.rounds}
        arms = tuple(Design.read(NETWORK, settings | {"condition": name}).arms[0] for name in CONDITIONS)
        specs = parse_bots(bots, arms[0].game, Level.DESCRIPTIVE)
        simulation = Simulation(arms, specs, self.groups, derive_seed(self.seed, bots))
        internal = issubclass(specs[0].model, TwoCoins)
        play = simulate(simulation, keep_chances=internal)
        a, b = (Moves.of_play(play, seat, from_step=self.rounds - self.window) for seat in (0, 1))
        of_a, of_b = Structure.of(a, play.chances), Structure.of(b)
        groups = {
            "condition": np.repeat(CONDITIONS, self.groups),
            **dict(zip(paper.ACTS, of_a.shares, strict=True)),
            "stable": of_a.stable,
            "reciprocity": of_a.reciprocal,
            "act_sd": of_a.act_sd,
            "exchange_share": of_a.best_exchange,
            "a_c": of_a.relations[1],
            "a_b": of_a.relations[0],
            "b_d": of_b.relations[1],
            "a_earnings": a.rate(a.payoff).total,
            "b_earnings": b.rate(b.payoff).total,
            "ends_on_b": a.given[0, -1] != ELSEWHERE,
        }
        acts = np.eye(len(paper.ACTS))[play.actions[0, :, 0]]
        example = acts if play.chances is None else play.chances[..., 0].astype(float)
        return StudyResult(pd.DataFrame(groups), pd.DataFrame(example, range(1, self.rounds + 1), paper.ACTS), internal)
