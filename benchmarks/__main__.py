import platform
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from joblib import cpu_count

from benchmarks import offline, wide
from benchmarks.live import __main__ as live

PARTS = ("offline", "live", "models", "commands")


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(PARTS)}; all by default.")] = None,
    peers: Annotated[str, typer.Option(help="The Python that has benchmarks/requirements.txt.")] = sys.executable,
    data: Annotated[Path | None, typer.Option(help="The folder of public data, for timing `fit`.")] = None,
) -> None:
    print(f"{cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        runs = offline.measure(folder, peers, data), live.measure(folder), wide.models(), wide.commands(folder)
        lines: dict[str, Iterator[str]] = dict(zip(PARTS, runs, strict=True))
        for part in parts or PARTS:
            print(f"\n{part}")
            for line in lines[part]:
                print(line, flush=True)


typer.run(main)
