"""A DataFrame as an HTML table."""

import re
from collections.abc import Mapping
from html import escape
from itertools import groupby

import pandas as pd

from analysis.reporting.words import MISSING, number

DEFAULT_DIGITS = 3
_SHORT_WORD = 12
_FIGURES = re.compile(r"(?:[-−–+<>≤≥ \d.,%()[\]∞/*†]| to )*")


def table_html(table: pd.DataFrame, digits: int | Mapping[str, int], labels: Mapping[str, str]) -> str:
    """Columns named by pairs get a header in two rows."""
    names = [name if isinstance(name, tuple) else ("", name) for name in table.columns]
    columns = [
        _texts(column, digits if isinstance(digits, int) else digits.get(name, DEFAULT_DIGITS))
        for (_, name), (_, column) in zip(names, table.items(), strict=True)
    ]
    kinds = [' class="number"' if _mostly_figures(texts) else "" for texts in columns]

    def row(cell: str, texts: list[str]) -> str:
        cells = (f"<{cell}{kind}>{escape(text)}</{cell}>" for kind, text in zip(kinds, texts, strict=True))
        return f"<tr>{''.join(cells)}</tr>"

    head = row("th", [labels.get(name, _heading(str(name))) for _, name in names])
    if any(group for group, _ in names):
        spans = [
            f'<th colspan="{len(list(run))}" class="{"span" if group else ""}">{escape(str(group))}</th>'
            for group, run in groupby(group for group, _ in names)
        ]
        head = f'<tr class="spans">{"".join(spans)}</tr>{head}'
    body = "\n".join(row("td", list(texts)) for texts in zip(*columns, strict=True))
    return f"<table><thead>{head}</thead><tbody>\n{body}\n</tbody></table>"


def _mostly_figures(texts: list[str]) -> bool:
    words = [text for text in texts if not _FIGURES.fullmatch(text)]
    return 2 * len(words) < sum(map(bool, texts)) and all(len(text) <= _SHORT_WORD for text in words)


def _heading(name: str) -> str:
    return name.replace("_", " ").capitalize() if name.islower() else name


def _texts(column: pd.Series, digits: int) -> list[str]:
    def text(cell: object) -> str:
        if pd.isna(cell):
            return MISSING
        if pd.api.types.is_bool(cell):
            return "yes" if cell else "no"
        if pd.api.types.is_number(cell):
            return number(float(str(cell)), 0 if pd.api.types.is_integer(cell) else digits)
        return str(cell)

    return [text(cell) for cell in column]
