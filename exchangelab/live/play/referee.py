"""Playing a round: the bots' moves, execution noise and the payoffs."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from exchangelab.live.play.group import BY_BOT, BY_HOLDER, BY_TIMEOUT, Group, Round
from games.draws import seat_keys
from games.outcomes import carried_out, score
from games.rules import ACTION_TYPE, Game

if TYPE_CHECKING:
    from exchangelab.live.play.session import Session


def play_round(session: "Session", group: Group, now: float) -> tuple[Round, tuple[float, ...]]:
    """The group's current round and its payoffs. Bots move in the seats that have no choice."""
    block, choices, movers = session.block(group), [], ""
    for place, seat in enumerate(group.seats):
        action, mover = seat.choice, BY_HOLDER
        if action is None:
            action, failed = _bots_move(session, group, place)
            mover = BY_TIMEOUT if seat.attended else BY_BOT
            mover = mover.upper() if failed else mover
        choices.append(action)
        movers += mover
    actions = intended = tuple(choices)
    if block.design.execution_noise:
        actions = _with_noise(session, group, intended)
    closed = Round(actions, intended, movers, tuple(seat.response_ms for seat in group.seats), now)
    return closed, _payoffs(block.game, actions)


def seats_for_built_in_bots(session: "Session", group: Group) -> list[int]:
    """Those in which neither a person nor a hosted bot has moved."""
    unchosen = [place for place, seat in enumerate(group.seats) if seat.choice is None]
    return [place for place in unchosen if session.programs.action(group, place) is None]


def _bots_move(session: "Session", group: Group, seat: int) -> tuple[int, bool]:
    """The action, and whether the seat's own bot failed to make it."""
    if (action := session.programs.action(group, seat)) is not None:
        return action, False
    action, failed = session.moving_bots.move(group, seat)
    return action, failed or session.programs.holds(group, seat)


def _with_noise(session: "Session", group: Group, intended: tuple[int, ...]) -> tuple[int, ...]:
    block, places = session.block(group), range(len(group.seats))
    tables = [session.home_table(group, place) for place in places]
    keys = seat_keys(session.setup.seed, np.array(tables), np.array(places))
    played = [session.rounds_played(group, place) for place in places]
    choices, counts = np.array(intended, dtype=ACTION_TYPE), np.array([len(acts) for acts in block.game.acts])
    return tuple(carried_out(choices, counts, block.design.execution_noise, keys, np.array(played)).tolist())


@lru_cache(maxsize=4096)
def _payoffs(game: Game, actions: tuple[int, ...]) -> tuple[float, ...]:
    return tuple(score([game], np.array(actions)[:, None]).payoff[:, 0].tolist())
