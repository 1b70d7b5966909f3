"""Measuring a function or a command. Commands need Linux, for the cost of their child processes."""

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


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float  # The peak of all its processes together


def command(folder: Path, *arguments: object) -> Cost:
    started, peak = time.perf_counter(), 0.0
    line = [sys.executable, "-m", "exchangelab", *map(str, arguments)]
    child = subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL)
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        peak = max(peak, _megabytes(child.pid))
        time.sleep(min(0.1, (time.perf_counter() - started) / 100))
    child.returncode = os.waitstatus_to_exitcode(ended[1])
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, line)
    return Cost(time.perf_counter() - started, ended[2].ru_utime + ended[2].ru_stime, peak)


def _megabytes(process: int) -> float:
    folder = Path("/proc", str(process))
    try:
        children = [int(each) for task in folder.glob("task/*/children") for each in task.read_text().split()]
        pages = int((folder / "statm").read_text().split()[1])
    except OSError:  # It has just ended.
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6 + sum(map(_megabytes, children))
