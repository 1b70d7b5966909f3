"""Opening text, Excel, Parquet, Stata, SPSS and R files, and finding the table in them."""

import io
import re
import warnings
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from analysis.importing.cells import cell_text, heading
from analysis.importing.columns import where_text
from analysis.importing.sheet import Sheet
from games.errors import InputError

MAX_ROWS = 20_000_000
MAX_BYTES = 2_000_000_000  # For a workbook, once unpacked
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30
_HEAD_CHARACTERS = 2_000_000

Source: TypeAlias = str | Path | pd.DataFrame


def open_sheet(path: str | Path, expected: Collection[str] = ()) -> Sheet:
    """The header is the row, of the first few, that has most of the `expected` column names."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is a folder: name the files in it." if path.is_dir() else f"There is no file {path}.")
    size = path.stat().st_size
    if not size:
        raise InputError(f"{path} is empty.")
    check_size(str(path), size=size)
    read = _READERS.get(path.suffix.lower(), _read_text)
    return read(path, {heading(name) for name in expected})


def sheet_of(table: pd.DataFrame, name: str, first_row: int) -> Sheet:
    check_size(name, rows=len(table))
    if any(table.index.names) and not set(table.index.names) & set(table.columns):
        table = table.reset_index()
    cells = table.set_axis(pd.RangeIndex(first_row, first_row + len(table))).rename(columns=str)
    return Sheet(name, cells.dropna(how="all") if cells.iloc[:, :1].isna().any(axis=None) else cells)


def check_size(name: str, rows: int = 0, size: int = 0) -> None:
    if rows > MAX_ROWS or size > MAX_BYTES:
        raise InputError(
            f"{name} is too large: the limit is {MAX_ROWS:,} rows in all and {MAX_BYTES / 1e9:g} GB a file. "
            "Analyse a part of it."
        )


def _read_parquet(path: Path, expected: set[str]) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            check_size(str(path), rows=file.metadata.num_rows)
            table = file.read().to_pandas(strings_to_categorical=True)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}") from None
    return sheet_of(table, str(path), first_row=1)


def _read_stata_or_spss(path: Path, expected: set[str]) -> Sheet:
    """A value that has a label is read as that label."""
    import pyreadstat

    program, read = ("Stata", pyreadstat.read_dta) if path.suffix.lower() == ".dta" else ("SPSS", pyreadstat.read_sav)
    try:
        check_size(str(path), rows=read(path, metadataonly=True)[1].number_rows or 0)
        table, _ = read(path, apply_value_formats=True, formats_as_category=False)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as {program} data ({error}). Save it again, or as .csv.") from None
    return sheet_of(table, str(path), first_row=1)


def _read_r(path: Path, expected: set[str]) -> Sheet:
    import rdata

    try:
        with warnings.catch_warnings(action="ignore"):  # It warns of each class that it reads as a plainer one.
            saved = rdata.read_rds(path, default_encoding="utf-8")
    except Exception as error:  # A damaged file can fail anywhere in its parser.
        raise InputError(f"Cannot read {path} as R data ({error}). Save the data frame alone, or as .csv.") from None
    objects = saved if isinstance(saved, dict) else {path.stem: saved}
    tables = {str(name): table for name, table in objects.items() if isinstance(table, pd.DataFrame)}
    if not tables:
        raise InputError(f"{path} holds no data frame.")
    scores = {name: len(expected & set(map(heading, table))) for name, table in tables.items()}
    best = _one_table(path, scores, "in the data frames")
    sheet = sheet_of(tables[best], str(path), first_row=1)
    if len(tables) > 1:
        sheet.note(f"read the data frame {best!r} only.")
    return sheet


def _one_table(path: Path, known_columns: dict[str, int], where: str) -> str:
    """Which of a file's tables holds the data. If several might, reading one would lose the others."""
    best = max(known_columns, key=known_columns.__getitem__)
    alike = [name for name, known in known_columns.items() if 2 * known > known_columns[best]]
    if len(alike) > 1:
        raise InputError(f"{path} has data {where} {', '.join(map(repr, alike))}. Save each as a file of its own.")
    return best


