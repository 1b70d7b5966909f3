"""Every model beside its form in 0.1.0, at a usual size and at ten times the seats or the rounds."""

import json
from collections.abc import Iterator

import numpy as np

from benchmarks import model_costs
from benchmarks.timing import Version
from benchmarks.versions import Versions
from games.arrays import Floats


def _costs(version: Version) -> dict[str, list[float]]:
    version.python(model_costs.__file__, "costs.json")
    return json.loads((version.folder / "costs.json").read_text())


def _best(first: dict[str, list[float]], second: dict[str, list[float]]) -> dict[str, Floats]:
    return {name: np.minimum(first[name], second[name]) for name in first}


def measure(versions: Versions) -> Iterator[str]:
    # Each is timed twice, in turn, since a moment's disturbance would decide a ratio.
    passes = [_costs(version) for version in (versions.new, versions.old) * 2]
    new, old = _best(*passes[::2]), _best(*passes[1::2])
    yield f"Simulation, then likelihood, in ns a decision, for (seats, rounds) = {model_costs.SIZES}"
    yield "After the bar: how many times as fast each is as in 0.1.0"
    speeds = {name: np.divide(old[name], new[name]) for name in new if name in old}
    for name, costs in new.items():
        figures = "".join(f"{cost:>8,.0f}" for cost in costs)
        ratios = "".join(f"{speed:>6.2f}" for speed in speeds.get(name, ()))
        yield f"{name:<36}{figures} |{ratios}"
    slowest = min(speeds, key=lambda name: speeds[name].min())
    median = np.median(list(speeds.values()))
    yield f"The lowest ratio is {speeds[slowest].min():.2f}, of {slowest}; the median is {median:.2f}"
    usual, _, long, *_ = new["ibl_experiential, network"]
    yield f"Social IBL in the network: a decision costs {long / usual:.1f} times as much in 1,000 rounds as in 100"
