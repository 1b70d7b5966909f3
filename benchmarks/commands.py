"""The offline commands beside 0.1.0's, at a usual size and at ten times the groups or the rounds."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from shlex import split

from benchmarks.versions import Versions

_POWER = "power ipd --bots tft(lapse=0.1) --bots wsls(lapse=0.1) --out power"
# Each version stores sessions of 100,000 choices with its own benchmarks, since their databases differ.
_ADD_SESSIONS = """
import pathlib, sys
from benchmarks.live.corners import Server, add_old_session
study = Server(pathlib.Path("study").resolve()).folder
for code in sys.argv[1:]:
    add_old_session(study, code, pairs=250)
"""


def sizes(groups: int, rounds: int) -> dict[str, list[object]]:
    """The options for a usual size, and for ten times it."""
    return {
        "usual": ["--groups", groups, "--rounds", rounds],
        "10× groups": ["--groups", 10 * groups, "--rounds", rounds],
        "10× rounds": ["--groups", groups, "--rounds", 10 * rounds],
    }


def traces(versions: Versions) -> dict[str, list[object]]:
    """A trace of each size. 0.1.0 writes them, so that both versions can read them."""
    paths: dict[str, list[object]] = {}
    for number, (size, options) in enumerate(sizes(40, 100).items()):
        path = versions.scratch / f"trace{number}.csv"
        versions.old.command("pilot", "ipd", "--bots", "memory_one", *options, "--out", path)
        paths[size] = [path]
    return paths


def rows(versions: Versions, work: str, line: str, by_size: Mapping[str, list[object]]) -> Iterator[str]:
    for size, options in by_size.items():
        yield versions.row(f"{work}, {size}", *split(line), *options)


def measure(versions: Versions) -> Iterator[str]:
    yield "Wall seconds and peak memory"
    # The bots are named because the two versions have different defaults.
    yield from rows(versions, "pilot ipd to CSV", "pilot ipd --bots ibl_hsi --out p.csv", sizes(500, 200))
    network = "pilot network --bots satisfaction_balance --out p.parquet"
    yield from rows(versions, "pilot network to Parquet", network, sizes(500, 200))
    yield from rows(versions, "strategies", "strategies --out shares", traces(versions))
    yield from rows(versions, "power", _POWER, sizes(20, 100))
    groups: dict[str, list[object]] = {"usual": [], "10× groups": ["--groups", 2000]}
    yield from rows(versions, "replicate", "replicate --out replication", groups)
    yield from _exports(versions)
    yield versions.row("models", "models")
    yield from _beside_reading(versions)


def _exports(versions: Versions) -> Iterator[str]:
    for size, numbers in (("usual", range(1)), ("10× rows", range(1, 10))):
        for version in (versions.new, versions.old):
            version.python("-c", _ADD_SESSIONS, *(f"old{number}" for number in numbers))
        yield versions.row(f"export to CSV, {size}", "export", "study", "--out", "export.csv")


def _beside_reading(versions: Versions) -> Iterator[str]:
    new, trace = versions.new, Path("choices.csv")
    design = split("--vary continuation=0.75,0.9 --matches 20 --pool 5 --rematching random --groups 180")
    new.command("pilot", "ipd", *design, "--out", trace)
    choices = len((new.folder / trace).read_text().splitlines()) - 1
    script = f"from analysis.importing import read_traces; read_traces('{trace}')"
    reading = min(new.python("-c", script) for _ in range(3))
    yield f"{f'Importing, and reading {choices:,} choices':<44}{reading}"
    for name in ("effects", "strategies"):
        cost = min(new.command(name, trace, "--out", f"all_{name}") for _ in range(3))
        yield f"{f'{name} on them':<44}{cost}; {cost.wall / reading.wall:.2f} times as long"
