"""The files and options of every command that reads data."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from exchangelab.cli.common import option
from games.outputs import Claim

if TYPE_CHECKING:
    from analysis.importing import Imported

_PANEL = "Data from elsewhere"

OneGame = Annotated[
    str | None,
    typer.Option(metavar="ipd|network", help="For data with both games.", show_default="each, in a sub-folder"),
]
AfterReplacement = Annotated[
    bool, typer.Option("--after-replacement", help="Also score moves made after a bot took over a partner's seat.")
]


@dataclass(frozen=True)
class DataSource:
    """The arguments of `read_traces`, as a command takes them."""

    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Traces, or tables from elsewhere.")]
    columns: Annotated[
        str | None,
        typer.Option("--map", metavar="ROLE=COLUMN,...", help="Which column holds what.", rich_help_panel=_PANEL),
    ] = None
    cooperate: Annotated[str | None, option(_PANEL, "How cooperation is spelt, if not C.", "VALUE")] = None
    level: Annotated[str | None, option(_PANEL, "What people saw.", "L")] = None
    payoffs: Annotated[str | None, option(_PANEL, "T,R,P,S, or a network's amounts.", "AMOUNTS")] = None
    network: Annotated[str | None, option(_PANEL, "The network's shape, such as ring:6.", "SHAPE")] = None
    acts: Annotated[int | None, option(_PANEL, "The most neighbours addressed in a round.", "N", "1")] = None
    may_pass: Annotated[
        bool, typer.Option("--may-pass", help="People could address nobody.", rich_help_panel=_PANEL)
    ] = False
    act_cost: Annotated[float | None, option(_PANEL, "What each neighbour addressed cost.", "POINTS", "0")] = None
    continuation: Annotated[float | None, option(_PANEL, "The chance of a further round, as told.", "P")] = None
    horizon: Annotated[int | None, option(_PANEL, "The rounds in a match, as told.", "N")] = None
    execution_noise: Annotated[float | None, option(_PANEL, "The chance that a move was changed.", "P")] = None

    def read(self) -> "Imported":
        """Read the files, and print what was set aside or assumed."""
        from analysis.importing import read_traces

        data = read_traces(**asdict(self))
        for note in data.notes:
            print(note)
        return data


def folders_by_game(claim: Claim, out: Path, files: Sequence[str], games: Sequence[str]) -> dict[str, Path]:
    """Claim `out` for the results of one game, or a sub-folder of it for each of several."""
    return {game: claim.folder(out / game if len(games) > 1 else out, files) for game in games}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the fields of `DataSource` as its options. It receives them together, as its first argument."""
    shared = inspect.signature(DataSource).parameters
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def with_source(**options: Any) -> None:
        source = DataSource(**{name: options.pop(name) for name in shared})
        command(source, **options)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
    with_source.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_source.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_source
