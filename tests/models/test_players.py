"""Drawing moves."""

import numpy as np

from games.catalogue import make_game
from games.draws import seat_keys
from games.levels import Level
from games.rules import Terms
from games.view import View
from model_bots.players import Bot, Players
from model_bots.spec import Spec


def test_a_bot_with_many_acts_draws_alone_what_it_draws_in_a_large_batch():
    terms, spec, count = Terms(make_game("network", "1", network="complete:6", acts=2)), Spec.of("random"), 300
    batch = Players(spec.model, seat_keys(5, np.arange(count), 0))
    batch.begin_match(View([terms], Level.MINIMAL, np.zeros(count, dtype=int)).briefing, {})
    together = batch.choose()[0].tolist()
    assert set(together) == set(range(15))
    for table in range(40):
        alone = Bot(spec, Level.MINIMAL, 5, table, 0)
        alone.begin_match(terms, {})
        assert alone.choose() == together[table]
