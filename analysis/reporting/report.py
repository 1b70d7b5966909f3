"""The report builder. Every text that it is given is plain text."""

import base64
import math
import platform
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from html import escape
from importlib import metadata, resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from analysis.reporting.style import WIDTH_INCHES, styled_figure, to_svg
from analysis.reporting.table import DEFAULT_DIGITS, LATEX_PREAMBLE, table_html, table_latex
from analysis.reporting.words import listing
from games.errors import InputError
from games.outputs import output_folder
from games.tables import write_table, write_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LIBRARIES = ("exchangelab", "numpy", "scipy", "pandas", "statsmodels", "matplotlib")
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title><style>{style}</style></head>
<body><main>{content}
</main></body></html>
"""
# The rules are nested, so that they leave the rest of a notebook alone. A dollar sign there would start a formula.
_NOTEBOOK_CELL = """<style>.exchangelab {{ max-width: 56rem; padding: 1rem; color: #1c2128; background: #fff; {style} }}
</style><div class="exchangelab tex2jax_ignore mathjax_ignore">{content}</div>"""


@dataclass
class _Section:
    heading: str
    folded: bool
    parts: list[str] = field(default_factory=list)

    def html(self) -> str:
        heading, body = f"<h2>{escape(self.heading)}</h2>", "\n".join(self.parts)
        if self.folded:
            return f"<details><summary>{heading}</summary>\n{body}</details>"
        return f"<section>{heading}\n{body}</section>" if self.heading else body


class Report:
    """Add parts in reading order, then `write`. `findings` are the opening paragraphs, and can be added to later."""

    def __init__(self, title: str, findings: str | Iterable[str] = ()) -> None:
        self.title = title
        self.findings = [findings] if isinstance(findings, str) else list(findings)
        self.tables: dict[str, pd.DataFrame] = {}
        self.figures: dict[str, str] = {}
        self.files: dict[str, str] = {}  # Other texts to save, by file name
        self._sections = [_Section("", folded=False)]
        self._tables_shown = 0

    @property
    def _body(self) -> list[str]:
        return self._sections[-1].parts

    def section(self, heading: str, *, folded: bool = False) -> None:
        """Start a section. Of a `folded` one, only the heading shows until the reader opens it."""
        self._sections.append(_Section(heading, folded))

    def subsection(self, heading: str) -> None:
        self._body.append(f"<h3>{escape(heading)}</h3>")

    def paragraph(self, text: str) -> None:
        self._body.append(f"<p>{escape(text)}</p>")

    def caution(self, text: str) -> None:
        """A paragraph that a reader must not miss."""
        self._body.append(f'<p class="caution">{escape(text)}</p>')

    def bullets(self, items: Iterable[str]) -> None:
        self._body.append(f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>")

    def table(
        self,
        name: str | None,
        table: pd.DataFrame,
        caption: str,
        *,
        shown: pd.DataFrame | None = None,
        digits: int | Mapping[str, int] = DEFAULT_DIGITS,
        labels: Mapping[str, str] | None = None,
        max_rows: int = 100,
        for_paper: bool = False,
    ) -> None:
        """Show `table`, or `shown` in its place, and save it in full as NAME.csv unless `name` is None.

        The index is left out. `digits` and `labels` go by column, and affect the page alone. A table `for_paper` is
        also added to tables.tex, as it is shown.
        """
        shown = table if shown is None else shown
        if for_paper:
            latex = table_latex(shown, caption, digits, labels or {})
            self.files["tables.tex"] = self.files.get("tables.tex", LATEX_PREAMBLE) + latex
        if len(shown) > max_rows:
            caption += f" The first {max_rows:,} of {len(shown):,} rows."
        if name is not None:
            self.attach(name, table)
        self._tables_shown += 1
        self._body.append(
            f'<figure class="table">{_caption(f"Table {self._tables_shown}", caption, name and f"{name}.csv")}'
            f'<div class="scroll">{table_html(shown.head(max_rows), digits, labels or {})}</div></figure>'
        )

    def attach(self, name: str, table: pd.DataFrame) -> None:
        """Save a table as NAME.csv without showing it."""
        self.tables[_new_name(name, self.tables)] = table

    @contextmanager
    def figure(
        self,
        name: str,
        caption: str,
        *,
        panels: int = 1,
        columns: int | None = None,
        height: float = 3.0,
        width: float = WIDTH_INCHES,
        **subplots: Any,
    ) -> "Iterator[list[Axes]]":
        """Draw on the panels inside the block. `height` is a row's, in inches; the figure is saved as NAME.svg."""
        columns = min(panels, columns or 3)
        rows = math.ceil(panels / columns)
        with styled_figure(rows * height, width) as figure:
            axes = list(figure.subplots(rows, columns, squeeze=False, **subplots).flat)
            for spare in range(panels, len(axes)):
                axes[spare].remove()
                axes[spare - columns].xaxis.set_tick_params(labelbottom=True)
            yield axes[:panels]
            svg = to_svg(figure)
        self.figures[_new_name(name, self.figures)] = svg
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
        self._body.append(
            f'<figure><div class="scroll"><img src="{source}" alt="{escape(caption)}"></div>'
            f"{_caption(f'Figure {len(self.figures)}', caption, f'{name}.svg')}</figure>"
        )

    def methods(self, paragraphs: str | Sequence[str], seed: int | None) -> None:
        """The closing section. The seed and the software's versions are added to it."""
        self.section("Methods", folded=True)
        for text in [paragraphs] if isinstance(paragraphs, str) else paragraphs:
            self.paragraph(text)
        versions = listing([*map(_version, _LIBRARIES), f"Python {platform.python_version()}"])
        self.paragraph(f"Computed with {versions}." + ("" if seed is None else f" The seed was {seed}."))

    def html(self) -> str:
        return _PAGE.format(title=escape(self.title), style=_style(), content=self._content())

    def _repr_html_(self) -> str:
        return _NOTEBOOK_CELL.format(style=_style(), content=self._content())

    def _content(self) -> str:
        finding = "".join(f"<p>{escape(text)}</p>" for text in self.findings)
        sections = [section.html() for section in self._sections]
        return "\n".join([f"<h1>{escape(self.title)}</h1>", f'<div class="finding">{finding}</div>', *sections])

    def write(self, folder: str | Path, inputs: Sequence[Path] = ()) -> Path:
        """Write report.html and its files into a folder, but never over `inputs`, and return the report's path."""
        folder, names = output_folder(folder), self._file_names()
        page, spared = folder / "report.html", {path.resolve() for path in inputs}
        for name in names:
            if (folder / name).resolve() in spared:
                raise InputError(
                    f"The results would overwrite your file {folder / name}. Write them to another folder."
                )
        for name, table in self.tables.items():
            write_table(table, folder / f"{name}.csv")
        for name, text in ({f"{name}.svg": svg for name, svg in self.figures.items()} | self.files).items():
            write_text(text, folder / name)
        write_text(self.html(), page)
        return page

    def _file_names(self) -> list[str]:
        return [*(f"{name}.csv" for name in self.tables), *(f"{name}.svg" for name in self.figures), *self.files]


def _style() -> str:
    return resources.files("analysis.reporting").joinpath("report.css").read_text(encoding="utf-8")


def _caption(label: str, caption: str, file: str | None) -> str:
    saved = f' <span class="file">{file}</span>' if file else ""
    return f"<figcaption><b>{label}.</b> {escape(caption)}{saved}</figcaption>"


def _new_name(name: str, taken: Mapping[str, object]) -> str:
    if not re.fullmatch(r"[a-z0-9_]+", name) or name in taken:
        raise ValueError(f"{name!r} must be a new file name of lower-case letters, digits and underscores.")
    return name


def _version(library: str) -> str:
    try:
        return f"{library} {metadata.version(library)}"
    except metadata.PackageNotFoundError:
        return f"{library} (from source)"
