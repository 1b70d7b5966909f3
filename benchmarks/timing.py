"""Measuring a function, or a process of one version of exchangelab. Processes need Linux, for their children's cost."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any


def cpu_seconds(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The median CPU time, and the result."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        result = work()
        times.append(time.process_time() - started)
    return median(times), result


@dataclass(frozen=True, order=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float  # The peak of all its processes together

    def __str__(self) -> str:
        return f"{self.wall:6.1f} s{self.megabytes:6,.0f} MB"


@dataclass(frozen=True)
class Version:
    """The code in `source`, run by this Python in a `folder` of its own."""

    source: Path
    folder: Path

    def command(self, *arguments: object) -> Cost:
        return self.python("-m", "exchangelab", *arguments)

    def python(self, *arguments: object) -> Cost:
        started, peak = time.perf_counter(), 0.0
        line = [sys.executable, *map(str, arguments)]
        environment = os.environ | {"PYTHONPATH": str(self.source)}
        child = subprocess.Popen(line, cwd=self.folder, env=environment, stdout=subprocess.DEVNULL)
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            peak = max(peak, _megabytes(child.pid))
            time.sleep(min(0.1, (time.perf_counter() - started) / 100))
        _, status, usage = ended
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, line)
        return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak)


def _megabytes(process: int) -> float:
    folder = Path("/proc", str(process))
    try:
        children = [int(each) for task in folder.glob("task/*/children") for each in task.read_text().split()]
        pages = int((folder / "statm").read_text().split()[1])
    except OSError:  # It has just ended.
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6 + sum(map(_megabytes, children))
