"""Today's code and release 0.1.0, side by side."""

import compileall
import subprocess
from functools import cached_property
from pathlib import Path

from benchmarks.timing import Cost, Version

REPOSITORY = Path(__file__).parent.parent
RELEASE_0_1_0 = "6ee3515"
# Runs shorter than this are repeated, since a moment's disturbance would decide their ratio.
_SHORT_SECONDS = 10


class Versions:
    """Each version is made ready at its first use, in the `scratch` folder."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch

    @cached_property
    def new(self) -> Version:
        return _warmed_up(REPOSITORY, self.scratch / "new_results")

    @cached_property
    def old(self) -> Version:
        source = self.scratch / "0.1.0"
        source.mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE_0_1_0], cwd=REPOSITORY)
        subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
        return _warmed_up(source, self.scratch / "old_results")

    def costs(self, *arguments: object) -> tuple[Cost, Cost]:
        """Of one command, today and in 0.1.0."""
        new, old = self.new.command(*arguments), self.old.command(*arguments)
        if old.wall < _SHORT_SECONDS:
            return min(new, self.new.command(*arguments)), min(old, self.old.command(*arguments))
        return new, old

    def row(self, work: str, *arguments: object) -> str:
        new, old = self.costs(*arguments)
        ratios = f"{old.wall / new.wall:.2f} times as fast, {old.cpu / new.cpu:.2f} in CPU time"
        return f"{work:<44}{new}; 0.1.0 {old}; {ratios}"


def _warmed_up(source: Path, folder: Path) -> Version:
    """Bytecode and IBL's kernels are compiled once for an install, so no timing should include that."""
    folder.mkdir()
    for package in ("games", "model_bots", "analysis", "exchangelab"):
        compileall.compile_dir(source / package, quiet=1)
    version = Version(source, folder)
    version.command("pilot", "ipd", "--bots", "ibl_hsi", "--groups", 10, "--rounds", 10, "--out", "warm.csv")
    version.command("fit", "warm.csv", "--models", "ibl", "--effort", 0.1, "--workers", 1, "--out", "warm")
    return version
