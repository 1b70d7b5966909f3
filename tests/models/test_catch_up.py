"""Bots that are rebuilt together go on exactly as those that learnt alone."""

import numpy as np
import pytest

from games.catalogue import make_game
from games.levels import Level
from games.rules import Terms
from model_bots.catch_up import PastMatch, catch_up
from model_bots.players import Bot
from model_bots.registry import BUILT_IN
from model_bots.spec import Spec, parse_specs
from model_bots.story import Start

GAMES = {
    "ipd": [make_game("ipd", "5,3,1,0"), make_game("ipd", "9,4,2,-3")],
    "square": [make_game("network")],
    "star": [make_game("network", "2/1", network="star:4", acts=2, may_pass=True)],
}
SPECS = [*map(Spec, BUILT_IN), *parse_specs("ibl(situation=both,loss_decay=1.2),q_learning(state=last_outcome)")]


def random_past(games, seat, rng):
    sizes = [len(acts) for acts in games[0].acts]
    past = []
    for _ in range(rng.integers(1, 3)):
        identities = tuple(rng.choice(["blue", "orange"], len(sizes)))
        start = Start(Terms(games[rng.integers(len(games))], 0.9, None, 0.1), {}, identities, True, seat, ())
        rounds = rng.integers(1, 7)
        past.append(
            PastMatch(start, rng.integers(sizes, size=(rounds, len(sizes))), rng.integers(sizes[seat], size=rounds))
        )
    return past


def chances_along(bot, past):
    found = []
    for start, actions, intended in past:
        if start:
            bot.begin_match(start.terms, start.factors, start.identities, start.new_partner)
        for happened, chosen in zip(actions.tolist(), intended.tolist(), strict=True):
            choices, chances = bot.players.choose()
            assert bot.choose() == choices[0]
            found.append(chances.copy())
            bot.learn(happened, chosen)
    return found


@pytest.mark.parametrize("name", GAMES)
def test_every_built_in_model_goes_on_as_if_it_had_learnt_alone(name):
    games, rng = GAMES[name], np.random.default_rng(1)
    alike = [seat for seat, acts in enumerate(games[0].acts) if acts == games[0].acts[1]]
    seats = rng.choice(alike, 16).tolist()
    for spec in (spec for spec in SPECS if spec.suits(games[0], Level.CULTURAL)):
        pasts = [random_past(games, seat, rng) for seat in seats]
        together = [Bot(spec, Level.CULTURAL, 3, table, seat) for table, seat in enumerate(seats)]
        catch_up(together, pasts)
        for table in (0, 7, 14, 15):
            seat = seats[table]
            alone = Bot(spec, Level.CULTURAL, 3, table, seat)
            chances_along(alone, pasts[table])
            future = [random_past(games, seat, rng)[0]._replace(start=None), random_past(games, seat, rng)[0]]
            future = future[table % 2 :]  # The past may have ended with its match.
            expected = chances_along(alone, future)
            np.testing.assert_allclose(chances_along(together[table], future), expected, atol=1e-12, err_msg=str(spec))
