"""What treatments are tested on: each outcome is a yes or no for every move."""

from functools import cache

import numpy as np

from games.arrays import Bools
from games.catalogue import make_game
from games.rules import KIND

# The first of each game is its main outcome.
OUTCOMES = {
    "ipd": {"cooperation": "cooperation", "mutual_cooperation": "mutual cooperation"},
    "network": {
        "rewarding": "rewarding",
        "mutual_reward": "mutual reward",
        "links_ab_cd": "use of A–B and C–D",
    },
}
WORDS = {name: words for outcomes in OUTCOMES.values() for name, words in outcomes.items()}


@cache
def outcome_tables(game_name: str) -> dict[str, Bools]:
    """Each outcome by (seat, profile)."""
    game = make_game(game_name)
    seats, profiles = np.arange(len(game.seats))[:, None], np.arange(game.actions.shape[1])
    addressed = np.array(game.neighbours)[seats, game.actions // 2]
    kind = game.actions % 2 == KIND
    mutual = kind & kind[addressed, profiles] & (addressed[addressed, profiles] == seats)
    return dict(zip(OUTCOMES[game_name], (kind, mutual, addressed // 2 == seats // 2), strict=False))