def _read_workbook(path: Path, expected: set[str]) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(str(path), size=sum(part.file_size for part in archive.infolist()))
        with CalamineWorkbook.from_path(str(path)) as book:
            pages = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
            grids = {page.name: page.to_python(skip_empty_area=False) for page in pages}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as a workbook ({error}). Save it again, as .xlsx or .csv.") from None
    headers = {name: _find_header(grid[:_HEADER_WITHIN], expected) for name, grid in grids.items() if grid}
    if not headers:
        raise InputError(f"{path} is empty.")
    best = _one_table(path, {name: known for name, ((known, _), _) in headers.items()}, "on the sheets")
    start = headers[best][1]
    cells = pd.DataFrame(grids[best][start:], dtype=object)
    sheet = _below_header(str(path), cells.map(cell_text).astype("category"), start)
    if len(headers) > 1:
        sheet.note(f"read the sheet {best!r} only.")
    return sheet


def _read_text(path: Path, expected: set[str]) -> Sheet:
    from bs4 import UnicodeDammit

    # It asks charset_normalizer only about what is not UTF-8, which that library can take for something else.
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8"])
    text = decoded.unicode_markup
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    if decoded.contains_replacement_characters or "\0" in text:
        others = ", ".join(_READERS)
        raise InputError(f"{path} is not text. Give a .csv or .tsv file saved as UTF-8, or one of: {others}.")
    check_size(str(path), rows=max(text.count("\n"), text.count("\r")) - 1)
    lines = re.split(r"\r\n|\r|\n", text[:_HEAD_CHARACTERS], maxsplit=_HEADER_WITHIN)[:_HEADER_WITHIN]
    heads = {mark: [[cell.strip(' "') for cell in line.split(mark)] for line in lines] for mark in _SEPARATORS}
    separator = max(heads, key=lambda mark: _find_header(heads[mark], expected)[0])
    start = _find_header(heads[separator], expected)[1]
    width = len(heads[separator][start])  # Or fewer, if a quoted name has a separator in it
    body = re.split(r"\r\n|\r|\n", text, maxsplit=start)[-1] if start else text
    try:
        cells = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=separator,
            names=range(width + 1),  # One to spare, for rows that end in a separator
            dtype="category",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise _malformed(path, str(error), start, width) from None
    overflowing = np.flatnonzero(where_text(cells.pop(width), lambda cell: bool(cell.strip())))
    if len(overflowing):
        raise _malformed(path, f"line {overflowing[0] + 1}", start, width)
    sheet = _below_header(str(path), cells, start)
    sheet.decimal_comma = separator == ";"
    return sheet


def _malformed(path: Path, cause: str, start: int, width: int) -> InputError:
    if place := re.search(r"line (\d+)", cause):
        return InputError(f"{path}, row {start + int(place[1])}: there are more cells than the {width} column names.")
    if place := re.search(r"starting at row (\d+)", cause):
        return InputError(f"{path}, row {start + int(place[1]) + 1}: a quotation mark is never closed.")
    return InputError(f"Cannot read {path} as a table: {cause}")


def _find_header(rows: Sequence[Sequence[Any]], expected: set[str]) -> tuple[tuple[int, int], int]:
    """How good the best header is (names expected, cells filled), and its position."""
    scores = [(len(expected & set(map(heading, row))), sum(cell != "" for cell in row)) for row in rows]
    best = max(scores)
    most_known, most_filled = best
    if most_known:
        return best, scores.index(best)
    # With no known name to go by, a header that leaves its first cell empty must still beat the rows below it.
    return best, next(position for position, (_, filled) in enumerate(scores) if 2 * filled >= most_filled)


def _below_header(name: str, cells: pd.DataFrame, start: int) -> Sheet:
    """`cells` begins with the header, which has `start` rows above it in the file."""
    header = [str(cell).strip() for cell in cells.iloc[0]]
    blank, repeated = np.ones(len(cells), dtype=bool), np.ones(len(cells), dtype=bool)
    for title, (_, column) in zip(header, cells.items(), strict=True):
        if not blank.any() and not repeated[1:].any():
            break
        texts, codes = column.cat.categories.str.strip(), column.cat.codes.to_numpy()
        blank &= (texts == "")[codes]
        repeated &= (texts.str.removeprefix("\ufeff") == title)[codes]
    cells = cells.set_axis(header, axis=1).set_axis(pd.RangeIndex(start + 1, start + 1 + len(cells)))
    unused = blank | repeated
    unused[0] = True
    sheet = Sheet(name, cells[~unused] if unused[1:].any() else cells.iloc[1:], guarded=True)
    if start:
        sheet.note(f"the column names are in row {start + 1}; what stands above them was skipped.")
    return sheet


_READERS = {
    ".parquet": _read_parquet,
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _read_workbook),
    **dict.fromkeys((".dta", ".sav", ".zsav"), _read_stata_or_spss),
    **dict.fromkeys((".rda", ".rdata", ".rds"), _read_r),
}
