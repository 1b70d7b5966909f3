"""A DataFrame as an HTML table, or as a LaTeX table for a paper."""

import re
from collections.abc import Mapping
from html import escape
from itertools import groupby

import pandas as pd

from analysis.reporting.words import DASH, number

DEFAULT_DIGITS = 3
_SHORT_WORD = 12
_NOTE = "Note"
_LATEX_TABLE = r"""\begin{{table}}
\centering
\caption{{{caption}}}
\begin{{adjustbox}}{{max width=\linewidth}}
\begin{{tabular}}{{{alignment}}}
\toprule
{head}
\midrule
{body}
\bottomrule
\end{{tabular}}
\end{{adjustbox}}
\end{{table}}

"""
LATEX_PREAMBLE = "% Needs \\usepackage{booktabs,adjustbox}\n\n"
_LATEX_SIGNS = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "|": "$|$", "`": "'"}
    | {"<": "$<$", ">": "$>$", "−": "$-$", "×": r"$\times$", "–": "--", "∞": r"$\infty$"}
)
_FIGURES = re.compile(r"(?:[-−–+<>≤≥ \d.,%()[\]∞/*†]| to )*")


def table_html(table: pd.DataFrame, digits: int | Mapping[str, int], labels: Mapping[str, str]) -> str:
    """Columns named by pairs get a header in two rows."""
    names, columns = _names_and_texts(table, digits)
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


def table_latex(table: pd.DataFrame, caption: str, digits: int | Mapping[str, int], labels: Mapping[str, str]) -> str:
    """A column of notes would be too wide for a page, so they go into the caption."""
    notes = [] if _NOTE not in table else [note for note in table[_NOTE].unique() if note]
    if notes:
        marks = {note: f"({number})" for number, note in enumerate(notes, 1)}
        caption = " ".join([caption, *(f"{mark} {note}" for note, mark in marks.items())])
        table = table.assign(**{_NOTE: table[_NOTE].map(marks).fillna("")})
    names, columns = _names_and_texts(table, digits)
    head = [labels.get(name, _heading(str(name))) for _, name in names]
    # The braces keep a row that starts with [ or * from being read as part of the line break before it.
    head_row, *rows = ("{}" + " & ".join(map(_latex, row)) + r" \\" for row in (head, *zip(*columns, strict=True)))
    alignment = "".join("r" if _mostly_figures(texts) else "l" for texts in columns)
    return _LATEX_TABLE.format(caption=_latex(caption), alignment=alignment, head=head_row, body="\n".join(rows))


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX_SIGNS)


def _names_and_texts(
    table: pd.DataFrame, digits: int | Mapping[str, int]
) -> tuple[list[tuple[str, str]], list[list[str]]]:
    names = [name if isinstance(name, tuple) else ("", name) for name in table.columns]
    columns = [
        _texts(column, digits if isinstance(digits, int) else digits.get(name, DEFAULT_DIGITS))
        for (_, name), (_, column) in zip(names, table.items(), strict=True)
    ]
    return names, columns


def _mostly_figures(texts: list[str]) -> bool:
    words = [text for text in texts if not _FIGURES.fullmatch(text)]
    return 2 * len(words) < sum(map(bool, texts)) and all(len(text) <= _SHORT_WORD for text in words)


def _heading(name: str) -> str:
    return name.replace("_", " ").capitalize() if name.islower() else name


def _texts(column: pd.Series, digits: int) -> list[str]:
    def text(cell: object) -> str:
        if pd.isna(cell):
            return DASH
        if pd.api.types.is_bool(cell):
            return "yes" if cell else "no"
        if pd.api.types.is_number(cell):
            return number(float(str(cell)), 0 if pd.api.types.is_integer(cell) else digits)
        return str(cell)

    return [text(cell) for cell in column]
