"""Rebuilding many live bots at once. A round costs a batch little more than it costs one bot."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from games.arrays import Ints
from games.rules import ACTION_TYPE
from games.view import View
from model_bots.players import Bot, Players, SeatValues
from model_bots.registry import BUILT_IN
from model_bots.story import Start

# `Model.take_state` tells indices from other state by their pattern, which a small batch could show by chance.
_SMALLEST_BATCH = 16


class PastMatch(NamedTuple):
    start: Start
    actions: Ints  # (round, seat)
    intended: Ints  # (round,)


def catch_up(bots: Sequence[Bot], pasts: Sequence[Sequence[PastMatch]]) -> None:
    """Teach new bots their pasts. They share a spec, a level, a network and their acts; no match is empty."""
    if len(bots) >= _SMALLEST_BATCH and bots[0].spec.model in BUILT_IN:
        return _learn_together(bots, pasts)
    for bot, past in zip(bots, pasts, strict=True):
        for start, actions, intended in past:
            bot.begin(start)
            for happened, chosen in zip(actions.tolist(), intended.tolist(), strict=True):
                bot.learn(happened, chosen)


def _learn_together(bots: Sequence[Bot], pasts: Sequence[Sequence[PastMatch]]) -> None:
    spec, level, count = bots[0].spec, bots[0].level, len(bots)
    actions, intended, starting, ending = _side_by_side(pasts)
    starts = [match.start for past in pasts for match in past]
    terms = list(dict.fromkeys(start.terms for start in starts))
    factors = list({tuple(start.factors.items()): start.factors for start in starts}.values())
    keys, seats = np.concatenate([bot.keys for bot in bots]), np.array([bot.seat for bot in bots])
    batch, values = Players(spec.model, keys), SeatValues(spec, level, factors, keys)

    # Of each bot's current match
    terms_index, factors_index = np.zeros(count, dtype=int), np.zeros(count, dtype=int)
    identities, new_partner = np.empty((actions.shape[1], count), dtype=object), np.ones(count, dtype=bool)
    for step in range(len(actions)):
        if step in starting:
            begins = np.zeros(count, dtype=bool)
            for number, start in starting[step].items():
                terms_index[number], factors_index[number] = terms.index(start.terms), factors.index(start.factors)
                identities[:, number], new_partner[number] = start.identities, start.new_partner
                begins[number] = True
            view = View(terms, level, seats, terms_index.copy(), identities.astype(str), new_partner.copy())
            batch.begin_match(view.briefing, values.at(factors_index), begins)
        batch.learn(view.observe(actions[step], intended[step]))
        if step + 1 in ending:
            # People are waiting for these moves, which the batch makes far sooner than its bots would one by one.
            choices = batch.choose()[0].tolist()
            for number in ending[step + 1]:
                bots[number].begin(pasts[number][-1].start)
                bots[number].take_over(batch, number, choices[number])


class _Timeline(NamedTuple):
    """A step is a round of each bot, counted through its matches."""

    actions: Ints  # (step, seat, bot)
    intended: Ints  # (step, bot)
    starting: dict[int, dict[int, Start]]  # By step, then bot
    ending: dict[int, list[int]]  # The bots whose past has this many steps


def _side_by_side(pasts: Sequence[Sequence[PastMatch]]) -> _Timeline:
    steps = max(sum(len(match.intended) for match in past) for past in pasts)
    actions = np.zeros((steps, pasts[0][0].actions.shape[1], len(pasts)), dtype=ACTION_TYPE)
    intended = np.zeros((steps, len(pasts)), dtype=ACTION_TYPE)
    timeline = _Timeline(actions, intended, defaultdict(dict), defaultdict(list))
    for number, past in enumerate(pasts):
        step = 0
        for match in past:
            timeline.starting[step][number] = match.start
            rounds = slice(step, step + len(match.intended))
            actions[rounds, :, number], intended[rounds, number] = match.actions, match.intended
            step = rounds.stop
        timeline.ending[step].append(number)
    return timeline
