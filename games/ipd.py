"""The iterated prisoner's dilemma."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from games.arrays import Floats, Ints
from games.errors import InputError
from games.rules import HARSH, KIND, Game, points

COOPERATE, DEFECT = KIND, HARSH


@dataclass(frozen=True)
class PrisonersDilemma(Game):
    """A symmetric 2×2 game. The payoffs need not be ordered as a dilemma."""

    name = "ipd"
    seats = ("A", "B")
    neighbours = ((1,), (0,))
    action_names = ("C", "D")
    default_rounds = 200

    temptation: float = 10
    reward: float = 1
    punishment: float = -1
    sucker: float = -10

    @classmethod
    def parse(cls, payoffs: str | Sequence[float]) -> "PrisonersDilemma":
        """Read `10,1,-1,-10` in the order T, R, P, S, or `T=10,R=1,P=-1,S=-10` in any order."""
        parts = payoffs.upper().replace(" ", "").split(",") if isinstance(payoffs, str) else list(map(str, payoffs))
        named = dict(part.split("=", 1) for part in parts if "=" in part)
        if len(parts) != 4 or (named and set(named) != set("TRPS")):
            raise InputError(f"Payoffs {payoffs!r} must be four numbers T,R,P,S, such as 10,1,-1,-10.")
        values = [points(part) for part in ([named[letter] for letter in "TRPS"] if named else parts)]
        if len(set(values)) == 1:
            raise InputError(f"Payoffs {payoffs!r} are all equal, so no choice would matter.")
        return cls(*values)

    @property
    def text(self) -> str:
        return ",".join(f"{letter}={value:.15g}" for letter, value in zip("TRPS", astuple(self), strict=True))

    @property
    def condition(self) -> str:
        return ""

    @property
    def matrix(self) -> Floats:
        """Own points by (own action, other's action)."""
        return np.array([[self.reward, self.sucker], [self.temptation, self.punishment]], dtype=float)

    def points_from(self, seat: int, neighbour: int, actions: Ints) -> Floats:
        return self.matrix[actions[seat], actions[neighbour]]
