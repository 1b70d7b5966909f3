import platform
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from joblib import cpu_count

from benchmarks import commands, features, fitting, models, offline
from benchmarks.live import __main__ as live
from benchmarks.versions import Versions

PARTS = ("offline", "live", "models", "commands", "features", "fitting")


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(PARTS)}; all by default.")] = None,
    peers: Annotated[str, typer.Option(help="The Python that has benchmarks/requirements.txt.")] = sys.executable,
    nuts: Annotated[str, typer.Option(help="The Python that has validation/nuts/requirements.txt.")] = sys.executable,
    data: Annotated[Path | None, typer.Option(help="The folder of public data, for timing `fit`.")] = None,
) -> None:
    print(f"{cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}")
    with TemporaryDirectory() as scratch:
        versions = Versions(Path(scratch))
        lines: dict[str, Iterator[str]] = {
            "offline": offline.measure(versions, peers),
            "live": live.measure(Path(scratch)),
            "models": models.measure(versions),
            "commands": commands.measure(versions),
            "features": features.measure(versions.new),
            "fitting": fitting.measure(versions, data, nuts),
        }
        for part in parts or PARTS:
            print(f"\n{part}")
            for line in lines[part]:
                print(line, flush=True)


typer.run(main)
