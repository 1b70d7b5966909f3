"""What `typical` expects of a session with people: a rate, and an interval that allows for the model's own error."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.behaviour.dilemma import cooperated
from analysis.behaviour.moves import Moves
from analysis.behaviour.network import rewarded
from analysis.pilot.plan import expected_moves
from games.arrays import Floats
from games.draws import derive_seed
from games.rules import Game
from games.trace import HUMAN
from model_bots.simulator import Play, Simulation, simulate
from model_bots.typical import TYPICAL, Typical

COVERAGE = 0.9
# A session is the fewest whole matching pools that seat this many people, about as many as in the data.
SESSION_PEOPLE = 16
# Nothing measures the error outside the data, so this factor on it is a guess.
OUTSIDE_FACTOR = 2
_FEWEST_SESSIONS, _MOST_SESSIONS, _MOVES = 20, 200, 1_000_000
_ERROR_QUANTILES = 99
_LEAST_RATE = 0.005


def log_odds(rates: Floats) -> Floats:
    from scipy.special import logit  # SciPy is slow to import, and many pilots have no forecast.

    return logit(np.clip(rates, _LEAST_RATE, 1 - _LEAST_RATE))


def interval(rates: Floats, error: float) -> tuple[float, float]:
    """For one new session, from simulated sessions' rates and the SD of the model's error in log odds."""
    from scipy.special import expit, ndtri

    errors = error * ndtri((np.arange(_ERROR_QUANTILES) + 0.5) / _ERROR_QUANTILES)
    possible = log_odds(rates)[:, None] + errors
    low, high = expit(np.quantile(possible, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]))
    return float(low), float(high)


def session_rates(play: Play, groups: int, seats: Sequence[int] | None = None, block: int | None = None) -> Floats:
    """The share of choices to cooperate, or to reward, in each run of `groups` groups. Practice is left out."""
    hits, counts = np.zeros((2, len(play.groups)))
    for seat in range(len(play.simulation.bots)) if seats is None else seats:
        moves = Moves.of_play(play, seat)
        counted = np.broadcast_to(moves.counted, moves.shape)
        if block is not None:
            counted = counted & (moves.block == block)
        kind = cooperated(moves) if moves.game.has_matrix else rewarded(moves)
        hits += (kind & counted).sum(axis=0)
        counts += counted.sum(axis=0)
    return hits.reshape(-1, groups).sum(axis=1) / counts.reshape(-1, groups).sum(axis=1)


def forecasts(cells: Sequence[Simulation]) -> pd.DataFrame:
    """A row for each block of each cell in which `typical` plays all the people. It plays sessions of its own."""
    rows = []
    for cell in cells:
        seats = [seat for seat, name in enumerate(cell.arm.occupants) if name == HUMAN] or range(len(cell.bots))
        typical = cell.bots[seats[0]].typical
        if not typical or not all(cell.bots[seat].typical for seat in seats):
            continue
        if any(spec.is_agent for spec in cell.bots):  # Its sessions would take thousands of calls.
            continue
        groups = cell.pool * math.ceil(SESSION_PEOPLE / (cell.pool * len(seats)))
        moves = expected_moves(replace(cell, groups=groups))
        sessions = int(np.clip(_MOVES // moves, _FEWEST_SESSIONS, _MOST_SESSIONS))
        play = simulate(replace(cell, groups=groups * sessions, seed=derive_seed(cell.seed, "forecast")))
        within = not typical.outside(cell.arms)
        for number, block in enumerate(cell.blocks):
            rates = session_rates(play, groups, seats, number)
            low, high = interval(rates, typical.error * (1 if within else OUTSIDE_FACTOR))
            rows.append((str(cell.level), block.condition, groups * len(seats), rates.mean(), low, high, within))
    return pd.DataFrame(rows, columns=["level", "condition", "people", "forecast", "low", "high", "within_data"])


def forecast_sentence(table: pd.DataFrame, game: Game) -> str:
    verb = "cooperate" if game.has_matrix else "reward"
    allowing = f"The interval is for {COVERAGE:.0%} of sessions, and allows for the model's own error."
    if len(table) > 1:
        return f"The forecast of `{TYPICAL}` is the share of moves in which people {verb}. {allowing}"
    row = table.iloc[0]
    return (
        f"The forecast of `{TYPICAL}` is that a session of {row['people']} people will {verb} in "
        f"{row['forecast']:.0%} of moves ({row['low']:.0%} to {row['high']:.0%}). {allowing}"
    )


def typical_in(cells: Sequence[Simulation]) -> Typical | None:
    return next((spec.typical for cell in cells for spec in cell.bots if spec.typical), None)


def outside_caution(cells: Sequence[Simulation]) -> list[str]:
    typical = typical_in(cells)
    reasons = typical.outside(cell.arm for cell in cells if typical_in([cell])) if typical else []
    if not reasons:
        return []
    return [
        f"This design lies outside the data of `{TYPICAL}`: {'; '.join(reasons)}. Its play there is an extrapolation, "
        f"and a forecast's allowance for error is {OUTSIDE_FACTOR} times the measured one, as a guess."
    ]
