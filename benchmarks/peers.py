"""The peers' side of the work. It runs in their own environment, reads a job as JSON and prints CPU seconds as JSON."""

import json
import math
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import axelrod
import pyibl
import speedyibl

POINTS = {("C", "C"): 1, ("C", "D"): -10, ("D", "C"): 10, ("D", "D"): -1}
PRIOR = 30


def play_pairs(new_agent: Callable[[], Any], pairs: int, rounds: int) -> float:
    kind = 0
    for _ in range(pairs):
        one, two = new_agent(), new_agent()
        for _ in range(rounds):
            first, second = one.choose(["C", "D"]), two.choose(["C", "D"])
            one.respond(POINTS[first, second])
            two.respond(POINTS[second, first])
            kind += (first == "C") + (second == "C")
    return kind / (2 * pairs * rounds)


def pyibl_pairs(pairs: int, rounds: int) -> float:
    def agent() -> Any:
        made = pyibl.Agent(decay=5, noise=1.5)
        made.populate(["C", "D"], PRIOR)
        return made

    return play_pairs(agent, pairs, rounds)


def speedyibl_pairs(pairs: int, rounds: int) -> float:
    return play_pairs(lambda: speedyibl.Agent(default_utility=PRIOR, decay=5.0, noise=1.5), pairs, rounds)


def pyibl_likelihood(people: list[list[tuple[str, float]]], decay: float, slope: float) -> float:
    total = 0.0
    for history in people:
        agent = pyibl.Agent(decay=decay, noise=0, temperature=1)
        agent.populate(["C", "D"], PRIOR)
        for action, points in history:
            values = {each["choice"]: each["blended_value"] for each in agent.choose(["C", "D"], details=True)[1]}
            total -= math.log1p(math.exp(slope * (sum(values.values()) - 2 * values[action])))
            agent.respond(points, action)
    return total


def axelrod_pairs(pairs: int, rounds: int) -> float:
    kind = 0
    for seed in range(pairs):
        players = [axelrod.MemoryOnePlayer((0.9, 0.4, 0.4, 0.1)) for _ in range(2)]
        match = axelrod.Match(players, turns=rounds, seed=seed)
        match.play()
        kind += sum(player.cooperations for player in players)
    return kind / (2 * pairs * rounds)


if __name__ == "__main__":
    results: dict[str, Any] = {"versions": {name: version(name) for name in ("pyibl", "speedyibl", "axelrod")}}
    for name, arguments in json.load(sys.stdin).items():
        started = time.process_time()
        value = globals()[name](**arguments)
        results[name] = {"seconds": time.process_time() - started, "value": value}
    print(json.dumps(results))
