"""Writes what each model costs to a JSON file. It is a script, so that it can run on the code of 0.1.0 too."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from analysis.histories import samples_of
from analysis.pilot import pilot, plan_pilot
from analysis.scoring import scored_moves
from model_bots.registry import all_models
from model_bots.replay import replay
from model_bots.simulator import simulate
from model_bots.spec import Spec

# Seats and rounds
SIZES = ((200, 100), (2000, 100), (200, 1000))
_SEATS_A_GROUP = {"ipd": 2, "network": 4}
_MOST_RUNS, _ENOUGH_SECONDS = 3, 0.2


def _best_seconds(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < _MOST_RUNS and sum(times) < _ENOUGH_SECONDS:
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def _nanoseconds(name: str, game: str, seats: int, rounds: int) -> list[float]:
    """For a decision, simulated and as a likelihood."""
    spec = Spec.of(name, lapse=0.05)
    settings = {"bots": str(spec), "level": "cultural", "groups": seats // _SEATS_A_GROUP[game], "rounds": rounds}
    [cell] = plan_pilot(game, **settings)
    simulation = getattr(cell, "design", cell)  # 0.1.0 simulates a cell's design.
    trace = pilot(game, **settings)
    histories = samples_of(trace, scored_moves(trace))[0].histories
    playing = _best_seconds(lambda: simulate(simulation))
    # Each run gets a copy, which has nothing cached.
    scoring = _best_seconds(lambda: replay(spec.model, spec.values, replace(histories).steps(np.arange(seats))))
    return [1e9 * seconds / (seats * rounds) for seconds in (playing, scoring)]


def main(out: str, *names: str) -> None:
    _nanoseconds("ibl", "ipd", 2, 2)  # Loads the compiled code
    costs = {}
    for name in names or all_models():
        for game in all_models()[name].games:
            playing, scoring = zip(*(_nanoseconds(name, game, *size) for size in SIZES), strict=True)
            costs[f"{name}, {game}"] = playing + scoring
    Path(out).write_text(json.dumps(costs))


if __name__ == "__main__":
    main(*sys.argv[1:])
