"""The strategies of the strategy-estimation literature, as finite automata that start afresh in each match."""

from typing import ClassVar

import numpy as np

from games.arrays import Floats, Ints
from model_bots import COOPERATE, DEFECT, Level, Model, Noise, Observation, certainly
from model_bots.model import PROBABILITY

C, D = COOPERATE, DEFECT
_DAL_BO = "Dal Bó & Fréchette (2011)"
_FUDENBERG = "Fudenberg, Rand & Dreber (2012)"


class Automaton(Model):
    """A state is its move, then the next state after own and other's CC, CD, DC, DD. Play starts in state 0.

    The own move that counts is the one made, which after a lapse is not the state's.
    """

    games = ("ipd",)
    level = Level.EXPERIENTIAL
    free = ("lapse",)
    linear_in = PROBABILITY
    states: ClassVar[tuple[tuple[int, int, int, int, int], ...]]

    def start(self) -> None:
        self.state: Ints = np.zeros(self.n, dtype=np.intp)

    def probabilities(self, noise: Noise) -> Floats:
        return certainly(np.array(self.states)[:, 0], 2).take(self.state, axis=1)

    def learn(self, seen: Observation) -> None:
        if len(self.states) > 1:
            self.state = np.array(self.states)[:, 1:].take(4 * self.state + 2 * seen.action + seen.other_actions[0])


class AlwaysCooperate(Automaton):
    """Always cooperates."""

    name, source, level = "allc", _DAL_BO, Level.NONSOCIAL
    states = ((C, 0, 0, 0, 0),)


class AlwaysDefect(Automaton):
    """Always defects."""

    name, source, level = "alld", _DAL_BO, Level.NONSOCIAL
    states = ((D, 0, 0, 0, 0),)


class Tft(Automaton):
    """Tit for tat: cooperates first, then copies the other's last move."""

    name, source = "tft", _DAL_BO
    states = ((C, 0, 1, 0, 1), (D, 0, 1, 0, 1))


class SuspiciousTft(Automaton):
    """Defects first, then copies the other's last move."""

    name, source = "dtft", _FUDENBERG
    states = ((D, 1, 0, 1, 0), (C, 1, 0, 1, 0))


class TitForTwoTats(Automaton):
    """Defects only if the other defected in both of the last two rounds."""

    name, source = "tf2t", _FUDENBERG
    states = ((C, 0, 1, 0, 1), (C, 0, 2, 0, 2), (D, 0, 2, 0, 2))


class TitForThreeTats(Automaton):
    """Defects only if the other defected in all of the last three rounds."""

    name, source = "tf3t", _FUDENBERG
    states = ((C, 0, 1, 0, 1), (C, 0, 2, 0, 2), (C, 0, 3, 0, 3), (D, 0, 3, 0, 3))


class TwoTitsForTat(Automaton):
    """Defects if the other defected in either of the last two rounds."""

    name, source = "t2ft", _FUDENBERG
    states = ((C, 0, 1, 0, 1), (D, 2, 1, 2, 1), (D, 0, 1, 0, 1))


class TwoTitsForTwoTats(Automaton):
    """Defects if the other defected twice running within the last three rounds."""

    name, source = "t2f2t", _FUDENBERG
    states = ((C, 0, 1, 0, 1), (C, 0, 2, 0, 2), (D, 3, 2, 3, 2), (D, 0, 1, 0, 1))


class Grim(Automaton):
    """Cooperates until either player defects, then defects for the rest of the match."""

    name, source = "grim", _DAL_BO
    states = ((C, 0, 1, 1, 1), (D, 1, 1, 1, 1))


class GrimTwo(Automaton):
    """Defects for the rest of the match after two rounds running in which either player defected."""

    name, source = "grim2", _FUDENBERG
    states = ((C, 0, 1, 1, 1), (C, 0, 2, 2, 2), (D, 2, 2, 2, 2))


class GrimThree(Automaton):
    """Defects for the rest of the match after three rounds running in which either player defected."""

    name, source = "grim3", _FUDENBERG
    states = ((C, 0, 1, 1, 1), (C, 0, 2, 2, 2), (C, 0, 3, 3, 3), (D, 3, 3, 3, 3))


class WinStayLoseShift(Automaton):
    """Cooperates first, and whenever both players made the same move in the last round."""

    name, source = "wsls", _DAL_BO
    states = ((C, 0, 1, 1, 0), (D, 0, 1, 1, 0))


class TwoRoundTrigger(Automaton):
    """Cooperates until either player defects, defects twice whatever happens, then starts again."""

    name, source = "t2", _DAL_BO
    states = ((C, 0, 1, 1, 1), (D, 2, 2, 2, 2), (D, 0, 0, 0, 0))


MODELS: tuple[type[Automaton], ...] = (
    AlwaysCooperate,
    AlwaysDefect,
    Tft,
    SuspiciousTft,
    TitForTwoTats,
    TitForThreeTats,
    TwoTitsForTat,
    TwoTitsForTwoTats,
    Grim,
    GrimTwo,
    GrimThree,
    WinStayLoseShift,
    TwoRoundTrigger,
)
