"""What 0.1.0 could not do, through the command and in Python, at a usual size and at ten times the groups."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import exchangelab as xl
from benchmarks.timing import Version

# The game, the usual number of groups, and the other settings
PILOTS: dict[str, tuple[str, int, dict[str, Any]]] = {
    "ten-seat network": (
        "network",
        100,
        {"network": "complete:10", "payoffs": "1", "acts": 2, "may_pass": True, "rounds": 20},
    ),
    "typical bots": ("ipd", 100, {"bots": "typical", "rounds": 100}),
    "random rematching": ("ipd", 140, {"continuation": 0.75, "matches": 30, "pool": 7, "rematching": "random"}),
    "execution noise": ("ipd", 100, {"execution_noise": 0.125, "continuation": 0.875, "matches": 10, "pool": 5}),
}
SIZES = {"usual": 1, "10× groups": 10}


def row(work: str, version: Version, arguments: Sequence[object], call: Callable[[], object]) -> str:
    """The command's time includes its imports and its files, and the call's time neither."""
    cost = version.command(*arguments)
    started = time.perf_counter()
    call()
    return f"{work:<44}{cost}; in Python {time.perf_counter() - started:6.2f} s"


def as_options(settings: Mapping[str, Any]) -> list[str]:
    flags = {f"--{name.replace('_', '-')}": value for name, value in settings.items()}
    return [flag if value is True else f"{flag}={value}" for flag, value in flags.items()]


def measure(version: Version) -> Iterator[str]:
    yield "Wall seconds and peak memory of the command, and wall seconds of its function"
    xl.effects(xl.pilot("ipd", level="minimal,descriptive", groups=10, rounds=10))  # Loads what the calls import
    for work, (game, groups, settings) in PILOTS.items():
        for size, factor in SIZES.items():
            sized: dict[str, Any] = settings | {"groups": groups * factor}
            arguments = ["pilot", game, *as_options(sized), "--out", "feature.parquet"]
            yield row(f"pilot, {work}, {size}", version, arguments, partial(xl.pilot, game, **sized))
    for size, factor in SIZES.items():
        trace = version.folder / "arms.csv"
        version.command("pilot", "ipd", "--level", "all", "--groups", 20 * factor, "--out", trace)
        yield row(f"effects, {size}", version, ["effects", trace, "--out", "effects"], partial(xl.effects, trace))
