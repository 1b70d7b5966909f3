"""The `exchangelab` command."""

import atexit
import codecs
import gc
import io
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from exchangelab import __version__
from exchangelab.cli import effects, fit, lab, models, pilot, power, recover, replicate, strategies
from games.errors import InputError


class _Commands(TyperGroup):
    def format_help(self, *arguments: Any) -> None:
        self.rich_markup_mode = None  # Loading Rich would take most of the time.
        super().format_help(*arguments)


app = typer.Typer(
    cls=_Commands,
    context_settings={"terminal_width": 110},
    help="Run, pilot and model experiments on cooperation and social exchange.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (lab, models, pilot, replicate, effects, fit, strategies, recover, power):
    app.add_typer(module.commands)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"exchangelab {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


# The code page of a Windows pipe lacks these.
_PLAIN_SIGNS = {"−": "-", "–": "-", "─": "-", "×": "x", "≈": "~", "≤": "<=", "≥": ">=", "→": "->", "∞": "inf"}


def _in_plain_signs(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    sign = error.object[error.start]
    return _PLAIN_SIGNS.get(sign, sign.encode("ascii", "backslashreplace").decode()), error.start + 1


def _print_any_character() -> None:
    codecs.register_error("plain_signs", _in_plain_signs)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="plain_signs")


def main() -> None:
    # Imports make half a million objects that last. Searching them for garbage, and again at exit, is time lost.
    gc.set_threshold(700, 10, 100)
    atexit.register(gc.freeze)
    _print_any_character()
    try:
        app()
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
