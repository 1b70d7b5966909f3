from itertools import product

import numpy as np
import pytest

from games.ipd import PrisonersDilemma
from games.levels import Level
from games.view import View
from model_bots import automata
from model_bots.players import Bot
from model_bots.spec import Spec


def either_defected(own, other):
    return "".join("D" if "D" in pair else "C" for pair in zip(own, other, strict=True))


def punishing(own, other):
    left = 0
    for move in either_defected(own, other):
        left = left - 1 if left else 2 * (move == "D")
    return left > 0


# When each strategy defects, from the papers' descriptions in words and without states.
DEFECTS = {
    "allc": lambda own, other: False,
    "alld": lambda own, other: True,
    "tft": lambda own, other: other.endswith("D"),
    "dtft": lambda own, other: not other.endswith("C"),
    "tf2t": lambda own, other: other.endswith("DD"),
    "tf3t": lambda own, other: other.endswith("DDD"),
    "t2ft": lambda own, other: "D" in other[-2:],
    "t2f2t": lambda own, other: "DD" in other[-3:],
    "grim": lambda own, other: "D" in own + other,
    "grim2": lambda own, other: "DD" in either_defected(own, other),
    "grim3": lambda own, other: "DDD" in either_defected(own, other),
    "wsls": lambda own, other: own[-1:] != other[-1:],
    "t2": punishing,
}
AGAINST = "CDCCDDCCDDDCC"
WORKED = {
    "allc": "CCCCCCCCCCCCC",
    "alld": "DDDDDDDDDDDDD",
    "tft": "CCDCCDDCCDDDC",
    "dtft": "DCDCCDDCCDDDC",
    "tf2t": "CCCCCCDCCCDDC",
    "tf3t": "CCCCCCCCCCCDC",
    "t2ft": "CCDDCDDDCDDDD",
    "t2f2t": "CCCCCCDDCCDDD",
    "grim": "CCDDDDDDDDDDD",
    "grim2": "CCCCCCDDDDDDD",
    "grim3": "CCCCCCCCCCCDD",
    "wsls": "CCDDDCDDDCDCC",
    "t2": "CCDDCDDCCDDCC",
}
EACH = pytest.mark.parametrize("model", automata.MODELS, ids=lambda model: model.name)


@EACH
def test_a_worked_sequence_at_the_lowest_level_is_the_same_in_each_match(model):
    game, bot = PrisonersDilemma(), Bot(Spec(model), model.level, seed=0, group=0, seat=0)
    for _ in range(2):
        bot.begin_match(game, 0)
        moves = ""
        for other in AGAINST:
            moves += "CD"[bot.choose()]
            bot.learn(int(game.profile(np.array([bot.choose(), "CD".index(other)]))))
        assert moves == WORKED[model.name]


@EACH
def test_every_history_of_five_rounds_gets_the_move_described(model):
    game = PrisonersDilemma()
    profiles = np.array(list(product(range(4), repeat=5)))
    view = View([game], Level.EXPERIENTIAL, np.zeros(len(profiles), dtype=int))
    player = model(view.briefing, {})
    for played in range(1, 6):
        player.learn(view.observe(profiles[:, played - 1]))
        own, other = (
            ["".join("CD"[move] for move in row) for row in seat[profiles[:, :played]]] for seat in game.actions
        )
        assert player.policy(None)[1].tolist() == list(map(DEFECTS[model.name], own, other))
