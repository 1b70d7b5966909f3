"""Options and output that several commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from games.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_STUDY = Path("study")

OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace files that this command did not write, or that have changed.")
]
Effort = Annotated[float, typer.Option(help="Multiplies the iterations and draws of each fit.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Processes to use.", show_default="all cores")]
RayAddress = Annotated[str | None, typer.Option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.")]
StudyOption = Annotated[
    Path | None,
    typer.Option(help="The study folder with your designs and models.", show_default="this folder, or ./study"),
]
PopulationFile = Annotated[Path | None, typer.Option(help="A population.json from `fit`, for `fitted` bots.")]

Score = Annotated[
    str, typer.Option(metavar="human|bot|all", help="Whose moves.", show_default="human, or bot if there are none")
]


Texts = list[str] | None


def option(panel: str, text: str, metavar: str | None = None, default: str | bool = True) -> Any:
    """An option in one panel of the help. `default` says in words what it is when not given."""
    return typer.Option(help=text, rich_help_panel=panel, metavar=metavar, show_default=default)


Endowment = Annotated[float | None, option("Pay", "Points to start with.", None, "enough for the worst outcome")]
Fee = Annotated[float | None, option("Pay", "Money for taking part.", None, "as in a session")]
Rate = Annotated[float | None, option("Pay", "What a point is worth, in money.", None, "as in a session")]


def given(**options: Any) -> dict[str, Any]:
    """The options that were given, so that the function's own defaults hold for the others."""
    return {name: value for name, value in options.items() if value is not None}


def study_folder(study: Path | None) -> Path:
    """The study that was named, or else the one at hand."""
    if study is not None and not study.is_dir():
        raise InputError(f"There is no study folder {str(study)!r}.")
    inside_a_study = Path("settings.py").exists() and Path("models").is_dir()
    return study or (Path() if inside_a_study else DEFAULT_STUDY)


def load_own_models(study: Path | None) -> None:
    from model_bots.registry import load_models

    load_models(study_folder(study))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """A `progress(done, total)` callback that draws a bar on the terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def print_table(table: "pd.DataFrame", title: str | None = None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    shown = Table(title=title and Text(title), box=box.SIMPLE_HEAD, title_justify="left", pad_edge=False)
    for name, column in table.items():
        shown.add_column(Text(str(name)), justify="right" if column.dtype.kind in "iuf" else "left", overflow="fold")
    for row in table.itertuples(index=False):
        cells = [f"{cell:.3f}".replace("nan", "") if isinstance(cell, float) else str(cell) for cell in row]
        shown.add_row(*map(Text, cells))
    console = Console()
    if not console.is_terminal:  # Rich would fold a file's lines at 80 characters.
        console = Console(width=200)
    console.print(shown)
