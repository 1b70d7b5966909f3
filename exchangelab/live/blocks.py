"""The rules that can differ from block to block, in words. Participants read "block" for a match."""

import math
from collections.abc import Sequence

from exchangelab.live.play.currency import Currency
from exchangelab.live.screen import number_text
from exchangelab.live.words import Words
from games.arms import Arm, Block
from games.rules import Game

LENGTH, NOISE, COST, RATE = "length", "noise", "cost", "rate"


def percent(chance: float) -> str:
    return number_text(float(f"{100 * chance:.3g}"))


def rate_facts(rate: float, currency: Currency) -> dict[str, str]:
    # A whole number of points, so that the stated rate is exact wherever it can be.
    points = round(1 / rate) if rate and math.isclose(1 / rate, round(1 / rate)) else 1000
    return {"points_per_unit": str(points), "unit": currency.text(points * rate)}


def block_facts(block: Block, currency: Currency) -> dict[str, str]:
    lengths = dict.fromkeys(block.design.lengths or [round(block.mean_rounds)])
    continuation = 1 - 1 / block.mean_rounds if block.continuation is None else block.continuation
    return {
        "rounds": "/".join(map(str, lengths)),
        "stop_chance": percent(1 - continuation),
        "noise": percent(block.design.execution_noise),
        **rate_facts(block.design.real_world_currency_per_point, currency),
    }


def cost_sentence(game: Game, words: Words) -> str:
    return words.text("instructions_cost" if game.act_cost else "instructions_free", cost=number_text(game.act_cost))


def sentences(block: Block, words: Words, currency: Currency) -> dict[str, str]:
    """A sentence on each topic. It is empty where the level hides the topic."""
    facts, length = block_facts(block, currency), block.length
    if length == "fixed" and len(set(block.design.lengths)) > 1:
        length = "shown"
    return {
        LENGTH: words.text(f"instructions_length_{length}", **facts),
        NOISE: words.text("block_noise" if block.design.execution_noise else "block_no_noise", **facts),
        COST: cost_sentence(block.game, words),
        RATE: words.text("instructions_rate", **facts),
    }


def varied_topics(blocks: Sequence[Block], words: Words, currency: Currency) -> list[str]:
    first, *others = (sentences(block, words, currency) for block in blocks)
    return [topic for topic in first if any(other[topic] != first[topic] for other in others)]


def block_name(arm: Arm, match: int, words: Words) -> str:
    """`match` counts from 1, and the practice comes first."""
    practice = arm.design.practice
    if match <= practice:
        return words.text("progress_practice", match=match, matches=practice)
    return words.text("progress_match", match=match - practice, matches=arm.matches)
